//! OpenAI Responses, used without state: every request carries the whole conversation.

mod stream;

use serde_json::{Value, json};

use super::{
    Decoder, Step, Target, Wire, items,
    replay::{Call, Content, Round},
    with_lists,
};
use crate::ToolDeclaration;

pub(super) struct Responses;

impl Wire for Responses {
    fn path(&self) -> &'static str {
        "responses"
    }

    fn body(
        &self,
        target: &Target<'_>,
        system: &str,
        tools: &[ToolDeclaration],
        steps: &[Step<'_>],
    ) -> Value {
        let mut input = Vec::new();
        for step in steps {
            match step {
                Step::User(said) => input.push(json!({"role": "user", "content": content(said)})),
                Step::Assistant(round) => {
                    input.extend(output(round));
                    input.extend(round.calls.iter().map(|call| {
                        json!({"type": "function_call_output", "call_id": call.id, "output": content(&call.result)})
                    }));
                }
            }
        }
        let tools = tools.iter().map(|ToolDeclaration { name, description, schema }| {
            json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false})
        });
        let body = json!({
            "model": target.model,
            "stream": true,
            "store": false,
            "include": ["reasoning.encrypted_content"],
            "max_output_tokens": target.config.max_output_tokens,
            "reasoning": target.config.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})),
            "instructions": Some(system).filter(|system| !system.is_empty()),
        });
        with_lists(body, tools, "input", input)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}

fn content(Content { text, images }: &Content<'_>) -> Value {
    if images.is_empty() {
        return json!(text);
    }
    let images =
        images.iter().map(|it| json!({"type": "input_image", "image_url": it.data_url(), "detail": "auto"}));
    [json!({"type": "input_text", "text": text})].into_iter().chain(images).collect()
}

/// A reply's items as they came, or rebuilt where they are another model's.
fn output(round: &Round<'_>) -> Vec<Value> {
    let mut calls = round.calls.iter();
    let mut output = Vec::new();
    for item in items(round.native) {
        if item["type"] == "function_call" {
            output.extend(calls.next().map(|call| function_call(item.clone(), call)));
        } else {
            output.push(item.clone());
        }
    }
    if !round.text.is_empty() && !output.iter().any(|item| item["type"] == "message") {
        output.push(json!({"type": "message", "role": "assistant", "content": round.text}));
    }
    output.extend(calls.map(|call| function_call(json!({"type": "function_call"}), call)));
    // Reasoning is refused without the item that it led to.
    while output.pop_if(|item| item["type"] == "reasoning").is_some() {}
    output
}

fn function_call(mut item: Value, call: &Call<'_>) -> Value {
    item["call_id"] = json!(call.id);
    item["name"] = json!(call.name);
    item["arguments"] = json!(call.arguments.to_string());
    item
}
