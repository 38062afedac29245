//! What the scripted model says, and how it misbehaves while saying it.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

#[derive(Clone, Default)]
#[must_use]
pub struct Answer {
    pub(super) text: String,
    pub(super) calls: Vec<(String, Value)>,
    pub(super) thinking: Option<String>,
    pub(super) call_id: Option<String>,
    pub(super) out_of_tokens: bool,
    pub(super) raw: Option<String>,
    pub(super) error: Option<(u16, String)>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) drip: Duration,
    pub(super) cut_after: Option<usize>,
    pub(super) held_after: Option<(usize, Gate)>,
}

impl Answer {
    /// Streamed a word at a time, after one or two opening events.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Arguments that are a JSON string are sent as that text, which need not be valid.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        calls.into_iter().fold(Self::default(), |answer, (name, arguments)| answer.and_call(name, arguments))
    }

    /// An HTTP error, in the providers' usual shape.
    pub fn status(status: u16, message: impl Into<String>) -> Self {
        Self { error: Some((status, message.into())), ..Self::default() }
    }

    /// A stream's whole body, sent as it is.
    pub fn raw(body: impl Into<String>) -> Self {
        Self { raw: Some(body.into()), ..Self::default() }
    }

    pub fn and_call(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.to_owned(), arguments));
        self
    }

    /// Thinks first, in the API's own way. Where that has a signature, it is `signed:` and the text.
    pub fn thinking(self, text: impl Into<String>) -> Self {
        Self { thinking: Some(text.into()), ..self }
    }

    /// Gives every call this one id, in place of unique ones.
    pub fn call_id(self, id: impl Into<String>) -> Self {
        Self { call_id: Some(id.into()), ..self }
    }

    /// Ends by saying that the token limit was reached.
    pub fn out_of_tokens(self) -> Self {
        Self { out_of_tokens: true, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Pauses before each event.
    pub fn drip(self, pause: Duration) -> Self {
        Self { drip: pause, ..self }
    }

    /// Drops the connection after this many events.
    pub fn cut_after(self, events: usize) -> Self {
        Self { cut_after: Some(events), ..self }
    }

    /// Sends no event until the gate opens.
    pub fn held(self, gate: &Gate) -> Self {
        self.held_after(0, gate)
    }

    /// Sends this many events, and the rest once the gate opens.
    pub fn held_after(self, events: usize, gate: &Gate) -> Self {
        Self { held_after: Some((events, gate.clone())), ..self }
    }
}

/// Holds answers back until a test opens it. It then stays open.
#[derive(Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub(super) async fn opened(&self) {
        _ = self.0.subscribe().wait_for(|open| *open).await;
    }
}
