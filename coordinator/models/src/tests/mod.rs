//! Tests that cross this crate's modules, and what they share.

mod discovery;
mod http;
mod requests;
mod server;
mod streams;

use serde_json::Value;

use crate::{
    Api, Reply,
    failure::Failure,
    wire::{self, Reader},
};

const APIS: [Api; 3] = [Api::OpenaiChat, Api::OpenaiResponses, Api::Anthropic];
const ORIGIN: &str = "this model";

fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// Reads a body in pieces of `size` bytes. Returns the reply, and the text that was shown on the way.
fn read_in_pieces(api: Api, body: &[u8], size: usize) -> Result<(Reply, String), Failure> {
    let (mut reader, mut shown) = (Reader::new(wire::of(api).decoder(), None), String::new());
    let mut show = |text: &str| shown.push_str(text);
    body.chunks(size).try_for_each(|chunk| reader.push(chunk, &mut show))?;
    Ok((reader.finish(ORIGIN, &mut show)?, shown))
}

fn read(api: Api, body: &str) -> Result<Reply, Failure> {
    read_in_pieces(api, body.as_bytes(), usize::MAX).map(|(reply, _)| reply)
}

/// A reply that thinks, says "Größe." and calls `run` with `{"a": 1}`. Its signature is `SIG`.
fn sample(api: Api) -> String {
    use serde_json::json;
    let delta = |delta| json!({"choices": [{"delta": delta}]});
    let block = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let more = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let item = |when, index, item| json!({"type": format!("response.output_item.{when}"), "output_index": index, "item": item});
    sse(&match api {
        Api::OpenaiChat => vec![
            delta(
                json!({"reasoning_content": "Hm", "reasoning_details": [{"type": "reasoning.text", "text": "H"}]}),
            ),
            delta(
                json!({"reasoning_details": [{"type": "reasoning.text", "text": "m", "signature": "SIG"}]}),
            ),
            delta(json!({"content": "Größe."})),
            delta(
                json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "run", "arguments": "{\"a\""}}]}),
            ),
            delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": ": 1}"}}]})),
            delta(json!({"tool_calls": [{"extra_content": {"google": {"thought_signature": "SIG"}}}]})),
            json!({
                "choices": [{"delta": {}, "finish_reason": "tool_calls"}],
                "usage": {"prompt_tokens": 30, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 20}},
            }),
        ],
        Api::OpenaiResponses => vec![
            item("added", 0, json!({"type": "reasoning", "id": "r", "encrypted_content": "S"})),
            item("done", 0, json!({"type": "reasoning", "id": "r", "encrypted_content": "SIG"})),
            item("added", 1, json!({"type": "message", "id": "m"})),
            json!({"type": "response.output_text.delta", "delta": "Größe."}),
            item(
                "done",
                1,
                json!({"type": "message", "id": "m", "phase": "commentary", "content": [{"text": "Größe."}]}),
            ),
            item(
                "added",
                2,
                json!({"type": "function_call", "call_id": "c1", "name": "run", "arguments": ""}),
            ),
            json!({"type": "response.function_call_arguments.delta", "output_index": 2, "delta": "{\"a\": 1}"}),
            item(
                "done",
                2,
                json!({"type": "function_call", "call_id": "c1", "name": "run", "arguments": "{\"a\": 1}"}),
            ),
            json!({"type": "response.completed", "response": {
                "usage": {"input_tokens": 30, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 20}},
            }}),
        ],
        Api::Anthropic => vec![
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 20}}}),
            block(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
            more(0, json!({"type": "signature_delta", "signature": "SIG"})),
            block(1, json!({"type": "redacted_thinking", "data": "opaque"})),
            json!({"type": "ping"}),
            block(2, json!({"type": "text", "text": ""})),
            more(2, json!({"type": "text_delta", "text": "Größe."})),
            block(3, json!({"type": "tool_use", "id": "c1", "name": "run", "input": {}})),
            more(3, json!({"type": "input_json_delta", "partial_json": "{\"a\""})),
            more(3, json!({"type": "input_json_delta", "partial_json": ": 1}"})),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}}),
        ],
    })
}
