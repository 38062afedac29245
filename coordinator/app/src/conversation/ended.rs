//! How a turn ended, and what is left to say of it.

use anyhow::Result;
use longarm_api::wire::{Turn, TurnStatus};
use serde_json::Value;

use crate::terminal;

/// How a turn ended.
pub struct Ended {
    pub turn: Turn,
    /// The last call's `ok` and `data`, which are a `!` command's whole outcome.
    pub last_call: Option<(bool, Value)>,
    /// Whether it was a `!` command, which another client may have sent.
    pub(super) was_command: bool,
    pub changed_files: bool,
    pub left_a_process: bool,
    pub denied_unasked: bool,
}

impl Ended {
    /// Prints what the turn's events did not: a `!` command's result, or why the turn failed.
    pub fn report(&self) -> Result<()> {
        let was_command = self.was_command;
        let text = self.turn.text.as_deref().unwrap_or_default();
        match (self.turn.status, &self.last_call) {
            (TurnStatus::Done, Some((_, data))) if was_command && data["stdout"].is_string() => {
                print_command(text, data)?;
            }
            (TurnStatus::Done, Some((true, _))) if was_command => terminal::out(text)?,
            (TurnStatus::Done, _) if was_command => terminal::note(format!("error: {text}")),
            (TurnStatus::Done, _) => {}
            (TurnStatus::Waiting, _) => terminal::note(format!(
                "The turn waits for an answer. Give it with: longarm ask --conversation {} ANSWER",
                self.turn.conversation
            )),
            (TurnStatus::Cancelled, _) => terminal::note("The turn was cancelled."),
            _ => {
                terminal::note(format!("error: {}", self.turn.error.as_deref().unwrap_or("the turn failed")))
            }
        }
        if self.changed_files && !was_command {
            terminal::aside(format!("To take back its changes: longarm undo {}", self.turn.id));
        }
        Ok(())
    }

    pub fn succeeded(&self) -> bool {
        let command_failed = self.was_command && !self.last_call.as_ref().is_some_and(|(ok, _)| *ok);
        self.turn.status == TurnStatus::Done && !self.denied_unasked && !command_failed
    }
}

/// Prints a `!` command's two streams as a shell would. One that has more to explain than its exit code
/// is printed as a model would read it.
fn print_command(text: &str, data: &Value) -> Result<()> {
    let plain_ending = format!("[exit code {}]", data["exit_code"]);
    let [stdout, stderr] = ["stdout", "stderr"].map(|stream| data[stream].as_str().unwrap_or_default());
    let Some((_, remarks)) = text.rsplit_once(&plain_ending).filter(|_| data["truncated"] != true) else {
        return terminal::out(text);
    };
    if !stdout.is_empty() {
        terminal::out(stdout)?;
    }
    [stderr, remarks.trim()].into_iter().filter(|text| !text.is_empty()).for_each(terminal::note);
    Ok(())
}
