//! The `service` command of both binaries: a systemd unit or a launchd job for one home folder.
//!
//! A unit is world-readable, so it holds only the home folder and `PATH`. It runs `service exec`, which adds
//! the variables in the home's private `service.env` and then becomes the server. Everything here blocks.

mod account;
mod args;
mod commands;
mod error;
mod install;
mod launchd;
mod manager;
mod role;
mod service;
mod systemd;
mod unit;
mod variables;

pub use account::is_root;
pub use args::ServiceArgs;
pub use commands::run;
pub use error::ServiceError;
pub use role::{Preparation, Role, Server};
pub use service::Service;
pub use variables::{Variables, Wanted, own as own_variables};
