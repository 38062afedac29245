//! The executor's command line.

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Args, CommandFactory, Parser};
use longarm_config::{Follower, Source};

use crate::{check, config::ExecutorConfig, local, reexec, runner, sandbox, serve, status, unit};

/// Runs shell, file and code tools on this machine for a longarm coordinator.
///
/// Its settings (executor.yaml), identity and ledger are in LONGARM_EXECUTOR_HOME.
#[derive(Parser)]
#[command(name = "longarm-executor", bin_name = "longarm-executor", version, no_binary_name = true)]
enum Command {
    /// Enrol if not yet enrolled, then serve. The same line works on every restart
    Run(Run),
    /// Point this executor at its coordinator's new address, without enrolling again
    Repoint(crate::connect::repoint::Args),
    /// Print what the policy says about a command: allow, ask or deny, then the reason. Nothing is run
    Check {
        /// A shell command. Several words are joined into one line
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Say whether the executor is running and linked. Exits with 0 if it is linked
    Status(status::Args),
    /// Install, remove and control the executor as a systemd or launchd service
    Service(longarm_service::ServiceArgs<Run>),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    ContainerRelay { words: Vec<String> },
    #[command(hide = true)]
    Local,
    #[command(hide = true)]
    Reader,
    #[command(hide = true)]
    Runner { socket: PathBuf },
    #[cfg(unix)]
    #[command(hide = true)]
    Tether,
}

#[derive(Args)]
pub struct Run {
    /// The invite that `longarm executors invite NAME` printed
    #[arg(long, value_name = "INVITE", env = "LONGARM_JOIN", hide_env_values = true)]
    pub join: Option<String>,
    /// The folder to work in, in place of `workspace` in executor.yaml
    #[arg(long, value_name = "FOLDER")]
    pub workspace: Option<PathBuf>,
    /// Wait on this address for a coordinator to dial, in place of dialling out
    #[arg(long, value_name = "HOST:PORT")]
    pub listen: Option<String>,
}

/// Runs the executor's command line, `args` being what follows the program's name.
///
/// The executor starts its own binary again in other roles, with `prefix` ahead of the arguments, and the
/// binary must lead those back here. Call this before starting any thread.
pub fn main(prefix: &'static [&'static str], args: impl IntoIterator<Item = OsString>) -> ExitCode {
    reexec::set_prefix(prefix);
    let command = Command::parse_from(args);
    let is_server = matches!(command, Command::Run(_) | Command::Local);
    let outcome = match command {
        Command::Run(args) => run(args),
        Command::Repoint(args) => crate::connect::repoint::run(args),
        Command::Check { command } => check::run(&command.join(" ")),
        Command::Status(args) => match status::run(args) {
            Ok(code) => return code,
            Err(error) => Err(error),
        },
        Command::Service(args) => match longarm_service::run(&unit::Executor(prefix), args) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Command::Completions { shell } => completions(shell),
        #[cfg(target_os = "linux")]
        Command::ContainerRelay { words } => return sandbox::relay_main(&words),
        Command::Local => local::main(),
        Command::Reader => return longarm_page::reader_main(),
        Command::Runner { socket } => return runner::main(&socket),
        #[cfg(unix)]
        Command::Tether => return runner::tether_main(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            if !(is_server && longarm_telemetry::log_exit_error(&format!("{error:#}"))) {
                eprintln!("error: {error:#}");
            }
            ExitCode::FAILURE
        }
    }
}

fn run(Run { join, workspace, listen }: Run) -> Result<()> {
    join.iter().for_each(|invite| sandbox::conceal_argument(invite));
    let home = longarm_config::executor_home()?;
    let (mut follower, folder) = (Follower::new(&Source::executor(&home)), home.clone());
    // Starting may wait for the home's lock or a container's image. A SIGHUP is kept until that is over.
    let runtime = serve::runtime()?;
    runtime.block_on(async { follower.catch_hangups() })?;
    let workspace = workspace.map(std::path::absolute).transpose()?;
    let load = move || {
        let mut config: ExecutorConfig = Source::executor(&folder).load()?;
        config.workspace = workspace.clone().or(config.workspace);
        config.connect.listen = listen.clone().or(config.connect.listen);
        anyhow::Ok(config)
    };
    // A coordinator may share this machine and this user.
    let hidden = longarm_config::coordinator_home().into_iter().collect();
    let setup = serve::Setup { home, config: load()?, invite: join, hidden, is_local: false };
    serve::run(runtime, setup, async move |running| running.follow_file(follower, load).await)
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    // The generator would offer the hidden roles too.
    let all = Command::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut shown =
        clap::Command::new("longarm-executor").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    // It panics if its writer fails, as a closed pipe would.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut shown, "longarm-executor", &mut script);
    Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
}
