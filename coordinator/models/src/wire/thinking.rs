//! Keeps a leading `<think>` block out of a reply's text, however the text is split.
//!
//! Only a block at the very start is thinking. Later on, the tag is something the model is talking about.

const TAGS: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<thought>", "</thought>")];

#[derive(Default)]
pub(super) struct ThinkingFilter {
    state: State,
    held: String,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Start,
    Until(&'static str),
    Visible,
}

impl ThinkingFilter {
    /// Takes the next piece, and adds to `visible` what is now known not to be thinking.
    pub fn push(&mut self, piece: &str, visible: &mut String) {
        self.held.push_str(piece);
        loop {
            match self.state {
                State::Start => {
                    self.held.drain(..self.held.len() - self.held.trim_start().len());
                    match TAGS.iter().find(|(open, _)| self.held.starts_with(open)) {
                        Some((_, close)) => self.state = State::Until(close),
                        None if TAGS.iter().any(|(open, _)| open.starts_with(&self.held)) => return,
                        None => self.state = State::Visible,
                    }
                }
                State::Until(close) => {
                    let Some(at) = self.held.find(close) else {
                        let keep = self.held.floor_char_boundary(self.held.len().saturating_sub(close.len()));
                        self.held.drain(..keep);
                        return;
                    };
                    self.held.drain(..at + close.len());
                    self.state = State::Start;
                }
                State::Visible => return visible.push_str(&std::mem::take(&mut self.held)),
            }
        }
    }

    /// Releases text that only looked like the start of a tag.
    pub fn finish(&self, visible: &mut String) {
        if matches!(self.state, State::Start) {
            visible.push_str(&self.held);
        }
    }
}

/// Some chat templates open the block in the prompt, so the reply has only its end, on a line of its own.
pub(super) fn after_unopened_block(text: &str) -> &str {
    match text.split_once("\n</think>\n") {
        Some((before, after)) if !before.contains("<think>") => after.trim_start(),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leading_thinking_is_removed_wherever_the_text_is_split() {
        for (written, shown) in [
            ("\n<think>größer? </th</think>\n\nThree.", "Three."),
            ("<thinking>a</thinking><think>b</think>Four.", "Four."),
            ("<think>never closed", ""),
            ("Use <think>x</think> tags.", "Use <think>x</think> tags."),
            ("<thin", "<thin"),
            ("<table>", "<table>"),
        ] {
            for (cut, _) in written.char_indices() {
                let (mut filter, mut visible) = (ThinkingFilter::default(), String::new());
                filter.push(&written[..cut], &mut visible);
                filter.push(&written[cut..], &mut visible);
                filter.finish(&mut visible);
                assert_eq!(visible, shown, "{written:?} cut at {cut}");
            }
        }
    }

    #[test]
    fn thinking_that_the_prompt_opened_is_removed() {
        assert_eq!(after_unopened_block("Let me count.\n</think>\n\nThree."), "Three.");
        assert_eq!(after_unopened_block("It ends with </think>."), "It ends with </think>.");
    }
}
