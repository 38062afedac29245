//! `longarm down`: stops the home folder's server and its embedded database.

use std::{process::ExitCode, time::Duration};

use anyhow::{Context, Result, bail};
use rustix::process::{Signal, kill_process};
use tokio::time::Instant;

use super::{
    home::{Home, State},
    service,
};
use crate::{config::Config, terminal};

/// On top of what `shutdown` allows.
const PATIENCE: Duration = Duration::from_secs(40);

pub async fn run() -> Result<ExitCode> {
    let home = Home::locate()?;
    let stopped = home.path().exists() && stop(&home).await?;
    terminal::note(if stopped { "Stopped longarm." } else { "longarm was not running." });
    Ok(ExitCode::SUCCESS)
}

/// Returns whether anything was running.
pub(super) async fn stop(home: &Home) -> Result<bool> {
    // With this, no client starts another server between the end of this one and the end of its database.
    let _turn = home.lock("start.lock", Duration::from_secs(2)).await?;
    // A service that is between two attempts has no process to signal, and would come back.
    let was_service = service::stop(home).await?;
    Ok(stop_server(home).await? || was_service)
}

/// Ends whichever server has the home folder, and its database. Returns whether there was either.
pub(super) async fn stop_server(home: &Home) -> Result<bool> {
    let patience = PATIENCE + Config::load(home.path()).unwrap_or_default().shutdown.longest();
    let (deadline, mut asked) = (Instant::now() + patience, None);
    let _claim = loop {
        if let Some(claim) = home.claim(Duration::from_millis(50)).await? {
            break claim;
        }
        if let (State::Busy | State::Ready(_), Some(owner)) = (home.state()?, home.owner())
            && asked.replace(owner.pid) != Some(owner.pid)
        {
            let Some(process) = owner.process() else {
                bail!("this home folder's server runs in another container\n  Stop it there.");
            };
            match kill_process(process, Signal::TERM) {
                Ok(()) | Err(rustix::io::Errno::SRCH) => {}
                Err(error) => return Err(error).context(format!("could not stop process {}", owner.pid)),
            }
        }
        if Instant::now() > deadline {
            bail!(
                "the server has not stopped after {} s\n  `kill -9 {}` loses nothing. Then run `longarm down` again.",
                patience.as_secs(),
                asked.map_or("PID".into(), |pid| pid.to_string())
            );
        }
    };
    // A server that was killed leaves its database running, for the next one to adopt.
    Ok(longarm_store::embedded::stop_orphan(home.path()).await? || asked.is_some())
}
