//! Work that a call hands on: to a sub-agent, or to another tool. Both have ids derived from the call's, so
//! a repeat finds them where they are.

use std::time::Duration;

use longarm_store::{ConversationId, NewChild, StoreError, StoredTurn, TurnId, TurnStatus, derived_id};
use longarm_toolspec::Arguments;

use super::{Call, CallState, DirectCall, Request, path::RETRY};
use crate::{
    Agent, AgentError, Output, Parent, Settings, ToolError,
    agent::Shared,
    error::encode,
    news::{CALL_DUE, TURN_DUE},
};

/// The progress of a call that has sub-agents.
pub(super) const DELEGATED: &str = "delegated";
/// How long a cancelled call waits for each of its sub-agents to stop.
const STOP_WAIT: Duration = Duration::from_secs(20);
/// A direct call is put aside after it has looked, so it can miss the news that came in between.
const DIRECT_RETRY: Duration = Duration::from_secs(1);

/// How a sub-agent ended.
#[derive(Clone, Debug)]
pub struct Delegated {
    pub conversation: ConversationId,
    /// Its answer, or why it has none.
    pub answer: Result<String, String>,
}

impl Call {
    /// Settings for a sub-agent that has this call's workspace and all of its grants. Narrow them at will.
    pub async fn child_settings(&self) -> Result<Settings, ToolError> {
        Ok(Settings {
            parent: Some(Parent { conversation: self.scope.conversation, turn: self.scope.turn }),
            tools: Some(self.tools().await?.iter().map(|tool| tool.name().into()).collect()),
            agent: self.scope.persona.agent.clone(),
            activity: self.scope.persona.activity.clone(),
            within: self.scope.persona.within.clone(),
            caller: None,
            ..self.scope.settings.clone()
        })
    }

    /// Has a sub-agent work on `objective`. Until it ends, this fails with an error that the tool passes on,
    /// and the tool is then called again. `key` tells one call's sub-agents apart.
    pub async fn delegate(
        &self,
        key: &str,
        objective: &str,
        settings: &Settings,
    ) -> Result<Delegated, ToolError> {
        let (store, config) = (&self.shared.store, &self.shared.config.cognition.subagents);
        let retry_in = if self.scope.turn.is_some() { RETRY } else { DIRECT_RETRY };
        let wait = |retry_in| ToolError::Wait { retry_in, question: None };
        if self.scope.settings.parent.is_some() {
            return Err(ToolError::for_model("a sub-agent cannot start another"));
        }
        if self.cancel.is_cancelled() {
            return Err(wait(retry_in));
        }
        self.save(DELEGATED, &[]).await?;
        let id = derived_id(&["sub-agent", &self.id.to_string(), key]);
        let trace = crate::observe::trace_to_store();
        let child = NewChild {
            id: id.into(),
            parent: self.scope.conversation,
            call: self.id,
            settings: &encode(settings),
            objective,
            trace: trace.as_deref(),
        };
        let Some(age) = store.start_child(child, config.max_running.get()).await? else {
            return Err(wait(retry_in));
        };
        if age.is_zero() {
            store.signal(TURN_DUE, id.to_string());
        }

        let left = Duration::from_secs(config.timeout.get().into()).saturating_sub(age);
        let answer = match store.turn(id.into()).await? {
            Some(StoredTurn { status: TurnStatus::Done, text, .. }) => Ok(text.unwrap_or_default()),
            Some(StoredTurn { status: TurnStatus::Failed, error, .. }) => Err(error.unwrap_or_default()),
            Some(StoredTurn { status: TurnStatus::Cancelled, .. }) | None if left.is_zero() => {
                Err(format!("it was stopped after {} s (`cognition.subagents.timeout`)", config.timeout))
            }
            Some(StoredTurn { status: TurnStatus::Cancelled, .. }) | None => Err("it was cancelled".into()),
            Some(_) if left.is_zero() => {
                self.agent().cancel_turn(id.into()).await.map_err(tool_error)?;
                return Err(wait(retry_in));
            }
            Some(_) => {
                let pending =
                    self.agent().approvals_in(id.into()).await.map_err(tool_error)?.into_iter().next();
                return Err(match pending {
                    Some(approval) => ToolError::Relay { approval: approval.into(), retry_in: left },
                    None => wait(retry_in.min(left)),
                });
            }
        };
        Ok(Delegated { conversation: id.into(), answer })
    }

    /// Calls another tool through the one path, with this call's conversation. `key` tells such calls apart.
    pub async fn invoke(&self, key: &str, tool: &str, arguments: Arguments) -> Result<Output, ToolError> {
        let (conversation, id) =
            (self.scope.conversation, derived_id(&["call", &self.id.to_string(), key]).into());
        let request = Request {
            name: tool.into(),
            arguments,
            shell: self.request.shell.clone(),
            user: self.scope.user.name.clone(),
            over_mcp: self.request.over_mcp,
            ..Request::default()
        };
        match self.agent().call(DirectCall { id, repeatable: true, conversation, request }).await {
            Ok(CallState::Done(output)) => Ok(output),
            Ok(CallState::Asking(approval)) => {
                Err(ToolError::Relay { approval: approval.into(), retry_in: RETRY })
            }
            Ok(CallState::Unfinished(_)) | Err(AgentError::Stopping | AgentError::Overloaded { .. }) => {
                Err(ToolError::Wait { retry_in: RETRY, question: None })
            }
            Err(AgentError::Store(error)) => Err(error.into()),
            Err(refusal) => Ok(Output::failure(refusal.to_string())),
        }
    }

    pub fn agent(&self) -> Agent {
        Agent(self.shared.clone())
    }

    /// Cancels this call's sub-agents, and gives them time to end their commands.
    pub(super) async fn stop_children(&self) -> Result<(), ToolError> {
        for child in self.shared.store.running_children(self.id).await? {
            let turn = TurnId::from(child.uuid());
            self.agent().cancel_turn(turn).await.map_err(tool_error)?;
            self.agent().turn(turn, STOP_WAIT).await.map_err(tool_error)?;
        }
        Ok(())
    }
}

impl Shared {
    /// Tells the call that started a conversation, if any did, to look at it again.
    pub async fn wake_parent(&self, child: ConversationId) -> Result<(), StoreError> {
        match self.store.wake_parent(child).await? {
            Some(parent) => self.store.signal(TURN_DUE, parent.to_string()),
            None => self.store.signal(CALL_DUE, ""),
        }
        Ok(())
    }
}

fn tool_error(error: AgentError) -> ToolError {
    match error {
        AgentError::Store(error) => error.into(),
        error => ToolError::for_model(error),
    }
}
