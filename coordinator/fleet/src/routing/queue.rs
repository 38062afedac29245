//! The scheduler behind a lock, with waiters that are woken as soon as it settles them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout_at};

use super::RouteError;
use super::config::{PoolsConfig, seconds};
use super::scheduler::census::Census;
use super::scheduler::{Flow, Host, Scheduler, Ticket, Verdict, Verdicts, Want};
use super::view::View;

/// An executor that refuses a call while its last report shows room is asked again after this long.
const STALE_REPORT_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(super) struct Queue {
    state: Arc<Mutex<State>>,
}

struct State {
    timeout: Duration,
    scheduler: Scheduler,
    waiters: HashMap<Ticket, oneshot::Sender<Verdict>>,
}

/// A claim on one of an executor's slots. Dropping it serves the next call in the queue.
#[derive(Default)]
pub struct Permit(Option<Claim>);

struct Claim {
    queue: Queue,
    ticket: Ticket,
    /// When the call has waited too long, counted from its first request.
    deadline: Instant,
}

impl Queue {
    pub fn new(config: &PoolsConfig) -> Self {
        let (scheduler, timeout) = (Scheduler::new(config.queue_limit), seconds(config.queue_timeout));
        Self { state: Arc::new(Mutex::new(State { timeout, scheduler, waiters: HashMap::new() })) }
    }

    pub fn configure(&self, config: &PoolsConfig) {
        let mut state = self.lock();
        (state.scheduler.limit, state.timeout) = (config.queue_limit, seconds(config.queue_timeout));
    }

    fn patience(&self) -> Duration {
        self.lock().timeout
    }

    pub fn waiting(&self) -> usize {
        self.lock().scheduler.waiting()
    }

    pub fn census(&self, view: &View) -> Census {
        self.lock().scheduler.census(view)
    }

    pub fn set_hosts(&self, hosts: BTreeMap<String, Host>) {
        self.lock().apply(|scheduler| scheduler.set_hosts(hosts));
    }

    pub fn report(&self, executor: &str, running: u32) {
        self.lock().apply(|scheduler| scheduler.report(executor, running));
    }

    pub fn choose(&self, want: &Want) -> Option<String> {
        self.lock().scheduler.choose(want)
    }

    /// Chooses an executor and, if `needs_slot`, waits for a slot on it. `None`: no executor that
    /// matches takes new work.
    pub async fn acquire(
        &self,
        flow: Flow,
        want: Want,
        needs_slot: bool,
    ) -> Result<Option<(String, Permit)>, RouteError> {
        if !needs_slot {
            return Ok(self.choose(&want).map(|executor| (executor, Permit::default())));
        }
        let target = match &want {
            Want::Exactly(name) => name.clone(),
            Want::AnyOf { selector, .. } => selector.to_string(),
        };
        let (claim, verdict) =
            self.join(Instant::now() + self.patience(), |scheduler| scheduler.request(flow, want));
        self.wait(claim, verdict, &target).await
    }

    /// Waits for another chance on an executor that answered `Busy`.
    pub async fn retry(&self, flow: Flow, executor: &str, refused: Permit) -> Result<Permit, RouteError> {
        let deadline =
            refused.0.as_ref().map_or_else(|| Instant::now() + self.patience(), |claim| claim.deadline);
        if deadline <= Instant::now() {
            return Err(self.timed_out(executor));
        }
        let old = refused.0.as_ref().map(|claim| claim.ticket);
        let (claim, verdict) = self.join(deadline, |scheduler| scheduler.refuse(old, flow, executor));
        if !verdict.is_empty() {
            sleep(STALE_REPORT_PAUSE).await;
        }
        Ok(self.wait(claim, verdict, executor).await?.map(|(_, permit)| permit).unwrap_or_default())
    }

    fn join(
        &self,
        deadline: Instant,
        ask: impl FnOnce(&mut Scheduler) -> (Ticket, Verdicts),
    ) -> (Claim, oneshot::Receiver<Verdict>) {
        let (sender, receiver) = oneshot::channel();
        let mut state = self.lock();
        let (ticket, verdicts) = ask(&mut state.scheduler);
        state.waiters.insert(ticket, sender);
        state.deliver(verdicts);
        (Claim { queue: self.clone(), ticket, deadline }, receiver)
    }

    async fn wait(
        &self,
        claim: Claim,
        verdict: oneshot::Receiver<Verdict>,
        target: &str,
    ) -> Result<Option<(String, Permit)>, RouteError> {
        match timeout_at(claim.deadline, verdict).await {
            Ok(Ok(Verdict::Granted(executor))) => Ok(Some((executor, Permit(Some(claim))))),
            Ok(Ok(Verdict::NoHost) | Err(_)) => Ok(None),
            Ok(Ok(Verdict::QueueFull)) => {
                Err(RouteError::QueueFull { target: target.to_owned(), limit: self.lock().scheduler.limit })
            }
            Err(_) => Err(self.timed_out(target)),
        }
    }

    fn timed_out(&self, target: &str) -> RouteError {
        RouteError::QueueTimeout { target: target.to_owned(), seconds: self.patience().as_secs() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl State {
    fn apply(&mut self, change: impl FnOnce(&mut Scheduler) -> Verdicts) {
        let verdicts = change(&mut self.scheduler);
        self.deliver(verdicts);
    }

    fn deliver(&mut self, verdicts: Verdicts) {
        for (ticket, verdict) in verdicts {
            // A waiter that has just gone is about to drop its claim, which frees the slot again.
            let _ = self.waiters.remove(&ticket).map(|waiter| waiter.send(verdict));
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut state = self.queue.lock();
        state.waiters.remove(&self.ticket);
        state.apply(|scheduler| scheduler.leave(self.ticket));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn queue(config: &PoolsConfig) -> Queue {
        let queue = Queue::new(config);
        queue.set_hosts([("a".to_owned(), Host { capacity: 1, ..Host::default() })].into());
        queue
    }

    async fn slot(queue: &Queue) -> Result<Permit, RouteError> {
        Ok(queue.acquire(None, Want::Exactly("a".to_owned()), true).await?.unwrap().1)
    }

    #[tokio::test]
    async fn a_waiter_that_is_dropped_after_its_grant_passes_the_slot_on() {
        let queue = queue(&PoolsConfig::default());
        let running = slot(&queue).await.unwrap();
        let (mut second, mut third) = (Box::pin(slot(&queue)), Box::pin(slot(&queue)));
        assert!((&mut second).now_or_never().is_none() && (&mut third).now_or_never().is_none());
        drop(running);
        assert!((&mut third).now_or_never().is_none());
        drop(second);
        assert!(third.now_or_never().unwrap().is_ok());
    }

    #[tokio::test]
    async fn overload_names_its_setting_and_asks_for_a_retry() {
        for (config, setting) in [
            (PoolsConfig { queue_limit: 0, ..PoolsConfig::default() }, "pools.queue_limit"),
            (PoolsConfig { queue_timeout: 0, ..PoolsConfig::default() }, "pools.queue_timeout"),
        ] {
            let queue = queue(&config);
            let _running = slot(&queue).await.unwrap();
            let error = slot(&queue).await.err().unwrap();
            assert!(error.to_string().contains(setting) && error.retry_after().is_some(), "{error}");
            assert_eq!(queue.waiting(), 0);
        }
    }
}
