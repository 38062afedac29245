//! Puts a history into the shape that every provider insists on.
//!
//! Each call is followed at once by its one result, ids are unique, and nothing is empty. A step
//! depends only on what came before it, so a longer history starts with the same steps.

use std::{borrow::Cow, collections::HashSet};

use serde_json::Value;

use crate::{Image, Message, Reply, ToolCall, ToolResult};

const NO_RESULT: &str = "This call was interrupted and has no result. It may or may not have run.";
const MAX_NAME_CHARS: usize = 64;

pub(crate) enum Step<'a> {
    User(Content<'a>),
    Assistant(Round<'a>),
}

/// A reply, with the results of its calls.
pub(crate) struct Round<'a> {
    pub text: &'a str,
    pub calls: Vec<Call<'a>>,
    /// The provider's own blocks, if this model wrote the reply. Otherwise null.
    pub native: &'a Value,
}

pub(crate) struct Call<'a> {
    pub id: String,
    pub name: String,
    /// Always an object: an empty one in place of broken arguments.
    pub arguments: Value,
    pub ok: bool,
    pub result: Content<'a>,
}

pub(crate) struct Content<'a> {
    pub text: Cow<'a, str>,
    pub images: &'a [Image],
}

pub(crate) fn replay<'a>(
    messages: &'a [Message],
    origin: &str,
    with_native: bool,
    vision: bool,
) -> Vec<Step<'a>> {
    let mut ids = Ids::default();
    let mut steps = Vec::new();
    for (at, message) in messages.iter().enumerate() {
        match message {
            Message::User { text, images } => steps.push(Step::User(content(text, images, vision))),
            Message::Assistant(reply) if reply.text.trim().is_empty() && reply.calls.is_empty() => {}
            Message::Assistant(reply) => {
                let own = reply.native.as_ref().filter(|native| native.origin == origin);
                let calls =
                    reply.calls.iter().zip(results(reply, &messages[at + 1..])).map(|(call, result)| {
                        let id = ids.assign(Some(call.id.as_str()).filter(|_| own.is_some()));
                        pair(id, call, result, vision)
                    });
                let native = own.filter(|_| with_native).map_or(&Value::Null, |native| &native.blocks);
                steps.push(Step::Assistant(Round { text: &reply.text, calls: calls.collect(), native }));
            }
            Message::Result(_) => {}
        }
    }
    steps
}

/// The first result for each of a reply's calls, among the messages up to the next reply.
fn results<'a>(reply: &Reply, later: &'a [Message]) -> Vec<Option<&'a ToolResult>> {
    let mut results = vec![None; reply.calls.len()];
    for message in later.iter().take_while(|message| !matches!(message, Message::Assistant(_))) {
        if let Message::Result(result) = message
            && let Some(slot) = results.get_mut(result.call)
        {
            slot.get_or_insert(result);
        }
    }
    results
}

fn pair<'a>(id: String, call: &ToolCall, result: Option<&'a ToolResult>, vision: bool) -> Call<'a> {
    Call {
        id,
        name: safe_name(&call.name),
        arguments: Value::Object(call.arguments.clone().unwrap_or_default()),
        ok: result.is_some_and(|result| result.ok),
        result: match result {
            Some(result) => content(&result.text, &result.images, vision),
            None => content(NO_RESULT, &[], vision),
        },
    }
}

fn content<'a>(text: &'a str, images: &'a [Image], vision: bool) -> Content<'a> {
    let text = if text.trim().is_empty() { "(empty)" } else { text };
    if vision || images.is_empty() {
        return Content { text: text.into(), images };
    }
    Content {
        text: format!("{text}\n(An image is left out: this model is not sent images.)").into(),
        images: &[],
    }
}

/// A model may call a name that its own provider refuses to be sent.
fn safe_name(name: &str) -> String {
    let safe = |it: char| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' };
    if name.is_empty() { "unnamed".to_owned() } else { name.chars().take(MAX_NAME_CHARS).map(safe).collect() }
}

#[derive(Default)]
struct Ids(HashSet<String>);

impl Ids {
    /// Keeps the provider's own id if it is new. Others are nine letters and digits, the one form
    /// that all providers take.
    fn assign(&mut self, own: Option<&str>) -> String {
        let mut id = own.unwrap_or_default().to_owned();
        let mut number = self.0.len();
        while id.is_empty() || !self.0.insert(id.clone()) {
            id = format!("call{number:05}");
            number += 1;
        }
        id
    }
}
