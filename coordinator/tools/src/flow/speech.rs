//! `think`, `say`, `end_turn` and `compact_context`, which only leave a word in the journal.

use longarm_agent::{Call, Directive, Output, Tool, ToolError};
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::require_turn;

/// Reason in private. The user never sees it.
#[derive(Deserialize, JsonSchema)]
pub struct ThinkArgs {
    #[expect(dead_code, reason = "the call in the history is the whole effect")]
    thought: String,
}

impl ToolArgs for ThinkArgs {
    const SPEC: Spec = Spec::new("think", "flow", Effect::Read);
}

pub struct Think;

impl Tool for Think {
    type Args = ThinkArgs;

    async fn call(&self, _: &Call, _: ThinkArgs) -> Result<Output, ToolError> {
        Ok(Output::new("Noted.", json!({})))
    }
}

/// Tell the user something now, and go on working.
#[derive(Deserialize, JsonSchema)]
pub struct SayArgs {
    message: String,
}

impl ToolArgs for SayArgs {
    const SPEC: Spec = Spec::new("say", "flow", Effect::Read);
}

pub struct Say;

impl Tool for Say {
    type Args = SayArgs;

    async fn call(&self, call: &Call, SayArgs { message }: SayArgs) -> Result<Output, ToolError> {
        require_turn(call)?;
        Ok(Output::directing(Directive::Say(message), "The user has it. Do not repeat it."))
    }
}

/// End the turn with no further reply.
#[derive(Deserialize, JsonSchema)]
pub struct EndTurnArgs {
    /// A word on how it went, for the record.
    mood: Option<String>,
    /// A private note for your later turns.
    #[expect(dead_code, reason = "the call in the history is the whole effect")]
    thought: Option<String>,
}

impl ToolArgs for EndTurnArgs {
    const SPEC: Spec = Spec::new("end_turn", "flow", Effect::Read);
}

pub struct EndTurn;

impl Tool for EndTurn {
    type Args = EndTurnArgs;

    async fn call(&self, call: &Call, EndTurnArgs { mood, .. }: EndTurnArgs) -> Result<Output, ToolError> {
        require_turn(call)?;
        Ok(Output {
            data: json!({ "mood": mood }),
            ..Output::directing(Directive::EndTurn, "The turn has ended.")
        })
    }
}

/// Replace the older part of this conversation with a summary, to make room.
#[derive(Deserialize, JsonSchema)]
pub struct CompactArgs {
    /// Keep less of what is recent.
    #[serde(default)]
    aggressive: bool,
}

impl ToolArgs for CompactArgs {
    const SPEC: Spec = Spec::new("compact_context", "flow", Effect::Read);
}

pub struct CompactContext;

impl Tool for CompactContext {
    type Args = CompactArgs;

    async fn call(&self, call: &Call, CompactArgs { aggressive }: CompactArgs) -> Result<Output, ToolError> {
        require_turn(call)?;
        Ok(Output::directing(
            Directive::Compact { aggressive },
            "The conversation is compacted before your next step.",
        ))
    }
}
