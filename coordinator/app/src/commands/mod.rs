//! The commands other than those of the server itself, one in each file.

pub mod approvals;
pub mod ask;
pub mod audit;
pub mod channels;
pub mod chat;
pub mod completions;
pub mod config;
pub mod cp;
mod custom_tools;
pub mod definitions;
pub mod exec;
pub mod executors;
pub mod held;
pub mod import;
pub mod mcp;
pub mod mcp_servers;
pub mod memory;
pub mod open;
pub mod reload;
pub mod rotate;
pub mod schedule;
pub mod secrets;
pub mod skills;
pub mod tokens;
pub mod tool;
pub mod undo;
pub mod usage;
pub mod users;

mod input;
