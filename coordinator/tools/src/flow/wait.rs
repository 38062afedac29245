//! `wait`: pauses a turn, which meanwhile is only a row.

use std::time::Duration;

use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::time_left;

const MAX_SECONDS: f64 = 86_400.0;
/// A shorter wait is not worth letting go of the conversation for.
const IN_PLACE: Duration = Duration::from_secs(2);

/// Pause. A new message or a process that ends cuts the pause short.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// At most a day. Default: 5.
    seconds: Option<f64>,
}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("wait", "flow", Effect::Read);
}

pub struct Wait;

impl Tool for Wait {
    type Args = Args;

    async fn call(&self, call: &Call, Args { seconds }: Args) -> Result<Output, ToolError> {
        let seconds = seconds.unwrap_or(5.0);
        if !(0.0..=MAX_SECONDS).contains(&seconds) {
            return Err(ToolError::for_model(format!("seconds must be from 0 to {MAX_SECONDS}")));
        }
        let left = time_left(call, Duration::from_secs_f64(seconds)).await?;
        if !call.unread.is_empty() {
            return Ok(Output::new(
                "A message cut the wait short. It follows.",
                json!({"interrupted": true}),
            ));
        }
        if left > IN_PLACE {
            return Err(ToolError::Wait { retry_in: left, question: None });
        }
        tokio::time::sleep(left).await;
        Ok(Output::new(format!("Waited {seconds} s."), json!({"interrupted": false})))
    }
}
