//! `list_executors`: the machines that tools can run on.

use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_fleet::Member;
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{Executors, executors::failure};

const MAX_LINES: usize = 200;

/// List the machines that tools can run on, with their labels.
#[derive(Deserialize, JsonSchema)]
pub struct Args {}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("list_executors", "files", Effect::Read);
}

pub struct ListExecutors(pub Executors);

impl Tool for ListExecutors {
    type Args = Args;

    async fn call(&self, call: &Call, _: Args) -> Result<Output, ToolError> {
        let members = self.0.list(&call.scope).await.map_err(failure)?;
        let mut lines: Vec<_> = members.iter().take(MAX_LINES).map(line).collect();
        match members.len() {
            0 if !call.scope.executor_grants().is_empty() => {
                lines.push("No executor is granted to this user and agent.".into())
            }
            0 => lines.push(
                "There is no executor. The owner adds one with `longarm executors invite NAME`.".into(),
            ),
            all if all > MAX_LINES => lines.push(format!("and {} more", all - MAX_LINES)),
            _ => {}
        }
        let data =
            members.iter().map(|it| json!({"name": it.name, "online": it.online, "labels": it.labels}));
        Ok(Output::new(lines.join("\n"), json!({"executors": data.collect::<Vec<_>>()})))
    }
}

fn line(member: &Member) -> String {
    let labels: Vec<_> = member.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    format!("{}: {}; {}", member.name, if member.online { "online" } else { "offline" }, labels.join(","))
}
