//! Drains an executor that has been told to stop, and tells it how far that has come.

use std::time::Duration;

use longarm_link::Backoff;
use longarm_proto::{AwaitDepartureRequest, ReportDrainRequest, departure_client::DepartureClient};
use longarm_store::{DrainProgress, StoreError};
use tokio::time::sleep;

use crate::{Fleet, Link, Member, routing};

/// Also the time that other replicas get to hear of the drain, and to journal the calls that they had placed.
const REPORT_AFTER: Duration = Duration::from_secs(1);

impl Fleet {
    /// Runs beside a link that this replica holds, and is dropped with it.
    pub(crate) async fn see_off(&self, link: &Link) {
        let mut backoff = Backoff::default();
        loop {
            match Box::pin(self.inner.store.end_earlier_departure(link.name())).await {
                Ok(changed) => break self.announce_drain(changed),
                Err(_) => backoff.wait().await,
            }
        }
        let mut executor = DepartureClient::new(link.channel());
        if executor.await_departure(AwaitDepartureRequest {}).await.is_err() {
            return;
        }
        tracing::info!(executor = link.name(), "executor is stopping, and is drained first");
        loop {
            match Box::pin(self.advance_departure(link)).await {
                Ok(Some(report)) => drop(executor.report_drain(report).await),
                Ok(None) => {}
                Err(error) => {
                    tracing::debug!(executor = link.name(), %error, "could not drain it");
                    sleep(REPORT_AFTER).await;
                }
            }
        }
    }

    /// `None`: the owner cancelled the drain just now. That cannot keep the executor, so it starts again.
    async fn advance_departure(&self, link: &Link) -> Result<Option<ReportDrainRequest>, StoreError> {
        let store = &self.inner.store;
        self.announce_drain(store.start_departure(link.name()).await?);
        sleep(REPORT_AFTER).await;
        let Some(DrainProgress { busy, remaining, obstacle, .. }) = store.drain_progress(link.name()).await?
        else {
            return Ok(None);
        };
        let draining = store.draining().await?;
        let could_take_over = |member: &Member| {
            member.online
                && !draining.contains(&member.name)
                && member.pool == link.record().pool
                && member.hello.as_ref().is_some_and(|hello| hello.private_workspaces)
        };
        let stranded =
            link.hello().private_workspaces && !self.roster().values().any(|member| could_take_over(member));
        Ok(Some(ReportDrainRequest { busy, remaining, stranded, obstacle: obstacle.unwrap_or_default() }))
    }

    fn announce_drain(&self, changed: bool) {
        if changed {
            self.inner.store.signal(routing::TOPIC, "");
        }
    }
}
