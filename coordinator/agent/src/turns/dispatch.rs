//! Claims conversations that are due, and keeps one worker on each.

use std::{collections::HashMap, sync::Arc, time::Duration};

use longarm_store::{Claim, ConversationId, Signal, Store, StoreError};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::worker::Worker;
use crate::{agent::Shared, news::TURN_DUE};

const POLL: Duration = Duration::from_secs(1);
const BATCH: usize = 100;
/// How long a conversation rests after its worker failed, before it is claimed again.
const FAILURE_PAUSE: Duration = Duration::from_secs(1);

/// The conversations that this replica is working on.
#[derive(Default)]
pub(crate) struct Active {
    workers: Mutex<HashMap<ConversationId, Handle>>,
    /// There may be something to claim.
    look: Notify,
}

struct Handle {
    wake: Arc<Notify>,
    stop: CancellationToken,
    /// The conversation's signal at the last poll.
    signal: Option<i64>,
}

impl Active {
    pub fn len(&self) -> usize {
        self.workers.lock().len()
    }

    pub fn contains(&self, id: ConversationId) -> bool {
        self.workers.lock().contains_key(&id)
    }
}

/// It keeps no hold on `shared`, since each claim is for the agent that is in charge by then.
pub(crate) fn dispatch(shared: &Shared) -> impl Future<Output = ()> + use<> {
    let (store, turns, line) = (shared.store.clone(), shared.turns.clone(), shared.line.clone());
    async move {
        let claiming = async {
            while let Some(shared) = line.latest() {
                if let Err(error) = claim(&shared).await {
                    tracing::debug!("no conversations were claimed: {error}");
                }
                let _ = tokio::time::timeout(POLL, turns.look.notified()).await;
            }
        };
        tokio::join!(listen(&store, &turns), poll(&store, &turns), claiming);
    }
}

async fn listen(store: &Store, turns: &Active) {
    let mut signals = store.signals();
    loop {
        if let Signal::Message { topic, payload, .. } = signals.next().await {
            if &*topic != TURN_DUE {
                continue;
            }
            if let Some(worker) =
                payload.parse().ok().and_then(|id| turns.workers.lock().get(&id).map(|it| it.wake.clone()))
            {
                worker.notify_one();
            }
        }
        turns.look.notify_one();
    }
}

/// Wakes the workers whose notifications were lost.
async fn poll(store: &Store, turns: &Active) {
    loop {
        tokio::time::sleep(POLL).await;
        if turns.len() == 0 {
            continue;
        }
        for (id, signal) in store.held_signals().await.unwrap_or_default() {
            if let Some(worker) = turns.workers.lock().get_mut(&id)
                && worker.signal.replace(signal) != Some(signal)
            {
                worker.wake.notify_one();
            }
        }
    }
}

async fn claim(shared: &Arc<Shared>) -> Result<(), StoreError> {
    loop {
        let running: Vec<_> = shared.turns.workers.lock().keys().copied().collect();
        let room = (shared.config.cognition.max_active_turns.get() as usize)
            .saturating_sub(running.len())
            .min(BATCH);
        if room == 0 || shared.retired.is_cancelled() {
            return Ok(());
        }
        let claims = shared.store.claim_conversations(&running, room as u32).await?;
        let more = claims.len() == room;
        claims.into_iter().for_each(|claim| start(shared, claim));
        if !more {
            return Ok(());
        }
    }
}

fn start(shared: &Arc<Shared>, claim: Claim) {
    let id = claim.lease.conversation;
    let (wake, stop) = (Arc::new(Notify::new()), CancellationToken::new());
    let handle = Handle { wake: wake.clone(), stop: stop.clone(), signal: None };
    // An earlier worker here has let go of its lease or lost it.
    if let Some(earlier) = shared.turns.workers.lock().insert(id, handle) {
        earlier.stop.cancel();
    }
    let seat = Seat { shared: shared.clone(), id, wake };
    shared.spawn(async move {
        match stop.run_until_cancelled(Worker::run(seat.shared.clone(), claim, seat.wake.clone())).await {
            Some(Err(StoreError::LeaseLost)) => tracing::info!("conversation {id} moved to another replica"),
            Some(Err(error)) => {
                tracing::error!("conversation {id} was interrupted: {error}");
                tokio::time::sleep(FAILURE_PAUSE).await;
            }
            _ => {}
        }
    });
}

/// Takes a worker out of [`Active`] however it ends.
struct Seat {
    shared: Arc<Shared>,
    id: ConversationId,
    wake: Arc<Notify>,
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut workers = self.shared.turns.workers.lock();
        if workers.len() >= self.shared.config.cognition.max_active_turns.get() as usize {
            self.shared.turns.look.notify_one();
        }
        if workers.get(&self.id).is_some_and(|handle| Arc::ptr_eq(&handle.wake, &self.wake)) {
            workers.remove(&self.id);
        }
    }
}
