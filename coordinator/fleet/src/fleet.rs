//! The handle that the rest of the coordinator holds, and the tasks behind it.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use arc_swap::{ArcSwap, ArcSwapOption};
use longarm_proto::ProcessEnded;
use longarm_store::{Store, Vault};
use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, broadcast, watch},
    time::Instant,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    FleetConfig, FleetError, FleetSettings, Listen, Member, Roster, roster::State, sync::Plan, trust::Trust,
};

/// Connections that have not yet said who they are.
const MAX_HANDSHAKES: usize = 512;
const FEW_HANDSHAKES: usize = 8;
const EVENT_BACKLOG: usize = 1024;
/// A stopping replica does not wait longer than this for a database that is away.
const FAREWELL: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub enum FleetEvent {
    /// Sent on every replica.
    Online(String),
    /// Sent on the replica that holds the link, and again every few seconds until it is acknowledged.
    ProcessEnded { executor: String, event: ProcessEnded },
}

/// Every executor, whichever replica holds its link.
#[derive(Clone)]
pub struct Fleet {
    pub(crate) inner: Arc<Inner>,
}

pub(crate) struct Inner {
    pub settings: Arc<ArcSwap<FleetSettings>>,
    pub store: Store,
    pub vault: Vault,
    pub trust: watch::Sender<Arc<Trust>>,
    pub listener: SocketAddr,
    pub http: Option<SocketAddr>,
    pub local_name: ArcSwapOption<String>,
    pub state: Mutex<State>,
    /// When the last good read of the store began. Held while one is under way.
    pub read_began: tokio::sync::Mutex<Option<Instant>>,
    pub roster: watch::Sender<Arc<Roster>>,
    pub plan: watch::Sender<Plan>,
    pub events: broadcast::Sender<FleetEvent>,
    pub handshakes: Arc<Semaphore>,
    pub stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Fleet {
    /// Listens for executors until [`stop`](Self::stop).
    pub async fn start(
        config: FleetConfig,
        listen: Listen,
        store: Store,
        vault: &Vault,
    ) -> Result<Self, FleetError> {
        let bound = listen.executors.local_addr().map_err(FleetError::Listener)?;
        let settings = FleetSettings::new(config, store.replica(), bound, listen.http)?;
        let trust = Trust::found(&store, vault).await?;
        let inner = Inner {
            settings: Arc::new(ArcSwap::from_pointee(settings)),
            store,
            vault: vault.clone(),
            trust: watch::Sender::new(Arc::new(trust)),
            listener: bound,
            http: listen.http,
            local_name: ArcSwapOption::empty(),
            state: Mutex::default(),
            read_began: tokio::sync::Mutex::default(),
            roster: watch::Sender::default(),
            plan: watch::Sender::default(),
            events: broadcast::Sender::new(EVENT_BACKLOG),
            handshakes: Arc::new(Semaphore::new(MAX_HANDSHAKES)),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        };
        let fleet = Self { inner: Arc::new(inner) };

        let signals = fleet.inner.store.signals();
        fleet.refresh().await?;
        fleet.spawn(fleet.clone().keep_in_sync(signals));
        fleet.spawn(fleet.clone().accept(listen.executors));
        fleet.spawn(fleet.clone().dial_listening_executors());
        Ok(fleet)
    }

    /// Admits only a few executors at a time until the permit is dropped. A large fleet that returns all at
    /// once would otherwise queue ahead of each statement that the replica needs in order to start.
    #[must_use]
    pub fn admit_slowly(&self) -> Option<OwnedSemaphorePermit> {
        let handshakes = self.inner.handshakes.clone();
        let spare = handshakes.available_permits().saturating_sub(FEW_HANDSHAKES);
        handshakes.try_acquire_many_owned(u32::try_from(spare).ok()?).ok()
    }

    /// Closes the listener and every link, so that executors move to another replica at once.
    pub async fn stop(&self) {
        self.inner.stopping.cancel();
        self.inner.tasks.close();
        self.inner.tasks.wait().await;
        // If this fails, the links still count as gone once the replica does.
        if let Ok(Ok(())) = tokio::time::timeout(FAREWELL, self.inner.store.withdraw_from_fleet()).await {
            self.announce();
        }
    }

    /// Where `listen.executors` is bound.
    pub fn address(&self) -> SocketAddr {
        self.inner.listener
    }

    /// The executors as the store has them now, by name.
    pub async fn list(&self) -> Result<Vec<Member>, FleetError> {
        self.refresh().await?;
        Ok(self.roster().values().map(|member| Member::clone(member)).collect())
    }

    /// The executors as last heard of, with no query.
    pub fn roster(&self) -> Arc<Roster> {
        self.inner.roster.borrow().clone()
    }

    pub fn watch(&self) -> watch::Receiver<Arc<Roster>> {
        self.inner.roster.subscribe()
    }

    pub fn subscribe(&self) -> broadcast::Receiver<FleetEvent> {
        self.inner.events.subscribe()
    }

    /// Runs `task` until it ends or the fleet stops.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        // The wrapper keeps room for several copies of what it is given, and each link has two such tasks.
        self.inner.tasks.spawn(self.inner.stopping.clone().run_until_cancelled_owned(Box::pin(task)));
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.inner.state.lock()
    }

    pub(crate) fn certificate_lifetime(&self) -> Duration {
        Duration::from_secs(self.settings().config.certificate_lifetime.into())
    }
}
