//! Turns: state machines over a conversation's journal.

mod dispatch;
mod journal;
mod prompt;
mod round;
mod step;
#[cfg(test)]
mod tests;
mod worker;

pub(crate) use dispatch::{Active, dispatch};
pub use journal::Entry;

/// The command in a message that starts with `!`.
pub(crate) fn command_in(message: &str) -> Option<&str> {
    message.trim_start().strip_prefix('!')
}
