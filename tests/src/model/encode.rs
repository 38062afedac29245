//! Writes an answer as each API's stream of events.

use serde_json::{Value, json};

use super::{Answer, Api};

const INPUT_TOKENS: u32 = 100;
const OUTPUT_TOKENS: u32 = 10;

struct Call<'a> {
    id: String,
    name: &'a str,
    arguments: String,
}

impl Call<'_> {
    /// The arguments in two pieces, as no real server sends them whole.
    fn pieces(&self) -> [&str; 2] {
        self.arguments.split_at(self.arguments.floor_char_boundary(self.arguments.len() / 2)).into()
    }
}

/// The events of the answer to request `number`, each as it goes on the wire.
pub(super) fn events(api: Api, answer: &Answer, number: usize) -> Vec<String> {
    if let Some(raw) = &answer.raw {
        return raw.split_inclusive("\n\n").map(str::to_owned).collect();
    }
    let calls = answer.calls.iter().enumerate().map(|(at, (name, arguments))| Call {
        id: answer.call_id.clone().unwrap_or_else(|| format!("call_{number}_{at}")),
        name,
        arguments: arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned),
    });
    let calls: Vec<_> = calls.collect();
    let named =
        |event: Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
    match api {
        Api::Chat => {
            let chunks = chat(answer, &calls).into_iter().map(|chunk| format!("data: {chunk}\n\n"));
            chunks.chain(["data: [DONE]\n\n".to_owned()]).collect()
        }
        Api::Responses => responses(answer, &calls, number).into_iter().map(named).collect(),
        Api::Anthropic => anthropic(answer, &calls).into_iter().map(named).collect(),
    }
}

fn words(answer: &Answer) -> impl Iterator<Item = &str> {
    answer.text.split_inclusive(' ')
}

fn chat(answer: &Answer, calls: &[Call<'_>]) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant"})];
    deltas.extend(answer.thinking.iter().map(|thinking| json!({"reasoning_content": thinking})));
    deltas.extend(words(answer).map(|word| json!({"content": word})));
    for (index, call) in calls.iter().enumerate() {
        let function = json!({"name": call.name, "arguments": ""});
        deltas.push(json!({"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": function}]}));
        deltas.extend(
            call.pieces().map(|it| json!({"tool_calls": [{"index": index, "function": {"arguments": it}}]})),
        );
    }
    let reason = stop_reason(answer, ["stop", "tool_calls", "length"]);
    let mut chunks: Vec<_> =
        deltas.iter().map(|delta| json!({"choices": [{"index": 0, "delta": delta}]})).collect();
    chunks.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}));
    chunks.push(
        json!({"choices": [], "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}}),
    );
    chunks
}

fn responses(answer: &Answer, calls: &[Call<'_>], number: usize) -> Vec<Value> {
    let mut events = vec![json!({"type": "response.created", "response": {"status": "in_progress"}})];
    let mut output = Vec::new();
    let mut add = |mut item: Value, (field, empty): (&str, Value), kind: &str, pieces: Vec<&str>| {
        let index = output.len();
        item["id"] = json!(format!("item_{number}_{index}"));
        let mut opened = item.clone();
        opened[field] = empty;
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": opened}));
        let delta = |it| json!({"type": kind, "output_index": index, "item_id": item["id"], "delta": it});
        events.extend(pieces.into_iter().map(delta));
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
        output.push(item);
    };
    if let Some(thinking) = &answer.thinking {
        let item =
            json!({"type": "reasoning", "summary": [], "encrypted_content": format!("signed:{thinking}")});
        add(
            item,
            ("encrypted_content", json!("partial")),
            "response.reasoning_summary_text.delta",
            vec![thinking],
        );
    }
    if !answer.text.is_empty() {
        let content = json!([{"type": "output_text", "text": answer.text, "annotations": []}]);
        let item = json!({"type": "message", "role": "assistant", "content": content});
        add(item, ("content", json!([])), "response.output_text.delta", words(answer).collect());
    }
    for call in calls {
        let item = json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments});
        add(item, ("arguments", json!("")), "response.function_call_arguments.delta", call.pieces().into());
    }
    let status = stop_reason(answer, ["completed", "completed", "incomplete"]);
    let response = json!({
        "status": status,
        "incomplete_details": answer.out_of_tokens.then(|| json!({"reason": "max_output_tokens"})),
        "output": output,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    });
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    events
}

fn anthropic(answer: &Answer, calls: &[Call<'_>]) -> Vec<Value> {
    let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
    if let Some(thinking) = &answer.thinking {
        let thought = json!({"type": "thinking_delta", "thinking": thinking});
        let signature = json!({"type": "signature_delta", "signature": format!("signed:{thinking}")});
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), vec![thought, signature]));
    }
    if !answer.text.is_empty() {
        let deltas = words(answer).map(|word| json!({"type": "text_delta", "text": word}));
        blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
    }
    for call in calls {
        let deltas = call.pieces().map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
        blocks.push((
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}),
            deltas.into(),
        ));
    }
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": 1});
    let mut events = vec![json!({"type": "message_start", "message": {"role": "assistant", "usage": usage}})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = json!({"stop_reason": stop_reason(answer, ["end_turn", "tool_use", "max_tokens"])});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": OUTPUT_TOKENS}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn stop_reason<'a>(answer: &Answer, [end, calls, length]: [&'a str; 3]) -> &'a str {
    match answer {
        Answer { out_of_tokens: true, .. } => length,
        _ if answer.calls.is_empty() => end,
        _ => calls,
    }
}
