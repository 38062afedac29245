//! A run's span, which begins the trace of whatever the run does, and the count of runs.

use std::time::SystemTime;

use longarm_store::{ClaimedRun, RunStatus};
use longarm_telemetry::{
    Lasting,
    metrics::{Counter, start_at_zero},
};

static RUNS: Counter<1> = Counter::new(
    "longarm_automation_runs_total",
    "Runs of automations and reminders that ended.",
    ["status"],
);

pub(crate) fn start_metrics() {
    start_at_zero(&RUNS, [RunStatus::Done, RunStatus::Failed, RunStatus::Skipped].map(RunStatus::as_str));
}

pub(crate) fn span_of(claimed: &ClaimedRun) -> Lasting {
    Lasting::of("run", claimed.run.id.uuid().as_u128(), None)
}

/// An automation's name is left out, since people and models write it.
pub(crate) fn ended(claimed: &ClaimedRun, status: RunStatus) {
    let ClaimedRun { automation, run, .. } = claimed;
    RUNS.with([status.as_str()]).inc();
    let due = SystemTime::try_from(run.due_at).unwrap_or_else(|_| SystemTime::now());
    let mut span = span_of(claimed).ended(format_args!("fire {}", automation.kind.as_str()), due);
    span.text("longarm.automation.id", automation.id);
    span.text("longarm.run.id", run.id);
    span.set("longarm.run.cause", run.cause.as_str());
    span.set("longarm.outcome", status.as_str());
    if status == RunStatus::Failed {
        span.fail(status.as_str());
    }
}
