//! Reads the events of a response.

use serde_json::Value;

use crate::{
    Stop, Usage,
    failure::Failure,
    wire::{Decoder, Draft, append, arguments_text, count, draft::RawCall, items, text},
};

#[derive(Default)]
pub(super) struct Stream {
    output: Vec<Item>,
    has_text: bool,
    refused: bool,
}

struct Item {
    index: Option<u64>,
    body: Value,
    /// Only a finished item is sent back as it is: until then its encrypted part may be partial.
    done: bool,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let index = event["output_index"].as_u64();
        match text(&event["type"]) {
            kind @ ("response.output_text.delta" | "response.refusal.delta") => {
                self.refused |= kind == "response.refusal.delta";
                self.has_text = true;
                draft.push_text(text(&event["delta"]));
            }
            "response.output_item.added" if event["item"].is_object() => {
                if self.has_text && event["item"]["type"] == "message" {
                    draft.push_text("\n\n");
                }
                self.output.push(Item { index, body: event["item"].clone(), done: false });
            }
            "response.function_call_arguments.delta" => {
                if let Some(item) = self.open("function_call", index, &event["item_id"]) {
                    append(&mut item.body["arguments"], text(&event["delta"]));
                }
            }
            "response.output_item.done" if event["item"].is_object() => {
                let done = Item { index, body: event["item"].clone(), done: true };
                match self.open(text(&done.body["type"]), index, &done.body["id"]) {
                    Some(item) => *item = done,
                    None => self.output.push(done),
                }
            }
            "response.completed" => self.end(&event["response"], false, draft),
            "response.incomplete" => self.end(&event["response"], true, draft),
            "response.failed" if event["response"]["error"].is_object() => {
                return Err(Failure::in_stream(&event["response"]["error"]));
            }
            "response.failed" | "error" => return Err(Failure::in_stream(event)),
            "" if event["output"].is_array() => self.end(event, false, draft),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Value {
        let calls = self.output.iter().map(|item| &item.body).filter(|body| body["type"] == "function_call");
        draft.calls.extend(calls.map(|body| RawCall {
            id: text(&body["call_id"]).to_owned(),
            name: text(&body["name"]).to_owned(),
            arguments: arguments_text(&body["arguments"]),
        }));
        let kept = self.output.into_iter().filter(|item| item.done || item.body["type"] == "function_call");
        kept.map(|item| item.body).collect()
    }
}

impl Stream {
    /// The unfinished item that an event is about. Not every server gives both an index and an id.
    fn open(&mut self, kind: &str, index: Option<u64>, id: &Value) -> Option<&mut Item> {
        let open = |item: &Item| !item.done && item.body["type"] == kind;
        let named =
            |item: &Item| index.is_some() && item.index == index || !id.is_null() && item.body["id"] == *id;
        let at = self.output.iter().position(|item| open(item) && named(item));
        let at = at.or_else(|| self.output.iter().position(open))?;
        self.output.get_mut(at)
    }

    fn end(&mut self, response: &Value, incomplete: bool, draft: &mut Draft) {
        let listed = items(&response["output"]).iter().filter(|body| body.is_object());
        if listed.clone().count() > self.output.iter().filter(|item| item.done).count() {
            self.output = listed.map(|body| Item { index: None, body: body.clone(), done: true }).collect();
        }
        if !self.has_text {
            let messages = self.output.iter().filter(|item| item.body["type"] == "message");
            for part in messages.flat_map(|item| items(&item.body["content"])) {
                self.refused |= part["type"] == "refusal";
                draft.push_text(part["text"].as_str().unwrap_or(text(&part["refusal"])));
            }
        }
        let usage = &response["usage"];
        draft.usage = Usage {
            input_tokens: count(&usage["input_tokens"]),
            cached_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            output_tokens: count(&usage["output_tokens"]),
        };
        draft.stop = Some(match () {
            () if self.refused || response["incomplete_details"]["reason"] == "content_filter" => {
                Stop::Refusal
            }
            () if incomplete || response["status"] == "incomplete" => Stop::Length,
            () => Stop::End,
        });
        draft.done = true;
    }
}
