//! Listing and deciding approvals.

use longarm_store::{ApprovalId, CallId, ConversationId, Decision, StoreError, User, UserName, derived_id};
use longarm_toolspec::Arguments;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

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
    #[serde(default)]
    pub user: UserName,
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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    by_rule: bool,
}

/// A call is asked about at most twice: by the rules, and then by its tool, whose question has the call's id.
pub(super) fn id(call: CallId, by_rule: bool) -> ApprovalId {
    if by_rule { derived_id(&["rule", &call.to_string()]) } else { call.uuid() }.into()
}

/// The same text for the same call, in whatever order its arguments were given.
pub(super) fn subject(tool: &str, arguments: &Arguments, ask: &Ask) -> String {
    let mut arguments = Value::Object(arguments.clone());
    arguments.sort_all_objects();
    encode(&Subject { tool: tool.into(), arguments, executors: ask.executors.clone(), by_rule: ask.by_rule })
}

impl Approval {
    pub(super) fn new(
        call: CallId,
        conversation: Option<ConversationId>,
        user: UserName,
        subject: &str,
        ask: Ask,
        expires_at: jiff::Timestamp,
    ) -> Result<Self, StoreError> {
        let Subject { tool, arguments, .. } = decode("an approval", subject)?;
        Ok(Self { call, conversation, user, tool, arguments, ask, expires_at })
    }

    /// What a standing approval of this call on these executors is stored as.
    pub fn subject(tool: &str, arguments: &Arguments, executors: &[String]) -> String {
        subject(tool, arguments, &Ask { executors: executors.into(), ..Ask::default() })
    }

    pub fn id(&self) -> ApprovalId {
        id(self.call, self.ask.by_rule)
    }
}

impl Agent {
    /// The approvals that can still be decided, oldest first: all, or only one. An owner sees everyone's,
    /// and anyone else their own.
    pub async fn approvals(
        &self,
        user: &User,
        only: Option<ApprovalId>,
    ) -> Result<Vec<Approval>, AgentError> {
        let whose = (!user.is_owner()).then_some(&user.name);
        let mut pending = self.pending(only.map(ApprovalId::uuid), None, whose).await?;
        pending.retain(|approval| only.is_none_or(|id| id == approval.id()));
        Ok(pending)
    }

    pub(super) async fn approval_of(&self, call: CallId) -> Result<Option<Approval>, AgentError> {
        Ok(self.pending(Some(call.uuid()), None, None).await?.pop())
    }

    pub async fn approvals_in(&self, conversation: ConversationId) -> Result<Vec<Approval>, AgentError> {
        self.pending(None, Some(conversation), None).await
    }

    async fn pending(
        &self,
        only: Option<Uuid>,
        conversation: Option<ConversationId>,
        user: Option<&UserName>,
    ) -> Result<Vec<Approval>, AgentError> {
        let stored = self.0.store.pending_approvals(only, conversation, user, MAX_LISTED).await?;
        let approvals = stored.into_iter().map(|it| {
            Approval::new(
                it.call,
                it.conversation,
                it.user,
                &it.subject,
                decode("an approval", &it.question)?,
                it.expires_at,
            )
        });
        Ok(approvals.collect::<Result<_, _>>()?)
    }

    /// Repeating a decision is harmless. Changing one is refused.
    pub async fn decide(&self, by: &User, id: ApprovalId, decision: Decision) -> Result<CallId, AgentError> {
        if !by.is_owner() {
            return Err(AgentError::Forbidden("only an owner answers approvals".into()));
        }
        let stored = self.0.store.decide_approval(id, decision, &by.name).await?;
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
