//! How long the server may take to answer.

use std::time::Duration;

use crate::StoreError;

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    time: Duration,
    /// Whether it is the setting, which an error then names.
    configured: bool,
}

impl Limit {
    pub(crate) fn configured(time: Duration) -> Self {
        Self { time, configured: true }
    }

    pub(crate) fn fixed(time: Duration) -> Self {
        Self { time, configured: false }
    }

    pub(super) async fn on<T>(
        self,
        operation: &'static str,
        work: impl Future<Output = T>,
    ) -> Result<T, StoreError> {
        tokio::time::timeout(self.time, work).await.map_err(|_| {
            let setting = if self.configured { ": `database.timeout`" } else { "" };
            StoreError::Unavailable {
                operation,
                cause: format!("no answer in {} s{setting}", self.time.as_secs()),
            }
        })
    }
}
