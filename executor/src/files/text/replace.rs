//! Replaces a piece of text, whichever line ends the file has.

use std::borrow::Cow;

use super::{nearest_text, to_crlf};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(in crate::files) enum ReplaceError {
    #[error("`old_str` is empty. Use `write_file` or `append_file` to add text to a file")]
    Empty,
    #[error("`old_str` was not found. {0}")]
    NotFound(String),
    #[error(
        "`old_str` occurs {count} times, starting on lines {lines}. Include more of the text around the one \
         you mean, or set `replace_all`."
    )]
    Ambiguous { count: usize, lines: String },
}

#[derive(Debug, PartialEq, Eq)]
pub(in crate::files) struct Replaced {
    pub text: String,
    pub count: usize,
    pub first_line: usize,
}

/// A line feed in `old` also matches CRLF, and line feeds in `new` become what the file has at that spot.
/// If `old` spells out a carriage return and is found so, both are taken as they are.
pub(in crate::files) fn replace(
    text: &str,
    old: &str,
    new: &str,
    all: bool,
) -> Result<Replaced, ReplaceError> {
    if old.is_empty() {
        return Err(ReplaceError::Empty);
    }
    let literal = old.contains('\r') && text.contains(old);
    let (view, old) = (View::of(text, literal), View::of(old, literal).text);
    let starts: Vec<usize> = view.text.match_indices(&*old).map(|(start, _)| start).collect();
    let line_of = |start: usize| view.text[..start].matches('\n').count() + 1;
    let Some(&first) = starts.first() else { return Err(ReplaceError::NotFound(nearest_text(text, &old))) };
    // `rfind` also sees a second match that overlaps the first.
    if let Some(last) = view.text.rfind(&*old).filter(|last| !all && *last != first) {
        let starts = if starts.len() > 1 { starts } else { vec![first, last] };
        let lines: Vec<_> = starts.iter().take(10).map(|start| line_of(*start).to_string()).collect();
        return Err(ReplaceError::Ambiguous { count: starts.len(), lines: lines.join(", ") });
    }

    // What both sides share is left as it is, which matters where a file mixes its line ends.
    let head = shared_length(old.chars(), new.chars());
    let tail = shared_length(old[head..].chars().rev(), new[head..].chars().rev());
    let middle = &new[head..new.len() - tail];
    let tail = if middle.ends_with('\r') { 0 } else { tail };
    let middle = &new[head..new.len() - tail];
    let mut out = String::with_capacity(text.len());
    let mut copied = 0;
    for start in &starts {
        let (from, to) = (view.offset(start + head), view.offset(start + old.len() - tail));
        out.push_str(&text[copied..from]);
        if !literal && middle.contains('\n') && ends_in_crlf_at(text, from) {
            out.push_str(&to_crlf(middle));
        } else {
            out.push_str(middle);
        }
        copied = to;
    }
    out.push_str(&text[copied..]);
    Ok(Replaced { text: out, count: starts.len(), first_line: line_of(first) })
}

/// Text with its CRLFs turned into line feeds.
struct View<'a> {
    text: Cow<'a, str>,
    /// Where in `text` the line feeds are that lost a carriage return.
    shortened: Vec<usize>,
}

impl<'a> View<'a> {
    fn of(text: &'a str, literal: bool) -> Self {
        if literal || !text.contains("\r\n") {
            return Self { text: text.into(), shortened: Vec::new() };
        }
        let shortened = text.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before).collect();
        Self { text: text.replace("\r\n", "\n").into(), shortened }
    }

    /// The offset in the original.
    fn offset(&self, at: usize) -> usize {
        at + self.shortened.partition_point(|feed| *feed < at)
    }
}

fn shared_length(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

/// How the line at `offset` ends, or the one before it if it has no end.
fn ends_in_crlf_at(text: &str, offset: usize) -> bool {
    let feed = text[offset..].find('\n').map(|feed| offset + feed).or_else(|| text.rfind('\n'));
    feed.is_some_and(|feed| text[..feed].ends_with('\r'))
}
