//! Tells which call a process came from, by a variable that it inherited. That still works once its runner
//! has been killed and it is nobody's descendant. Blocks.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use uuid::Uuid;

use super::{os::variables_of, tree::processes};

/// Holds the call's id.
pub const CALL_VARIABLE: &str = "EXECUTOR_CALL_ID";
/// One that forks during a round is caught by the next.
const ROUNDS: usize = 8;

pub fn call_of(pid: i32) -> Option<Uuid> {
    let variables = variables_of(pid)?;
    let value = |variable| str::from_utf8(variable).ok()?.strip_prefix(CALL_VARIABLE)?.strip_prefix('=');
    variables.split(|byte| *byte == 0).find_map(value)?.parse().ok()
}

/// Ends what a command left running when its runner was killed. `group` is the command's process group.
pub fn kill_strays(call: Uuid, group: Option<i32>) {
    if let Some(group) = group.and_then(Pid::from_raw) {
        kill_process_group(group, Signal::KILL).ok();
    }
    let is_marked = |pid: &Pid| call_of(pid.as_raw_pid()) == Some(call);
    for _ in 0..ROUNDS {
        if processes().filter(is_marked).filter(|pid| kill_process(*pid, Signal::KILL).is_ok()).count() == 0 {
            return;
        }
    }
}
