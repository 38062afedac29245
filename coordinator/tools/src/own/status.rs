//! `self_status`: how the coordinator is doing.

use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_store::AutomationKind;
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Executors;

/// Show your own state: version, uptime, active turns, executors, scheduler and heartbeat.
#[derive(Deserialize, JsonSchema)]
pub struct Args {}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("self_status", "self", Effect::Read);
}

pub struct SelfStatus(pub Executors);

impl Tool for SelfStatus {
    type Args = Args;

    async fn call(&self, call: &Call, _: Args) -> Result<Output, ToolError> {
        let (agent, roster) = (call.agent(), self.0.fleet().roster());
        let grants = call.scope.executor_grants();
        let members: Vec<_> =
            roster.values().filter(|member| self.0.router.permits(&member.name, &grants)).collect();
        let scheduled = self.0.store.schedule_summary(crate::automations::owner(&call.scope)).await?;
        let of = |kind| scheduled.iter().find(|it| it.kind == kind);
        let shown = |at| longarm_schedule::show(at, agent.timezone());
        let unprompted = |kind| json!({"enabled": of(kind).is_some(), "next": of(kind).and_then(|it| it.next_at).map(shown)});
        let status = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "uptime_seconds": agent.uptime().as_secs(),
            "replicas": self.0.store.live_replicas().await?.len(),
            "active_turns": agent.active_turns(),
            "executors": {"online": members.iter().filter(|member| member.online).count(), "enrolled": members.len()},
            "scheduler": {
                "automations": of(AutomationKind::Automation).map_or(0, |it| it.active),
                "reminders": of(AutomationKind::Reminder).map_or(0, |it| it.active),
                "running": scheduled.iter().map(|it| it.running).sum::<i64>(),
                "next": scheduled.iter().filter_map(|it| it.next_at).min().map(shown),
            },
            "heartbeat": unprompted(AutomationKind::Heartbeat),
            "wake": unprompted(AutomationKind::Wake),
        });
        Ok(Output::new(status.to_string(), status))
    }
}
