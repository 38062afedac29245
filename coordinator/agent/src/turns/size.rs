//! Sizes in tokens, estimated without a tokenizer, and text cut to a size.

use std::borrow::Cow;

use longarm_models::{Message, ToolDeclaration};

/// Code and JSON take about this many bytes a token. Prose takes more, and Chinese about the same.
pub(super) const BYTES_PER_TOKEN: usize = 3;
const IMAGE_TOKENS: usize = 1200;
/// Roles, ids and punctuation around a message, a call or a tool.
const FRAMING_TOKENS: usize = 10;

pub(super) fn of_text(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN)
}

pub(super) fn of_tools<'a>(tools: impl IntoIterator<Item = &'a ToolDeclaration>) -> usize {
    let of_tool =
        |tool: &ToolDeclaration| of_text(&tool.description) + of_text(&crate::error::encode(&tool.schema));
    tools.into_iter().map(|tool| of_tool(tool) + FRAMING_TOKENS).sum()
}

pub(super) fn of_messages(messages: &[Message]) -> usize {
    let of_message = |message: &Message| match message {
        Message::User { text, images } => of_text(text) + images.len() * IMAGE_TOKENS,
        Message::Result(result) => of_text(&result.text) + result.images.len() * IMAGE_TOKENS,
        Message::Assistant(reply) => {
            let arguments = reply.calls.iter().flat_map(|call| &call.arguments);
            of_text(&reply.text)
                + arguments.map(|it| of_text(&crate::error::encode(it)) + FRAMING_TOKENS).sum::<usize>()
        }
    };
    messages.iter().map(|message| of_message(message) + FRAMING_TOKENS).sum()
}

/// The start and end of `text` in `bytes`, with `gap` between them. `gap` is given the range left out.
pub(super) fn clip(
    text: &str,
    bytes: usize,
    gap: impl FnOnce(std::ops::Range<usize>) -> String,
) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(bytes - bytes / 3), text.ceil_char_boundary(text.len() - bytes / 3));
    format!("{}{}{}", &text[..head], gap(head..tail), &text[tail..]).into()
}

pub(super) fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    clip(text, bytes, |_| " […] ".into())
}
