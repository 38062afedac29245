//! `longarm-executor status`: asks the executor that runs in this home whether it is linked, and how its last
//! reload went.
//!
//! The answer comes from the thread that serves calls, so an executor that hangs gives none.

#[cfg(unix)]
mod socket;

use std::{io::Write, path::Path, process::ExitCode, sync::LazyLock};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::departure::Departure;

/// The name under which this process is linked now.
static LINKED_AS: LazyLock<watch::Sender<Option<String>>> = LazyLock::new(watch::Sender::default);
static CONFIG: LazyLock<watch::Sender<ConfigState>> = LazyLock::new(watch::Sender::default);

/// Keeps a report within the socket's bound, however its characters are escaped. The log has the rest.
const MAX_ERROR_CHARS: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// Succeed if it answers, linked or not, as a liveness probe should
    #[arg(long)]
    alive: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Report {
    running: bool,
    linked: bool,
    /// Whether it has been told to stop, and is being drained.
    stopping: bool,
    name: Option<String>,
    config: ConfigState,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
struct ConfigState {
    /// Why the file as it is now was refused.
    error: Option<String>,
    /// The keys whose change waits for a restart.
    needs_restart: Vec<String>,
}

/// Notes that new settings are in force, but for these keys.
pub fn reloaded(needs_restart: &[&str]) {
    let needs_restart = needs_restart.iter().map(ToString::to_string).collect();
    CONFIG.send_replace(ConfigState { error: None, needs_restart });
}

/// Notes why the settings before stay.
pub fn refused(why: &str) {
    CONFIG.send_modify(|config| config.error = Some(why.chars().take(MAX_ERROR_CHARS).collect()));
}

/// The executor counts as linked until this is dropped.
pub struct Linked(());

impl Linked {
    pub fn as_executor(name: &str) -> Self {
        LINKED_AS.send_replace(Some(name.to_owned()));
        Self(())
    }
}

impl Drop for Linked {
    fn drop(&mut self) {
        LINKED_AS.send_replace(None);
    }
}

/// Answers until it is dropped. An executor works without this, so a failure is only a warning.
pub async fn serve(home: &Path, departure: &Departure) {
    let report = || {
        let (name, config) = (LINKED_AS.borrow().clone(), CONFIG.borrow().clone());
        Report { running: true, linked: name.is_some(), stopping: departure.has_begun(), name, config }
    };
    if let Err(error) = socket::serve(home, report).await {
        tracing::warn!("`longarm-executor status` will not work: {error}");
    }
    std::future::pending().await
}

pub fn run(Args { alive, json }: Args) -> Result<ExitCode> {
    let home = longarm_config::executor_home()?;
    let report = socket::ask(&home)?;
    let text = match &report {
        _ if json => serde_json::to_string(&report)?,
        Report { running: false, .. } => format!("no executor is running in {}", home.display()),
        Report { name: None, .. } => "running, and not linked to a coordinator: its log says why".to_owned(),
        Report { name: Some(name), stopping: true, .. } => format!("linked as {name}, and draining to stop"),
        Report { name: Some(name), .. } => format!("linked as {name}"),
    };
    let mut out = std::io::stdout();
    writeln!(out, "{text}")?;
    // Neither fails a probe, since a restart would meet the same file.
    if let Some(error) = report.config.error.as_ref().filter(|_| !json) {
        writeln!(out, "executor.yaml has changed and was refused, so the settings before stay: {error}")?;
    }
    for key in report.config.needs_restart.iter().filter(|_| !json) {
        writeln!(out, "`{key}` has changed, and applies once the executor is restarted")?;
    }
    Ok(if report.linked || alive && report.running { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[cfg(not(unix))]
mod socket {
    use super::{Path, Report, Result};

    pub async fn serve(_: &Path, _: impl Fn() -> Report) -> std::io::Result<()> {
        Ok(())
    }

    pub fn ask(_: &Path) -> Result<Report> {
        anyhow::bail!("`status` needs Unix sockets\n  Use `longarm executors list` on the coordinator.")
    }
}
