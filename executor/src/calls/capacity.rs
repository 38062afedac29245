//! Counts the commands that calls are waiting for.

use tokio::sync::watch;

pub struct Capacity {
    /// 0: no limit.
    limit: u32,
    running: watch::Sender<u32>,
}

/// One command's place, until it is dropped.
pub struct Slot(watch::Sender<u32>);

impl Capacity {
    pub fn new(limit: u32) -> Self {
        Self { limit, running: watch::Sender::new(0) }
    }

    pub fn watch(&self) -> watch::Receiver<u32> {
        self.running.subscribe()
    }

    pub fn is_full(&self) -> bool {
        self.limit != 0 && *self.running.borrow() >= self.limit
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
