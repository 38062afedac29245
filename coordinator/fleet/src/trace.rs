//! Carries a call's trace to its executor. A relay passes the header on with the rest.

use longarm_proto::RunRequest;
use longarm_telemetry::{Span, SpanKind, TRACEPARENT};
use tonic::{Request, Status};

use crate::{Fleet, Link, is_link_failure};

const METHOD: &str = "longarm.v1.Executor/Run";

/// One attempt at a call, for as long as its link lasts.
pub(crate) struct Attempt(Span);

impl Attempt {
    pub fn begin(fleet: &Fleet, link: &Link) -> Self {
        let mut span = Span::start(SpanKind::Client, METHOD);
        if span.is_recording() {
            span.set("rpc.system.name", "grpc");
            span.set("rpc.method", METHOD);
            span.text("longarm.executor", link.name());
            span.set("longarm.relayed", fleet.state().held(link.name()).is_none());
        }
        Self(span)
    }

    pub fn request(&self, message: RunRequest) -> Request<RunRequest> {
        let mut request = Request::new(message);
        if let Some(Ok(value)) = self.0.context().map(|context| context.to_string().parse()) {
            request.metadata_mut().insert(TRACEPARENT, value);
        }
        request
    }

    pub fn end<T>(mut self, ending: Result<T, Status>) -> Result<T, Status> {
        ending
            .inspect_err(|status| self.0.fail(if is_link_failure(status) { "link_lost" } else { "rejected" }))
    }
}
