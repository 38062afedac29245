//! Keeps the view and the queue in step with the roster, the drains and the executors' loads.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use longarm_proto::executor_client::ExecutorClient;
use longarm_proto::{WatchRequest, watch_event};
use longarm_store::{Signal, Signals};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::view::View;
use super::{RouteError, Routing};

/// Says that a drain or a workspace in transit has changed.
pub(crate) const TOPIC: &str = "routing";
/// Signals are only hints. This is how long a lost one can go unnoticed.
const POLL: Duration = Duration::from_secs(5);
/// Waiters look again this often, since time alone can change what they should do.
const RECHECK: Duration = Duration::from_secs(1);
const WATCH_RETRY: Duration = Duration::from_millis(250);

/// Wakes a waiter for anything that happened after it last looked.
pub(super) struct Changes(watch::Receiver<Arc<View>>);

impl Changes {
    pub fn view(&mut self) -> Arc<View> {
        self.0.borrow_and_update().clone()
    }

    /// Waits until it is worth looking again. False, at once, if the deadline has passed.
    pub async fn wait(&mut self, deadline: Instant) -> bool {
        let now = Instant::now();
        if now < deadline {
            self.wait_until(deadline.min(now + RECHECK)).await;
        }
        now < deadline
    }

    pub async fn wait_until(&mut self, deadline: Instant) {
        let _ = timeout_at(deadline, self.0.changed()).await;
    }
}

impl Routing {
    pub(super) fn view(&self) -> Arc<View> {
        self.view.borrow().clone()
    }

    pub(super) fn changes(&self) -> Changes {
        Changes(self.view.subscribe())
    }

    /// Tells every replica, this one included, to look again.
    pub(super) fn announce(&self) {
        self.store.signal(TOPIC, "");
    }

    /// Reads the roster and the drains from the database.
    pub(super) async fn refresh(&self) -> Result<Arc<View>, RouteError> {
        self.fleet.refresh().await?;
        self.update(Some(self.store.draining().await?));
        Ok(self.view())
    }

    fn update(&self, draining: Option<BTreeSet<String>>) {
        // The view's lock orders updates, so that an older roster never replaces a newer one.
        self.view.send_modify(|view| {
            *view = Arc::new(
                view.updated(self.fleet.roster(), draining.unwrap_or_else(|| view.draining.clone())),
            );
            self.queue
                .set_hosts(view.online().map(|(name, online)| (name.clone(), online.host.clone())).collect());
        });
    }

    pub(super) async fn follow_roster(self: Arc<Self>) {
        let mut roster = self.fleet.watch();
        roster.mark_changed();
        while roster.changed().await.is_ok() {
            let began = Instant::now();
            self.update(None);
            crate::sync::rest_after(began).await;
        }
    }

    pub(super) async fn follow_drains(self: Arc<Self>, mut signals: Signals) {
        let mut poll = Instant::now() + POLL;
        loop {
            let signalled = tokio::select! {
                signal = signals.next() => match signal {
                    Signal::Message { topic, .. } if &*topic != TOPIC => continue,
                    _ => true,
                },
                () = sleep_until(poll) => false,
            };
            poll = Instant::now() + POLL;
            match self.store.draining().await {
                Ok(draining) if signalled || draining != self.view().draining => self.update(Some(draining)),
                Ok(_) => {}
                Err(error) => tracing::debug!(%error, "could not read the drains"),
            }
        }
    }

    /// Watches every online executor that has a capacity. Each replica does so for itself, through the
    /// one that holds the link, so that a slot freed by another replica's call wakes its queue at once.
    pub(super) async fn follow_loads(self: Arc<Self>) {
        let mut views = self.view.subscribe();
        let mut watchers = HashMap::new();
        loop {
            let view = views.borrow_and_update().clone();
            let limited: BTreeSet<_> =
                view.online().filter(|(_, online)| online.host.capacity > 0).map(|(name, _)| name).collect();
            watchers.retain(|name, _| limited.contains(name));
            for name in limited {
                watchers.entry(name.clone()).or_insert_with(|| {
                    AbortOnDropHandle::new(tokio::spawn(self.clone().follow_load(name.clone())))
                });
            }
            if views.changed().await.is_err() {
                return;
            }
        }
    }

    async fn follow_load(self: Arc<Self>, name: String) {
        loop {
            if let Ok(link) = self.fleet.connect(&name, POLL).await
                && let Ok(events) = ExecutorClient::new(link.channel()).watch(WatchRequest {}).await
            {
                let mut events = events.into_inner();
                while let Ok(Some(event)) = events.message().await {
                    if let Some(watch_event::Event::Load(load)) = event.event {
                        self.queue.report(&name, load.running);
                    }
                }
            }
            // With no news, calls must not wait on an old report. The executor still refuses any excess.
            self.queue.report(&name, 0);
            sleep(WATCH_RETRY).await;
        }
    }
}
