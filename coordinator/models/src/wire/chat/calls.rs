//! Joins the pieces of streamed tool calls, on servers where `index` and `id` cannot be relied on.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::wire::{arguments_text, draft::RawCall, text};

#[derive(Default)]
pub(super) struct Calls(Vec<Partial>);

#[derive(Default)]
struct Partial {
    index: Option<u64>,
    call: RawCall,
    /// Fields of the server's own, such as Gemini's signature.
    extra: Map<String, Value>,
    /// Whether its name came again after its arguments were whole. Only what follows shows whether
    /// that was an echo, or the start of another call with the same name and id.
    named_again: bool,
}

impl Calls {
    /// Takes one entry of `tool_calls`. It is `whole` where the server did not stream.
    pub fn push(&mut self, entry: &Value, whole: bool) {
        let function = &entry["function"];
        let mut extra = entry.as_object().cloned().unwrap_or_default();
        extra.retain(|key, value| !value.is_null() && !["index", "id", "type", "function"].contains(&&**key));
        let call = RawCall {
            id: text(&entry["id"]).to_owned(),
            name: text(&function["name"]).to_owned(),
            arguments: arguments_text(&function["arguments"]),
        };
        let mut piece = Partial { index: entry["index"].as_u64(), call, extra, named_again: false };
        match self.candidate(&piece).filter(|_| !whole).map(|at| &mut self.0[at]) {
            Some(current) if !current.is_ended_by(&piece.call) => current.extend(piece),
            Some(current) if piece.call.name.is_empty() => {
                piece.call.name = current.call.name.clone();
                self.0.push(piece);
            }
            _ => self.0.push(piece),
        }
    }

    /// Each call with its extra fields.
    pub fn finish(self) -> impl Iterator<Item = (RawCall, Map<String, Value>)> {
        let calls = self.0.into_iter().filter(|it| !it.call.name.is_empty() || !it.call.arguments.is_empty());
        calls.map(|partial| (partial.call, partial.extra))
    }

    /// The call that a piece would go on with.
    fn candidate(&self, piece: &Partial) -> Option<usize> {
        let at_index = |it: &Partial| piece.index.is_none() || it.index == piece.index;
        let has_id = |it: &Partial| !piece.call.id.is_empty() && it.call.id == piece.call.id;
        let last =
            self.0.len().checked_sub(1).filter(|_| piece.call.name.is_empty() && piece.call.id.is_empty());
        let calls = || self.0.iter();
        calls().rposition(|it| at_index(it) && has_id(it)).or_else(|| calls().rposition(at_index)).or(last)
    }
}

impl Partial {
    /// Whether `piece` opens another call. Some servers repeat the name and id in every piece.
    fn is_ended_by(&self, piece: &RawCall) -> bool {
        let call = &self.call;
        let more_arguments = !piece.arguments.trim().is_empty() && piece.arguments != call.arguments;
        if piece.name.is_empty() || call.name.is_empty() {
            return self.named_again && more_arguments;
        }
        let other_id = !piece.id.is_empty() && !call.id.is_empty() && piece.id != call.id;
        other_id || piece.name != call.name || more_arguments && self.is_whole()
    }

    fn extend(&mut self, piece: Partial) {
        let RawCall { id, name, arguments } = piece.call;
        self.named_again |= !name.is_empty() && self.is_whole();
        // Some servers send `{}` before the real arguments, and some end by sending them all again.
        if self.call.arguments == "{}" && !arguments.trim().is_empty() {
            self.call.arguments = arguments;
        } else if arguments != self.call.arguments || !self.is_whole() {
            self.call.arguments.push_str(&arguments);
        }
        for (field, value) in [(&mut self.call.id, id), (&mut self.call.name, name)] {
            if field.is_empty() {
                *field = value;
            }
        }
        self.extra.extend(piece.extra);
    }

    fn is_whole(&self) -> bool {
        let arguments = self.call.arguments.trim_end();
        arguments.ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
    }
}
