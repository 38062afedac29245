//! A coordinator: `longarm serve` with a home, ports and a database of its own.

use std::{
    ffi::OsStr,
    ops::Deref,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{Api, Client, Cmd, Database, Process, SECRET_KEY, ScriptedModel, TOKEN, World};

#[must_use]
pub struct CoordinatorBuilder {
    world: World,
    config: Value,
    command: Cmd,
    embedded: bool,
}

pub struct Coordinator {
    world: World,
    client: Client,
    command: Cmd,
    process: Process,
    home: PathBuf,
    workspace: PathBuf,
    ports: [u16; 2],
    has_local_executor: bool,
}

impl World {
    /// By default it has a new database in the shared server, no model, and a local executor with
    /// full access to a new workspace.
    pub fn coordinator(&self) -> CoordinatorBuilder {
        let command =
            self.longarm(["serve"]).env("LONGARM_TOKEN", TOKEN).env("LONGARM_SECRET_KEY", SECRET_KEY);
        let command = command.env_remove("LONGARM_LISTEN__HTTP").env_remove("LONGARM_LISTEN__EXECUTORS");
        CoordinatorBuilder { world: self.clone(), config: json!({}), command, embedded: false }
    }
}

impl CoordinatorBuilder {
    /// Merges settings into `longarm.yaml`.
    pub fn config(mut self, config: Value) -> Self {
        merge(&mut self.config, config);
        self
    }

    pub fn model(self, model: &ScriptedModel) -> Self {
        self.model_on(model, Api::Chat)
    }

    pub fn model_on(self, model: &ScriptedModel, api: Api) -> Self {
        self.config(json!({"models": {"default": model.config(api)}}))
    }

    pub fn no_local_executor(self) -> Self {
        self.config(json!({"local_executor": false}))
    }

    /// Leaves it to run its own PostgreSQL.
    pub fn embedded(mut self) -> Self {
        self.embedded = true;
        self
    }

    pub fn database(self, database: &Database) -> Self {
        self.config(json!({"database_url": database.url()}))
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command(|command| command.env(name, value))
    }

    /// Changes the command in any other way.
    pub fn command(mut self, change: impl FnOnce(Cmd) -> Cmd) -> Self {
        self.command = change(self.command);
        self
    }

    /// Starts it, and waits until it is ready.
    pub async fn start(self) -> Result<Coordinator> {
        let coordinator = self.spawn().await?;
        coordinator.ready().await?;
        Ok(coordinator)
    }

    /// Starts it without waiting.
    pub async fn spawn(self) -> Result<Coordinator> {
        let Self { world, command, .. } = self;
        let name = world.numbered("coordinator");
        let (home, workspace) = (world.dir(&name)?, world.dir(format!("{name}-workspace"))?);
        let ports = [world.free_port()?, world.free_port()?];
        let [http, executors] = ports.map(|port| format!("127.0.0.1:{port}"));
        let mut config = json!({
            "listen": {"http": http, "executors": executors},
            "local_executor": {"workspace": workspace, "shell": {"mode": "full-access"}},
        });
        merge(&mut config, self.config);
        if !self.embedded && config["database_url"].is_null() {
            config["database_url"] = json!(world.database().await?.url());
        }
        world.write(home.join("longarm.yaml"), format!("{config:#}"))?;
        let command = command.env("LONGARM_HOME", &home);
        Ok(Coordinator {
            client: Client::new(format!("http://{http}"), TOKEN)?,
            process: command.spawn(&name)?,
            has_local_executor: config["local_executor"] != false,
            world,
            command,
            home,
            workspace,
            ports,
        })
    }
}

impl Coordinator {
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The local executor's folder.
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    pub fn http_port(&self) -> u16 {
        self.ports[0]
    }

    pub fn executors_port(&self) -> u16 {
        self.ports[1]
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Waits for `/readyz`, and for a local executor to be online if it has one.
    pub async fn ready(&self) -> Result<()> {
        self.process.until("be ready", || self.is_ready()).await?;
        let is_local = |it: &Value| {
            it["online"] == true && it["name"].as_str().is_some_and(|it| it.starts_with("local"))
        };
        let has_local = || async {
            let list = self.get("/v1/executors").await.unwrap_or_default();
            !self.has_local_executor
                || list["executors"].as_array().is_some_and(|list| list.iter().any(is_local))
        };
        self.process.until("link its local executor", has_local).await
    }

    /// `kill -9`.
    pub async fn kill(&self) -> Result<()> {
        self.process.kill().await
    }

    /// Kills it if it runs, and starts it with the same home and ports. It does not wait.
    pub async fn respawn(&mut self) -> Result<()> {
        self.kill().await?;
        self.process = self.command.spawn(&self.home.file_name().unwrap_or_default().to_string_lossy())?;
        Ok(())
    }

    /// As [`Self::respawn`], then waits until it is ready.
    pub async fn restart(&mut self) -> Result<()> {
        self.respawn().await?;
        self.ready().await
    }

    /// Merges settings into `longarm.yaml`, and does not wait for them to be read.
    pub fn edit_config(&self, changes: Value) -> Result<()> {
        edit(&self.home.join("longarm.yaml"), changes)
    }

    /// Changes the command for later starts.
    pub fn change_command(&mut self, change: impl FnOnce(Cmd) -> Cmd) {
        self.command = change(self.command.clone());
    }

    /// The CLI, as a client of this coordinator.
    pub fn cli(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
        self.world.longarm(args).env("LONGARM_URL", self.url()).env("LONGARM_TOKEN", TOKEN)
    }

    pub async fn invite(&self, name: &str) -> Result<String> {
        let printed = self.cli(["executors", "invite", name, "--json"]).json().await?;
        Ok(printed["invite"].as_str().context("no invite was printed")?.to_owned())
    }
}

impl Deref for Coordinator {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// Replaces a file of JSON by a rename, as editors do.
pub(crate) fn edit(file: &Path, changes: Value) -> Result<()> {
    let (mut config, draft) = (serde_json::from_slice(&std::fs::read(file)?)?, file.with_extension("new"));
    merge(&mut config, changes);
    std::fs::write(&draft, format!("{config:#}"))?;
    Ok(std::fs::rename(draft, file)?)
}

/// Merges objects key by key. A null removes its key, and anything else replaces what was there.
pub(crate) fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            for (key, value) in from {
                match into.get_mut(&key) {
                    Some(_) if value.is_null() => drop(into.remove(&key)),
                    Some(old) => merge(old, value),
                    None => drop(into.insert(key, value)),
                }
            }
        }
        (into, from) => *into = from,
    }
}
