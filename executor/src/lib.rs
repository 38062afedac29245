//! Runs shell, file and code tools for a coordinator, under the machine owner's policy.
//!
//! A call comes over `connect` to `service`. `dispatch` chooses its workspace and asks `policy`. `calls`
//! writes it in the `ledger`, then runs a tool of `files` or hands a command to a `runner`, which starts it
//! in the `sandbox` and writes its output to a `spool`.

mod browser;
mod calls;
mod check;
mod cli;
mod companion;
mod config;
mod connect;
mod departure;
mod desktop;
mod disk;
mod dispatch;
mod environment;
mod files;
mod ledger;
mod local;
mod platform;
mod policy;
mod processes;
mod reexec;
mod reload;
mod resting;
#[cfg_attr(windows, path = "runner/windows/mod.rs")]
mod runner;
mod sandbox;
mod serve;
mod service;
mod sessions;
mod skills;
mod spool;
mod status;
#[cfg(test)]
mod tests;
mod trace;
mod unit;
mod web;
mod workspaces;

pub use cli::main;
pub use config::ExecutorConfig;
pub use local::{LocalChild, LocalExecutor};
pub use reexec::reader_behind;
pub use resting::shrink_at_rest;
pub use runner::{Lifeline, Tethered};
