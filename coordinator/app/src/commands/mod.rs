//! The commands that are clients of the HTTP API, one in each file.

pub mod approvals;
pub mod ask;
pub mod chat;
pub mod completions;
pub mod exec;
pub mod executors;
pub mod secrets;
pub mod tool;

mod input;
