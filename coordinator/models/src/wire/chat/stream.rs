//! Reads the chunks of a chat completion.

use serde_json::{Map, Value, json};

use super::calls::Calls;
use crate::{
    Fault, Stop, Usage,
    failure::Failure,
    wire::{Decoder, Draft, append, count, items, text},
};

#[derive(Default)]
pub(super) struct Stream {
    calls: Calls,
    /// Thinking, under the names that it came with.
    thinking: Map<String, Value>,
    details: Vec<Value>,
    refused: bool,
}

impl Decoder for Stream {
    fn event(&mut self, chunk: &Value, draft: &mut Draft) -> Result<(), Failure> {
        if chunk["usage"].is_object() {
            draft.usage = usage(&chunk["usage"]);
        }
        let choice = &chunk["choices"][0];
        if choice["error"].is_object() {
            return Err(Failure::in_stream(&choice["error"]));
        }
        let whole = choice["delta"].is_null() && choice["message"].is_object();
        self.delta(&choice[if whole { "message" } else { "delta" }], whole, draft);
        draft.stop = match text(&choice["finish_reason"]) {
            "" if !whole => draft.stop,
            reason @ ("error" | "abort" | "network_error" | "insufficient_system_resource") => {
                return Err(Failure::new(Fault::Server, format!("it stopped with the reason {reason:?}")));
            }
            "length" | "max_tokens" | "model_length" => Some(Stop::Length),
            "content_filter" => Some(Stop::Refusal),
            _ if self.refused => Some(Stop::Refusal),
            _ => draft.stop.or(Some(Stop::End)),
        };
        Ok(())
    }

    fn finish(mut self: Box<Self>, draft: &mut Draft) -> Value {
        if !self.details.is_empty() {
            self.thinking.insert("reasoning_details".to_owned(), self.details.into());
        }
        let (calls, extras): (_, Vec<_>) = self.calls.finish().unzip();
        draft.calls = calls;
        json!({"message": self.thinking, "calls": extras})
    }
}

impl Stream {
    fn delta(&mut self, delta: &Value, whole: bool, draft: &mut Draft) {
        draft.push_text(text(&delta["content"]));
        for part in items(&delta["content"]).iter().filter(|part| part["type"] == "text") {
            draft.push_text(text(&part["text"]));
        }
        self.refused |= !text(&delta["refusal"]).is_empty();
        draft.push_text(text(&delta["refusal"]));
        for key in ["reasoning_content", "reasoning"] {
            if let Some(piece) = delta[key].as_str() {
                append(self.thinking.entry(key).or_insert(Value::Null), piece);
            }
        }
        items(&delta["reasoning_details"]).iter().for_each(|piece| self.detail(piece));
        items(&delta["tool_calls"]).iter().for_each(|piece| self.calls.push(piece, whole));
    }

    /// OpenRouter streams a block of thinking in pieces, and its signature covers the whole.
    fn detail(&mut self, piece: &Value) {
        let Some(fields) = piece.as_object() else { return };
        let continues = |last: &&mut Value| {
            last["type"] == piece["type"] && last["index"] == piece["index"] && piece["data"].is_null()
        };
        let Some(block) = self.details.last_mut().filter(continues) else {
            return self.details.push(piece.clone());
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match key.as_str() {
                "text" | "summary" => append(&mut block[key], text(value)),
                _ => block[key] = value.clone(),
            }
        }
    }
}

fn usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    Usage {
        input_tokens: count(&usage["prompt_tokens"]),
        cached_tokens: count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        output_tokens: count(&usage["completion_tokens"]),
    }
}
