//! The `longarm` binary.

mod config;
pub mod server;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
enum Command {
    Up,
    Down,
    Serve(server::serve::Args),
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Up => server::up::run().await,
        Command::Down => server::down::run().await,
        Command::Serve(args) => server::serve::run(args).await,
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
