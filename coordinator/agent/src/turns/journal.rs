//! What the journal holds. This is a stored format: variants and fields are only ever added.

use longarm_models::Reply;
use longarm_store::{CallId, MessageId, Role, TurnId, TurnStatus};
use serde::{Deserialize, Serialize};

use crate::{Approval, Output, Request};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Message {
        id: MessageId,
        role: Role,
        text: String,
    },
    /// Written together with a `CallStarted` for each call in it.
    Reply(Reply),
    CallStarted {
        call: CallId,
        /// Its place among the reply's calls. `None` for a user's own `!` command.
        index: Option<usize>,
        tool: String,
        summary: String,
        request: Request,
    },
    ApprovalAsked(Approval),
    CallFinished {
        call: CallId,
        tool: String,
        output: Output,
        millis: u64,
    },
    Notice(String),
    TurnEnded {
        status: TurnStatus,
        text: Option<String>,
        error: Option<String>,
    },
}

/// A conversation's whole journal. Entry number `n` is at index `n - 1`.
#[derive(Clone, Debug, Default)]
pub(super) struct Journal(pub Vec<(TurnId, Entry)>);

impl Journal {
    pub fn last_seq(&self) -> i64 {
        self.0.len() as i64
    }

    pub fn of(&self, turn: TurnId) -> impl DoubleEndedIterator<Item = &Entry> {
        self.0.iter().filter(move |(owner, _)| *owner == turn).map(|(_, entry)| entry)
    }

    pub fn results(&self, turn: TurnId) -> impl DoubleEndedIterator<Item = (CallId, &str, &Output)> {
        self.of(turn).filter_map(|entry| match entry {
            Entry::CallFinished { call, tool, output, .. } => Some((*call, tool.as_str(), output)),
            _ => None,
        })
    }

    pub fn replies(&self, turn: TurnId) -> impl Iterator<Item = &Reply> {
        self.of(turn).filter_map(|entry| if let Entry::Reply(reply) = entry { Some(reply) } else { None })
    }

    /// The turn's calls that have no result, in the order in which they were made.
    pub fn unfinished(&self, turn: TurnId) -> Vec<(CallId, &Request)> {
        let mut calls = Vec::new();
        for entry in self.of(turn) {
            match entry {
                Entry::CallStarted { call, request, .. } => calls.push((*call, request)),
                Entry::CallFinished { call, .. } => calls.retain(|(started, _)| started != call),
                _ => {}
            }
        }
        calls
    }
}
