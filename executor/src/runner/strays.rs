//! Ends what a command left running when its runner was killed. Such processes are nobody's descendants any
//! more, so they are known by a variable that they inherited. Blocks.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use uuid::Uuid;

use super::tree::processes;

/// Holds the call's id.
pub const CALL_VARIABLE: &str = "EXECUTOR_CALL_ID";
/// One that forks during a round is caught by the next.
const ROUNDS: usize = 8;

pub fn kill_strays(call: Uuid) {
    let mark = format!("{CALL_VARIABLE}={call}");
    let is_marked = |pid: &Pid| {
        let variables = fs::read(format!("/proc/{}/environ", pid.as_raw_pid())).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes())
    };
    for _ in 0..ROUNDS {
        if processes().filter(is_marked).filter(|pid| kill_process(*pid, Signal::KILL).is_ok()).count() == 0 {
            return;
        }
    }
}
