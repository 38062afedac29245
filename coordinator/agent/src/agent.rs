//! The agent as the API sees it: conversations, messages and turns.

use std::{sync::Arc, time::Duration};

use longarm_models::Models;
use longarm_store::{
    ConversationId, MessageId, NewMessage, Posted, Role, Store, StoreError, StoredTurn, TurnId,
};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::{
    AgentConfig, AgentError, Registry, Scope, Settings, Watch, calls,
    error::{decode, encode},
    news::{CALL_DUE, News, TURN_DUE},
    observe,
    people::Rules,
    scope::FLOW,
    succession::Line,
    turns,
};

/// The longest message that a conversation accepts.
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// Announcements cost no model call, so more of them may wait than `cognition.max_unread_messages`.
const ANNOUNCED_PER_UNREAD: u32 = 10;
const MAX_SETTINGS_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub struct Agent(pub(crate) Arc<Shared>);

/// The agent under one configuration. From `news` on, its fields are shared with every other one's.
pub(crate) struct Shared {
    pub config: AgentConfig,
    pub store: Store,
    pub models: Models,
    pub registry: Registry,
    pub rules: Rules,
    /// Its turns take no further step, since another configuration or another replica is to.
    pub retired: CancellationToken,
    pub news: News,
    pub turns: Arc<turns::Active>,
    pub calls: Arc<calls::Active>,
    pub stopping: CancellationToken,
    pub line: Arc<Line>,
}

impl Shared {
    /// Runs `work` until it ends or the agent stops.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.line.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }
}

/// Repeats an operation for as long as the database is away. The operation must be safe to repeat.
pub(crate) async fn persist<T, F: Future<Output = Result<T, StoreError>>>(
    store: &Store,
    operation: impl Fn() -> F,
) -> Result<T, StoreError> {
    loop {
        match operation().await {
            Err(error) if error.is_unavailable() => recover(store).await,
            done => return done,
        }
    }
}

pub(crate) async fn recover(store: &Store) {
    tokio::time::sleep(Duration::from_millis(200)).await;
    store.until_healthy().await;
}

impl Agent {
    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// Whether a call to this tool gets a status line.
    pub fn shows(&self, tool: &str) -> bool {
        self.0.config.presence.tool_activity && !self.is_flow(tool)
    }

    /// Whether a tool steers the turn, rather than doing work.
    pub fn is_flow(&self, tool: &str) -> bool {
        self.0.registry.built_in(tool).is_some_and(|it| it.spec().family == FLOW)
    }

    pub fn uptime(&self) -> Duration {
        self.0.line.started.elapsed()
    }

    pub fn timezone(&self) -> &jiff::tz::TimeZone {
        &self.0.config.timezone
    }

    pub fn active_turns(&self) -> usize {
        self.0.turns.len()
    }

    /// A repeat with the same id and settings changes nothing.
    pub async fn create_conversation(
        &self,
        id: ConversationId,
        settings: &Settings,
    ) -> Result<(), AgentError> {
        let scope = self.0.scope(id, None, settings.clone()).await?;
        let Scope { persona, user, .. } = &scope;
        if settings.folder.is_some() && settings.parent.is_none() && !user.is_owner() {
            let why = "only an owner may name a folder\n  Name a `project`, whose folder an owner has set.";
            return Err(AgentError::Forbidden(why.into()));
        }
        persona.broken.clone().map_or(Ok(()), Err).map_err(AgentError::Invalid)?;
        calls::check_own_tools(&self.0.registry, &scope)?;
        if let Some(groups) = &settings.groups {
            let names = self.0.registry.names().await?;
            persona.definitions.check_grant(Some(groups), &names).map_err(AgentError::Invalid)?;
        }
        if let Some(name) = settings.model.as_deref().filter(|name| *name != "default") {
            self.0.models.get(Some(name)).await.map_err(|error| AgentError::Invalid(error.to_string()))?;
        }
        if settings
            .executor
            .as_ref()
            .is_some_and(|target| target.is_empty() || target.contains(char::is_control))
        {
            return Err(AgentError::Invalid("executor must be a name or a label selector".into()));
        }
        let settings = encode(settings);
        if settings.len() > MAX_SETTINGS_BYTES {
            return Err(AgentError::TooLarge(format!(
                "a conversation's settings are limited to {MAX_SETTINGS_BYTES} bytes"
            )));
        }
        if self.0.store.create_conversation(id, &settings).await? != settings {
            return Err(AgentError::KeyReused);
        }
        Ok(())
    }

    pub async fn settings(&self, id: ConversationId) -> Result<Settings, AgentError> {
        let stored = self.0.store.conversation_settings(id).await?;
        Ok(decode(
            "a conversation's settings",
            &stored.ok_or_else(|| AgentError::missing("conversation", id))?,
        )?)
    }

    /// Stores a user's message, and returns the turn that will read it. A repeat returns the same turn.
    pub async fn post(
        &self,
        conversation: ConversationId,
        id: MessageId,
        text: &str,
    ) -> Result<TurnId, AgentError> {
        if text.len() > MAX_MESSAGE_BYTES {
            return Err(AgentError::TooLarge(format!(
                "the message has {} bytes, and the limit is {MAX_MESSAGE_BYTES}\n  Put long text in a file, and name the file.",
                text.len()
            )));
        }
        let command = turns::command_in(text);
        if matches!(text.trim(), "" | "!") {
            return Err(AgentError::Invalid(
                "the message is empty\n  Say what to do, or put a command after `!`.".into(),
            ));
        }
        let limits = &self.0.config.cognition;
        if self.active_turns() >= limits.max_active_turns.get() as usize
            && !self.0.turns.contains(conversation)
            && self.0.store.queued_conversations(limits.max_queued_turns).await? >= limits.max_queued_turns
        {
            let what = "too many conversations are waiting for a turn";
            return Err(AgentError::overloaded(what, "cognition.max_queued_turns", limits.max_queued_turns));
        }
        self.deliver(conversation, id, Role::User, text, command.is_some()).await
    }

    /// Wakes a conversation with news, such as a process that ended. A repeat with the same id is dropped.
    pub async fn inform(
        &self,
        conversation: ConversationId,
        id: MessageId,
        text: &str,
    ) -> Result<TurnId, AgentError> {
        // A sub-agent has one turn, and may not be there to hear it.
        let conversation = match self.settings(conversation).await?.parent {
            Some(parent) if self.0.store.inbox(conversation).await?.turns.is_empty() => {
                parent.conversation.ok_or_else(|| AgentError::missing("parent of", conversation))?
            }
            _ => conversation,
        };
        self.deliver(conversation, id, Role::System, text, false).await
    }

    /// Says something in a conversation as the assistant, with no model. A repeat with the same id is dropped.
    pub async fn announce(
        &self,
        conversation: ConversationId,
        id: MessageId,
        text: &str,
    ) -> Result<(), AgentError> {
        self.deliver(conversation, id, Role::Assistant, text, true).await.map(drop)
    }

    async fn deliver(
        &self,
        conversation: ConversationId,
        id: MessageId,
        role: Role,
        text: &str,
        command: bool,
    ) -> Result<TurnId, AgentError> {
        let trace = observe::trace_to_store();
        let message = NewMessage { id, conversation, role, text, command, trace: trace.as_deref() };
        let limit = self.0.config.cognition.max_unread_messages;
        let factor = if message.role == Role::Assistant { ANNOUNCED_PER_UNREAD } else { 1 };
        match self.0.store.post_message(message, limit.get().saturating_mul(factor)).await? {
            Posted::For(turn) => {
                self.0.store.signal(TURN_DUE, message.conversation.to_string());
                Ok(turn)
            }
            Posted::Conflict => Err(AgentError::KeyReused),
            Posted::NoConversation => Err(AgentError::missing("conversation", message.conversation)),
            Posted::TooManyUnread => Err(AgentError::overloaded(
                "the conversation has too many unread messages",
                "cognition.max_unread_messages",
                limit,
            )),
        }
    }

    /// The turn, as soon as it has ended or waits for a person, or as it is after `wait`.
    pub async fn turn(&self, id: TurnId, wait: Duration) -> Result<StoredTurn, AgentError> {
        let deadline = Instant::now() + wait;
        let read = async || self.0.store.turn(id).await?.ok_or_else(|| AgentError::missing("turn", id));
        let mut turn = read().await?;
        if wait.is_zero() || !turn.status.is_active() {
            return Ok(turn);
        }
        let mut listener = self.0.news.listen(turn.conversation);
        loop {
            match read().await {
                Ok(fresh) => turn = fresh,
                Err(AgentError::Store(error)) if error.is_unavailable() => {}
                Err(error) => return Err(error),
            }
            if !turn.status.is_active() || !self.wait_until(deadline, listener.changed()).await {
                return Ok(turn);
            }
        }
    }

    /// Whether `event` came before the deadline, and before the agent stopped.
    pub(crate) async fn wait_until(&self, deadline: Instant, event: impl Future<Output = ()>) -> bool {
        matches!(self.0.stopping.run_until_cancelled(timeout_at(deadline, event)).await, Some(Ok(())))
    }

    /// Asks a turn to stop and to end its commands. It does nothing to a turn that has ended.
    pub async fn cancel_turn(&self, id: TurnId) -> Result<(), AgentError> {
        if let Some(conversation) = self.0.store.request_turn_cancel(id).await? {
            self.0.store.signal(TURN_DUE, conversation.to_string());
        }
        Ok(())
    }

    /// Follows a conversation from the journal entry after number `after`.
    pub async fn watch(&self, conversation: ConversationId, after: i64) -> Result<Watch, AgentError> {
        self.settings(conversation).await?;
        Ok(Watch::new(self.0.store.clone(), conversation, self.0.news.listen(conversation), after))
    }

    /// Takes up the calls that wait for this executor.
    pub async fn executor_online(&self, name: &str) -> Result<(), AgentError> {
        for conversation in self.0.store.wake_calls_for(name).await? {
            self.0.store.signal(TURN_DUE, conversation.to_string());
        }
        self.0.store.signal(CALL_DUE, "");
        Ok(())
    }
}
