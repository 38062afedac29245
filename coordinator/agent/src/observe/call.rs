//! A call's span, from when it was made to its result, over all its attempts and waits.

use std::time::SystemTime;

use longarm_telemetry::{
    Context, Lasting,
    metrics::{Counter, Timer, start_at_zero},
};
use serde_json::Value;

use super::{OPERATION, OUTCOME, content, describe_scope, stored_trace};
use crate::{Call, Output, Registry};

static CALLS: Counter<1> =
    Counter::new("longarm_calls_total", "Tool calls that got their result.", ["outcome"]);
static FAILURES: Counter<1> =
    Counter::new("longarm_call_failures_total", "Tool calls whose outcome is failed or unknown.", ["tool"]);
static DURATION: Timer<1> = Timer::new(
    "longarm_call_duration_seconds",
    "Time from a call to its result, with any wait for approval or an executor.",
    ["tool"],
);

pub(super) fn start_metrics() {
    start_at_zero(&CALLS, ["ok", "failed", "not_run", "denied", "cancelled", "unknown"]);
}

pub struct Attempt {
    span: Lasting,
    /// `None` for a call that has its result, and only sends its output again.
    began: Option<SystemTime>,
}

impl Attempt {
    pub fn at(call: &Call) -> Self {
        let stored = call.read(|it| (stored_trace(&it.trace), it.age, it.result.is_some()));
        let (parent, age, finished) = stored.unwrap_or_default();
        let span = Lasting::of("call", call.id.uuid().as_u128(), parent.or(call.made_in));
        Self { span, began: SystemTime::now().checked_sub(age).filter(|_| !finished) }
    }

    pub fn context(&self) -> Option<Context> {
        self.span.context()
    }

    pub async fn finished(self, call: &Call, registry: &Registry, output: &Output) {
        let Some(began) = self.began else { return };
        // A name that is no tool's is whatever a model wrote, and the names of MCP servers' tools have no bound.
        let tool = call.found.get().map(|tool| tool.spec());
        let name = tool.map_or("unknown", |tool| tool.name);
        let label = tool.filter(|_| registry.built_in(name).is_none()).map_or(name, |tool| tool.family);
        let outcome = output.outcome();
        CALLS.with([outcome]).inc();
        DURATION.record([label], began.elapsed().unwrap_or_default());
        if matches!(outcome, "failed" | "unknown") {
            FAILURES.with([label]).inc();
        }

        let mut span = self.span.ended(format_args!("execute_tool {name}"), began);
        span.set(OPERATION, "execute_tool");
        span.text("gen_ai.tool.name", name);
        span.text("gen_ai.tool.call.id", call.id);
        span.set("gen_ai.tool.type", "function");
        describe_scope(&mut span, &call.scope);
        span.set(OUTCOME, outcome);
        if let Some(decision) = call.read(|stored| stored.decision).flatten() {
            span.set("longarm.approval", decision.as_str());
        }
        if !matches!(outcome, "ok" | "cancelled") {
            span.fail(outcome);
        }
        if span.takes_content() {
            let written = vec![
                ("gen_ai.tool.call.arguments", Value::Object(call.request.arguments.clone())),
                ("gen_ai.tool.call.result", output.text.as_str().into()),
            ];
            Box::pin(content::add(&mut span, registry, written)).await;
        }
    }
}
