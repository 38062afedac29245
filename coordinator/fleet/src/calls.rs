//! Calls that outlive links: each break is followed by the same request at the last offset.

use std::{error::Error, time::Duration};

use longarm_link::Backoff;
use longarm_proto::{
    CallResult, CancelRequest, NeedsApproval, Output, RunEvent, RunRequest, run_event::Event,
};
use tokio::{sync::mpsc, time::Instant};
use tonic::{Code, Status};

use crate::{Binding, Fleet, FleetError, Link, link::Acknowledgement, trace::Attempt};

/// An attempt that lasts this long had a working link.
const STEADY: Duration = Duration::from_secs(15);

/// How an executor answered a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Result(CallResult),
    /// Nothing ran. The same call may be sent again with `approved`.
    NeedsApproval(NeedsApproval),
    /// The call may or may not have run, and it will not be started again. Holds the reason.
    OutcomeUnknown(String),
    /// Nothing ran, since the executor is at its capacity.
    Busy,
}

/// Whether an RPC failed because its link broke, rather than because the executor refused it.
pub fn is_link_failure(status: &Status) -> bool {
    // Only a status that was made on this side has a source. A cut between messages is `Unknown`.
    status.source().is_some()
        || matches!(status.code(), Code::Unavailable | Code::Cancelled | Code::Unknown)
        || (status.code() == Code::Internal && status.message().starts_with("Unexpected EOF"))
}

impl Fleet {
    /// Starts a call or attaches to it, and follows it to its end, until the executor has been offline for
    /// `wait`. Output goes to `output` once each, in order, and a full channel slows only this call.
    ///
    /// Dropping the future leaves the call running.
    pub async fn run(
        &self,
        binding: &Binding,
        mut request: RunRequest,
        wait: Duration,
        output: Option<&mpsc::Sender<Output>>,
    ) -> Result<Outcome, FleetError> {
        request.incarnation.clone_from(&binding.incarnation);
        request.start_by_ms = binding.start_by_ms;
        let mut attempts = Attempts::new(self, &binding.executor, wait);
        loop {
            let link = attempts.link().await?;
            let (offset, attempt) = (request.offset, Attempt::begin(self, &link));
            let followed = follow(&link, &attempt, &mut request, output).await;
            match attempt.end(followed) {
                Ok(outcome) => return Ok(outcome),
                Err(status) => attempts.failed(&status, request.offset != offset).await?,
            }
        }
    }

    /// Ends a call's process tree, or keeps the call from ever starting.
    pub async fn cancel(&self, binding: &Binding, call_id: &str, wait: Duration) -> Result<(), FleetError> {
        let mut attempts = Attempts::new(self, &binding.executor, wait);
        loop {
            let request = CancelRequest { call_id: call_id.to_owned(), start_by_ms: binding.start_by_ms };
            match attempts.link().await?.client().cancel(request).await {
                Ok(_) => return Ok(()),
                Err(status) => attempts.failed(&status, false).await?,
            }
        }
    }

    /// Says that a call's result is stored, so the executor may free its output. Sent soon, in a batch.
    pub fn acknowledge(&self, executor: &str, call_id: &str) {
        if let Some(link) = self.state().open(executor) {
            link.acknowledge(Acknowledgement::Call(call_id.to_owned()));
        }
    }

    /// Says that a [`ProcessEnded`](crate::FleetEvent::ProcessEnded) is stored. If the link breaks first, it
    /// is reported again.
    pub fn acknowledge_process(&self, executor: &str, process_id: &str) {
        if let Some(link) = self.state().open(executor) {
            link.ended().remove(process_id);
            link.acknowledge(Acknowledgement::Process(process_id.to_owned()));
        }
    }
}

/// One attempt, which moves `request.offset` past the output that it has passed on.
async fn follow(
    link: &Link,
    attempt: &Attempt,
    request: &mut RunRequest,
    output: Option<&mpsc::Sender<Output>>,
) -> Result<Outcome, Status> {
    let mut events = link.client().run(attempt.request(request.clone())).await?.into_inner();
    while let Some(RunEvent { event }) = events.message().await? {
        match event {
            Some(Event::Output(chunk)) => {
                request.offset = chunk.next_offset;
                if let Some(output) = output {
                    // The result is still wanted after the reader has gone.
                    let _ = output.send(chunk).await;
                }
            }
            Some(Event::Result(result)) => return Ok(Outcome::Result(result)),
            Some(Event::NeedsApproval(needs)) => return Ok(Outcome::NeedsApproval(needs)),
            Some(Event::OutcomeUnknown(unknown)) => return Ok(Outcome::OutcomeUnknown(unknown.reason)),
            Some(Event::Busy(_)) => return Ok(Outcome::Busy),
            // From a newer executor.
            None => {}
        }
    }
    Err(Status::unavailable("the stream ended before its result"))
}

/// When to try an RPC again, and when to give up.
struct Attempts<'a> {
    fleet: &'a Fleet,
    name: &'a str,
    wait: Duration,
    sent: Option<Instant>,
    progressed: Instant,
    backoff: Backoff,
}

impl<'a> Attempts<'a> {
    fn new(fleet: &'a Fleet, name: &'a str, wait: Duration) -> Self {
        Self { fleet, name, wait, sent: None, progressed: Instant::now(), backoff: Backoff::default() }
    }

    async fn link(&mut self) -> Result<Link, FleetError> {
        match self.fleet.connect(self.name, self.wait).await {
            Ok(link) => {
                self.sent = Some(Instant::now());
                Ok(link)
            }
            Err(FleetError::Offline { .. } | FleetError::NoRelay { .. }) if self.sent.is_some() => {
                Err(self.fleet.offline(self.name, true))
            }
            Err(error) => Err(error),
        }
    }

    async fn failed(&mut self, status: &Status, got_output: bool) -> Result<(), FleetError> {
        if !is_link_failure(status) {
            return Err(FleetError::Rejected {
                name: self.name.to_owned(),
                message: status.message().to_owned(),
            });
        }
        tracing::debug!(executor = self.name, "a call lost its link: {status}");
        if got_output || self.sent.is_some_and(|sent| sent.elapsed() >= STEADY) {
            self.backoff.reset();
        }
        if self.backoff.failures() == 0 {
            self.progressed = Instant::now();
        }
        // A link that keeps coming back only to break is as good as none.
        if self.progressed.elapsed() > self.wait.max(STEADY) {
            return Err(self.fleet.offline(self.name, true));
        }
        self.backoff.wait().await;
        Ok(())
    }
}
