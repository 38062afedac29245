//! Stands in for a command that runs in a container, so that the runner treats it like any other.
//!
//! The relay is two processes. The first ends when the command does, with its exit status. The second
//! carries the streams, passes SIGTERM on, and lasts as long as anything that the command started. If it
//! is killed its lifeline closes, and `watch.sh` kills the rest.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, PipeWriter, Read, Write};
use std::path::PathBuf;
use std::pin::Pin;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use bollard::Docker;
use bollard::container::LogOutput;
use bollard::exec::{ResizeExecOptions, StartExecOptions, StartExecResults};
use bollard::models::ExecConfig;
use futures_util::{Stream, StreamExt};
use longarm_toolspec::processes::is_toolchain_variable;
use rustix::process::{Pid, WaitOptions};
use rustix::termios::{self, OptionalActions};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::signal::unix::{SignalKind, signal};

use super::status::Filter;
use crate::sandbox::Launch;

/// The relay's own orders.
const JOB: &str = "LONGARM_RELAY";
/// Goes before the names of the command's variables, so that none of them acts on the relay.
const PASSED: &str = "LONGARM_RELAY_";
/// These describe the machine outside. The image has its own.
const NOT_PASSED: &[&str] =
    &["USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

const WATCH: &str = concat!(include_str!("marked.sh"), include_str!("watch.sh"));
const RUN: &str = concat!(include_str!("marked.sh"), include_str!("run.sh"));

/// As `docker run` exits when the engine fails.
const ENGINE_FAILED: u8 = 125;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(in crate::sandbox) struct Target {
    pub socket: PathBuf,
    pub container: String,
}

impl Target {
    pub fn command(&self, launch: &Launch, variables: &BTreeMap<String, String>) -> io::Result<Command> {
        let passed = launch.env.iter().filter(|(name, _)| {
            !is_toolchain_variable(name) && !NOT_PASSED.contains(&name.as_str()) && !name.starts_with("LC_")
        });
        let mut command = crate::reexec::command("container-relay");
        command.arg("--").arg(launch.program).args(launch.args).current_dir("/").env_clear();
        command
            .env(JOB, serde_json::to_string(&(self, launch.directory))?)
            .env(format!("{PASSED}LANG"), "C.UTF-8");
        command.envs(passed.chain(variables).map(|(name, value)| (format!("{PASSED}{name}"), value)));
        Ok(command)
    }
}

/// The hidden subcommand. Call it before starting any thread.
pub fn relay_main(words: &[String]) -> ExitCode {
    ExitCode::from(split(words).unwrap_or_else(|error| {
        eprintln!("longarm: the command's container failed: {error:#}");
        ENGINE_FAILED
    }))
}

#[allow(unsafe_code)]
fn split(words: &[String]) -> Result<u8> {
    // The terminal in the container does the echoing and editing, so the one outside must not.
    if let Ok(mut modes) = termios::tcgetattr(io::stdin()) {
        modes.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
    }
    let (mut early_status, report) = io::pipe()?;
    // SAFETY: the process has one thread, so the child may do anything that the parent could.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let code = runtime.block_on(relay(words, report));
        // A read of standard input may never return.
        runtime.shutdown_background();
        return code;
    }
    let child = Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error)?;
    drop(report);
    // SAFETY: no handler is installed. The child passes the signal on, and the command's answer comes back.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
    let mut code = [0];
    if early_status.read_exact(&mut code).is_ok() {
        return Ok(code[0]);
    }
    let status = rustix::process::waitpid(Some(child), WaitOptions::empty())?;
    Ok(status
        .and_then(|(_, status)| status.exit_status()?.try_into().ok())
        .unwrap_or(128 + libc::SIGKILL as u8))
}

async fn relay(words: &[String], report: PipeWriter) -> Result<u8> {
    let (target, directory): (Target, String) = serde_json::from_str(&std::env::var(JOB)?)?;
    let variables: Vec<_> = std::env::vars()
        .filter_map(|(name, value)| Some(format!("{}={value}", name.strip_prefix(PASSED)?)))
        .collect();
    let engine = super::connect(&target.socket).await?;
    let mark = fastrand::u64(1 << 40..1 << 62);
    let start = async |script, arguments: &[String], terminal| {
        Exec::start(&engine, &target.container, script, mark, arguments, terminal).await
    };

    let count = [(variables.len() + words.len()).to_string()];
    let mut lifeline = match start(WATCH, &count, false).await {
        Ok(lifeline) => lifeline,
        // It may have stopped for idleness since the executor looked. The command has not started.
        Err(_) => {
            engine.start_container(&target.container, None).await?;
            start(WATCH, &count, false).await?
        }
    };
    let handover: String = variables.iter().chain(words).flat_map(|word| [word, "\0"]).collect();
    lifeline.input.write_all(handover.as_bytes()).await?;
    let watcher = lifeline.first_line().await?;
    watcher.parse::<u32>().ok().with_context(|| format!("bash did not start in it: {watcher}"))?;

    let terminal = io::stdin().is_terminal();
    let mut terminate = signal(SignalKind::terminate())?;
    let command = start(RUN, &[watcher, variables.len().to_string(), directory], terminal).await?;
    if terminal {
        command.size_terminal(&engine).await?;
    }
    let signals = async {
        while terminate.recv().await.is_some() && lifeline.input.write_all(b"TERM\nCONT\n").await.is_ok() {}
        std::future::pending().await
    };
    let code = tokio::select! {
        code = command.carry(mark, terminal, report) => code?,
        never = signals => never,
    };
    let _ = lifeline.input.write_all(b"finished\n").await;
    Ok(code)
}

/// A script that runs in the container.
struct Exec {
    id: String,
    input: Pin<Box<dyn AsyncWrite + Send>>,
    output: Pin<Box<dyn Stream<Item = Result<LogOutput, bollard::errors::Error>> + Send>>,
}

impl Exec {
    async fn start(
        engine: &Docker,
        container: &str,
        script: &str,
        mark: u64,
        arguments: &[String],
        tty: bool,
    ) -> Result<Self> {
        let head = ["bash", "-c", script, "longarm", &mark.to_string()].map(str::to_owned);
        let config = ExecConfig {
            cmd: Some([&head, arguments].concat()),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            tty: Some(tty),
            // The default is Ctrl-P Ctrl-Q, which input may well hold.
            detach_keys: Some("ctrl-^,ctrl-_,ctrl-^,ctrl-_,ctrl-],ctrl-^,ctrl-],ctrl-_".into()),
            ..ExecConfig::default()
        };
        let id = engine.create_exec(container, config).await?.id;
        match engine.start_exec(&id, Some(StartExecOptions { tty, ..Default::default() })).await? {
            StartExecResults::Attached { input, output } => Ok(Self { id, input, output }),
            StartExecResults::Detached => bail!("the engine did not attach to the command"),
        }
    }

    async fn first_line(&mut self) -> Result<String> {
        let mut line = String::new();
        while !line.contains('\n')
            && line.len() < 1024
            && let Some(chunk) = self.output.next().await
        {
            line += &chunk?.to_string();
        }
        Ok(line.trim().to_owned())
    }

    async fn size_terminal(&self, engine: &Docker) -> Result<()> {
        let size = termios::tcgetwinsize(io::stdin())?;
        // This fails if the command has ended already.
        let _ =
            engine.resize_exec(&self.id, ResizeExecOptions { height: size.ws_row, width: size.ws_col }).await;
        Ok(())
    }

    /// Carries the streams until the command's last process ends, and gives its exit status. If the
    /// command leaves processes behind, the status also goes to `report` as soon as it is known.
    async fn carry(self, mark: u64, terminal: bool, report: PipeWriter) -> Result<u8> {
        let Self { mut input, mut output, .. } = self;
        let feed = async {
            let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut input).await;
            let _ = input.shutdown().await;
            std::future::pending().await
        };
        let drain = async {
            let (mut stdout, mut stderr) = (tokio::io::stdout(), tokio::io::stderr());
            let (mut out, mut err, mut report) = (Filter::new(mark), Filter::new(mark), Some(report));
            while let Some(chunk) = output.next().await {
                match chunk? {
                    LogOutput::StdErr { message } => write(&mut stderr, &err.push(&message)).await?,
                    other => write(&mut stdout, &out.push(&other.into_bytes())).await?,
                }
                match out.status.filter(|_| terminal || err.status.is_some()) {
                    Some(status) if !status.left_running => break,
                    Some(status) => {
                        report.take().map_or(Ok(()), |mut report| report.write_all(&[status.code]))?
                    }
                    None => {}
                }
            }
            Ok(out.status.context("it stopped before the command ended")?.code)
        };
        tokio::select! {
            code = drain => code,
            never = feed => never,
        }
    }
}

async fn write(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}
