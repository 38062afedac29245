//! What `ask` and `chat` share: sending a message, and following its turn to the end.

mod args;
mod diff;
mod ended;
mod question;
mod reply;
mod running;
mod view;

use std::env;

use anyhow::Result;
use longarm_api::wire::{Accepted, Event, NewMessage, Status, Turn, TurnStatus};
use longarm_store::{ConversationId, MessageId, TurnId};
use longarm_toolspec::Effect;
use serde_json::{Value, json};
use tokio::sync::SetOnce;

use self::view::View;
pub use self::{args::ConversationArgs, ended::Ended};
use crate::{
    client::{Approver, Client, Events},
    terminal::{self, Ending, Interrupts},
};

pub struct Conversation<'a> {
    pub id: ConversationId,
    client: &'a Client,
    events: Events<'a>,
    approver: Approver<'a>,
    view: View,
    /// An earlier conversation's events are replayed first, and are not shown.
    replaying: bool,
    /// The turn with whose end the replay is over, if that is known.
    last_old_turn: Option<TurnId>,
    /// An event that [`Self::news`] read, and that has not been shown.
    unread: Option<Event>,
    checked_keys: bool,
}

impl<'a> Conversation<'a> {
    /// With `silent`, replies are not printed.
    pub async fn open(client: &'a Client, args: &'a ConversationArgs, silent: bool) -> Result<Self> {
        let id = args.choose(client).await?;
        Ok(Self {
            id,
            client,
            events: Events::open(client, id).await?,
            approver: Approver::new(client, &args.approvals),
            view: View::new(silent),
            replaying: args.goes_on(),
            last_old_turn: None,
            unread: None,
            checked_keys: false,
        })
    }

    /// Whatever follows this turn is news. `None` says that there was no turn.
    pub fn skip_through(&mut self, last: Option<TurnId>) {
        (self.replaying, self.last_old_turn) = (last.is_some(), last);
    }

    /// Goes on in the conversation that `/new` made.
    pub async fn move_to(&mut self, id: ConversationId) -> Result<()> {
        if id != self.id {
            (self.id, self.events) = (id, Events::open(self.client, id).await?);
            (self.replaying, self.unread) = (false, None);
        }
        Ok(())
    }

    /// Sends a message and shows its turn. A signal cancels the turn.
    pub async fn say(&mut self, text: &str, interrupts: &mut Interrupts) -> Result<Ending<Ended>> {
        let (client, turn) = (self.client, SetOnce::new());
        let work = async {
            if !is_command(text) && !std::mem::replace(&mut self.checked_keys, true) {
                warn_of_missing_keys(client).await?;
            }
            let path = format!("/v1/conversations/{}/messages", self.id);
            let accepted: Accepted = client.post(&path, &NewMessage { text: text.to_owned() }).await?;
            let _ = turn.set(accepted.turn_id);
            self.follow(accepted.turn_id, Some(accepted.message_id)).await
        };
        let ending = interrupts.guard(work, async { cancel(client, *turn.wait().await).await }).await;
        self.view.clear()?;
        ending
    }

    /// Waits for a turn that nobody here asked for, such as one woken by a process that ended.
    /// Cancel-safe.
    pub async fn news(&mut self) -> Result<TurnId> {
        loop {
            if let Some(Event::Message { turn_id, .. }) = self.unread {
                return Ok(turn_id);
            }
            let event = self.events.next().await?;
            self.replaying &=
                !matches!(event, Event::TurnEnded { turn_id, .. } if Some(turn_id) == self.last_old_turn);
            self.unread = Some(event).filter(|_| !self.replaying);
        }
    }

    /// The text of the news, if there is no more to it, as with a reminder.
    pub fn take_announcement(&mut self) -> Option<String> {
        match self
            .unread
            .take_if(|event| matches!(event, Event::Message { role, .. } if role == "assistant"))?
        {
            Event::Message { text, .. } => Some(text),
            _ => None,
        }
    }

    /// Shows a turn that [`Self::news`] announced.
    pub async fn watch(&mut self, turn: TurnId, interrupts: &mut Interrupts) -> Result<Ending<Ended>> {
        let client = self.client;
        let ending = interrupts.guard(self.follow(turn, None), cancel(client, turn)).await;
        self.view.clear()?;
        ending
    }

    /// `sent` is the message just posted. It answers any question that comes before the turn reads it.
    async fn follow(&mut self, id: TurnId, mut sent: Option<MessageId>) -> Result<Ended> {
        let (mut last_call, mut changed_files, mut left_a_process) = (None, false, false);
        let (mut last_asker, mut was_command) = (None, false);
        loop {
            let event = match self.unread.take() {
                Some(event) => event,
                None => self.events.next().await?,
            };
            self.replaying &= !matches!(event, Event::Message { turn_id, .. } | Event::TurnEnded { turn_id, .. } if turn_id == id);
            if self.replaying {
                continue;
            }
            self.view.show(&event)?;
            match event {
                Event::Approval { approval, .. } => {
                    self.view.clear()?;
                    self.approver.settle(approval.id).await?;
                    self.view.progress();
                }
                Event::Message { turn_id, message_id, role, text } => {
                    was_command |= turn_id == id && role == "user" && is_command(&text);
                    sent = sent.filter(|sent| *sent != message_id);
                }
                Event::Question { call_id, text, choices, .. } => {
                    // A call may ask again, before the turn has read the answer to its last question.
                    let asks_again = last_asker.replace(call_id) == Some(call_id);
                    if sent.is_some() && !(asks_again && question::is_open(self.client, id, &text).await?) {
                        continue;
                    }
                    self.view.clear()?;
                    if !question::put(self.client, self.id, call_id, &text, &choices).await? {
                        let (status, text) = (TurnStatus::Waiting, Some(text));
                        let turn =
                            Turn { id, conversation: self.id, status, text, error: None, calls: Vec::new() };
                        return Ok(Ended {
                            turn,
                            last_call,
                            was_command,
                            changed_files,
                            left_a_process,
                            denied_unasked: false,
                        });
                    }
                }
                Event::CallFinished { turn_id, tool, ok, data, .. } if turn_id == id => {
                    changed_files |= may_change_files(&tool) && (ok || data["stdout"].is_string());
                    left_a_process |= is_in_background(&data);
                    last_call = Some((ok, data));
                }
                Event::TurnEnded { turn_id, status, text, error } if turn_id == id => {
                    let turn = Turn { id, conversation: self.id, status, text, error, calls: Vec::new() };
                    let denied_unasked = std::mem::take(&mut self.approver.denied_unasked);
                    return Ok(Ended {
                        turn,
                        last_call,
                        was_command,
                        changed_files,
                        left_a_process,
                        denied_unasked,
                    });
                }
                _ => {}
            }
        }
    }
}

/// Whether a message is run as a command, with no model.
pub fn is_command(text: &str) -> bool {
    text.trim_start().starts_with('!') || text.trim() == "/compact"
}

async fn cancel(client: &Client, turn: TurnId) -> Result<()> {
    client.post::<Turn>(&format!("/v1/turns/{turn}/cancel"), &json!({})).await?;
    Ok(())
}

fn is_in_background(data: &Value) -> bool {
    data["process_id"].is_string() && data["exit_code"].is_null()
}

fn may_change_files(tool: &str) -> bool {
    longarm_toolspec::executor_tools().map(|known| &known.spec).any(|spec| {
        spec.name == tool && spec.effect != Effect::Read && !longarm_toolspec::screens::includes(spec)
    })
}

/// A coordinator keeps the environment that it started with, which surprises whoever exports a key later.
async fn warn_of_missing_keys(client: &Client) -> Result<()> {
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    let mut names: Vec<_> = longarm_models::KEY_VARIABLES.iter().copied().filter(is_set).collect();
    if names.is_empty() || !client.is_local() {
        return Ok(());
    }
    let status: Status = client.get("/v1/status").await?;
    names.retain(|name| !status.model_key_variables.iter().any(|known| known == name));
    if !names.is_empty() {
        terminal::note(format!(
            "note: this shell has {}, but the coordinator was started without it\n  \
             To use it, restart from this shell: `longarm down && longarm up`.",
            names.join(" and ")
        ));
    }
    Ok(())
}
