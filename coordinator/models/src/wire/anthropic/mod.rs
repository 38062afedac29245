//! Anthropic Messages.

mod stream;

use serde_json::{Value, json};

use super::{
    Decoder, Step, Target, Wire, items, non_empty,
    replay::{Call, Content, Round},
    text, with_lists,
};
use crate::ToolDeclaration;

/// The version that compatible servers know too.
const VERSION: &str = "2023-06-01";
const MAX_TOKENS: u32 = 32_000;

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn path(&self) -> &'static str {
        "messages"
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", VERSION.to_owned())]).collect()
    }

    fn body(
        &self,
        target: &Target<'_>,
        system: &str,
        tools: &[ToolDeclaration],
        steps: &[Step<'_>],
    ) -> Value {
        let mut messages = Vec::new();
        for step in steps {
            match step {
                Step::User(said) => messages.push(json!({"role": "user", "content": content(said)})),
                Step::Assistant(round) => {
                    messages.push(json!({"role": "assistant", "content": blocks(round)}));
                    let results = non_empty(round.calls.iter().map(result));
                    messages.extend(results.map(|results| json!({"role": "user", "content": results})));
                }
            }
        }
        let tools = tools.iter().map(|ToolDeclaration { name, description, schema }| {
            json!({"name": name, "description": description, "input_schema": schema})
        });
        let config = target.config;
        let max_tokens = config.context_tokens.map_or(MAX_TOKENS, |window| MAX_TOKENS.min(window / 4));
        // One marker caches the tools and system prompt, which conversations share. The one at the top
        // level follows the last message by itself, so no message changes from one request to the next.
        let cache = json!({"type": "ephemeral"});
        let system =
            (!system.is_empty()).then(|| json!([{"type": "text", "text": system, "cache_control": cache}]));
        let body = json!({
            "model": target.model,
            "stream": true,
            "max_tokens": config.max_output_tokens.unwrap_or(max_tokens),
            "thinking": config.reasoning_effort.as_ref().map(|_| json!({"type": "adaptive"})),
            "output_config": config.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})),
            "cache_control": cache,
            "system": system,
        });
        with_lists(body, tools, "messages", messages)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}

fn content(Content { text, images }: &Content<'_>) -> Value {
    if images.is_empty() {
        return json!(text);
    }
    let images = images.iter().map(|image| {
        json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
    });
    [json!({"type": "text", "text": text})].into_iter().chain(images).collect()
}

/// A reply's blocks as they came, or rebuilt where they are another model's.
fn blocks(round: &Round<'_>) -> Vec<Value> {
    let mut calls = round.calls.iter();
    let mut blocks = Vec::new();
    for block in items(round.native) {
        match text(&block["type"]) {
            "tool_use" => blocks.extend(calls.next().map(|call| tool_use(block.clone(), call))),
            "text" if text(&block["text"]).trim().is_empty() => {}
            _ => blocks.push(block.clone()),
        }
    }
    if !round.text.trim().is_empty() && !blocks.iter().any(|block| block["type"] == "text") {
        blocks.push(json!({"type": "text", "text": round.text}));
    }
    blocks.extend(calls.map(|call| tool_use(json!({"type": "tool_use"}), call)));
    blocks
}

fn tool_use(mut block: Value, call: &Call<'_>) -> Value {
    block["id"] = json!(call.id);
    block["name"] = json!(call.name);
    block["input"] = call.arguments.clone();
    block
}

fn result(call: &Call<'_>) -> Value {
    json!({"type": "tool_result", "tool_use_id": call.id, "content": content(&call.result), "is_error": !call.ok})
}
