//! The API and what the agent does between a message and its reply.

mod approvals;
mod cognition;
mod context;
mod http;
mod offline;
mod personas;
mod questions;
mod secrets;
mod steering;
mod subagents;

use std::path::Path;

use longarm_tests::prelude::*;

/// Waits for a command to write its process id to a file.
async fn pid_in(file: &Path) -> Result<u32> {
    until_some("a process id", async || {
        Ok(std::fs::read_to_string(file).ok().and_then(|pid| pid.trim().parse().ok()))
    })
    .await
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
