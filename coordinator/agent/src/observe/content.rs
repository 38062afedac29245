//! Prompts, replies, arguments and results, for an operator who has opted in. Images and thinking are left out.

use futures_util::future::BoxFuture;
use longarm_models::{Message, Reply, Request, ToolCall};
use longarm_store::StoreError;
use longarm_telemetry::Span;
use serde_json::{Value, json};

use super::model::finish_reason;
use crate::Registry;

/// A span has room for the end of a history only.
const LATEST_MESSAGES: usize = 100;

/// Masks every secret that the coordinator knows.
pub trait Censor: Send + Sync + 'static {
    fn hide<'a>(&'a self, value: &'a mut Value) -> BoxFuture<'a, Result<(), StoreError>>;
}

/// What cannot be masked is left out.
pub(super) async fn add(span: &mut Span, registry: &Registry, written: Vec<(&'static str, Value)>) {
    let (keys, values): (Vec<_>, Vec<_>) = written.into_iter().unzip();
    let mut values = Value::Array(values);
    if let Some(censor) = &registry.censor
        && censor.hide(&mut values).await.is_ok()
        && let Value::Array(values) = values
    {
        keys.into_iter().zip(values).for_each(|(key, value)| span.content(key, value));
    }
}

pub(super) fn of_chat(request: Request<'_>, reply: Option<&Reply>) -> Vec<(&'static str, Value)> {
    let latest = &request.messages[request.messages.len().saturating_sub(LATEST_MESSAGES)..];
    let mut calls: &[ToolCall] = &[];
    let messages = latest.iter().map(|message| match message {
        Message::User { text, .. } => json!({"role": "user", "parts": [text_part(text)]}),
        Message::Assistant(reply) => {
            calls = &reply.calls;
            json!({"role": "assistant", "parts": parts(reply)})
        }
        Message::Result(result) => {
            let id = calls.get(result.call).map(|call| &call.id);
            json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": result.text}]})
        }
    });
    let mut written = vec![
        ("gen_ai.system_instructions", json!([text_part(request.system)])),
        ("gen_ai.input.messages", messages.collect()),
    ];
    written.extend(reply.map(|reply| {
        let said = json!({"role": "assistant", "parts": parts(reply), "finish_reason": finish_reason(reply)});
        ("gen_ai.output.messages", json!([said]))
    }));
    written
}

fn parts(reply: &Reply) -> Vec<Value> {
    let calls = reply.calls.iter().map(|call| {
        json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments.as_ref().ok()})
    });
    (!reply.text.is_empty()).then(|| text_part(&reply.text)).into_iter().chain(calls).collect()
}

fn text_part(text: &str) -> Value {
    json!({"type": "text", "content": text})
}
