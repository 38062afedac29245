//! A reply while it is arriving, and the judgement of which of its calls may run.

use serde_json::{Map, Value};

use super::thinking::{ThinkingFilter, after_unopened_block};
use crate::{BrokenArguments, Native, Reply, Stop, ToolCall, Usage};

#[derive(Default)]
pub(crate) struct Draft {
    text: String,
    /// How much of `text` has been passed on.
    shown: usize,
    filter: ThinkingFilter,
    pub calls: Vec<RawCall>,
    pub usage: Usage,
    /// Set once the model has stopped writing. A stream that ends before that has broken off.
    pub stop: Option<Stop>,
    /// Set by the stream's last event.
    pub done: bool,
}

#[derive(Default)]
pub(crate) struct RawCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Draft {
    pub fn push_text(&mut self, piece: &str) {
        self.filter.push(piece, &mut self.text);
    }

    /// Passes on the text that is new since the last time.
    pub fn show(&mut self, on_text: &mut (dyn FnMut(&str) + Send)) {
        if self.shown < self.text.len() {
            on_text(&self.text[self.shown..]);
            self.shown = self.text.len();
        }
    }

    pub fn into_reply(mut self, stop: Stop, native: Native, on_text: &mut (dyn FnMut(&str) + Send)) -> Reply {
        self.filter.finish(&mut self.text);
        self.show(on_text);
        let calls = self.calls.into_iter().map(|RawCall { id, name, arguments }| ToolCall {
            id,
            name,
            arguments: judge(&arguments, stop),
        });
        let text = after_unopened_block(&self.text).to_owned();
        let mut reply = Reply {
            text,
            calls: calls.collect(),
            stop,
            usage: self.usage,
            native: Some(native),
            warning: None,
        };
        // Some servers close the JSON of a call that was cut short, so its looking whole proves nothing.
        if let Some(last) = reply.calls.last_mut().filter(|_| stop != Stop::End) {
            last.arguments = Err(BrokenArguments::CutOff);
        }
        reply
    }
}

fn judge(arguments: &str, stop: Stop) -> Result<Map<String, Value>, BrokenArguments> {
    match parse(arguments) {
        Ok(arguments) if stop == Stop::End || !arguments.is_empty() => Ok(arguments),
        Err(problem) if stop == Stop::End => Err(BrokenArguments::Invalid(problem)),
        _ => Err(BrokenArguments::CutOff),
    }
}

fn parse(arguments: &str) -> Result<Map<String, Value>, String> {
    if arguments.trim().is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_str(arguments).map_err(|error| error.to_string())? {
        Value::Object(arguments) => Ok(arguments),
        Value::Null => Ok(Map::new()),
        Value::String(encoded_twice) => {
            serde_json::from_str(&encoded_twice).map_err(|_| "a string".to_owned())
        }
        _ => Err("another kind of value".to_owned()),
    }
}
