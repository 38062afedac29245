//! Text as it lies in files: its encodings and line ends, and finding and replacing pieces of it.

mod encoding;
mod nearest;
mod replace;
#[cfg(test)]
mod tests;

pub(super) use self::{
    encoding::{Encoding, TextFile, for_display, sample},
    nearest::nearest_text,
    replace::replace,
};

/// Whether most of the lines end in CRLF.
pub(super) fn is_crlf(text: &str) -> bool {
    text.matches("\r\n").count() * 2 > text.matches('\n').count()
}

pub(super) fn to_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}

/// `text`, cut to at most `max` bytes, with a mark if it was cut.
pub(super) fn shorten(text: &str, max: usize) -> String {
    if text.len() <= max { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(max)]) }
}

/// "1 line", "2 lines".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
