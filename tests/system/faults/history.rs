//! Everything that a run leaves behind for the checker.

use std::collections::BTreeMap;

use longarm_tests::prelude::*;

#[derive(Clone, Debug, Default)]
pub struct History {
    pub conversations: Vec<Conversation>,
    pub direct_calls: Vec<DirectCall>,
    /// For each executor, the ids that commands appended to its file.
    pub ran: BTreeMap<String, Vec<String>>,
    /// Whether an executor lost its ledger, the one fault after which an outcome may be unknown.
    pub ledgers_lost: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Conversation {
    pub id: String,
    pub acknowledged: Vec<Acknowledged>,
    /// Turns as the client saw them end, while faults were striking.
    pub seen_turns: Vec<Value>,
    /// The journal's events with their ids, read after the run.
    pub events: Vec<(u64, Value)>,
    /// The transcript's messages, read after the run.
    pub transcript: Vec<Value>,
}

/// A message for which the API answered with a turn.
#[derive(Clone, Debug)]
pub struct Acknowledged {
    pub text: String,
    pub turn: String,
}

/// A call made through the API, outside any conversation.
#[derive(Clone, Debug)]
pub struct DirectCall {
    pub job: String,
    pub result: Value,
}
