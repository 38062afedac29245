//! `self_status`: how the coordinator is doing.

use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Executors;

/// Show your own state: version, uptime, active turns and executors.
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
        let status = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "uptime_seconds": agent.uptime().as_secs(),
            "replicas": self.0.store.live_replicas().await?.len(),
            "active_turns": agent.active_turns(),
            "executors": {"online": members.iter().filter(|member| member.online).count(), "enrolled": members.len()},
        });
        Ok(Output::new(status.to_string(), status))
    }
}
