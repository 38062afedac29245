//! `switch_agent` and `switch_activity`: the conversation goes on under other instructions and tools.

use longarm_agent::{Call, Directive, Output, Switched, Tool, ToolError};
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;

/// Hand this conversation to another named agent.
#[derive(Deserialize, JsonSchema)]
pub struct AgentArgs {
    agent: String,
}

impl ToolArgs for AgentArgs {
    const SPEC: Spec = Spec::new("switch_agent", "agents", Effect::Keyed).top_level();
}

pub struct SwitchAgent;

impl Tool for SwitchAgent {
    type Args = AgentArgs;

    async fn call(&self, call: &Call, AgentArgs { agent }: AgentArgs) -> Result<Output, ToolError> {
        call.scope.persona.find_agent(&agent).map_err(ToolError::for_model)?;
        let text = format!("The agent {agent:?} carries on from here.");
        switch(call, Switched { agent: Some(agent), activity: None }, text).await
    }
}

/// Change to another of your activities, with its instructions and tools.
#[derive(Deserialize, JsonSchema)]
pub struct ActivityArgs {
    activity: String,
}

impl ToolArgs for ActivityArgs {
    const SPEC: Spec = Spec::new("switch_activity", "agents", Effect::Keyed);
}

pub struct SwitchActivity;

impl Tool for SwitchActivity {
    type Args = ActivityArgs;

    async fn call(&self, call: &Call, ActivityArgs { activity }: ActivityArgs) -> Result<Output, ToolError> {
        let persona = &call.scope.persona;
        let known: Vec<_> = persona.acting().into_iter().flat_map(|agent| agent.activities.keys()).collect();
        if !known.contains(&&activity) {
            return Err(ToolError::for_model(format!(
                "there is no activity {activity:?}. This agent has {known:?}."
            )));
        }
        let text = format!("The activity is now {activity:?}.");
        switch(call, Switched { agent: persona.agent.clone(), activity: Some(activity) }, text).await
    }
}

async fn switch(call: &Call, to: Switched, text: String) -> Result<Output, ToolError> {
    let conversation =
        call.scope.conversation.ok_or_else(|| ToolError::for_model("only a conversation can switch"))?;
    // Marks the call as under way, so that a repeat is not refused by the grants that it switched to.
    call.save("switching", &[]).await?;
    call.agent().switch(conversation, &to).await?;
    Ok(Output::directing(Directive::Rebrief, text))
}
