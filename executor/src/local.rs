//! The executor that a coordinator starts as its child.
//!
//! Its settings and invite go over its standard input, where no other process can read them. That pipe
//! then stays open, and its end tells the child that the parent is gone, even after `kill -9`. Each
//! further line holds new settings, and is answered by a line on its standard output.

use std::{
    io,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout},
};

use crate::{config::ExecutorConfig, environment, platform, reexec, serve};

const STOP_WAIT: Duration = Duration::from_secs(5);

/// All that the child needs.
#[derive(Serialize, Deserialize)]
pub struct LocalExecutor {
    pub home: PathBuf,
    pub config: ExecutorConfig,
    pub invite: String,
    /// The coordinator's own folders, which no tool may see.
    pub hidden: Vec<PathBuf>,
}

/// New settings, with the coordinator's variables that they let commands see.
type Update = (ExecutorConfig, environment::Variables);

/// Dropping it stops the child. Commands that are running go on.
pub struct LocalChild {
    process: Child,
    lifeline: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl LocalExecutor {
    /// Starts this program again. `prefix` is what it passes on to [`crate::main`].
    pub async fn spawn(&self, prefix: &[&str]) -> io::Result<LocalChild> {
        let mut command = tokio::process::Command::from(reexec::command_behind(prefix, "local"));
        // The coordinator's keys stay with the coordinator.
        command.env_clear().envs(environment::inherited(&self.config.shell, environment::own_variables()));
        let is_for_executor = |name: &str| ["DOCKER_HOST", "XDG_RUNTIME_DIR"].contains(&name);
        command.envs(environment::own_variables().filter(|(name, _)| is_for_executor(name)));
        command.envs(longarm_telemetry::variables_for_executor());
        // Ctrl-C in a terminal is for the parent, which stops its child when it is ready to.
        platform::spare_from_interrupts(command.as_std_mut());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut lifeline = process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let answers = BufReader::new(process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        send(&mut lifeline, self).await?;
        Ok(LocalChild { process, lifeline, answers })
    }
}

impl LocalChild {
    /// Resolves if the child ends by itself. Safe to cancel.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.process.wait().await
    }

    /// The inner error says why the child keeps the settings that it has. After any other, stop it.
    pub async fn configure(&mut self, config: &ExecutorConfig) -> io::Result<Result<(), String>> {
        let variables = environment::inherited(&config.shell, environment::own_variables());
        send(&mut self.lifeline, &(config, variables)).await?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer).await?;
        Ok(serde_json::from_str(&answer)?)
    }

    pub async fn stop(mut self) {
        drop(self.lifeline);
        if tokio::time::timeout(STOP_WAIT, self.process.wait()).await.is_err() {
            self.process.kill().await.ok();
        }
    }
}

async fn send(pipe: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    pipe.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes()).await?;
    pipe.flush().await
}

/// The child's side.
pub(crate) fn main() -> anyhow::Result<()> {
    let mut settings = String::new();
    io::stdin().read_line(&mut settings)?;
    let LocalExecutor { home, config, invite, hidden } =
        serde_json::from_str(&settings).context("only a coordinator can start a local executor")?;
    let setup = serve::Setup { home, config, invite: Some(invite), hidden, is_local: true };
    serve::run(serve::runtime()?, setup, async |running| {
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let (config, variables): Update = serde_json::from_str(&line)?;
            let applied = running.apply(config, variables).await.map_err(|error| format!("{error:#}"));
            send(&mut tokio::io::stdout(), &applied).await?;
        }
        Ok(())
    })
}
