//! Waits for a coordinator that is restarting or overloaded.

use std::time::{Duration, Instant};

use longarm_http::Retry;

use super::ClientError;
use crate::terminal;

const PATIENCE: Duration = Duration::from_secs(120);
/// A gap shorter than this is not worth a message.
const UNNOTICED: Duration = Duration::from_secs(2);
const BACKOFF: Retry = Retry {
    attempts: u32::MAX,
    first_delay: Duration::from_millis(50),
    max_delay: Duration::from_secs(1),
    max_retry_after: PATIENCE,
};

/// A run of failed attempts. Make a new one after any progress.
#[derive(Default)]
pub struct Outage {
    since: Option<Instant>,
    failures: u32,
    announced: bool,
}

impl Outage {
    /// Returns when it is time for another attempt, or gives the error back if there should be none.
    pub async fn wait(&mut self, error: ClientError) -> Result<(), ClientError> {
        let lasted = self.since.get_or_insert_with(Instant::now).elapsed();
        self.failures += 1;
        let asked = match &error {
            ClientError::Refused { retry_after, .. } => *retry_after,
            _ => None,
        };
        let delay = BACKOFF.delay(self.failures, asked).filter(|_| error.is_transient() && lasted < PATIENCE);
        let Some(delay) = delay else { return Err(error) };
        if lasted + delay > UNNOTICED && !self.announced {
            self.announced = true;
            terminal::progress("");
            terminal::note(format!("{error}\n  Trying again for up to {}.", terminal::duration(PATIENCE)));
        }
        tokio::time::sleep(delay).await;
        Ok(())
    }
}
