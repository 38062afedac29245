//! An executor: `longarm-executor run` with a home and a workspace of its own.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    Cmd, Coordinator, Host, Process, Relay, World,
    coordinator::{edit, merge},
};

#[must_use]
pub struct ExecutorBuilder {
    world: World,
    name: String,
    config: Value,
    command: Cmd,
    host: Option<Host>,
}

pub struct Executor {
    name: String,
    command: Cmd,
    process: Process,
    home: PathBuf,
    workspace: PathBuf,
    relay: Option<Relay>,
}

impl World {
    /// By default it has full access to a new workspace.
    pub fn executor(&self, name: &str) -> ExecutorBuilder {
        let command = self.longarm_executor(["run"]);
        ExecutorBuilder { world: self.clone(), name: name.to_owned(), config: json!({}), command, host: None }
    }
}

impl ExecutorBuilder {
    /// Merges settings into `executor.yaml`.
    pub fn config(mut self, config: Value) -> Self {
        merge(&mut self.config, config);
        self
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command(|command| command.env(name, value))
    }

    /// Changes the command in any other way.
    pub fn command(mut self, change: impl FnOnce(Cmd) -> Cmd) -> Self {
        self.command = change(self.command);
        self
    }

    pub fn on(mut self, host: &Host) -> Self {
        self.host = Some(host.clone());
        self
    }

    /// Invites it, starts it, and waits until it is online. On a host, this opens the way to the
    /// coordinator's port for executors.
    pub async fn join(self, coordinator: &Coordinator) -> Result<Executor> {
        let relay = match &self.host {
            Some(host) => Some(host.reach(coordinator.executors_port()).await?),
            None => None,
        };
        let invite = coordinator.invite(&self.name).await?;
        let executor = Executor { relay, ..self.start(&invite)? };
        let online = || async { coordinator.is_online(&executor.name).await.unwrap_or(false) };
        executor.process.until("be online", online).await?;
        Ok(executor)
    }

    /// Starts it with an invite, without waiting.
    pub fn start(self, invite: &str) -> Result<Executor> {
        let Self { world, name, command, .. } = self;
        let folder = world.numbered(&name);
        let (home, workspace) = (world.dir(&folder)?, world.dir(format!("{folder}-workspace"))?);
        let mut config = json!({"workspace": workspace, "shell": {"mode": "full-access"}});
        merge(&mut config, self.config);
        world.write(home.join("executor.yaml"), format!("{config:#}"))?;
        let command = command.args(["--join", invite]).env("LONGARM_EXECUTOR_HOME", &home);
        let command = self.host.iter().fold(command, Cmd::on);
        Ok(Executor { process: command.spawn(&name)?, name, command, home, workspace, relay: None })
    }
}

impl Executor {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    /// What its link passes through, if it joined from a host.
    pub fn relay(&self) -> Option<&Relay> {
        self.relay.as_ref()
    }

    /// Merges settings into `executor.yaml`, and does not wait for them to be read.
    pub fn edit_config(&self, changes: Value) -> Result<()> {
        edit(&self.home.join("executor.yaml"), changes)
    }

    /// `kill -9`, which its runners survive.
    pub async fn kill(&self) -> Result<()> {
        self.process.kill().await
    }

    /// Kills it if it runs, and starts it with the same command line. It does not wait.
    pub async fn restart(&mut self) -> Result<()> {
        self.kill().await?;
        self.process = self.command.spawn(&self.name)?;
        Ok(())
    }
}
