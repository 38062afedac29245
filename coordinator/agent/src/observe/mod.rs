//! Spans and metrics for turns, model requests and calls, named as OpenTelemetry's GenAI conventions have it.

pub(crate) mod call;
mod content;
pub(crate) mod model;
pub(crate) mod turn;

pub use content::Censor;
use longarm_telemetry::{Context, Span};

use crate::Scope;

const OPERATION: &str = "gen_ai.operation.name";
const OUTCOME: &str = "longarm.outcome";

pub(crate) fn start_metrics() {
    call::start_metrics();
    model::start_metrics();
    turn::start_metrics();
}

/// The current span, as a row keeps it for whichever replica takes the work up.
pub(crate) fn trace_to_store() -> Option<String> {
    longarm_telemetry::current().map(|context| context.to_string())
}

fn stored_trace(trace: &Option<String>) -> Option<Context> {
    Context::parse(trace.as_deref()?)
}

fn describe_scope(span: &mut Span, scope: &Scope) {
    scope.conversation.into_iter().for_each(|id| span.text("gen_ai.conversation.id", id));
    scope.persona.agent.iter().for_each(|name| span.text("gen_ai.agent.name", name));
}
