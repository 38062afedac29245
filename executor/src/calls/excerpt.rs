//! The start and the end of a stretch of output, as text of a bounded size.

use crate::spool::{Piece, Reader, Stream};

pub struct Excerpt {
    pub stdout: String,
    pub stderr: String,
    pub start: u64,
    /// Where the next stretch starts.
    pub end: u64,
    /// Whether anything between `start` and `end` is not shown.
    pub truncated: bool,
    /// Bytes that are not on disk either.
    pub lost: u64,
}

impl Excerpt {
    /// Shows at most `limit` bytes of each stream. If `more_follows`, a character that is cut off at `end`
    /// is left for the next stretch. Blocks.
    pub fn read(mut reader: Reader, end: u64, limit: usize, more_follows: bool) -> Self {
        let start = reader.offset();
        let mut clips = [Clip::new(limit), Clip::new(limit)];
        let (mut lost, mut unfinished) = (0, 0);
        while let Some(piece) = reader.next(end) {
            match piece {
                Piece::Data(stream, data) => {
                    if more_follows && reader.offset() == end {
                        unfinished = unfinished_character(&data);
                    }
                    clips[usize::from(stream == Stream::Stderr)].push(&data[..data.len() - unfinished]);
                }
                Piece::Lost(count) => {
                    lost += count;
                    clips.iter_mut().for_each(Clip::interrupt);
                }
            }
        }
        let truncated = lost > 0 || clips.iter().any(Clip::is_cut);
        let [stdout, stderr] = clips.map(Clip::into_text);
        Self { stdout, stderr, start, end: reader.offset() - unfinished as u64, truncated, lost }
    }
}

/// One stream's head and tail.
struct Clip {
    limit: usize,
    head: Vec<u8>,
    head_room: usize,
    /// Trimmed to its share of the limit only now and then.
    tail: Vec<u8>,
    dropped: bool,
}

impl Clip {
    fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), head_room: limit / 2, tail: Vec::new(), dropped: false }
    }

    fn push(&mut self, data: &[u8]) {
        let (head, tail) = data.split_at(data.len().min(self.head_room));
        self.head.extend_from_slice(head);
        self.head_room -= head.len();
        self.tail.extend_from_slice(tail);
        if self.tail.len() > self.limit.saturating_mul(2) {
            self.trim();
        }
    }

    fn trim(&mut self) {
        let excess = self.tail.len().saturating_sub(self.limit - self.head.len());
        self.dropped |= self.tail.drain(..excess).len() > 0;
    }

    /// Output that may have belonged to this stream is missing here, so what follows must not seem to
    /// continue what came before.
    fn interrupt(&mut self) {
        if !self.head.is_empty() {
            self.head_room = 0;
            self.tail.clear();
            self.dropped = true;
        }
    }

    fn is_cut(&self) -> bool {
        self.dropped || self.head.len() + self.tail.len() > self.limit
    }

    fn into_text(mut self) -> String {
        self.trim();
        if !self.dropped {
            self.head.append(&mut self.tail);
            return String::from_utf8_lossy(&self.head).into_owned();
        }
        let head = &self.head[..self.head.len() - unfinished_character(&self.head)];
        let tail = &self.tail[self.tail.iter().take(3).take_while(|byte| is_continuation(**byte)).count()..];
        format!(
            "{}\n[... output left out ...]\n{}",
            String::from_utf8_lossy(head),
            String::from_utf8_lossy(tail)
        )
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// How many bytes at the end are the first part of a UTF-8 character.
fn unfinished_character(bytes: &[u8]) -> usize {
    let Some(back) = bytes.iter().rev().take(3).position(|byte| !is_continuation(*byte)) else { return 0 };
    match str::from_utf8(&bytes[bytes.len() - back - 1..]) {
        Err(error) if error.error_len().is_none() => back + 1,
        _ => 0,
    }
}

/// Output as a model can best read it: without a terminal's escape sequences, with only the last state of
/// a line that a progress bar rewrote, and with NUL made visible.
pub fn plain(output: &str) -> String {
    let mut text = String::with_capacity(output.len());
    let mut characters = output.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\x1b' => match characters.next_if(|next| matches!(next, '[' | ']')) {
                Some('[') => drop(characters.find(|next| !('\x20'..='\x3f').contains(next))),
                Some(_) => {
                    while characters.next_if(|next| !matches!(next, '\x07' | '\x1b' | '\n')).is_some() {}
                    characters.next_if_eq(&'\x07');
                }
                None => {
                    while characters.next_if(|next| ('\x20'..='\x2f').contains(next)).is_some() {}
                    characters.next_if(char::is_ascii_graphic);
                }
            },
            '\0' => text.push('␀'),
            other => text.push(other),
        }
    }
    let last_states = text.split('\n').map(|line| line.rsplit('\r').find(|state| !state.is_empty()));
    last_states.map(Option::unwrap_or_default).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spool::{Keep, Writer};

    fn spool(output: &[(Stream, &[u8])]) -> (tempfile::TempDir, u64) {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::new(folder.path().into(), Keep { head: 1, tail: 2 });
        output.iter().for_each(|(stream, data)| writer.write(*stream, data));
        (folder, writer.end())
    }

    #[test]
    fn no_limit_cuts_a_character_in_two() {
        let text = "aé語🦀".repeat(20);
        let (folder, end) = spool(&[(Stream::Stdout, text.as_bytes())]);
        for limit in 0..=text.len() {
            let excerpt = Excerpt::read(Reader::new(folder.path().into(), 0), end, limit, false);
            assert_eq!(excerpt.truncated, limit < text.len());
            let (head, tail) =
                excerpt.stdout.split_once("\n[... output left out ...]\n").unwrap_or((&text, ""));
            assert!(text.starts_with(head) && text.ends_with(tail), "{limit}: {}", excerpt.stdout);
            assert!((limit.saturating_sub(6)..=limit).contains(&(head.len() + tail.len())));
        }
    }

    #[test]
    fn stretches_that_end_anywhere_add_up_to_the_text() {
        let text = "aé語🦀".repeat(5);
        let (folder, total) = spool(&[(Stream::Stdout, text.as_bytes())]);
        let (mut read, mut offset) = (String::new(), 0);
        for end in 1..=total {
            let excerpt = Excerpt::read(Reader::new(folder.path().into(), offset), end, 100, true);
            read += &excerpt.stdout;
            offset = excerpt.end;
        }
        assert_eq!(read, text);
    }

    #[test]
    fn a_flood_on_one_stream_does_not_hide_the_other() {
        let flood = vec![b'.'; 100_000];
        let (folder, end) =
            spool(&[(Stream::Stdout, &flood), (Stream::Stderr, b"oops"), (Stream::Stdout, &flood)]);
        assert_eq!(Excerpt::read(Reader::new(folder.path().into(), 0), end, 100, false).stderr, "oops");
    }

    #[test]
    fn terminal_noise_is_dropped() {
        let noisy = "\x1b[1;31mred\x1b[0m\r\n\x1b]0;title\x1b\\1%\r50%\r100%\r\n\x1b(Ba\0b\x1b";
        assert_eq!(plain(noisy), "red\n100%\na␀b");
    }
}
