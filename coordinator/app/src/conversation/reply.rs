//! Turns previews and the journalled reply into text that is printed once.

/// One answer from the model, as it streams.
///
/// Previews may be missed, and start over after a retry or a restart. Only what goes beyond the text
/// already shown is given out.
#[derive(Default)]
pub struct Reply {
    /// The current attempt's text so far.
    draft: String,
    shown: String,
}

#[derive(Debug, PartialEq)]
pub enum Print<'a> {
    More(&'a str),
    /// What was shown is not part of the reply after all, and this replaces it.
    Afresh(&'a str),
}

impl Reply {
    pub fn preview(&mut self, offset: usize, text: &str) -> Print<'_> {
        if offset == 0 {
            self.draft.clear();
        }
        if offset != self.draft.len() {
            return Print::More("");
        }
        self.draft.push_str(text);
        let seen = self.shown.len();
        if seen == offset {
            self.shown.push_str(text);
            return Print::More(&self.shown[seen..]);
        }
        if self.shown.starts_with(&self.draft) {
            return Print::More("");
        }
        let continues = self.draft.starts_with(&self.shown);
        self.shown.clone_from(&self.draft);
        if continues { Print::More(&self.shown[seen..]) } else { Print::Afresh(&self.shown) }
    }

    /// Takes the whole text, and makes ready for the next answer.
    pub fn finish<'a>(&mut self, text: &'a str) -> Print<'a> {
        let shown = std::mem::take(self).shown;
        match text.trim_start().strip_prefix(shown.trim_start()) {
            Some(_) if shown.is_empty() => Print::More(text),
            Some(rest) => Print::More(rest),
            None if text.trim() == shown.trim() => Print::More(""),
            None => Print::Afresh(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Print::*, *};

    #[test]
    fn a_missed_preview_is_made_up_for_by_the_whole_reply() {
        let mut reply = Reply::default();
        assert_eq!(reply.preview(0, "one "), More("one "));
        assert_eq!(reply.preview(8, "three"), More(""));
        assert_eq!(reply.finish("one two three"), More("two three"));
        assert_eq!(reply.finish("next"), More("next"));
    }

    #[test]
    fn a_reply_that_starts_over_the_same_way_is_not_printed_twice() {
        let mut reply = Reply::default();
        assert_eq!(reply.preview(0, "déjà "), More("déjà "));
        assert_eq!(reply.preview(0, "dé"), More(""));
        assert_eq!(reply.preview(3, "jà vu"), More("vu"));
        assert_eq!(reply.preview(9, "!\n"), More("!\n"));
        assert_eq!(reply.finish("déjà vu!"), More(""));
    }

    #[test]
    fn a_reply_that_starts_over_differently_replaces_what_was_shown() {
        let mut reply = Reply::default();
        reply.preview(0, "Yes, ");
        assert_eq!(reply.preview(0, "No"), Afresh("No"));
        assert_eq!(reply.preview(2, "."), More("."));
        assert_eq!(reply.finish("Maybe."), Afresh("Maybe."));
    }
}
