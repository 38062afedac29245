//! Starts this program again in another role.

use std::process::Command;

/// A command that runs one of the executor's subcommands.
pub(crate) fn command(subcommand: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap_or_else(|_| "longarm-executor".into()));
    command.arg(subcommand);
    command
}
