//! Counts the commands that calls are waiting for.

use std::sync::atomic::{AtomicU32, Ordering};

use tokio::sync::watch;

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
