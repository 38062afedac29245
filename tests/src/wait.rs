//! Waiting on conditions, with a deadline that only a real failure reaches.

use std::time::Duration;

use anyhow::{Context, Result};

/// How long anything may take on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Fails with `what` unless the future ends within [`PATIENCE`].
pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(PATIENCE, future).await.ok().with_context(|| format!("timed out waiting for {what}"))
}

/// Waits until `condition` holds. An error from it ends the wait.
pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    until_some(what, async || Ok(condition().await?.then_some(()))).await
}

/// Waits until `probe` finds something. An error from it ends the wait.
pub async fn until_some<T>(what: &str, mut probe: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    within(what, async {
        let mut pause = Pause::default();
        loop {
            match probe().await.with_context(|| format!("while waiting for {what}"))? {
                Some(found) => return Ok(found),
                None => pause.wait().await,
            }
        }
    })
    .await?
}

/// The pause between two looks, which grows. A loop around it is `Send`, which [`until`] may not be.
#[derive(Default)]
pub(crate) struct Pause(Duration);

impl Pause {
    pub async fn wait(&mut self) {
        self.0 = (self.0 * 3 / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        tokio::time::sleep(self.0).await;
    }
}
