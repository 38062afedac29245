//! Something that each conversation keeps open between its calls, until it is idle or crowded out.

use std::{
    collections::HashMap,
    num::{NonZeroU32, NonZeroUsize},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio_util::task::AbortOnDropHandle;

/// Whose a session is. Calls outside any conversation share one for each user.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Holder {
    pub user: String,
    pub conversation: String,
}

type Seats<T> = Mutex<HashMap<Holder, Seat<T>>>;

/// Dropping a `T` must close it.
pub struct Sessions<T> {
    seats: Arc<Seats<T>>,
    idle: Duration,
    most: usize,
}

struct Seat<T> {
    session: Arc<tokio::sync::Mutex<Option<T>>>,
    used: Instant,
    /// Dropping it calls off the closing.
    _closing: Option<AbortOnDropHandle<()>>,
}

impl<T> Seat<T> {
    /// Whether no call has it or waits for it.
    fn is_free(&self) -> bool {
        Arc::strong_count(&self.session) == 1
    }
}

/// One call's turn with a session, which may not be open yet.
pub struct Held<'a, T: Send + 'static> {
    // Dropped before `turn`, which looks at whether the seat is free.
    pub session: OwnedMutexGuard<Option<T>>,
    turn: Turn<'a, T>,
}

struct Turn<'a, T: Send + 'static> {
    sessions: &'a Sessions<T>,
    holder: Holder,
}

impl<T: Send + 'static> Sessions<T> {
    pub fn new(idle_seconds: NonZeroU32, most: NonZeroUsize) -> Self {
        Self { seats: Arc::default(), idle: Duration::from_secs(idle_seconds.get().into()), most: most.get() }
    }

    /// Waits for the holder's earlier calls.
    pub async fn hold(&self, holder: Holder) -> Held<'_, T> {
        let turn = Turn { sessions: self, holder };
        let session = {
            let mut seats = self.seats.lock();
            let empty = || Seat { session: Arc::default(), used: Instant::now(), _closing: None };
            Arc::clone(&seats.entry(turn.holder.clone()).or_insert_with(empty).session)
        };
        Held { session: session.lock_owned().await, turn }
    }
}

impl<T: Send + 'static> Held<'_, T> {
    /// Closes the sessions that were used longest ago, so that this one may open. False if all are in use.
    pub fn make_room(&self) -> bool {
        let mut seats = self.turn.sessions.seats.lock();
        while seats.len() > self.turn.sessions.most {
            let free = seats.iter().filter(|(_, seat)| seat.is_free());
            let Some(oldest) = free.min_by_key(|(_, seat)| seat.used).map(|(holder, _)| holder.clone())
            else {
                return false;
            };
            seats.remove(&oldest);
        }
        true
    }
}

impl<T: Send + 'static> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        let mut seats = self.sessions.seats.lock();
        let Some(seat) = seats.get_mut(&self.holder).filter(|seat| seat.is_free()) else { return };
        let is_open = seat.session.try_lock().is_ok_and(|session| session.is_some());
        let (Ok(runtime), true) = (tokio::runtime::Handle::try_current(), is_open) else {
            seats.remove(&self.holder);
            return;
        };
        let (all, holder, idle) =
            (Arc::downgrade(&self.sessions.seats), self.holder.clone(), self.sessions.idle);
        seat.used = Instant::now();
        seat._closing = Some(AbortOnDropHandle::new(runtime.spawn(async move {
            tokio::time::sleep(idle).await;
            let Some(all) = all.upgrade() else { return };
            let mut seats = all.lock();
            if seats.get(&holder).is_some_and(Seat::is_free) {
                seats.remove(&holder);
            }
        })));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holder(name: &str) -> Holder {
        Holder { user: String::new(), conversation: name.into() }
    }

    #[tokio::test]
    async fn the_session_used_longest_ago_makes_room_unless_it_is_in_use() {
        let sessions = Sessions::new(NonZeroU32::MAX, NonZeroUsize::new(2).unwrap());
        for name in ["a", "b", "a", "c"] {
            let mut held = sessions.hold(holder(name)).await;
            assert!(held.make_room());
            *held.session = Some(name);
        }
        let (a, c) = (sessions.hold(holder("a")).await, sessions.hold(holder("c")).await);
        let b = sessions.hold(holder("b")).await;
        assert_eq!((*a.session, *b.session, *c.session), (Some("a"), None, Some("c")));
        assert!(!b.make_room());
    }
}
