//! The local executor: a child process that joins like any other, and is started again if it dies.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use longarm_executor::{ExecutorConfig, LocalChild, LocalExecutor};
use longarm_fleet::Fleet;
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::home::Home;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// After this the server starts without it, and calls wait for it as for any executor.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Local {
    stop: DropGuard,
    supervisor: JoinHandle<()>,
}

struct Launcher {
    home: PathBuf,
    config: ExecutorConfig,
    fleet: Fleet,
}

impl Local {
    /// Returns once the executor is online. If it gives up before that, its settings are wrong.
    pub async fn start(home: &Home, config: ExecutorConfig, fleet: &Fleet) -> Result<Self> {
        super::hosting::free_lost_names(home.path(), fleet).await?;
        let launcher = Launcher { home: home.path().to_owned(), config, fleet: fleet.clone() };
        let mut child = launcher.launch().await?;
        let (name, mut roster) = (fleet.local_name().unwrap_or_default(), fleet.watch());
        tokio::select! {
            _ = roster.wait_for(|roster| roster.get(&name).is_some_and(|member| member.online)) => {}
            exit = child.wait() => if exit?.code().is_some() {
                bail!(
                    "the local executor could not start, for the reason above\n  \
                     Correct `local_executor` in longarm.yaml, or set it to false."
                );
            },
            () = sleep(PATIENCE) => tracing::warn!("the local executor is not online after {} s", PATIENCE.as_secs()),
        }
        let stop = CancellationToken::new();
        Ok(Self {
            supervisor: tokio::spawn(launcher.supervise(child, stop.clone())),
            stop: stop.drop_guard(),
        })
    }

    /// Its commands go on, and the next local executor picks them up.
    pub async fn stop(self) {
        drop(self.stop);
        let _ = self.supervisor.await;
    }
}

impl Launcher {
    async fn launch(&self) -> Result<LocalChild> {
        let invitation = self.fleet.local_invite(&self.home.join("executor.seat")).await?;
        let executor = LocalExecutor {
            home: self.home.join("executor"),
            config: self.config.clone(),
            invite: invitation.invite,
            hidden: vec![self.home.clone()],
        };
        executor.spawn(&["executor"]).await.context("could not start the local executor")
    }

    async fn supervise(self, mut child: LocalChild, stop: CancellationToken) {
        let mut pause = FIRST_PAUSE;
        loop {
            let since = Instant::now();
            let Some(exit) = stop.run_until_cancelled(child.wait()).await else { return child.stop().await };
            let exit = exit.map_or_else(|error| error.to_string(), |status| status.to_string());
            tracing::warn!("the local executor ended ({exit}), and is being started again");
            if since.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            let Some(next) = stop.run_until_cancelled(self.relaunch(&mut pause)).await else { return };
            child = next;
        }
    }

    async fn relaunch(&self, pause: &mut Duration) -> LocalChild {
        loop {
            sleep(*pause).await;
            *pause = (*pause * 2).min(LONGEST_PAUSE);
            loop {
                match self.launch().await {
                    Ok(child) => return child,
                    // An outage of the database is no fault of the child's, and must not lengthen its pause.
                    Err(error) if is_outage(&error) => sleep(FIRST_PAUSE * 5).await,
                    Err(error) => break tracing::warn!("{error:#}"),
                }
            }
        }
    }
}

fn is_outage(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(longarm_fleet::FleetError::Store(error)) if error.is_unavailable())
}
