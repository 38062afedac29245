//! Counts the commands that calls are waiting for.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use futures_util::{Stream, stream};
use tokio::{sync::watch, time::timeout};

/// A command that ends sooner is over before a coordinator could act on the news of it.
const BRIEF: Duration = Duration::from_millis(10);

pub struct Capacity {
    /// 0: no limit.
    limit: AtomicU32,
    running: watch::Sender<u32>,
}

/// One command's place, until it is dropped.
pub struct Slot(watch::Sender<u32>);

impl Capacity {
    pub fn new(limit: u32) -> Self {
        Self { limit: limit.into(), running: watch::Sender::new(0) }
    }

    /// Commands over a lower limit run on.
    pub fn set_limit(&self, limit: u32) {
        self.limit.store(limit, Ordering::Relaxed);
    }

    pub fn watch(&self) -> watch::Receiver<u32> {
        self.running.subscribe()
    }

    pub fn is_full(&self) -> bool {
        let limit = self.limit.load(Ordering::Relaxed);
        limit != 0 && *self.running.borrow() >= limit
    }

    /// Takes a place even when full, since a command found running after a restart has one already.
    pub fn occupy(&self) -> Slot {
        self.running.send_modify(|running| *running += 1);
        Slot(self.running.clone())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.send_modify(|running| *running -= 1);
    }
}

/// The load now, each fall at once, and each rise that lasts. A quick command then costs no report.
pub fn lasting(load: watch::Receiver<u32>) -> impl Stream<Item = u32> {
    stream::unfold((load, None), |(mut load, told)| async move {
        while let Some(told) = told {
            let has_fallen = *load.wait_for(|now| *now != told).await.ok()? < told;
            if has_fallen || timeout(BRIEF, load.wait_for(|now| *now <= told)).await.is_err() {
                break;
            }
        }
        let now = *load.borrow_and_update();
        Some((now, (load, Some(now))))
    })
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, StreamExt};

    use super::*;

    #[tokio::test]
    async fn a_brief_rise_is_not_reported_and_a_fall_is_at_once() {
        let capacity = Capacity::new(0);
        let mut reports = std::pin::pin!(lasting(capacity.watch()));
        assert_eq!(reports.next().await, Some(0));
        let brief = capacity.occupy();
        assert_eq!(reports.next().now_or_never(), None);
        drop(brief);
        assert_eq!(reports.next().now_or_never(), None);
        let long = capacity.occupy();
        assert_eq!(reports.next().await, Some(1));
        drop(long);
        assert_eq!(reports.next().now_or_never(), Some(Some(0)));
    }
}
