//! Notices a context window that is too small, on servers that drop old messages without a word.

use crate::{Message, Request, Usage, endpoint::Endpoint, ollama};

/// With less, the tools and a file or two fill it.
const USEFUL_WINDOW: u64 = 16_384;
/// Token counts below this say nothing about a window.
const SMALLEST_WINDOW: u64 = 1024;
/// The usual figure is about 4.
const MOST_BYTES_IN_A_TOKEN: u64 = 10;

/// What to tell the user after a reply, if anything. It is said once in a conversation.
pub(crate) async fn warning(
    endpoint: &Endpoint,
    model: &str,
    request: Request<'_>,
    usage: &Usage,
) -> Option<String> {
    let mut replies = request.messages.iter().filter_map(|message| match message {
        Message::Assistant(reply) => Some(reply),
        _ => None,
    });
    if replies.clone().next().is_none()
        && let Some(window) = ollama::window(endpoint, model).await.filter(|&window| window < USEFUL_WINDOW)
    {
        return Some(format!(
            "Ollama gives {model} a window of only {window} tokens, and drops what does not fit. \
             Restart Ollama with OLLAMA_CONTEXT_LENGTH=32768."
        ));
    }
    (seems_cut(request, usage) && replies.all(|reply| reply.warning.is_none())).then(|| {
        format!(
            "The model's server read only {} tokens, so it seems to have dropped part of this conversation. \
             Give the model a larger context window, or start a new conversation.",
            usage.input_tokens
        )
    })
}

fn seems_cut(request: Request<'_>, usage: &Usage) -> bool {
    let texts = request.messages.iter().map(|message| match message {
        Message::User { text, .. } => text.len(),
        Message::Assistant(reply) => reply.text.len(),
        Message::Result(result) => result.text.len(),
    });
    let bytes = (request.system.len() + texts.sum::<usize>()) as u64;
    (SMALLEST_WINDOW..bytes / MOST_BYTES_IN_A_TOKEN).contains(&usage.input_tokens)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_seems_cut_when_far_too_few_tokens_were_read() {
        let request = Request { system: "", tools: &[], messages: &[Message::user("word ".repeat(20_000))] };
        let cut = |input_tokens| seems_cut(request, &Usage { input_tokens, ..Usage::default() });
        assert_eq!([cut(4096), cut(20_000), cut(0)], [true, false, false]);
    }
}
