//! Wake-ups within and between replicas. They are hints: whoever relies on one also polls, slowly.
//!
//! A signal reaches this process at once. It reaches peers through `NOTIFY`, sent in the background,
//! which keeps the server's global notification lock out of the transactions that do real work.

use std::{convert::Infallible, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, broadcast},
    time::{sleep, timeout},
};

use crate::{
    ReplicaId, Store, StoreError,
    connect::{DatabaseUrl, Session},
};

/// How far a receiver, or the sending to peers, may fall behind before `Missed` replaces what is queued.
const BACKLOG: usize = 4096;
/// `NOTIFY` refuses 8,000 bytes, and the header needs some.
const MAX_BYTES: usize = 7900;
const RETRY: Duration = Duration::from_millis(500);
/// A listener that has heard nothing for this long checks that its connection is alive.
const QUIET: Duration = Duration::from_secs(5);

/// Topics of the store's own, which stand for `Missed` and `ReplicaGone`.
const MISSED: &str = "!missed";
const GONE: &str = "!gone";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// What some replica, possibly this one, gave to [`Store::signal`].
    Message { topic: Arc<str>, payload: Arc<str>, sender: ReplicaId },
    /// Signals may have been lost. Read again whatever they would have announced.
    Missed,
    /// That replica died or retired, and its work is free to adopt. It may repeat, or be out of
    /// date: `live_replicas` has the last word.
    ReplicaGone(ReplicaId),
    /// This replica had been declared dead and is back. Peers may have taken its work.
    Rejoined,
}

pub struct Signals {
    receiver: broadcast::Receiver<Signal>,
    /// Keeps the sender alive, so that the stream never ends.
    _store: Store,
}

impl Signals {
    /// Cancel-safe.
    pub async fn next(&mut self) -> Signal {
        self.receiver.recv().await.unwrap_or(Signal::Missed)
    }
}

pub(crate) struct Bus {
    local: broadcast::Sender<Signal>,
    /// `TOPIC PAYLOAD` lines that peers have yet to be sent.
    outbox: Mutex<Vec<String>>,
    outbox_filled: Notify,
}

impl Bus {
    pub(crate) fn new() -> Self {
        Self {
            local: broadcast::Sender::new(BACKLOG),
            outbox: Mutex::default(),
            outbox_filled: Notify::new(),
        }
    }

    pub(crate) fn deliver(&self, signal: Signal) {
        let _ = self.local.send(signal);
    }

    pub(crate) fn tell_peers_missed(&self) {
        self.enqueue(MISSED, "");
    }

    pub(crate) fn tell_peers_gone(&self, replica: ReplicaId) {
        self.enqueue(GONE, &replica.to_string());
    }

    fn enqueue(&self, topic: &str, payload: &str) {
        let mut outbox = self.outbox.lock();
        if outbox.len() >= BACKLOG {
            *outbox = vec![format!("{MISSED} ")];
        }
        let fits = topic.len() + payload.len() <= MAX_BYTES && !payload.contains('\0');
        outbox.push(if fits { format!("{topic} {payload}") } else { format!("{MISSED} ") });
        self.outbox_filled.notify_one();
    }
}

impl Store {
    /// Tells every replica that something changed. Call it after the commit. A topic has no spaces.
    pub fn signal(&self, topic: &'static str, payload: impl Into<String>) {
        let payload = payload.into();
        if self.has_peers() {
            self.bus().enqueue(topic, &payload);
        }
        self.bus().deliver(Signal::Message {
            topic: topic.into(),
            payload: payload.into(),
            sender: self.replica(),
        });
    }

    /// Every signal from now on.
    pub fn signals(&self) -> Signals {
        Signals { receiver: self.bus().local.subscribe(), _store: self.clone() }
    }

    pub(crate) async fn keep_publishing(self) -> Infallible {
        loop {
            self.bus().outbox_filled.notified().await;
            if let Err(error) = self.publish().await {
                tracing::debug!("{error}");
                self.bus().tell_peers_missed();
                sleep(RETRY).await;
            }
        }
    }

    pub(crate) async fn publish(&self) -> Result<(), StoreError> {
        // The position keeps equal lines apart, which the server would fold into one.
        const SQL: &str = "
            SELECT pg_notify('longarm', concat_ws(' ', $1::uuid, position, line)),
                   set_config('synchronous_commit', 'off', true)
            FROM unnest($2::text[]) WITH ORDINALITY AS lines (line, position)";
        let lines = std::mem::take(&mut *self.bus().outbox.lock());
        if !lines.is_empty() {
            self.execute("signal the other replicas", SQL, &[&self.replica(), &lines]).await?;
        }
        Ok(())
    }

    pub(crate) async fn listen(&self, url: &DatabaseUrl) -> Result<Session, StoreError> {
        let session = Session::open(url, self.database().limit()).await?;
        session.run("LISTEN longarm").await?;
        Ok(session)
    }

    pub(crate) async fn keep_listening(self, url: DatabaseUrl, mut session: Session) -> Infallible {
        loop {
            self.relay(session).await;
            session = loop {
                sleep(RETRY).await;
                match self.listen(&url).await {
                    Ok(session) => break session,
                    Err(error) => tracing::debug!("{error}"),
                }
            };
            self.bus().deliver(Signal::Missed);
        }
    }

    /// Passes on peers' signals until the connection is lost.
    async fn relay(&self, mut session: Session) {
        loop {
            match timeout(QUIET, session.notification()).await {
                Ok(Some(text)) => {
                    if let Some((sender, signal)) =
                        decode(&text).filter(|(sender, _)| *sender != self.replica())
                    {
                        self.heard_from(sender);
                        self.bus().deliver(signal);
                    }
                }
                Err(_) if session.run("SELECT 1").await.is_ok() => {}
                Ok(None) | Err(_) => return,
            }
        }
    }
}

fn decode(text: &str) -> Option<(ReplicaId, Signal)> {
    let mut fields = text.splitn(4, ' ');
    let (sender, _position) = (fields.next()?.parse().ok()?, fields.next()?);
    let signal = match (fields.next()?, fields.next()?) {
        (MISSED, _) => Signal::Missed,
        (GONE, replica) => Signal::ReplicaGone(replica.parse().ok()?),
        (topic, payload) => Signal::Message { topic: topic.into(), payload: payload.into(), sender },
    };
    Some((sender, signal))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestDb, next_signal};

    async fn next_payload(signals: &mut Signals) -> Arc<str> {
        match next_signal(signals, |signal| matches!(signal, Signal::Message { .. })).await {
            Signal::Message { payload, .. } => payload,
            other => panic!("{other:?}"),
        }
    }

    #[tokio::test]
    async fn signals_reach_every_replica_once_and_in_order_even_when_equal() {
        let first = TestDb::new().await;
        let second = first.peer().await;
        let mut receivers = [first.store.signals(), second.store.signals()];
        let payloads = ["a b", "a b", "", "é\n", "last"];
        for payload in payloads {
            second.store.signal("topic", payload);
        }
        for signals in &mut receivers {
            for payload in payloads {
                assert_eq!(&*next_payload(signals).await, payload);
            }
        }
    }

    #[tokio::test]
    async fn a_listener_that_was_cut_off_says_so_and_hears_again() {
        let first = TestDb::new().await;
        let second = first.peer().await;
        let mut signals = second.store.signals();
        let cut = "
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND query IN ('LISTEN longarm', 'SELECT 1')";
        assert_eq!(first.store.execute("cut", cut, &[]).await.unwrap(), 2);
        timeout(Duration::from_secs(60), async {
            loop {
                next_signal(&mut signals, |signal| *signal == Signal::Missed).await;
                first.store.signal("topic", "again");
                // The first `Missed` may be an older one, from when the two replicas met.
                if timeout(RETRY / 2, next_payload(&mut signals)).await.is_ok() {
                    break;
                }
                first.store.bus().tell_peers_missed();
            }
        })
        .await
        .unwrap();
    }

    #[test]
    fn what_notify_cannot_carry_becomes_missed() {
        let bus = Bus::new();
        bus.enqueue("topic", &"x".repeat(8000));
        bus.enqueue("topic", "\0");
        assert_eq!(*bus.outbox.lock(), ["!missed ", "!missed "]);
        (0..BACKLOG).for_each(|_| bus.enqueue("topic", "x"));
        assert_eq!(*bus.outbox.lock(), ["!missed ", "topic x", "topic x"]);
    }
}
