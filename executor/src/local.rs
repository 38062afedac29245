//! The executor that a coordinator starts as its child.
//!
//! Its settings and invite go over its standard input, where no other process can read them. That pipe
//! then stays open, and its end tells the child that the parent is gone, even after `kill -9`.

use std::{
    io,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, ChildStdin},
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

/// Dropping it stops the child. Commands that are running go on.
pub struct LocalChild {
    process: Child,
    lifeline: ChildStdin,
}

impl LocalExecutor {
    /// Starts this program again. `prefix` is what it passes on to [`crate::main`].
    pub async fn spawn(&self, prefix: &[&str]) -> io::Result<LocalChild> {
        let mut settings = serde_json::to_vec(self)?;
        settings.push(b'\n');
        let mut command = tokio::process::Command::from(reexec::command_behind(prefix, "local"));
        // The coordinator's keys stay with the coordinator.
        command.env_clear().envs(environment::inherited(&self.config.shell, environment::own_variables()));
        let is_for_executor = |name: &str| ["DOCKER_HOST", "XDG_RUNTIME_DIR"].contains(&name);
        command.envs(environment::own_variables().filter(|(name, _)| is_for_executor(name)));
        command.envs(longarm_telemetry::variables_for_executor());
        // Ctrl-C in a terminal is for the parent, which stops its child when it is ready to.
        platform::spare_from_interrupts(command.as_std_mut());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
        let mut lifeline = process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        lifeline.write_all(&settings).await?;
        Ok(LocalChild { process, lifeline })
    }
}

impl LocalChild {
    /// Resolves if the child ends by itself. Safe to cancel.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.process.wait().await
    }

    pub async fn stop(mut self) {
        drop(self.lifeline);
        if tokio::time::timeout(STOP_WAIT, self.process.wait()).await.is_err() {
            self.process.kill().await.ok();
        }
    }
}

/// The child's side.
pub(crate) fn main() -> anyhow::Result<()> {
    let mut settings = String::new();
    io::stdin().read_line(&mut settings)?;
    let LocalExecutor { home, config, invite, hidden } =
        serde_json::from_str(&settings).context("only a coordinator can start a local executor")?;
    let parent_gone = async {
        tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await.ok();
    };
    serve::run(serve::Setup { home, config, invite: Some(invite), hidden, is_local: true }, parent_gone)
}
