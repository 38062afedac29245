//! Keeps a transfer going on the executors where it began, across lost links and crashes.

use std::time::Duration;

use longarm_agent::{Call, Chunk, Output, Stream, ToolError, Verdict};
use longarm_fleet::{Link, is_link_failure};
use longarm_store::StoreError;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tonic::{Code, Status};

use crate::Executors;

/// How often one call starts over because its file changed under it.
const MAX_RESTARTS: u32 = 2;
/// How often in a row a link may fail soon after it was reached.
const MAX_QUICK_FAILURES: u32 = 50;
const QUICK: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(200);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// Why an attempt at a transfer ended.
pub(super) enum Setback {
    Executor(Status),
    Tool(ToolError),
}

impl From<Status> for Setback {
    fn from(status: Status) -> Self {
        Self::Executor(status)
    }
}

impl From<StoreError> for Setback {
    fn from(error: StoreError) -> Self {
        Self::Tool(error.into())
    }
}

/// A transfer's saved progress. How far it got is known to whoever receives it. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
struct Route {
    executors: Vec<String>,
    notices: Vec<String>,
}

/// Runs `attempt` with a link to each of `targets`, again whenever one is lost.
pub(super) async fn persist<Attempt: Future<Output = Result<Output, Setback>>>(
    executors: &Executors,
    call: &Call,
    targets: &[Option<&str>],
    attempt: impl Fn(Vec<Link>) -> Attempt,
) -> Result<Output, ToolError> {
    let route = route(executors, call, targets).await?;
    let (mut restarts, mut quick_failures) = (0, 0);
    let mut output = loop {
        let mut links = Vec::new();
        for name in &route.executors {
            links.push(executors.rejoin(call, name).await?);
        }
        let began = Instant::now();
        let outcome = tokio::select! {
            outcome = attempt(links) => outcome,
            () = call.cancelled() => Ok(Output::verdict(Verdict::Cancelled, "cancelled; a file arrives whole or not at all")),
        };
        let status = match outcome {
            Ok(output) => break output,
            Err(Setback::Tool(error)) => return Err(error),
            Err(Setback::Executor(status)) => status,
        };
        quick_failures = if began.elapsed() < QUICK { quick_failures + 1 } else { 0 };
        match status.code() {
            _ if is_link_failure(&status) && quick_failures < MAX_QUICK_FAILURES => {
                tokio::time::sleep(PAUSE).await
            }
            Code::Aborted | Code::DataLoss if restarts < MAX_RESTARTS => restarts += 1,
            _ => break Output::failure(status.message()),
        }
    };
    output.text = route.notices.iter().chain([&output.text]).cloned().collect::<Vec<_>>().join("\n\n");
    output.notices.extend(route.notices);
    output.executors = route.executors;
    output.executors.dedup();
    Ok(output)
}

async fn route(executors: &Executors, call: &Call, targets: &[Option<&str>]) -> Result<Route, ToolError> {
    let saved = match call.progress() {
        Some(saved) => saved,
        None => {
            let mut route = Route::default();
            for target in targets {
                let placement = executors.reach(call, *target, false).await?.placement;
                route.executors.push(placement.executor);
                route.notices.extend(placement.notice);
            }
            route.notices.dedup();
            call.save(&serde_json::to_string(&route).map_err(ToolError::for_model)?, &route.executors).await?
        }
    };
    Ok(longarm_store::decode("a transfer's progress", &saved)?)
}

/// Shows whoever follows the conversation how far a long transfer is.
pub(super) struct Progress<'a> {
    call: &'a Call,
    executor: &'a str,
    name: String,
    total: u64,
    done: u64,
    shown: Instant,
}

impl<'a> Progress<'a> {
    pub fn new(call: &'a Call, executor: &'a str, name: &str, total: u64, done: u64) -> Self {
        Self { call, executor, name: name.into(), total, done, shown: Instant::now() }
    }

    pub async fn advance(&mut self, bytes: usize) {
        self.done += bytes as u64;
        if self.shown.elapsed() >= PROGRESS_EVERY {
            self.shown = Instant::now();
            let line = format!("{}: {} of {}\n", self.name, size(self.done), size(self.total));
            let (executor, data) = (self.executor.into(), line.into());
            self.call.emit(Chunk { executor, stream: Stream::Stderr, data, next_offset: 0 }).await;
        }
    }
}

/// A number of bytes, for people.
pub fn size(bytes: u64) -> String {
    let unit = [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|(_, shift)| bytes >> shift > 0);
    unit.map_or(format!("{bytes} B"), |(name, shift)| {
        format!("{:.1} {name}", bytes as f64 / f64::from(1 << shift))
    })
}
