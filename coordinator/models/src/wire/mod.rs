//! The providers' wire formats, behind one trait. Nothing here does I/O.
//!
//! Streams are read as untyped JSON because compatible servers leave out, add and retype fields freely.

mod anthropic;
mod chat;
mod draft;
mod events;
mod reader;
mod replay;
mod responses;
mod thinking;

use serde_json::Value;

use self::{draft::Draft, replay::Step};
pub(crate) use self::{reader::Reader, replay::replay};
use crate::{Api, ModelConfig, ToolDeclaration, failure::Failure, providers::Provider};

pub(crate) trait Wire: Sync {
    /// The route, under the base URL.
    fn path(&self) -> &'static str;

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    /// The request's body. Fields that are null at its top level are left out afterwards.
    fn body(&self, target: &Target<'_>, system: &str, tools: &[ToolDeclaration], steps: &[Step<'_>])
    -> Value;

    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Reads one reply's events into a draft.
pub(crate) trait Decoder: Send {
    /// Takes one event, or the whole body from a server that does not stream.
    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure>;

    /// Adds the calls to the draft, and returns the blocks to send back with this reply.
    fn finish(self: Box<Self>, draft: &mut Draft) -> Value;
}

/// The model that a request is for.
pub(crate) struct Target<'a> {
    pub model: &'a str,
    pub provider: Option<&'static Provider>,
    pub config: &'a ModelConfig,
}

pub(crate) fn of(api: Api) -> &'static dyn Wire {
    match api {
        Api::OpenaiChat => &chat::Chat,
        Api::OpenaiResponses => &responses::Responses,
        Api::Anthropic => &anthropic::Anthropic,
    }
}

/// Moves a body's long lists into it, which `json!` would copy.
fn with_lists(mut body: Value, tools: impl Iterator<Item = Value>, key: &str, history: Vec<Value>) -> Value {
    body["tools"] = non_empty(tools).into();
    body[key] = history.into();
    body
}

/// An array's items, and none for anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string's text, and none for anything else.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// Arguments as text, whether they came as a string or, from some servers, as the object itself.
fn arguments_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Adds a streamed piece to a string field.
fn append(field: &mut Value, piece: &str) {
    match field {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.into(),
    }
}

/// `None` for an empty list, which providers refuse.
fn non_empty(list: impl Iterator<Item = Value>) -> Option<Vec<Value>> {
    Some(list.collect::<Vec<_>>()).filter(|list| !list.is_empty())
}
