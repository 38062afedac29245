//! The local executor: a child process that joins like any other, and is started again if it dies.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use longarm_executor::{ExecutorConfig, LocalChild, LocalExecutor};
use longarm_fleet::Fleet;
use longarm_proto::InspectRequest;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};

use super::database::is_outage;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// After this the server starts without it, and calls wait for it as for any executor.
const PATIENCE: Duration = Duration::from_secs(30);
/// New settings may need a container's image, which takes time to pull.
const CONFIGURE_LIMIT: Duration = Duration::from_secs(120);
/// How often a child that was switched off is asked whether it still runs commands.
const IDLE_LOOK: Duration = Duration::from_secs(1);

pub struct Local {
    home: PathBuf,
    fleet: Fleet,
    /// Dropping the sender stops the child.
    supervisor: Option<(mpsc::Sender<Order>, JoinHandle<()>)>,
}

/// New settings, or none for a child that is to end with its commands.
struct Order {
    config: Option<ExecutorConfig>,
    answer: oneshot::Sender<Result<(), String>>,
}

struct Launcher {
    home: PathBuf,
    config: ExecutorConfig,
    fleet: Fleet,
    is_ending: bool,
}

impl Local {
    pub fn new(home: PathBuf, fleet: Fleet) -> Self {
        Self { home, fleet, supervisor: None }
    }

    /// Starts the child, gives it new settings or switches it off. If this fails, nothing has changed.
    pub async fn follow(&mut self, config: Option<ExecutorConfig>) -> Result<()> {
        if let Some((orders, _)) = &self.supervisor {
            let (answer, answered) = oneshot::channel();
            let _ = orders.send(Order { config: config.clone(), answer }).await;
            // There is no answer from one that was switched off, and has ended.
            if let Ok(taken) = answered.await {
                return taken.map_err(|why| anyhow!("`local_executor`: {why}"));
            }
            self.stop_child().await;
        }
        let Some(config) = config else { return Ok(()) };
        let launcher =
            Launcher { home: self.home.clone(), config, fleet: self.fleet.clone(), is_ending: false };
        let child = launcher.first_launch().await.inspect_err(|_| self.fleet.disown_local())?;
        let (orders, receiver) = mpsc::channel(1);
        self.supervisor = Some((orders, tokio::spawn(launcher.supervise(child, receiver))));
        Ok(())
    }

    /// Its commands go on, and the next local executor picks them up.
    pub async fn stop(mut self) {
        self.stop_child().await;
    }

    async fn stop_child(&mut self) {
        if let Some((orders, supervisor)) = self.supervisor.take() {
            drop(orders);
            let _ = supervisor.await;
        }
    }
}

impl Launcher {
    /// Returns once the executor is online. If it gives up before that, its settings are wrong.
    async fn first_launch(&self) -> Result<LocalChild> {
        super::hosting::free_lost_names(&self.home, &self.fleet).await?;
        let mut child = self.launch().await?;
        let (name, mut roster) = (self.name(), self.fleet.watch());
        tokio::select! {
            _ = roster.wait_for(|roster| roster.get(&name).is_some_and(|member| member.online)) => {}
            exit = child.wait() => if exit?.code().is_some() {
                bail!(
                    "the local executor could not start, for the reason above in the log\n  \
                     Correct `local_executor` in longarm.yaml, or set it to false."
                );
            },
            () = sleep(PATIENCE) => tracing::warn!("the local executor is not online after {} s", PATIENCE.as_secs()),
        }
        Ok(child)
    }

    fn name(&self) -> String {
        self.fleet.local_name().unwrap_or_default()
    }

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

    async fn supervise(mut self, mut child: LocalChild, mut orders: mpsc::Receiver<Order>) {
        let (mut pause, mut since) = (FIRST_PAUSE, Instant::now());
        loop {
            let why = tokio::select! {
                order = orders.recv() => {
                    let Some(order) = order else { return child.stop().await };
                    let Err(why) = self.pass_on(order, &mut child).await else { continue };
                    why
                }
                () = self.until_idle(), if self.is_ending => {
                    child.stop().await;
                    return self.fleet.disown_local();
                }
                exit = child.wait() => exit.map_or_else(|error| error.to_string(), |status| status.to_string()),
            };
            child.stop().await;
            tracing::warn!("the local executor ended ({why}), and is being started again");
            if since.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            child = tokio::select! {
                child = self.relaunch(&mut pause) => child,
                // It goes unanswered, so its sender starts a child with the new settings, and sees if that works.
                _ = orders.recv() => return self.fleet.disown_local(),
            };
            since = Instant::now();
        }
    }

    /// Fails if the child gave no answer, and so is in no known state.
    async fn pass_on(
        &mut self,
        Order { config, answer }: Order,
        child: &mut LocalChild,
    ) -> Result<(), String> {
        let is_ending = config.is_none();
        let config = config.unwrap_or_else(|| self.config.clone().without_tools());
        let answered = match timeout(CONFIGURE_LIMIT, child.configure(&config)).await {
            Ok(answered) => answered.map_err(|error| format!("it gave no answer to new settings: {error}")),
            Err(_) => Err(format!("it had not taken new settings after {} s", CONFIGURE_LIMIT.as_secs())),
        };
        if answered == Ok(Ok(())) {
            (self.config, self.is_ending) = (config, is_ending);
            self.fleet.learn_settings(&self.name()).await;
        }
        let _ = answer.send(answered.clone().flatten());
        answered.map(drop)
    }

    /// The pause after the last command lets its result arrive.
    async fn until_idle(&self) {
        while self.running().await != Some(0) {
            sleep(IDLE_LOOK).await;
        }
        sleep(IDLE_LOOK).await;
    }

    async fn running(&self) -> Option<u32> {
        let link = self.fleet.connect(&self.name(), IDLE_LOOK).await.ok()?;
        Some(link.client().inspect(InspectRequest::default()).await.ok()?.get_ref().running)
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
