//! The background loop that moves, expires and removes workspaces. Every replica runs one, and rows in
//! the database say which replica does what.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::config::seconds;
use super::{RouteError, Routing};

/// How many workspaces one pass takes on, for each kind of work.
pub(super) const BATCH: i64 = 32;
/// How many of them it works on at once.
pub(super) const PARALLEL: usize = 4;

const WHILE_DRAINING: Duration = Duration::from_millis(500);
const AFTER_FAILURE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Routing {
    pub(super) async fn keep_up(self: Arc<Self>) {
        let mut changes = self.changes();
        let mut swept = Instant::now();
        loop {
            let config = self.config.load_full();
            let shortest_expiry = seconds(config.workspace_expiry.min(config.member_expiry));
            let pause = (shortest_expiry / 4).clamp(WHILE_DRAINING, LONGEST_PAUSE);
            let draining = !changes.view().draining.is_empty();
            let sweep = swept + pause <= Instant::now();
            if sweep {
                swept = Instant::now();
            }
            match self.pass(sweep).await {
                Ok(0) => {}
                // Whatever failed is likely to fail again, and each try keeps a conversation waiting.
                Ok(_) => sleep(AFTER_FAILURE).await,
                Err(error) => {
                    if !matches!(&error, RouteError::Store(error) if error.is_unavailable()) {
                        tracing::warn!(%error, "could not tend the workspaces");
                    }
                    sleep(AFTER_FAILURE).await;
                    continue;
                }
            }
            changes.wait_until(if draining { Instant::now() + WHILE_DRAINING } else { swept + pause }).await;
        }
    }

    /// Returns how many moves and removals were left unfinished, by this pass or by a dead replica.
    async fn pass(&self, sweep: bool) -> Result<u64, RouteError> {
        for name in &self.view().draining {
            self.advance_drain(name).await?;
        }
        if sweep {
            self.expire_members().await?;
            self.expire_workspaces().await?;
        }
        self.remove_workspaces().await?;
        // Nothing of this replica's is under way now, so what it still holds has failed.
        let released = self.store.release_workspaces().await?;
        if released > 0 {
            self.announce();
        }
        Ok(released)
    }
}
