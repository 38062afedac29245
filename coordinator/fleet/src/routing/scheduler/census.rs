//! Each pool's members and load, for the metrics.

use std::collections::BTreeMap;

use super::{Host, Scheduler, Want};
use crate::routing::view::View;

/// Executors are grouped by their `pool` label, which is empty for those that have none.
pub type Census = BTreeMap<String, PoolLoad>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoolLoad {
    /// Not counting those that drain.
    pub online: u32,
    pub draining: u32,
    pub offline: u32,
    /// The capacity of those that take new work.
    pub slots: u64,
    /// For every replica, except on an executor with no `capacity`, which does not report its load.
    pub running: u64,
    /// On this replica. A command that several pools could take counts in one of them.
    pub queued: u32,
}

fn pool_of<'a>(census: &'a mut Census, host: Option<&Host>) -> &'a mut PoolLoad {
    census.entry(host.and_then(|host| host.labels.get("pool")).cloned().unwrap_or_default()).or_default()
}

impl Scheduler {
    pub fn census(&self, view: &View) -> Census {
        let mut census = Census::from([Default::default()]);
        for (name, executor) in &view.executors {
            let pool = pool_of(&mut census, Some(&executor.host));
            pool.running += u64::from(self.running(name));
            match (executor.is_online(), executor.host.draining) {
                (false, _) => pool.offline += 1,
                (true, true) => pool.draining += 1,
                (true, false) => {
                    pool.online += 1;
                    pool.slots += u64::from(executor.host.capacity);
                }
            }
        }
        for waiter in self.waiting.values() {
            let host = match &waiter.want {
                Want::Exactly(name) => self.hosts.get(name),
                Want::AnyOf { selector, .. } => self.hosts.values().find(|host| host.takes(selector)),
            };
            pool_of(&mut census, host).queued += 1;
        }
        census
    }
}
