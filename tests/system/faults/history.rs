//! Everything that a run leaves behind for the checker.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use longarm_tests::prelude::*;

use super::nemesis::Fault;

#[derive(Clone, Debug, Default)]
pub struct History {
    pub conversations: Vec<Conversation>,
    pub direct_calls: Vec<DirectCall>,
    /// For each executor, the ids that commands appended to its file.
    pub ran: BTreeMap<String, Vec<String>>,
    /// Each fault, with its victim's name and when it began.
    pub faults: Vec<(String, Fault, Instant)>,
}

#[derive(Clone, Debug, Default)]
pub struct Conversation {
    pub id: String,
    pub acknowledged: Vec<Acknowledged>,
    /// Turns as the client saw them end, while faults were striking, and when.
    pub seen_turns: Vec<(Value, Instant)>,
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
    pub sent: Instant,
}

/// A call made through the API, outside any conversation.
#[derive(Clone, Debug)]
pub struct DirectCall {
    pub job: String,
    pub result: Value,
    pub span: Range<Instant>,
}

impl Conversation {
    /// A stretch of time that holds all of a turn.
    pub fn span(&self, turn: &Value) -> Option<Range<Instant>> {
        let sent = self.acknowledged.iter().find(|message| *turn == message.turn)?.sent;
        Some(sent..self.seen_turns.iter().map(|(_, seen)| *seen).find(|seen| *seen > sent)?)
    }
}
