//! Keeps this replica's view of the fleet, and its links, in line with the store.

use std::{collections::BTreeSet, time::Duration};

use longarm_link::Address;
use longarm_store::{FleetRecords, Signal, Signals};
use tokio::time::{Instant, sleep, timeout};

use crate::{Fleet, FleetError, Link};

const TOPIC: &str = "fleet";
/// Signals are only hints. This poll is what bounds the time that a revocation takes.
const POLL: Duration = Duration::from_secs(2);
/// Lets a burst of changes, such as a whole pool connecting, share one read.
const SETTLE: Duration = Duration::from_millis(20);
/// How stale `last_seen` may be for an executor whose replica is killed.
const TOUCH_EVERY: Duration = Duration::from_secs(15);
/// By now the other replicas count one that cannot reach the database as dead.
const ISOLATED_AFTER: Duration = Duration::from_secs(10);
const BRIEF: Duration = Duration::from_millis(1);
const LONGEST_REST: Duration = Duration::from_millis(200);
const MAX_ADDRESSES: usize = 24;

/// What the store's records ask of this replica.
#[derive(Clone, Default, PartialEq)]
pub struct Plan {
    /// The ways in to tell executors: this replica's first, then the others'.
    pub ways_in: Vec<Address>,
    /// Where executors listen that nobody is connected to.
    pub to_dial: BTreeSet<String>,
}

impl Fleet {
    /// Reads the store now. Callers that arrive during a read share the next one.
    pub async fn refresh(&self) -> Result<(), FleetError> {
        let asked = Instant::now();
        let mut read_began = self.inner.read_began.lock().await;
        if read_began.is_some_and(|began| began > asked) {
            return Ok(());
        }
        let began = Instant::now();
        // Only links that were open before the read can be judged by it.
        let links: Vec<Link> = {
            let state = self.state();
            state.held.values().chain(state.relayed.values()).cloned().collect()
        };
        let records = self.inner.store.fleet_records().await?;
        self.follow_authorities(&records.authorities).await?;
        let settings = self.settings();
        let published = records.replicas.contains(&settings.published);
        self.apply(records, &links);
        if !published && !self.inner.stopping.is_cancelled() {
            self.inner.store.publish_addresses(&settings.published).await?;
            self.announce();
        }
        *read_began = Some(began);
        Ok(())
    }

    /// Hints to every replica, this one included, that the records have changed.
    pub(crate) fn announce(&self) {
        self.inner.store.signal(TOPIC, "");
    }

    fn apply(&self, records: FleetRecords, links: &[Link]) {
        let plan = self.plan(&records);
        {
            let state = &mut *self.state();
            let mut changed = state.replace_records(records.executors);
            state.replicas = records.replicas;
            state.opening.retain(|name, _| state.records.contains_key(name));
            for link in links {
                let held = state.held.get(link.name()).is_some_and(|held| held.id() == link.id());
                // A replica that was counted dead keeps its own links until their executors have moved.
                let stands = state.records.get(link.name()).is_some_and(|record| {
                    record.link == Some(link.id()) && (held || record.holder.is_some())
                });
                if !stands {
                    link.close();
                    changed.push(link.name().to_owned());
                }
            }
            state.relayed.retain(|_, link| !link.is_closed());
            for (name, link) in &mut state.relayed {
                state.records.get(name).inspect(|record| link.learn_from(record));
            }
            self.publish(state, changed);
        }
        self.inner.plan.send_if_modified(|current| std::mem::replace(current, plan) != *current);
    }

    fn plan(&self, records: &FleetRecords) -> Plan {
        let mut ways_in = self.settings().advertised.clone();
        for address in Address::parse_known(records.replicas.iter().flat_map(|it| &it.for_executors)) {
            if ways_in.len() < MAX_ADDRESSES && !ways_in.contains(&address) {
                ways_in.push(address);
            }
        }
        let listening = |connected: bool| {
            let records =
                records.executors.iter().filter(move |it| !it.revoked && it.holder.is_some() == connected);
            records.filter_map(|record| record.dial.clone())
        };
        let taken: BTreeSet<_> = listening(true).collect();
        let wanted = listening(false).chain(records.invited_listeners.iter().cloned());
        Plan { ways_in, to_dial: wanted.filter(|address| !taken.contains(address)).collect() }
    }

    pub(crate) async fn keep_in_sync(self, mut signals: Signals) {
        let mut last_read = Instant::now();
        let mut last_touch = Instant::now();
        loop {
            let _ = timeout(POLL, next_hint(&mut signals)).await;
            // Whatever is hinted before the read begins is covered by it.
            tokio::select! {
                () = sleep(SETTLE) => {}
                () = async { loop { next_hint(&mut signals).await } } => {}
            }
            let began = Instant::now();
            match timeout(ISOLATED_AFTER, self.refresh()).await {
                Ok(Ok(())) => last_read = Instant::now(),
                _ if last_read.elapsed() >= ISOLATED_AFTER => {
                    self.let_executors_move();
                    continue;
                }
                _ => continue,
            }
            if last_touch.elapsed() >= TOUCH_EVERY
                && let Ok(Ok(())) = timeout(POLL, self.inner.store.touch_executors()).await
            {
                last_touch = Instant::now();
            }
            rest_after(began).await;
        }
    }

    /// This replica cannot tell whether the database is down or only out of its own reach. In the second
    /// case its executors are lost to everyone until they move, and in the first, moving costs little.
    fn let_executors_move(&self) {
        if self.inner.store.has_peers() {
            self.state().held.values().filter(|link| !link.is_local()).for_each(Link::close);
        }
    }
}

/// Follows work that grows with the fleet. While a large one connects, its changes then share each pass.
pub(crate) async fn rest_after(began: Instant) {
    let took = began.elapsed();
    if took > BRIEF {
        sleep((took * 4).min(LONGEST_REST)).await;
    }
}

async fn next_hint(signals: &mut Signals) {
    while matches!(signals.next().await, Signal::Message { topic, .. } if &*topic != TOPIC) {}
}
