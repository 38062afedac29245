//! `longarm-executor status`: asks the executor that runs in this home whether it is linked.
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
        let name = LINKED_AS.borrow().clone();
        Report { running: true, linked: name.is_some(), stopping: departure.has_begun(), name }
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
    writeln!(std::io::stdout(), "{text}")?;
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
