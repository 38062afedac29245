//! The agent's types as the API shows them. The two are apart so that either can change alone.

use longarm_agent::{self as agent, Entry, Preview};
use longarm_store::{self as store, TurnId};

use crate::wire::*;

impl From<Shell> for agent::Shell {
    fn from(Shell { folder, env }: Shell) -> Self {
        Self { folder, env }
    }
}

impl From<store::TurnStatus> for TurnStatus {
    fn from(status: store::TurnStatus) -> Self {
        match status {
            store::TurnStatus::Queued => Self::Queued,
            store::TurnStatus::Running => Self::Running,
            store::TurnStatus::Waiting => Self::Waiting,
            store::TurnStatus::Done => Self::Done,
            store::TurnStatus::Failed => Self::Failed,
            store::TurnStatus::Cancelled => Self::Cancelled,
        }
    }
}

impl From<store::StoredTurn> for Turn {
    fn from(store::StoredTurn { id, conversation, status, text, error }: store::StoredTurn) -> Self {
        Self { id, conversation, status: status.into(), text, error }
    }
}

impl From<agent::Stream> for Stream {
    fn from(stream: agent::Stream) -> Self {
        match stream {
            agent::Stream::Stdout => Self::Stdout,
            agent::Stream::Stderr => Self::Stderr,
        }
    }
}

impl From<agent::Output> for CallResult {
    fn from(agent::Output { ok, text, data, executors, .. }: agent::Output) -> Self {
        Self { ok, text, data, executors }
    }
}

impl From<agent::Approval> for Approval {
    fn from(approval: agent::Approval) -> Self {
        let id = approval.id();
        let agent::Approval { call, conversation, tool, arguments, ask, expires_at } = approval;
        let agent::Ask { executors, reason, programs, only_programs, .. } = ask;
        Self {
            id,
            call_id: call,
            conversation,
            tool,
            arguments,
            executors,
            reason,
            programs,
            only_programs,
            expires_at,
        }
    }
}

impl From<&agent::Registered> for Tool {
    fn from(tool: &agent::Registered) -> Self {
        Self {
            name: tool.spec.name.into(),
            aliases: tool.spec.aliases.iter().map(|alias| (*alias).into()).collect(),
            description: tool.description.clone(),
            input_schema: tool.schema.clone(),
            enabled: tool.enabled,
            family: tool.spec.family.into(),
            effect: tool.spec.effect.as_str().into(),
        }
    }
}

impl From<Preview> for Event {
    fn from(preview: Preview) -> Self {
        match preview {
            Preview::Reply { turn, offset, text, .. } => Self::Delta { turn_id: turn, offset, text },
            Preview::Output { turn, call, executor, stream, text } => {
                Self::Output { turn_id: turn, call_id: call, executor, stream: stream.into(), text }
            }
        }
    }
}

pub(crate) fn event(turn_id: TurnId, entry: Entry) -> Event {
    match entry {
        Entry::Message { id, role, text } => {
            Event::Message { turn_id, message_id: id, role: role.as_str().into(), text }
        }
        Entry::Reply(reply) => Event::Reply { turn_id, text: reply.text },
        Entry::CallStarted { call, tool, summary, request, .. } => {
            Event::CallStarted { turn_id, call_id: call, tool, summary, arguments: request.arguments.into() }
        }
        Entry::ApprovalAsked(approval) => Event::Approval { turn_id, approval: approval.into() },
        Entry::CallFinished { call, tool, output, millis } => {
            let CallResult { ok, text, data, executors } = output.into();
            Event::CallFinished { turn_id, call_id: call, tool, executors, ok, text, data, millis }
        }
        Entry::Notice(text) => Event::Notice { turn_id, text },
        Entry::TurnEnded { status, text, error } => {
            Event::TurnEnded { turn_id, status: status.into(), text, error }
        }
    }
}
