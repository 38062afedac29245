//! Reads the events of a message.

use serde_json::Value;

use crate::{
    Stop, Usage,
    failure::Failure,
    wire::{Decoder, Draft, append, arguments_text, draft::RawCall, items, text},
};

#[derive(Default)]
pub(super) struct Stream {
    blocks: Vec<Block>,
    /// Input tokens that were neither read from the cache nor written to it.
    fresh_tokens: u64,
}

struct Block {
    index: Option<u64>,
    body: Value,
    arguments: String,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"], &mut draft.usage),
            "content_block_start" => self.start(index, &event["content_block"], draft),
            "content_block_delta" => self.delta(index, &event["delta"], draft),
            "message_delta" => {
                self.count(&event["usage"], &mut draft.usage);
                draft.stop = event["delta"]["stop_reason"].as_str().map(stop).or(draft.stop);
            }
            "message_stop" => {
                draft.stop.get_or_insert(Stop::End);
                draft.done = true;
            }
            "message" => {
                items(&event["content"]).iter().for_each(|block| self.start(None, block, draft));
                self.count(&event["usage"], &mut draft.usage);
                draft.stop = Some(stop(text(&event["stop_reason"])));
            }
            "error" => return Err(Failure::in_stream(event)),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Value {
        let mut kept = Vec::new();
        for Block { body, arguments, .. } in self.blocks {
            if body["type"] == "tool_use" {
                draft.calls.push(RawCall {
                    id: text(&body["id"]).to_owned(),
                    name: text(&body["name"]).to_owned(),
                    arguments: if arguments.is_empty() { arguments_text(&body["input"]) } else { arguments },
                });
            }
            // Thinking that was cut off has no signature, and would be refused.
            let unsigned = body["type"] == "thinking" && text(&body["signature"]).is_empty();
            if !unsigned || draft.stop == Some(Stop::End) {
                kept.push(body);
            }
        }
        kept.into()
    }
}

impl Stream {
    fn start(&mut self, index: Option<u64>, body: &Value, draft: &mut Draft) {
        if body["type"] == "text" {
            draft.push_text(text(&body["text"]));
        }
        if body.is_object() {
            self.blocks.push(Block { index, body: body.clone(), arguments: String::new() });
        }
    }

    fn delta(&mut self, index: Option<u64>, delta: &Value, draft: &mut Draft) {
        let field = match text(&delta["type"]) {
            "text_delta" => "text",
            "thinking_delta" => "thinking",
            "signature_delta" => "signature",
            "input_json_delta" => "partial_json",
            _ => return,
        };
        let piece = text(&delta[field]);
        if field == "text" {
            draft.push_text(piece);
        }
        match self.blocks.iter_mut().rfind(|block| index.is_none() || block.index == index) {
            Some(block) if field == "partial_json" => block.arguments.push_str(piece),
            Some(block) => append(&mut block.body[field], piece),
            None => {}
        }
    }

    /// Counts are totals so far, and each event may give only some of them.
    fn count(&mut self, counts: &Value, usage: &mut Usage) {
        for (key, total) in [
            ("input_tokens", &mut self.fresh_tokens),
            ("cache_read_input_tokens", &mut usage.cached_tokens),
            ("cache_creation_input_tokens", &mut usage.cache_write_tokens),
            ("output_tokens", &mut usage.output_tokens),
        ] {
            *total = counts[key].as_u64().unwrap_or(*total);
        }
        usage.input_tokens =
            self.fresh_tokens.saturating_add(usage.cached_tokens).saturating_add(usage.cache_write_tokens);
    }
}

fn stop(reason: &str) -> Stop {
    match reason {
        "max_tokens" | "model_context_window_exceeded" | "schema_enforcement_failed" => Stop::Length,
        "refusal" => Stop::Refusal,
        _ => Stop::End,
    }
}
