//! Hides secrets' values in a stream, wherever its chunks happen to end.

use std::borrow::Cow;

use memchr::memmem;

const HIDDEN: &[u8] = b"[secret]";
/// A word of a value that is this long is taken to be secret by itself.
const KEY_LINE: usize = 40;

#[derive(Clone)]
pub struct Mask {
    secrets: Vec<Vec<u8>>,
    /// The end of the stream so far, which may yet turn out to start a secret.
    held: Vec<u8>,
    /// How many bytes at the start of `held` a marker already stands for.
    covered: usize,
}

impl Mask {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut secrets: Vec<_> = values.into_iter().flat_map(forms).map(String::into_bytes).collect();
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_unstable();
        secrets.dedup();
        Self { secrets, held: Vec::new(), covered: 0 }
    }

    /// What can be shown now that `chunk` has come.
    pub fn push<'a>(&mut self, chunk: &'a [u8]) -> Cow<'a, [u8]> {
        if self.secrets.is_empty() {
            return chunk.into();
        }
        self.held.extend_from_slice(chunk);
        let longest = self.secrets.iter().map(Vec::len).max().unwrap_or_default();
        let may_start_secret = |at: &usize| {
            let rest = &self.held[*at..];
            self.secrets.iter().any(|secret| secret.len() > rest.len() && secret.starts_with(rest))
        };
        let undecided = (self.held.len().saturating_sub(longest)..self.held.len()).find(may_start_secret);
        self.release(undecided.unwrap_or(self.held.len())).into()
    }

    /// What was held back, now that the stream has ended.
    pub fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    /// Secrets that overlap become one marker, so no part of either shows.
    fn release(&mut self, count: usize) -> Vec<u8> {
        let mut matches = Vec::new();
        for secret in &self.secrets {
            let (finder, mut from) = (memmem::Finder::new(secret), 0);
            while let Some(at) = finder.find(&self.held[from..]).map(|at| from + at).filter(|at| *at < count)
            {
                matches.push((at, at + secret.len()));
                from = at + 1;
            }
        }
        matches.sort_unstable();
        let (mut shown, mut done) = (Vec::with_capacity(count), self.covered);
        for (start, end) in matches {
            if start >= done {
                shown.extend_from_slice(&self.held[done..start]);
                shown.extend_from_slice(HIDDEN);
            }
            done = done.max(end);
        }
        shown.extend_from_slice(&self.held[done.min(count)..count]);
        self.covered = done.saturating_sub(count);
        self.held.drain(..count);
        shown
    }
}

/// The ways in which ordinary commands print a value: without its last line break, on a terminal, unquoted,
/// in JSON, and a few lines of a key at a time.
fn forms(value: &str) -> Vec<String> {
    let value = value.trim();
    let words = Vec::from_iter(value.split_ascii_whitespace());
    let escaped = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let whole = [value.to_owned(), value.replace('\n', "\r\n"), words.join(" "), escaped];
    let long_words = words.iter().filter(|word| word.len() >= KEY_LINE).map(|word| (*word).to_owned());
    whole.into_iter().chain(long_words).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked<'a>(secrets: &[&str], chunks: impl IntoIterator<Item = &'a str>) -> String {
        let mut mask = Mask::new(secrets.iter().copied());
        let mut shown: Vec<u8> = chunks.into_iter().flat_map(|c| mask.push(c.as_bytes()).to_vec()).collect();
        shown.extend(mask.finish());
        String::from_utf8(shown).unwrap()
    }

    #[test]
    fn exactly_the_bytes_of_secrets_are_hidden_however_the_stream_is_cut() {
        let mut random = fastrand::Rng::with_seed(11);
        let mut word = |lengths: std::ops::Range<usize>| -> String {
            (0..random.usize(lengths)).map(|_| random.char('x'..='z')).collect()
        };
        for _ in 0..3000 {
            let secrets = [word(1..7), word(2..5)];
            let secrets = secrets.each_ref().map(String::as_str);
            let chunks: Vec<_> = (0..8).map(|_| word(0..6)).collect();
            let whole = chunks.concat();
            let shown = masked(&secrets, chunks.iter().map(String::as_str));
            assert_eq!(shown, masked(&secrets, [whole.as_str()]), "{secrets:?} in {chunks:?}");

            let in_secret = |at: usize| {
                let covers =
                    |from: usize, secret: &str| whole[from..].starts_with(secret) && at < from + secret.len();
                (0..=at).any(|from| secrets.iter().any(|secret| covers(from, secret)))
            };
            let public: String =
                whole.char_indices().filter(|(at, _)| !in_secret(*at)).map(|(_, c)| c).collect();
            assert_eq!(shown.replace("[secret]", ""), public, "{secrets:?} in {chunks:?}");
        }
    }

    #[test]
    fn a_key_is_hidden_when_it_is_unquoted_in_json_or_shown_in_part() {
        let line = "Ab3+".repeat(16);
        let key = format!("BEGIN \"KEY\"\n{line}\nrest\nEND");
        assert_eq!(masked(&[&key], [&*key.replace('\n', " ")]), "[secret]");
        assert_eq!(masked(&[&key], [&*format!("{key:?}")]), "\"[secret]\"");
        assert_eq!(masked(&[&key], ["2:", &line]), "2:[secret]");
    }

    #[test]
    fn a_prompt_is_not_held_back() {
        assert_eq!(*Mask::new(["hunter2"]).push(b"Password: "), *b"Password: ");
    }

    #[test]
    fn a_secret_of_many_lines_is_hidden_on_a_terminal_too() {
        assert_eq!(masked(&["one\ntwo\n"], ["<one\r\n", "two>"]), "<[secret]>");
    }
}
