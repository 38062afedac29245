//! Splits a body of server-sent events into JSON values.
//!
//! Looser than the standard, as servers are: an event counts as soon as its JSON is whole, with or
//! without the blank line after it, and a body that is plain JSON is one event.

use serde_json::{Value, json};

use crate::{Fault, failure::Failure};

const MAX_EVENT_BYTES: usize = 16 << 20;
const MAX_BODY_BYTES: usize = 128 << 20;

#[derive(Debug, PartialEq)]
pub(super) enum Event {
    Json(Value),
    Done,
}

#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    /// `data` lines that are not yet a whole value.
    data: String,
    /// The body so far, until it proves to be a stream.
    plain: String,
    is_stream: bool,
    received: usize,
}

impl Events {
    pub fn push(&mut self, chunk: &[u8]) -> Result<Vec<Event>, Failure> {
        let mut events = Vec::new();
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                events.extend(self.end_line()?);
            }
        }
        self.received += chunk.len();
        let held = self.line.len() + self.data.len() + self.plain.len();
        if held > MAX_EVENT_BYTES || self.received > MAX_BODY_BYTES {
            return Err(Failure::new(Fault::TooLarge, format!("{} MiB so far", self.received >> 20)));
        }
        Ok(events)
    }

    /// The event that the end of the body completes, if any.
    pub fn finish(&mut self) -> Result<Option<Event>, Failure> {
        // A last line that does not parse was cut short, which the missing end of the reply will show.
        let last = self.end_line().unwrap_or_default();
        let body = self.plain.trim();
        if self.is_stream || body.is_empty() {
            return Ok(last);
        }
        match serde_json::from_str(body) {
            Ok(value) => Ok(Some(Event::Json(value))),
            Err(error) if error.is_eof() => Ok(None),
            Err(_) => Err(Failure::new(Fault::Malformed, "it is neither an event stream nor JSON")),
        }
    }

    fn end_line(&mut self) -> Result<Option<Event>, Failure> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim();
        match line.split_once(':').map(|(field, value)| (field, value.trim_start())) {
            Some(("data", "[DONE]")) => {
                self.is_stream = true;
                return Ok(Some(Event::Done));
            }
            Some(("data", value)) => {
                self.is_stream = true;
                // Anything that does not open an object is a keep-alive.
                if value.starts_with('{') || !self.data.is_empty() {
                    self.data.push_str(value);
                    return self.take_data();
                }
            }
            // Older llama.cpp servers report errors in a field of their own.
            Some(("error", value)) => {
                self.is_stream = true;
                let error = serde_json::from_str(value).unwrap_or_else(|_| json!(value));
                return Ok(Some(Event::Json(json!({"error": error}))));
            }
            Some(("" | "event" | "id" | "retry", _)) => self.is_stream = true,
            None if line.is_empty() && !self.data.is_empty() => return Err(damaged()),
            _ if !self.is_stream => self.plain.push_str(line),
            _ => {}
        }
        Ok(None)
    }

    fn take_data(&mut self) -> Result<Option<Event>, Failure> {
        match serde_json::from_str(&self.data) {
            Ok(value) => {
                self.data.clear();
                Ok(Some(Event::Json(value)))
            }
            Err(error) if error.is_eof() => Ok(None),
            Err(_) => Err(damaged()),
        }
    }
}

/// Skipping an event could drop the middle of a command and leave the rest valid.
fn damaged() -> Failure {
    Failure::new(Fault::Interrupted, "an event in the stream is not valid JSON")
}
