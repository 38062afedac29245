//! The `longarm` binary: the coordinator, and the command-line client of its HTTP API.

mod args;
mod client;
mod commands;
mod config;
mod conversation;
#[cfg(test)]
mod reference;
mod server;
mod terminal;

use std::{process::ExitCode, thread::available_parallelism};

use anyhow::{Context, Result};
use clap::Parser;
use tokio::runtime;

use crate::args::{Cli, Command, Usage};

/// As much as the main thread has. Only what is touched takes memory.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == "executor") {
        return longarm_executor::main(&["executor"], std::env::args_os().skip(2));
    }
    let command = Cli::parse().command;
    let is_server = matches!(command, Command::Serve(_));
    block_on(command).unwrap_or_else(|error| {
        if !(is_server && longarm_telemetry::log_exit_error(&terminal::explain(&error))) {
            terminal::error(&error);
        }
        ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
    })
}

fn block_on(command: Command) -> Result<ExitCode> {
    let mut builder = match command {
        Command::Serve(_) => server_runtime(),
        _ => runtime::Builder::new_current_thread(),
    };
    let runtime = builder
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()
        .context("cannot start the async runtime")?;
    let status = runtime.block_on(run(command));
    // A thread may be blocked on a terminal or a full pipe for ever.
    runtime.shutdown_background();
    longarm_telemetry::flush();
    status
}

/// One core is left to PostgreSQL and the commands. On two cores, a second worker would spend its time taking
/// calls over from the first.
fn server_runtime() -> runtime::Builder {
    let mut builder = runtime::Builder::new_multi_thread();
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        builder.worker_threads(available_parallelism().map_or(1, |cores| cores.get() - 1).max(1));
    }
    builder
}

async fn run(command: Command) -> Result<ExitCode> {
    let done = |()| ExitCode::SUCCESS;
    match command {
        Command::Ask(args) => commands::ask::run(args).await,
        Command::Chat(args) => commands::chat::run(args).await,
        Command::Exec(args) => commands::exec::run(args).await,
        Command::Cp(args) => commands::cp::run(args).await.map(done),
        Command::Undo(args) => commands::undo::run(args).await.map(done),
        Command::Tool(args) => commands::tool::run(args).await,
        Command::Executors(args) => commands::executors::run(args).await.map(done),
        Command::Approvals(args) => commands::approvals::run(args).await.map(done),
        Command::Agents(args) => {
            commands::definitions::run::<longarm_agent::AgentDef>("agents", args).await.map(done)
        }
        Command::Projects(args) => {
            commands::definitions::run::<longarm_agent::ProjectDef>("projects", args).await.map(done)
        }
        Command::Memory(args) => commands::memory::run(args).await.map(done),
        Command::Schedule(args) => commands::schedule::run(args).await.map(done),
        Command::Skills(args) => commands::skills::run(args).await.map(done),
        Command::Channels(args) => commands::channels::run(args).await.map(done),
        Command::Pair(args) => commands::channels::pair(args).await.map(done),
        Command::Secrets(args) => commands::secrets::run(args).await.map(done),
        Command::Users(args) => commands::users::run(args).await.map(done),
        Command::Tokens(args) => commands::tokens::run(args).await.map(done),
        Command::Usage(args) => commands::usage::run(args).await.map(done),
        Command::Audit(args) => commands::audit::run(args).await.map(done),
        Command::Mcp(args) => commands::mcp::run(args).await.map(done),
        Command::Open(args) => commands::open::run(args).await.map(done),
        Command::Backup(args) => server::backup::take::run(args).await.map(done),
        Command::Restore(args) => server::backup::restore::run(args).await.map(done),
        Command::Held(args) => commands::held::run(args).await.map(done),
        Command::Rotate(args) => commands::rotate::run(args).await.map(done),
        Command::Init => server::init::run().await,
        Command::Import(args) => commands::import::run(args).await,
        Command::Up => server::up::run().await,
        Command::Down => server::down::run().await,
        Command::Serve(args) => server::serve::run(args).await,
        Command::Service(args) => server::service::run(args).await,
        Command::Reload(format) => commands::reload::run(format.json).await.map(done),
        Command::Config => commands::config::run().map(done),
        Command::Status(format) => server::status::run(format.json).await,
        Command::Doctor(format) => server::doctor::run(format.json).await,
        Command::Completions(args) => commands::completions::run(args).map(done),
    }
}
