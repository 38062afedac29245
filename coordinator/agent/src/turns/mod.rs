//! Turns: state machines over a conversation's journal.

mod abandon;
mod aside;
mod ask;
mod briefing;
mod compact;
mod compaction;
mod dispatch;
mod entry;
mod gate;
mod held;
mod journal;
mod meter;
mod planning;
mod profile;
mod prompt;
mod recall;
mod repeats;
mod round;
mod size;
mod step;
#[cfg(test)]
mod tests;
mod worker;

pub use aside::{Meter, MeterError};
pub use briefing::{Briefer, Section};
pub(crate) use dispatch::{Active, dispatch};
pub use entry::{Compacted, Entry, Steer};
use serde_json::json;

use crate::Request;

/// The call that a message makes by itself, with no model: `!COMMAND` or `/compact`.
pub(crate) fn command_in(message: &str) -> Option<Request> {
    let (name, arguments) = match message.trim() {
        "/compact" => ("compact_context", json!({})),
        text => ("run_command", json!({"command": text.strip_prefix('!')?.trim_start()})),
    };
    Some(Request { name: name.into(), arguments: arguments.as_object()?.clone(), ..Request::default() })
}
