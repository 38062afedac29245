//! How an agent begins, gives way to one with other settings, and hands its turns to another replica.
//!
//! Neither change interrupts a step. A turn lets go of its lease between two steps, and whoever claims it
//! next goes on from the journal.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use longarm_models::Models;
use longarm_store::Store;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use crate::{
    Agent, AgentConfig, Registry,
    agent::Shared,
    calls,
    news::{News, TURN_DUE},
    observe,
    people::Rules,
    retention, turns,
};

/// What the agents of one process have in common.
pub(crate) struct Line {
    /// The one in charge, once there is any.
    latest: Mutex<Option<Weak<Shared>>>,
    pub tasks: TaskTracker,
    /// What a stop would waste: model requests, and `Once` calls. It is closed when no more may begin.
    pub fragile: TaskTracker,
    pub started: Instant,
}

impl Line {
    pub fn latest(&self) -> Option<Arc<Shared>> {
        self.latest.lock().as_ref()?.upgrade()
    }
}

impl Agent {
    /// An agent that can check its settings, and does no work until it [takes charge](Self::take_charge).
    pub fn new(
        config: AgentConfig,
        store: Store,
        models: Models,
        registry: Registry,
        predecessor: Option<&Self>,
    ) -> Self {
        let (news, turns, calls, stopping, line) = match predecessor.map(|agent| &*agent.0) {
            Some(Shared { news, turns, calls, stopping, line, .. }) => {
                (news.clone(), turns.clone(), calls.clone(), stopping.clone(), line.clone())
            }
            None => {
                let (latest, tasks, fragile, turns, calls, stopping) = Default::default();
                let line = Line { latest, tasks, fragile, started: Instant::now() };
                (News::new(store.clone()), turns, calls, stopping, Arc::new(line))
            }
        };
        let (rules, retired) = (Rules::new(&config), Default::default());
        let shared =
            Shared { config, store, models, registry, rules, retired, news, turns, calls, stopping, line };
        Self(Arc::new(shared))
    }

    /// Works on whatever is due from now on, for as long as it is kept. What its predecessor has begun goes on.
    pub fn take_charge(&self) {
        let shared = &self.0;
        let before = shared.line.latest.lock().replace(Arc::downgrade(shared));
        match before {
            Some(before) => before.upgrade().iter().for_each(|before| before.retired.cancel()),
            None => {
                observe::start_metrics();
                shared.spawn(shared.news.clone().deliver());
                shared.spawn(turns::dispatch(shared));
                shared.spawn(calls::sweep(shared.store.clone(), shared.line.clone()));
            }
        }
        let (retired, retention) = (shared.retired.clone(), shared.config.retention.clone());
        let expire = retention::run(shared.store.clone(), retention);
        shared.spawn(async move { retired.run_until_cancelled(expire).await.unwrap_or_default() });
    }

    /// Claims no more turns, and lets go of each after the step that it is in.
    pub fn stand_down(&self) {
        self.0.retired.cancel();
    }

    /// Leaves new `Once` calls to another replica, and waits for those that run and for model requests.
    pub async fn finish_fragile_work(&self) {
        self.0.line.fragile.close();
        self.0.line.fragile.wait().await;
    }

    /// How many model requests and `Once` calls a stop would cut short now.
    pub fn fragile_work(&self) -> usize {
        self.0.line.fragile.len()
    }

    /// Drops all work where it stands, for another replica or the next start to take up. Commands run on.
    pub async fn stop(&self) {
        let Shared { store, stopping, line, .. } = &*self.0;
        stopping.cancel();
        line.tasks.close();
        line.tasks.wait().await;
        match tokio::time::timeout(Duration::from_secs(2), store.hand_over_conversations()).await {
            Ok(Ok(())) => store.signal(TURN_DUE, ""),
            _ => tracing::warn!(
                "turns were not handed over, so they move once this replica is seen to be gone"
            ),
        }
    }
}
