//! When to compact, and what to keep word for word. The journal itself is never shortened.

use longarm_models::Message;
use longarm_store::Role;

use super::{
    Compacted, Entry,
    journal::Journal,
    prompt::result_text,
    size::{BYTES_PER_TOKEN, shorten},
};
use crate::error::encode;

/// Shares of the room, in percent. Those that a compaction leaves add up to well under the first.
const COMPACT_AT: usize = 60;
const RECENT: usize = 20;
const INSTRUCTIONS: usize = 15;
pub(super) const SUMMARY: usize = 10;
pub(super) const PIECE: usize = 50;
/// One round's results, which so fit among what is recent.
pub(super) const RESULTS: usize = 16;

/// How many replies pass before a summary that failed is tried again.
const RETRY_AFTER_REPLIES: usize = 3;
const MIN_ROOM: usize = 2000;
const ARGUMENT_BYTES: usize = 600;
const STANDING: &str = "always|never|don't|do not|must|only |remember|from now on|every time|make sure";

/// The tokens left for the conversation after the fixed prompt.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room(usize);

impl Room {
    pub fn new(window: usize, fixed: usize) -> Self {
        Self(window.saturating_sub(fixed).max(MIN_ROOM))
    }

    pub fn bytes(self, percent: usize) -> usize {
        self.0 * percent / 100 * BYTES_PER_TOKEN
    }

    pub fn is_filled_by(self, tokens: usize) -> bool {
        tokens * 100 >= self.0 * COMPACT_AT
    }
}

/// Whether compacting could help: the model has replied since the last attempt, or a few times if that failed.
pub(super) fn is_worth_trying(journal: &Journal) -> bool {
    let mut replies = 0;
    for (_, entry) in journal.entries().iter().rev() {
        match entry {
            Entry::Reply(_) | Entry::Imported(_) => replies += 1,
            Entry::Compacted(_) => break,
            Entry::NotCompacted(_) => return replies >= RETRY_AFTER_REPLIES,
            _ => {}
        }
    }
    replies > 0
}

/// What a compaction keeps, with the earlier summary in it, and the lines to work into that summary.
pub(super) fn plan(journal: &Journal, room: Room, aggressive: bool) -> (Compacted, Vec<String>) {
    let (start, mut kept) =
        journal.last_compaction().map_or_else(Default::default, |(at, it)| (at + 1, it.clone()));
    let mut lines = std::mem::take(&mut kept.recent);
    for (_, entry) in &journal.entries()[start..] {
        lines.extend(line(entry));
        if let Entry::Message { role: Role::User, text, .. } | Entry::Imported(Message::User { text, .. }) =
            entry
            && super::command_in(text).is_none()
        {
            kept.instructions.push(text.clone());
        }
    }
    let mut left = if aggressive { room.bytes(RECENT) / 4 } else { room.bytes(RECENT) };
    let fits = |line: &&String| left.checked_sub(line.len()).map(|rest| left = rest).is_some();
    let recent = lines.iter().rev().take_while(fits).count();
    // With nothing older than what fits, a request for compaction would do nothing.
    kept.recent = lines.split_off((lines.len() - recent).max(lines.len() / 2));
    kept.instructions = choose(kept.instructions, room.bytes(INSTRUCTIONS));
    (kept, lines)
}

fn line(entry: &Entry) -> Option<String> {
    Some(match entry {
        Entry::Message { role, text, .. } => format!("{}: {text}", role.as_str()),
        Entry::Reply(reply) if !reply.text.is_empty() => format!("assistant: {}", reply.text),
        Entry::Imported(Message::User { text, .. }) => format!("user: {text}"),
        Entry::Imported(Message::Assistant(reply)) => {
            let calls = reply.calls.iter().map(|call| {
                let arguments = call.arguments.as_ref().map(encode).unwrap_or_default();
                format!("\ncall {}: {}", call.name, shorten(&arguments, ARGUMENT_BYTES))
            });
            format!("assistant: {}{}", reply.text, calls.collect::<String>())
        }
        Entry::Imported(Message::Result(result)) => format!("result: {}", result.text),
        Entry::CallStarted { tool, request, .. } => {
            format!("call {tool}: {}", shorten(&encode(&request.arguments), ARGUMENT_BYTES))
        }
        Entry::CallFinished { call, tool, output, shown, .. } => {
            format!(
                "{tool} {}: {}",
                if output.ok { "worked" } else { "failed" },
                result_text(*call, output, *shown)
            )
        }
        _ => return None,
    })
}

/// The user's messages that fit in `bytes`, in order: the first, the last, those that read as standing
/// instructions, and then the newest. The summary is left to carry the rest.
fn choose(mut messages: Vec<String>, mut bytes: usize) -> Vec<String> {
    let last = messages.len().saturating_sub(1);
    let rank = |index: usize, text: &str| {
        let text = text.to_lowercase();
        (index == 0 || index == last, STANDING.split('|').any(|sign| text.contains(sign)), index)
    };
    let mut order: Vec<_> = messages.iter().enumerate().map(|(index, text)| rank(index, text)).collect();
    order.sort_unstable();
    let each = bytes * 2 / 5;
    for (essential, _, index) in order.into_iter().rev() {
        let text = shorten(&messages[index], each).into_owned();
        let fits = essential || (text.len() <= bytes && !messages[index + 1..].contains(&text));
        bytes = bytes.saturating_sub(if fits { text.len() } else { 0 });
        messages[index] = if fits { text } else { String::new() };
    }
    messages.retain(|text| !text.is_empty());
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn standing_instructions_outlast_newer_chatter() {
        let chatter = (0..50).map(|number| format!("what about item {number}?"));
        let mut messages: Vec<_> = ["Sort my photos.".into()].into_iter().chain(chatter).collect();
        messages.insert(5, "Never touch the RAW files.".into());
        let kept = choose(messages, 100);
        assert_eq!(
            kept,
            [
                "Sort my photos.",
                "Never touch the RAW files.",
                "what about item 47?",
                "what about item 48?",
                "what about item 49?"
            ]
        );
    }
}
