//! Draining before a stop, for an executor whose commands and files will not outlast it, as in a container.

use std::{sync::Arc, time::Duration};

use longarm_proto::{
    AwaitDepartureReply, AwaitDepartureRequest, ReportDrainReply, ReportDrainRequest, departure_server,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use crate::calls::Calls;

/// For storing results and moving workspaces, once the commands that overran have been ended.
const LAST_MOVES: Duration = Duration::from_secs(20);
/// A coordinator that says nothing for this long is not restarting. It is gone.
const SILENCE: Duration = Duration::from_secs(15);
/// How long workspaces wait for somewhere to go. When a whole pool stops, there will be nowhere.
const STRANDED: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// What SIGTERM does.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShutdownConfig {
    /// Seconds that commands get to finish after SIGTERM, while the executor is drained. Those that still
    /// run are then ended, and workspaces get 20 s more to move. 0: it stops at once, and commands go on.
    pub drain: u32,
}

#[derive(Clone, Default)]
pub struct Departure {
    begun: CancellationToken,
    /// `None` until a coordinator has shown that it would drain this executor.
    heard: watch::Sender<Option<Heard>>,
}

#[derive(Clone)]
struct Heard {
    at: Instant,
    report: Option<ReportDrainRequest>,
    stranded_since: Option<Instant>,
}

impl Heard {
    fn nothing_yet(at: Instant) -> Self {
        Self { at, report: None, stranded_since: None }
    }

    /// Whether waiting could save anything more, no command having run since `idle_since`.
    fn lets_go(&self, idle_since: Instant, has_news: bool, now: Instant) -> bool {
        let is_stranded = self.stranded_since.is_some_and(|since| now - since >= STRANDED);
        let is_over = |report: &ReportDrainRequest| !report.busy && (report.remaining == 0 || is_stranded);
        now - self.at >= SILENCE
            || self.at >= idle_since && !has_news && self.report.as_ref().is_some_and(is_over)
    }
}

impl Departure {
    pub fn has_begun(&self) -> bool {
        self.begun.is_cancelled()
    }

    /// Returns when the executor should stop. The link must be served meanwhile.
    pub async fn drain(&self, ShutdownConfig { drain }: ShutdownConfig, calls: &Arc<Calls>) {
        if drain == 0 {
            return;
        }
        tracing::info!("draining for up to {drain} s before stopping (`shutdown.drain`)");
        self.heard.send_modify(|heard| *heard = heard.take().map(|_| Heard::nothing_yet(Instant::now())));
        self.begun.cancel();
        if timeout(Duration::from_secs(drain.into()), self.until_free(calls)).await.is_err() {
            let overdue = calls.running();
            if !overdue.is_empty() {
                tracing::warn!("ending {} commands that outlasted `shutdown.drain`", overdue.len());
            }
            overdue.iter().for_each(|call| call.cancelled.cancel());
            timeout(LAST_MOVES, self.until_free(calls)).await.ok();
        }
        let report = self.heard.borrow().as_ref().and_then(|heard| heard.report.clone());
        if let Some(ReportDrainRequest { remaining: left @ 1.., obstacle, .. }) = report {
            let why = if obstacle.is_empty() { "their calls to finish" } else { &obstacle };
            tracing::warn!("{left} workspaces did not move, and were waiting for {why}");
        }
    }

    async fn until_free(&self, calls: &Calls) {
        let mut idle_since = Instant::now();
        loop {
            let now = Instant::now();
            let has_news = !calls.news().borrow().is_empty();
            if !calls.running().is_empty() {
                idle_since = now + LOOK_EVERY;
            } else if self.heard.borrow().as_ref().is_none_or(|it| it.lets_go(idle_since, has_news, now)) {
                return;
            }
            sleep(LOOK_EVERY).await;
        }
    }
}

#[tonic::async_trait]
impl departure_server::Departure for Departure {
    async fn await_departure(
        &self,
        _: Request<AwaitDepartureRequest>,
    ) -> Result<Response<AwaitDepartureReply>, Status> {
        self.heard.send_replace(Some(Heard::nothing_yet(Instant::now())));
        self.begun.cancelled().await;
        Ok(Response::new(AwaitDepartureReply {}))
    }

    async fn report_drain(
        &self,
        request: Request<ReportDrainRequest>,
    ) -> Result<Response<ReportDrainReply>, Status> {
        let (at, report) = (Instant::now(), request.into_inner());
        self.heard.send_modify(|heard| {
            let since = heard.as_ref().and_then(|heard| heard.stranded_since).unwrap_or(at);
            *heard =
                Some(Heard { at, stranded_since: report.stranded.then_some(since), report: Some(report) });
        });
        Ok(Response::new(ReportDrainReply {}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn heard(at: Instant, busy: bool, remaining: u32) -> Heard {
        let report = ReportDrainRequest { busy, remaining, ..ReportDrainRequest::default() };
        Heard { report: Some(report), ..Heard::nothing_yet(at) }
    }

    #[test]
    fn it_stays_until_results_news_and_workspaces_are_safe() {
        let now = Instant::now();
        assert!(heard(now, false, 0).lets_go(now, false, now));
        assert!(!heard(now, true, 0).lets_go(now, false, now));
        assert!(!heard(now, false, 1).lets_go(now, false, now));
        assert!(!heard(now, false, 0).lets_go(now, true, now));
        assert!(!heard(now, false, 0).lets_go(now + SECOND, false, now + SECOND), "the report is older");
        assert!(!Heard::nothing_yet(now).lets_go(now, false, now + SECOND));
    }

    #[test]
    fn it_does_not_wait_long_for_a_coordinator_or_a_destination_that_is_not_there() {
        let start = Instant::now();
        assert!(heard(start, true, 1).lets_go(start, true, start + SILENCE));
        let stranded = |at, busy| Heard { stranded_since: Some(start), ..heard(at, busy, 1) };
        assert!(!stranded(start + SECOND, false).lets_go(start, false, start + SECOND));
        assert!(!stranded(start + STRANDED, true).lets_go(start, false, start + STRANDED));
        assert!(stranded(start + STRANDED, false).lets_go(start, false, start + STRANDED));
    }
}
