//! The loop that every replica runs: fire what is due, take each run a step further, sleep until the next time.

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::{SignedDuration, tz::TimeZone};
use longarm_store::{
    Automation, AutomationState, Cause, ClaimedRun, Firing, RunEnd, RunId, RunStatus, Signal, Signals, Store,
    StoreError,
};
use tokio::{
    task::{Id, JoinSet},
    time::{Instant, sleep},
};

use crate::{Schedule, SchedulesConfig, observe};

/// The signal to give after a change that may make something due sooner.
pub const DUE: &str = "schedule";

/// How many runs one replica takes a step at once.
const SLOTS: usize = 32;
const BATCH: u32 = 250;
/// The poll behind signals that were lost, and clocks that were set.
const POLL: Duration = Duration::from_secs(30);
/// Keeps the loop from spinning while another replica holds the rows that are due.
const MIN_SLEEP: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_secs(2);
const WAITING_RETRY: Duration = Duration::from_secs(5);
const DELIVERY_PATIENCE: SignedDuration = SignedDuration::from_hours(1);
const EXPIRE_EVERY: Duration = Duration::from_secs(3600);
/// How much of a run's output its history keeps.
const MAX_OUTPUT_BYTES: usize = 16 << 10;

/// Does what runs ask for. Either method may be called again for the same run, on any replica, and even on two at
/// once, so each must key its effects by the run's id.
pub trait Performer: Send + Sync + 'static {
    /// Starts the run or looks in on it. It returns within seconds: a longer wait is a row.
    fn perform(&self, claimed: &ClaimedRun) -> impl Future<Output = Result<Progress, StoreError>> + Send;

    fn deliver(
        &self,
        claimed: &ClaimedRun,
        message: &str,
    ) -> impl Future<Output = Result<Delivered, StoreError>> + Send;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Working,
    /// For this, which is no part of the time that it may take.
    Waiting(String),
    Ended(Outcome),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done {
        output: String,
        /// What its owner is told, if anything.
        message: Option<String>,
        /// The automation's condition for ending was met.
        last: bool,
    },
    Failed(String),
    Skipped(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivered {
    Yes,
    /// It is in a chat's outbox, which records how that ends.
    HandedOn,
    Later(String),
    Never(String),
}

struct Scheduler<P> {
    store: Store,
    config: SchedulesConfig,
    zone: TimeZone,
    performer: P,
}

/// Runs until it is dropped, which leaves its runs for another replica or the next start.
pub async fn run(store: Store, config: SchedulesConfig, zone: TimeZone, performer: impl Performer) {
    observe::start_metrics();
    let mut signals = store.signals();
    let scheduler = Arc::new(Scheduler { store, config, zone, performer });
    let (mut tasks, mut working) = (JoinSet::new(), HashMap::new());
    let mut expire_at = Instant::now() + POLL;
    loop {
        let wait = scheduler.tick(&mut tasks, &mut working).await.unwrap_or_else(|error| {
            complain("schedules were not checked", &error);
            RETRY
        });
        if Instant::now() >= expire_at {
            while scheduler.store.expire_automations().await.is_ok_and(|expired| expired > 0) {}
            expire_at = Instant::now() + EXPIRE_EVERY;
        }
        let mut ended = tokio::select! {
            () = sleep(wait.saturating_sub(MIN_SLEEP)) => None,
            () = due(&mut signals) => None,
            Some(ended) = tasks.join_next_with_id() => Some(ended),
        };
        // Whatever else happens meanwhile is served by the same pass.
        sleep(MIN_SLEEP).await;
        let _ = tokio::time::timeout(Duration::ZERO, async {
            loop {
                signals.next().await;
            }
        })
        .await;
        while let Some(task) = ended.take().or_else(|| tasks.try_join_next_with_id()) {
            working.remove(&task.map_or_else(|error| error.id(), |(id, ())| id));
        }
    }
}

async fn due(signals: &mut Signals) {
    while matches!(signals.next().await, Signal::Message { topic, .. } if &*topic != DUE) {}
}

fn complain(what: &str, error: &StoreError) {
    match error.is_unavailable() {
        true => tracing::debug!("{what}: {error}"),
        false => tracing::warn!("{what}: {error}"),
    }
}

impl<P: Performer> Scheduler<P> {
    /// Returns how long to sleep.
    async fn tick(
        self: &Arc<Self>,
        tasks: &mut JoinSet<()>,
        working: &mut HashMap<Id, RunId>,
    ) -> Result<Duration, StoreError> {
        if working.len() == SLOTS {
            return Ok(POLL);
        }
        match self.store.until_next_run(RETRY).await? {
            None => return Ok(POLL),
            Some(wait) if wait > RETRY => return Ok(wait.min(POLL)),
            Some(_) => {}
        }
        // However many times were missed, the next is the first that is still to come.
        let due = self.store.due_automations(BATCH).await?.into_iter().map(|(automation, now)| Firing {
            next_at: Schedule::of(&automation).ok().and_then(|it| it.next_after(now, &self.zone)),
            automation,
        });
        let firings: Vec<_> = due.collect();
        if !firings.is_empty() {
            self.store.fire_automations(&firings).await?;
        }
        let busy: Vec<_> = working.values().copied().collect();
        for claimed in self.store.claim_runs(&busy, (SLOTS - busy.len()) as u32).await? {
            let (scheduler, id) = (self.clone(), claimed.run.id);
            let task = tasks.spawn(async move {
                let context = observe::span_of(&claimed).context();
                if let Err(error) = longarm_telemetry::within(context, scheduler.step(&claimed)).await {
                    complain(&format!("run {id} is put off"), &error);
                    sleep(RETRY).await;
                }
            });
            working.insert(task.id(), id);
        }
        Ok(self.store.until_next_run(RETRY).await?.map_or(POLL, |wait| wait.min(POLL)))
    }

    async fn step(&self, claimed: &ClaimedRun) -> Result<(), StoreError> {
        let (store, ClaimedRun { automation, run, now, .. }) = (&self.store, claimed);
        let message = match run.ended_at {
            Some(_) => run.message.clone(),
            None => {
                let outcome = match self.performer.perform(claimed).await {
                    Ok(Progress::Working) => return store.rest_run(run.id, None, RETRY).await,
                    Ok(Progress::Waiting(why)) => {
                        return store.rest_run(run.id, Some(&why), WAITING_RETRY).await;
                    }
                    Ok(Progress::Ended(outcome)) => outcome,
                    Err(error) if error.is_unavailable() => return Err(error),
                    Err(error) => Outcome::Failed(error.to_string()),
                };
                let Ending { status, output, message, stop } = self.ending(automation, run.cause, outcome);
                let (output, stop) = (&output[..output.floor_char_boundary(MAX_OUTPUT_BYTES)], stop.as_ref());
                let stop = stop.map(|(state, why)| (*state, why.as_str()));
                // If it had ended already, the message that was stored then is the one to deliver.
                if !store
                    .end_run(run.id, RunEnd { status, output, message: message.as_deref(), stop })
                    .await?
                {
                    return Ok(());
                }
                observe::ended(claimed, status);
                message
            }
        };
        if let Some(message) = message {
            let patient = run.ended_at.is_none_or(|ended| now.duration_since(ended) < DELIVERY_PATIENCE);
            match self.performer.deliver(claimed, &message).await? {
                Delivered::Yes => store.end_delivery(run.id, None).await?,
                Delivered::HandedOn => store.hand_on_delivery(run.id).await?,
                Delivered::Later(_) if patient => return store.rest_run(run.id, None, WAITING_RETRY).await,
                Delivered::Later(why) | Delivered::Never(why) => {
                    tracing::warn!("the message of run {} was not delivered: {why}", run.id);
                    store.end_delivery(run.id, Some(&why)).await?;
                }
            }
        }
        store.prune_runs(automation.id, self.config.history.get()).await.map(drop)
    }

    fn ending(&self, automation: &Automation, cause: Cause, outcome: Outcome) -> Ending {
        let Automation { id, name, failures, next_at, .. } = automation;
        let spent = cause == Cause::Schedule
            && next_at.is_none()
            && Schedule::of(automation).is_ok_and(|it| it.has_times());
        let stop = spent.then(|| (AutomationState::Ended, "its last time has passed".to_owned()));
        match outcome {
            Outcome::Skipped(output) => {
                // No later run will make up for it.
                let message = (spent && automation.state == AutomationState::Active)
                    .then(|| format!("The automation {name:?} was skipped, and has no later time: {output}"));
                Ending { status: RunStatus::Skipped, output, message, stop }
            }
            Outcome::Done { output, message, last: false } => {
                Ending { status: RunStatus::Done, output, message, stop }
            }
            Outcome::Done { output, message, last: true } => {
                let notice = format!("The automation {name:?} has met its condition, and has ended.");
                let message =
                    Some(message.map_or(notice.clone(), |message| format!("{message}\n\n{notice}")));
                let stop = Some((AutomationState::Ended, "its condition was met".into()));
                Ending { status: RunStatus::Done, output, message, stop }
            }
            Outcome::Failed(output) => {
                let (failures, mut stop) = (failures.unsigned_abs() + 1, stop);
                let shown = &output[..output.floor_char_boundary(MAX_OUTPUT_BYTES)];
                let mut message = format!("The automation {name:?} failed: {shown}");
                if failures >= self.config.max_failures.get() && automation.state == AutomationState::Active {
                    let why = format!("it failed {failures} times in a row (`schedules.max_failures`)");
                    message += &format!(
                        "\n\nIt is now disabled, since {why}. `longarm schedule enable {id}` starts it again."
                    );
                    stop = Some((AutomationState::Disabled, why));
                }
                Ending { status: RunStatus::Failed, output, message: Some(message), stop }
            }
        }
    }
}

struct Ending {
    status: RunStatus,
    output: String,
    message: Option<String>,
    stop: Option<(AutomationState, String)>,
}

impl Schedule {
    /// Reads a stored automation's schedule.
    pub fn of(automation: &Automation) -> Result<Self, StoreError> {
        longarm_store::decode("a schedule", &automation.schedule)
    }

    /// As [`Self::of`] reads it.
    pub fn stored(&self) -> String {
        serde_json::to_string(self).expect("a schedule has only string keys")
    }
}
