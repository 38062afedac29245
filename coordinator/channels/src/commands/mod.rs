//! Slash commands that act on a conversation, for chats and, through the API, for any other client.

mod undo;

use std::time::Duration;

use longarm_agent::{Agent, AgentError, Scope};
use longarm_fleet::RouteError;
use longarm_store::{ConversationId, Store, TurnStatus, UsageFilter, UsageRow, derived_id};
use longarm_tools::Executors;
use uuid::Uuid;

use crate::{COMMANDS, split::shorten};

/// How often `/on` tries while a turn that has just ended still holds the conversation.
const MOVE_ATTEMPTS: u32 = 20;
const MOVE_PAUSE: Duration = Duration::from_millis(100);
const MAX_LISTED: usize = 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    New,
    Stop,
    /// For turns that are held after a restore. No menu has it, and their notice names it.
    Resume,
    Status,
    Undo,
    Usage,
    /// With nothing, it lists the executors.
    On(String),
}

/// The name, in lower case, and the arguments of `/name arguments`.
pub(crate) fn parse(text: &str) -> Option<(String, &str)> {
    let text = text.trim().strip_prefix('/')?;
    let (name, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Some((name.to_lowercase(), arguments.trim()))
}

pub(crate) fn help() -> String {
    let lines = COMMANDS.iter().map(|(name, help)| format!("/{name}: {help}\n"));
    format!(
        "{}/compact: Summarise the conversation so far\n!COMMAND: Run a command with no model",
        String::from_iter(lines)
    )
}

impl Command {
    /// Those that [`Self::read`] knows, for clients to tell a command from a message.
    pub fn names() -> impl Iterator<Item = &'static str> {
        ["new", "stop", "resume", "status", "undo", "usage", "on"].into_iter()
    }

    /// `None` for anything else, such as a path.
    pub fn read(text: &str) -> Option<Self> {
        let (name, arguments) = parse(text)?;
        Some(match &*name {
            "new" => Self::New,
            "stop" => Self::Stop,
            "resume" => Self::Resume,
            "status" => Self::Status,
            "undo" => Self::Undo,
            "usage" => Self::Usage,
            "on" => Self::On(arguments.into()),
            _ => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// Plain text.
    pub text: String,
    /// The conversation to go on in.
    pub conversation: ConversationId,
}

pub struct Commands<'a> {
    pub(crate) agent: &'a Agent,
    pub(crate) executors: &'a Executors,
    pub(crate) store: &'a Store,
}

impl Commands<'_> {
    /// Acts for the conversation's user. A repeat with the same `key` changes nothing more.
    pub async fn run(&self, id: ConversationId, key: Uuid, command: Command) -> Result<Outcome, AgentError> {
        let (scope, mut conversation) = (self.agent.scope(id).await?, id);
        let text = match command {
            Command::New => {
                conversation = derived_id(&["new", scope.user.name.as_str(), &key.to_string()]).into();
                if conversation != id {
                    self.stop(id).await?;
                    self.agent.start_afresh(id, conversation).await?;
                }
                "Started a new conversation.".into()
            }
            Command::Stop if self.stop(id).await? => "Stopping.".into(),
            Command::Stop => "Nothing is running.".into(),
            Command::Resume => self.resume(id, &scope).await?,
            Command::Status => self.status(id, &scope).await?,
            Command::Undo => self.undo(id, &scope, key).await?,
            Command::Usage => self.usage(id, &scope).await?,
            Command::On(target) if target.is_empty() => self.executors(&scope).await,
            Command::On(target) => self.move_to(id, &scope, &target).await?,
        };
        Ok(Outcome { text, conversation })
    }

    /// Returns whether there was anything to stop.
    async fn stop(&self, id: ConversationId) -> Result<bool, AgentError> {
        let turns = self.store.inbox(id).await?.turns;
        for turn in &turns {
            self.agent.cancel_turn(turn.id).await?;
        }
        Ok(!turns.is_empty())
    }

    async fn resume(&self, id: ConversationId, scope: &Scope) -> Result<String, AgentError> {
        let turns = self.store.inbox(id).await?.turns;
        for turn in turns.iter().filter(|turn| turn.held) {
            self.agent.resume_turn(&scope.user, turn.id).await?;
        }
        Ok(if turns.iter().any(|turn| turn.held) { "Resuming." } else { "Nothing is held." }.into())
    }

    async fn status(&self, id: ConversationId, scope: &Scope) -> Result<String, AgentError> {
        let turns = self.store.inbox(id).await?.turns;
        let doing = match turns.first() {
            None => "Idle.",
            Some(turn) if turn.held => "Held since a restore from a backup: /resume or /stop.",
            Some(turn) if self.agent.turn(turn.id, Duration::ZERO).await?.status == TurnStatus::Waiting => {
                "Waiting for an answer or an approval."
            }
            Some(_) => "Working.",
        };
        let queued =
            if turns.len() > 1 { format!(" {} more in the queue.", turns.len() - 1) } else { String::new() };
        Ok(format!(
            "{doing}{queued}\nUser: {} ({})\nAgent: {}\nModel: {}\nConversation: {id}\n{}",
            scope.user.name,
            scope.user.role.as_str(),
            scope.persona.agent.as_deref().unwrap_or("default"),
            scope.settings.model.as_deref().unwrap_or("default"),
            self.executors(scope).await,
        ))
    }

    async fn executors(&self, scope: &Scope) -> String {
        let chosen = format!("Executor: {}", scope.settings.executor.as_deref().unwrap_or("the default"));
        let lines = match self.executors.list(scope).await {
            Ok(members) => Vec::from_iter(
                members
                    .iter()
                    .take(MAX_LISTED)
                    .map(|it| format!("\n  {}: {}", it.name, if it.online { "online" } else { "offline" })),
            ),
            Err(error) => vec![format!("\n  {error}")],
        };
        chosen + &lines.concat()
    }

    async fn move_to(&self, id: ConversationId, scope: &Scope, target: &str) -> Result<String, AgentError> {
        if target.contains(char::is_control) {
            return Err(AgentError::Invalid("an executor is a name or a label selector, on one line".into()));
        }
        let matching = self.executors.router().matching(Some(target), &scope.executor_grants()).await;
        let (executor, text) = match matching {
            Ok(members) if members.iter().any(|it| it.online) => {
                (Some(target), format!("Now working on {target}."))
            }
            Ok(_) | Err(RouteError::NoneOnline { .. }) => {
                (Some(target), format!("Now working on {target}, which is offline."))
            }
            Err(RouteError::Store(error)) => return Err(error.into()),
            Err(_) if target == "default" => (None, "Now working on the default executor.".into()),
            Err(error) => return Err(AgentError::Invalid(shorten(&error.to_string(), 1000))),
        };
        for _ in 0..MOVE_ATTEMPTS {
            if self.agent.move_to(id, executor.map(Into::into)).await? {
                return Ok(text);
            }
            tokio::time::sleep(MOVE_PAUSE).await;
        }
        Err(busy())
    }

    async fn usage(&self, id: ConversationId, scope: &Scope) -> Result<String, AgentError> {
        let own = UsageFilter { user: Some(scope.user.name.clone()), ..UsageFilter::default() };
        let today = self.agent.timezone().to_datetime(jiff::Timestamp::now()).date();
        let here = self.store.usage(&UsageFilter { conversation: Some(id), ..own.clone() }, 1).await?.0;
        let day = self.store.usage(&UsageFilter { since: Some(today), ..own }, 1).await?.0;
        Ok(format!("This conversation: {}\nYou, today: {}", spent(&here), spent(&day)))
    }
}

fn busy() -> AgentError {
    AgentError::Conflict("A turn is under way. Wait for it, or end it with /stop.".into())
}

fn spent(UsageRow { requests, input_tokens, output_tokens, dollars, unpriced, .. }: &UsageRow) -> String {
    let cost = if unpriced < requests { format!(", ${dollars:.4}") } else { String::new() };
    let plural = if *requests == 1 { "" } else { "s" };
    format!("{requests} request{plural}, {input_tokens} tokens in, {output_tokens} out{cost}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_no_command() {
        assert_eq!(Command::read(" /ON\n os=linux "), Some(Command::On("os=linux".into())));
        assert_eq!(Command::read("/new/folder is full"), None);
        assert_eq!(Command::read("new"), None);
    }
}
