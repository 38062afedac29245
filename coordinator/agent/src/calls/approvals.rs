//! Listing and deciding approvals.

use longarm_store::{ApprovalId, CallId, ConversationId, Decision, StoreError};
use longarm_toolspec::Arguments;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Request;
use crate::{
    Agent, AgentError, Ask,
    error::{decode, encode},
    news::{CALL_DUE, TURN_DUE},
};

const MAX_LISTED: u32 = 1000;

/// A question to a person about one exact call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub call: CallId,
    pub conversation: Option<ConversationId>,
    pub tool: String,
    pub arguments: Value,
    pub ask: Ask,
    pub expires_at: jiff::Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    tool: String,
    arguments: Value,
    executors: Vec<String>,
}

/// The same text for the same call, in whatever order its arguments were given.
pub(super) fn subject(tool: &str, arguments: &Arguments, executors: &[String]) -> String {
    let mut arguments = Value::Object(arguments.clone());
    arguments.sort_all_objects();
    encode(&Subject { tool: tool.into(), arguments, executors: executors.into() })
}

impl Approval {
    pub(super) fn new(
        call: CallId,
        conversation: Option<ConversationId>,
        subject: &str,
        ask: Ask,
        expires_at: jiff::Timestamp,
    ) -> Result<Self, StoreError> {
        let Subject { tool, arguments, .. } = decode("an approval", subject)?;
        Ok(Self { call, conversation, tool, arguments, ask, expires_at })
    }

    /// A call is asked about at most once, so the two share an id.
    pub fn id(&self) -> ApprovalId {
        self.call.uuid().into()
    }
}

impl Agent {
    /// The approvals that can still be decided, oldest first: all, or only one.
    pub async fn approvals(&self, only: Option<ApprovalId>) -> Result<Vec<Approval>, AgentError> {
        self.pending(only.map(|id| id.uuid().into()), None).await
    }

    pub(super) async fn approvals_in(
        &self,
        conversation: ConversationId,
    ) -> Result<Vec<Approval>, AgentError> {
        self.pending(None, Some(conversation)).await
    }

    async fn pending(
        &self,
        call: Option<CallId>,
        conversation: Option<ConversationId>,
    ) -> Result<Vec<Approval>, AgentError> {
        let stored = self.0.store.pending_approvals(call, conversation, MAX_LISTED).await?;
        let approvals = stored.into_iter().map(|it| {
            Approval::new(
                it.call,
                it.conversation,
                &it.subject,
                decode("an approval", &it.question)?,
                it.expires_at,
            )
        });
        Ok(approvals.collect::<Result<_, _>>()?)
    }

    /// Repeating a decision is harmless. Changing one is refused.
    pub async fn decide(&self, id: ApprovalId, decision: Decision) -> Result<CallId, AgentError> {
        let stored = self.0.store.decide_approval(id.uuid().into(), decision).await?;
        let call = stored.ok_or_else(|| AgentError::missing("approval", id))?;
        match call.conversation.filter(|_| call.turn.is_some()) {
            Some(conversation) => {
                self.0.store.signal(TURN_DUE, conversation.to_string());
                self.0.wake_parent(conversation).await?;
            }
            // A streamed call is taken up by its client.
            None if decode::<Request>("a call", &call.request)?.streamed => {}
            None => self.0.store.signal(CALL_DUE, ""),
        }
        let too_late = match call.decision {
            Some(Decision::Expired) => "has expired",
            Some(stored) if stored.approves() == decision.approves() => return Ok(call.id),
            Some(Decision::Denied) => "was already denied",
            Some(_) => "was already granted",
            None => "is for a call that was cancelled",
        };
        Err(AgentError::Conflict(format!("approval {id} {too_late}")))
    }
}
