//! `read_result`: reads on in a result that was too large to be shown whole.

use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_store::Store;
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

/// Room for the line that says where the next page starts.
const FOOTER_BYTES: usize = 100;

/// Read a page of an earlier result that was shown in part.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    call_id: String,
    /// The byte to start at.
    #[serde(default)]
    offset: usize,
}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("read_result", "flow", Effect::Read);
}

pub struct ReadResult(pub Store);

impl Tool for ReadResult {
    type Args = Args;

    async fn call(&self, call: &Call, Args { call_id, offset }: Args) -> Result<Output, ToolError> {
        let stored = match call_id.trim().parse() {
            Ok(id) => self.0.call(id).await?,
            Err(_) => None,
        };
        let own = stored.filter(|it| it.conversation.is_some() && it.conversation == call.scope.conversation);
        let Some(result) = own.and_then(|stored| stored.result) else {
            return Err(ToolError::for_model(format!(
                "this conversation has no result with call_id {call_id:?}"
            )));
        };
        let text = serde_json::from_str::<Output>(&result).map_err(ToolError::for_model)?.text;
        let start = text.floor_char_boundary(offset);
        let end = text.ceil_char_boundary(start + call.result_bytes.saturating_sub(FOOTER_BYTES).max(1));
        let next = (end < text.len()).then_some(end);
        let footer = next.map_or("This is the end.".into(), |next| format!("Read on at offset {next}."));
        let page = format!("{}\n[Bytes {start} to {end} of {}. {footer}]", &text[start..end], text.len());
        Ok(Output::new(page, json!({"next_offset": next})))
    }
}
