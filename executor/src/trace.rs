//! The span of a call on this executor. It names the tool and how it ended, and holds no argument or output.

use longarm_proto::{RunRequest, run_event::Event};
use longarm_telemetry::{Context, Span, SpanKind, TRACEPARENT};
use serde::Deserialize;
use tonic::{Request, Status};

/// It lasts while a coordinator follows the call. One that attaches again gets another.
pub struct Followed(Span);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ending {
    exit_code: Option<i64>,
    timed_out: bool,
    cancelled: bool,
}

impl Followed {
    pub fn begin(request: &Request<RunRequest>) -> Self {
        let parent =
            request.metadata().get(TRACEPARENT).and_then(|value| Context::parse(value.to_str().ok()?));
        let RunRequest { tool, call_id, .. } = request.get_ref();
        let mut span = Span::under(parent, SpanKind::Server, format_args!("run {tool}"));
        span.text("gen_ai.tool.name", tool);
        span.text("gen_ai.tool.call.id", call_id);
        Self(span)
    }

    pub fn context(&self) -> Option<Context> {
        self.0.context()
    }

    pub fn refuse(&mut self) {
        self.0.fail("rejected");
    }

    /// The last event ends the span.
    pub fn saw(&mut self, event: &Result<Event, Status>) {
        let span = &mut self.0;
        let (outcome, failed) = match event {
            _ if !span.is_recording() => return,
            Ok(Event::Output(_)) => return,
            Ok(Event::Result(result)) => {
                let ending: Ending = serde_json::from_str(&result.data_json).unwrap_or_default();
                ending.exit_code.into_iter().for_each(|code| span.set("process.exit.code", code));
                match ending {
                    Ending { timed_out: true, .. } => ("timed_out", true),
                    Ending { cancelled: true, .. } => ("cancelled", false),
                    _ if result.ok => ("ok", false),
                    _ => ("failed", true),
                }
            }
            Ok(Event::NeedsApproval(_)) => ("needs_approval", false),
            Ok(Event::Busy(_)) => ("busy", false),
            Ok(Event::OutcomeUnknown(_)) => ("unknown", true),
            Err(_) => ("output_lost", true),
        };
        span.set("longarm.outcome", outcome);
        if failed {
            span.fail(outcome);
        }
        self.0 = Span::default();
    }
}
