//! Which replicas are alive: the heartbeat, and declaring a silent one dead.
//!
//! Only progress depends on these timings. Safety comes from the epoch that fences each write.

use std::{collections::BTreeSet, convert::Infallible, sync::OnceLock, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep},
};

use crate::{
    ReplicaId, Signal, Store, StoreError, Vault,
    connect::{Database, Limit},
    sql::time,
};

const BEAT: Duration = Duration::from_secs(1);
/// A beat that takes longer than this has failed.
const BEAT_LIMIT: Duration = Duration::from_secs(4);
const DEAD_AFTER: Duration = Duration::from_secs(8);
/// How long a replica must itself have been beating before it judges others. After an outage of the
/// database, this gives the rest the time to return.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Replica {
    pub id: ReplicaId,
    pub version: String,
    pub started_at: Timestamp,
}

/// What the last heartbeat showed.
pub(crate) struct Standing {
    healthy: watch::Sender<bool>,
    peers: Mutex<BTreeSet<ReplicaId>>,
    /// Once it is open. The heartbeat tells it of a rotation, and tells peers which keys it has.
    pub(crate) vault: OnceLock<Vault>,
}

impl Standing {
    pub(crate) fn new() -> Self {
        Self { healthy: watch::Sender::new(true), peers: Mutex::default(), vault: OnceLock::new() }
    }
}

/// Keeps this replica alive and in touch with its peers. Dropping it looks like a crash to them.
pub struct Membership {
    store: Store,
    tasks: JoinSet<Infallible>,
}

impl Membership {
    /// Leaves, so that peers adopt this replica's work at once.
    pub async fn retire(mut self) -> Result<(), StoreError> {
        self.tasks.shutdown().await;
        let store = &self.store;
        store
            .execute("retire this replica", "DELETE FROM replicas WHERE id = $1", &[&store.replica()])
            .await?;
        // The publisher may have been stopped with signals in its hands.
        store.bus().tell_peers_missed();
        store.bus().tell_peers_gone(store.replica());
        store.publish().await
    }
}

impl Store {
    /// Becomes a live replica. `seat` names the place that this process alone occupies, so an earlier
    /// replica in that seat has ended, and is retired without waiting for its silence.
    pub async fn join(&self, seat: &str) -> Result<Membership, StoreError> {
        const RETIRE: &str = "DELETE FROM replicas WHERE seat = $1 AND id <> $2 RETURNING id";
        let mut tasks = JoinSet::new();
        if let Some(url) = self.listen_url() {
            tasks.spawn(self.clone().keep_listening(url.clone(), self.listen(url).await?));
        }
        for row in self.query("retire this replica's predecessor", RETIRE, &[&seat, &self.replica()]).await? {
            self.bus().tell_peers_gone(row.get(0));
        }
        let mut heart = Heart {
            store: self.clone(),
            database: self.database().clone(),
            seat: seat.to_owned(),
            buried: false,
        };
        heart.register().await?;
        heart.beat().await?;
        heart.database = self.database().reserved(Limit::fixed(BEAT_LIMIT))?;
        tasks.spawn(heart.keep_beating());
        tasks.spawn(self.clone().keep_publishing());
        Ok(Membership { store: self.clone(), tasks })
    }

    /// Oldest first.
    pub async fn live_replicas(&self) -> Result<Vec<Replica>, StoreError> {
        const SQL: &str = "SELECT id, version, started_at FROM live_replicas ORDER BY id";
        let rows = self.query("list the replicas", SQL, &[]).await?;
        Ok(rows
            .iter()
            .map(|row| Replica { id: row.get(0), version: row.get(1), started_at: time(row.get(2)) })
            .collect())
    }

    /// Whether other replicas were alive a moment ago.
    pub fn has_peers(&self) -> bool {
        !self.standing().peers.lock().is_empty()
    }

    /// Whether the last heartbeat reached the database.
    pub fn is_healthy(&self) -> bool {
        *self.standing().healthy.borrow()
    }

    /// Returns at once if [`Self::is_healthy`], which lags a failure by up to a heartbeat.
    pub async fn until_healthy(&self) {
        let _ = self.standing().healthy.subscribe().wait_for(|healthy| *healthy).await;
    }

    /// A replica sends no signals while it thinks itself alone, so a new peer is told that it missed some.
    pub(crate) fn heard_from(&self, peer: ReplicaId) {
        if self.standing().peers.lock().insert(peer) {
            self.bus().tell_peers_missed();
        }
    }
}

struct Heart {
    store: Store,
    /// A connection of its own: a busy pool must not look like death.
    database: Database,
    seat: String,
    /// Set from finding its row gone until it has announced its return, which a failed attempt must not skip.
    buried: bool,
}

impl Heart {
    async fn keep_beating(mut self) -> Infallible {
        let store = self.store.clone();
        let standing = store.standing();
        let (mut steady_since, mut last_beat) = (Instant::now(), Instant::now());
        loop {
            sleep(BEAT).await;
            let overdue = match self.beat().await {
                Ok(overdue) => overdue,
                Err(error) => {
                    if standing.healthy.send_replace(false) {
                        tracing::warn!("not ready until the database is back: {error}");
                        store.database().close_idle();
                    }
                    continue;
                }
            };
            let recovered = !standing.healthy.send_replace(true);
            if recovered {
                tracing::info!("the database is back");
            }
            if recovered || last_beat.elapsed() > BEAT_LIMIT {
                steady_since = Instant::now();
            }
            last_beat = Instant::now();
            // With no way to listen, the heartbeat is what makes this replica look for its peers' changes.
            if recovered || (store.listen_url().is_none() && store.has_peers()) {
                store.bus().deliver(Signal::Missed);
            }
            if overdue
                && steady_since.elapsed() >= GRACE
                && let Err(error) = self.bury_the_silent().await
            {
                tracing::warn!("{error}");
            }
        }
    }

    async fn register(&self) -> Result<(), StoreError> {
        const SQL: &str = "
            INSERT INTO replicas (id, seat, version, keys) VALUES ($1, $2, $3, $4)
            ON CONFLICT (id) DO UPDATE SET heartbeat_at = now()";
        let connection = self.database.connection("register this replica").await?;
        let version = env!("CARGO_PKG_VERSION");
        let keys = self.store.standing().vault.get().map(Vault::key_ids).unwrap_or_default();
        connection.execute(SQL, &[&self.store.replica(), &self.seat, &version, &keys]).await.map(drop)
    }

    /// Returns whether some peer has been silent for too long.
    async fn beat(&mut self) -> Result<bool, StoreError> {
        // A lost heartbeat costs nothing, so it does not wait for the disk.
        const SQL: &str = "
            WITH beat AS (UPDATE replicas SET heartbeat_at = now() WHERE id = $1 RETURNING id)
            SELECT EXISTS (SELECT FROM beat),
                   coalesce(array_agg(id), '{}'),
                   coalesce(bool_or(heartbeat_at < now() - make_interval(secs => $2)), false),
                   set_config('synchronous_commit', 'off', true),
                   (SELECT sealed FROM key_check) AS key_check
            FROM replicas WHERE id <> $1";
        let store = &self.store;
        let connection = self.database.connection("send a heartbeat").await?;
        let row = connection.query_one(SQL, &[&store.replica(), &DEAD_AFTER.as_secs_f64()]).await?;
        drop(connection);
        let (alive, peers, overdue): (bool, Vec<ReplicaId>, bool) = (row.get(0), row.get(1), row.get(2));
        if let (Some(vault), Some(check)) = (store.standing().vault.get(), row.get("key_check")) {
            vault.follow(check);
        }

        peers.iter().for_each(|peer| store.heard_from(*peer));
        let gone: Vec<_> =
            store.standing().peers.lock().extract_if(.., |peer| !peers.contains(peer)).collect();
        gone.into_iter().for_each(|peer| store.bus().deliver(Signal::ReplicaGone(peer)));

        self.buried |= !alive;
        if self.buried {
            self.register().await?;
            self.buried = false;
            tracing::warn!("this replica was silent for too long, and its work may have moved to others");
            store.bus().deliver(Signal::Rejoined);
            store.bus().deliver(Signal::Missed);
        }
        Ok(overdue)
    }

    async fn bury_the_silent(&self) -> Result<(), StoreError> {
        const SQL: &str = "
            DELETE FROM replicas WHERE id <> $1 AND heartbeat_at < now() - make_interval(secs => $2)
            RETURNING id";
        let connection = self.database.connection("retire dead replicas").await?;
        for row in connection.query(SQL, &[&self.store.replica(), &DEAD_AFTER.as_secs_f64()]).await? {
            let dead: ReplicaId = row.get(0);
            tracing::warn!(
                "replica {dead} has been silent for {} s, so its work moves",
                DEAD_AFTER.as_secs()
            );
            self.store.standing().peers.lock().remove(&dead);
            self.store.bus().deliver(Signal::ReplicaGone(dead));
            self.store.bus().tell_peers_gone(dead);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
