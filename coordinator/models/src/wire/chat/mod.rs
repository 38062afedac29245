//! OpenAI Chat Completions, as spoken by OpenAI and by the many servers that imitate it.

mod calls;
mod stream;

use serde_json::{Value, json};

use super::{
    Decoder, Step, Target, Wire, non_empty,
    replay::{Call, Round},
    with_lists,
};
use crate::{
    Image, ToolDeclaration,
    providers::{DEEPSEEK, GEMINI, OPENAI},
};

pub(super) struct Chat;

impl Wire for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn body(
        &self,
        target: &Target<'_>,
        system: &str,
        tools: &[ToolDeclaration],
        steps: &[Step<'_>],
    ) -> Value {
        let mut messages = Vec::new();
        if !system.is_empty() {
            messages.push(json!({"role": "system", "content": system}));
        }
        for step in steps {
            match step {
                Step::User(content) => messages.push(user(&content.text, content.images)),
                Step::Assistant(round) => {
                    messages.push(assistant(target, round));
                    messages.extend(round.calls.iter().map(result));
                    // A tool's message cannot hold images.
                    let with_images = round.calls.iter().filter(|call| !call.result.images.is_empty());
                    messages.extend(with_images.map(|call| {
                        user(
                            &format!("Returned by the call {} of {}:", call.id, call.name),
                            call.result.images,
                        )
                    }));
                }
            }
        }
        let tools = tools.iter().map(|ToolDeclaration { name, description, schema }| {
            json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
        });
        // OpenAI refuses the old name, and most other servers know only that one.
        let limit = if target.provider == Some(&OPENAI) { "max_completion_tokens" } else { "max_tokens" };
        let body = json!({
            "model": target.model,
            "stream": true,
            "stream_options": {"include_usage": true},
            limit: target.config.max_output_tokens,
            "reasoning_effort": target.config.reasoning_effort,
        });
        with_lists(body, tools, "messages", messages)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}

fn user(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return json!({"role": "user", "content": text});
    }
    let mut parts = vec![json!({"type": "text", "text": text})];
    parts.extend(
        images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": image.data_url()}})),
    );
    json!({"role": "user", "content": parts})
}

fn assistant(target: &Target<'_>, round: &Round<'_>) -> Value {
    let mut message =
        json!({"role": "assistant", "content": Some(round.text).filter(|text| !text.is_empty())});
    // DeepSeek and Gemini refuse a history without their fields, even where another model wrote it.
    if target.provider == Some(&DEEPSEEK) {
        message["reasoning_content"] = json!("");
    }
    restore(&mut message, &round.native["message"]);
    let calls = round.calls.iter().enumerate().map(|(at, Call { id, name, arguments, .. })| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let mut call = json!({"id": id, "type": "function", "function": function});
        if at == 0 && target.provider == Some(&GEMINI) {
            call["extra_content"] =
                json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
        }
        restore(&mut call, &round.native["calls"][at]);
        call
    });
    if let Some(calls) = non_empty(calls) {
        message["tool_calls"] = calls.into();
    }
    message
}

fn result(call: &Call<'_>) -> Value {
    json!({"role": "tool", "tool_call_id": call.id, "content": call.result.text})
}

fn restore(object: &mut Value, kept: &Value) {
    for (key, value) in kept.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
}
