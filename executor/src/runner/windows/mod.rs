//! The runner on Windows: a detached process that starts one command, owns its process tree in a job object,
//! spools its output and records its exit. It needs no executor once it has its job.
//!
//! It speaks the Unix runner's protocol over a named pipe. PowerShell takes far longer to start than a runner
//! does, so none is started ahead of need or used twice.

mod door;
mod job;
mod pool;
#[path = "../protocol.rs"]
mod protocol;
mod stdio;
mod tether;
mod tree;

use std::{path::Path, process::ExitCode};

pub use pool::{Connection, Pool};
pub use protocol::{Job, MAX_PENDING_INPUT, Order, Program, Status, Stdin};
pub use tether::{Lifeline, ProgramInput, Tethered};
use uuid::Uuid;

/// Holds the call's id.
pub const CALL_VARIABLE: &str = "EXECUTOR_CALL_ID";

/// Runs the one job that comes through the named pipe `pipe`.
pub fn main(pipe: &Path) -> ExitCode {
    let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else {
        return ExitCode::FAILURE;
    };
    let outcome = runtime.block_on(async {
        let (door, executor, job) = door::Door::open(pipe).await?;
        job::run(job, executor, door).await
    });
    // A thread may still be reading a pipe that some process outside the job was given.
    runtime.shutdown_background();
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Nothing keeps `Stop-Process` from another command's processes here, so `kill_process` takes no pid.
pub fn call_of(_pid: i32) -> Option<Uuid> {
    None
}

/// There are none: Windows ends a job's processes when its runner's handle closes.
pub fn kill_strays(_call: Uuid, _group: Option<i32>) {}
