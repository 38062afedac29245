//! `longarm status`: whether the coordinator runs and is ready. It starts nothing.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use longarm_api::wire::{ConfigState, Executors, Status};
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{
    Endpoint,
    home::{Home, Record, State},
    launch,
};
use crate::{client::Client, terminal};

/// Longer than the server waits for its database, so that it can say so itself.
const PATIENCE: Duration = Duration::from_secs(20);

/// The server that client commands would talk to.
pub(super) enum Target {
    Named(Endpoint),
    Own(Endpoint, Record),
    /// Starting or stopping.
    Busy,
    Stopped,
}

impl Target {
    pub(super) async fn find(home: &Home) -> Result<Self> {
        if let Some(endpoint) = Endpoint::named()? {
            return Ok(Self::Named(endpoint));
        }
        Ok(match home.state()? {
            State::Ready(record) => {
                Self::Own(Endpoint::of_home(home, &record)?, launch::caught_up(home, record).await)
            }
            State::Busy => Self::Busy,
            State::Stopped => Self::Stopped,
        })
    }
}

/// One attempt, where other commands would wait for the server to recover.
pub(super) async fn get_once<T: DeserializeOwned>(client: &Client, path: &str) -> Result<T> {
    let response = client.send(client.request(Method::GET, path).timeout(PATIENCE)).await?;
    Ok(response.json().await.map_err(|error| client.strange(error))?)
}

/// Each way in which a server does not do what its `longarm.yaml` says.
pub(super) fn config_notices(state: &ConfigState) -> impl Iterator<Item = String> {
    let refused =
        |error| format!("longarm.yaml has changed and was refused, so the settings before stay: {error}");
    state.error.iter().map(refused).chain(restart_notice(state))
}

pub fn restart_notice(state: &ConfigState) -> Option<String> {
    let keys = Vec::from_iter(state.needs_restart.iter().map(|key| format!("`{key}`"))).join(", ");
    (!keys.is_empty()).then(|| format!("a restart is needed for the change to {keys}"))
}

pub async fn run(as_json: bool) -> Result<ExitCode> {
    let home = Home::locate()?;
    let (endpoint, record) = match Target::find(&home).await? {
        Target::Named(endpoint) => (endpoint, None),
        Target::Own(endpoint, record) => (endpoint, Some(record)),
        Target::Busy => return absent(&home, "starting or stopping", as_json),
        Target::Stopped => return absent(&home, "not running", as_json),
    };
    let (url, client) = (endpoint.url.clone(), Client::to(endpoint)?);
    let status: Status = get_once(&client, "/v1/status").await?;
    let executors = match status.ready {
        true => get_once::<Executors>(&client, "/v1/executors").await?.executors,
        false => Vec::new(),
    };
    let online = executors.iter().filter(|executor| executor.online).count();
    let pid = record.as_ref().and_then(|_| home.owner()).map(|owner| owner.pid);
    let state = if status.ready { "ready" } else { "not ready" };

    if as_json {
        let mut report = json!({
            "state": state,
            "url": url,
            "pid": pid,
            "home": record.as_ref().map(|_| home.path().to_string_lossy()),
            "executors": executors.len(),
            "executors_online": online,
        });
        if let (Some(report), serde_json::Value::Object(status)) = (report.as_object_mut(), json!(status)) {
            report.extend(status);
        }
        terminal::json(&report)?;
    } else {
        let uptime = terminal::duration(Duration::from_secs(status.uptime_seconds));
        terminal::out(format!("longarm {} is {state} at {url}, up for {uptime}", status.version))?;
        let line = |name: &str, value: &str| terminal::out(format!("  {name:<10} {value}"));
        if let (Some(record), Some(pid)) = (&record, pid) {
            line("home", &format!("{} (process {pid})", home.path().display()))?;
            line("database", &record.database)?;
        }
        line("model", status.model.as_deref().unwrap_or("none"))?;
        for notice in status.config.iter().flat_map(config_notices) {
            line("config", &notice.replace('\n', &format!("\n{:11}", "")))?;
        }
        if status.ready {
            line("executors", &format!("{online} of {} online", executors.len()))?;
            line("replicas", &status.replicas.to_string())?;
            line("turns", &format!("{} running here", status.active_turns))?;
            for channel in &status.channels {
                line(&channel.name, &channel.to_string().replace('\n', &format!("\n{:13}", "")))?;
            }
        } else {
            terminal::note("It cannot reach its database. `longarm doctor` says more.");
        }
    }
    Ok(if status.ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn absent(home: &Home, state: &str, as_json: bool) -> Result<ExitCode> {
    if as_json {
        terminal::json(&json!({"state": state, "ready": false, "home": home.path().to_string_lossy()}))?;
    } else {
        terminal::out(format!("longarm is {state} in {}", home.path().display()))?;
        terminal::note("`longarm up` starts it, as does any command that needs it.");
    }
    Ok(ExitCode::FAILURE)
}
