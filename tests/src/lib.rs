//! The harness for whole-system tests and benchmarks. It drives the real binaries as a user would.
//!
//! A test makes a [`World`], starts what it needs in it, and ends with [`World::finish`]. Whatever the
//! outcome, nothing that was started outlives the world. It needs Linux and PostgreSQL's programs.

mod balancer;
mod binaries;
mod client;
mod command;
mod coordinator;
pub mod discord;
mod embedder;
pub mod evaluation;
mod executor;
mod host;
mod janitor;
mod model;
pub mod multipart;
pub mod peers;
mod postgres;
mod process;
mod relay;
pub mod speech;
mod sshd;
pub mod telegram;
mod wait;
mod world;

pub use balancer::Balancer;
pub use binaries::{Binaries, binaries};
pub use client::{Client, Event, Events};
pub use command::{Cmd, Output};
pub use coordinator::{Coordinator, CoordinatorBuilder};
pub use embedder::ScriptedEmbedder;
pub use executor::{Executor, ExecutorBuilder};
pub use host::Host;
pub use model::{Answer, Api, Gate, ModelRequest, Said, ScriptedModel, SentCall};
pub use postgres::{Database, Postgres, postgres_programs};
pub use process::{Process, is_alive};
pub use relay::Relay;
pub use sshd::Sshd;
pub use wait::{PATIENCE, until, until_some, within};
pub use world::{SECRET_KEY, TOKEN, World};

/// Everything that a test file usually needs.
pub mod prelude {
    pub use std::time::Duration;

    pub use anyhow::{Context, Result, bail, ensure};
    pub use reqwest::{Method, StatusCode};
    pub use rustix::process::Signal;
    pub use serde_json::{Value, json};

    pub use crate::*;
}
