//! `read_file`: some lines of a file of any size, in flat memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use longarm_proto::CallResult;
use longarm_toolspec::files::ReadFile;
use serde_json::json;

use super::{Call, FileTool, remark, shown, success};
use crate::files::{
    error::{FileError, IoContext, Result},
    text::{self, Encoding, counted},
};

/// The most that a call may ask for, unless the executor's own default is more.
const MAX_ASKED_BYTES: usize = 1 << 20;

impl FileTool for ReadFile {
    fn run(self, call: &Call) -> Result<CallResult> {
        let first = self.start_line.unwrap_or(1).max(1);
        let last = self.end_line.unwrap_or(u64::MAX);
        if last < first {
            return Err(FileError::Invalid(format!("end_line {last} comes before start_line {first}.")));
        }
        let default = call.config.max_read_bytes;
        let budget = self.max_bytes.unwrap_or(default).min(MAX_ASKED_BYTES.max(default));

        let place = call.workspace.locate(&self.path)?;
        let path = place.path();
        call.seen.note(&place);
        let (file, metadata) = place.open()?;
        let sample = text::sample(&file).doing("read", path)?;
        let encoding = Encoding::detect(&sample).ok_or_else(|| FileError::Binary(path.into()))?;
        let source: Box<dyn Read> = match encoding.wide() {
            Some(wide) => Box::new(DecodeReaderBytesBuilder::new().encoding(Some(wide)).build(file)),
            None => Box::new(file),
        };
        let mut reader = BufReader::with_capacity(256 << 10, source);

        let skipped = skip_lines(&mut reader, first - 1).doing("read", path)?;
        let piece = Piece::read(&mut reader, last - first + 1, budget).doing("read", path)?;
        if first > 1 && piece.bytes.is_empty() && !piece.truncated {
            let lines = counted(skipped as usize, "line");
            return Err(FileError::Invalid(format!("{} has only {lines}.", path.display())));
        }

        let mut text = text::for_display(&piece.bytes, encoding);
        let next = first + piece.whole_lines;
        let limit = if self.max_bytes.is_some() { "max_bytes" } else { "files.max_read_bytes" };
        if metadata.len() == 0 && text.is_empty() {
            remark(&mut text, "The file is empty.");
        } else if piece.truncated {
            let place = if piece.whole_lines == 0 { "Cut inside" } else { "Stopped before" };
            let go_on = next.max(first + 1);
            let size = metadata.len();
            remark(
                &mut text,
                &format!(
                    "{place} line {next} by {limit} ({budget}). The file has {size} bytes; go on with start_line={go_on}."
                ),
            );
        }
        let data = json!({
            "path": shown(path),
            "size": metadata.len(),
            "encoding": encoding.name(),
            "start_line": first,
            "end_line": next - 1,
            "truncated": piece.truncated,
        });
        success(text, data)
    }
}

/// Returns how many lines there were to skip.
fn skip_lines(reader: &mut impl BufRead, wanted: u64) -> io::Result<u64> {
    let (mut skipped, mut inside_line) = (0, false);
    while skipped < wanted {
        let buffer = reader.fill_buf()?;
        let Some(last) = buffer.last() else { return Ok(skipped + u64::from(inside_line)) };
        inside_line = *last != b'\n';
        let feeds = memchr::memchr_iter(b'\n', buffer).count() as u64;
        let end = (feeds >= wanted - skipped)
            .then(|| memchr::memchr_iter(b'\n', buffer).nth((wanted - skipped - 1) as usize))
            .flatten();
        let length = end.map_or(buffer.len(), |feed| feed + 1);
        reader.consume(length);
        skipped = wanted.min(skipped + feeds);
    }
    Ok(skipped)
}

struct Piece {
    bytes: Vec<u8>,
    whole_lines: u64,
    truncated: bool,
}

impl Piece {
    /// Ends at the end of a line, unless the very first is over the budget.
    fn read(reader: impl BufRead, lines: u64, budget: usize) -> io::Result<Self> {
        let mut reader = reader.take(budget as u64 + 1);
        let mut piece = Self { bytes: Vec::new(), whole_lines: 0, truncated: false };
        while piece.whole_lines < lines {
            let before = piece.bytes.len();
            if reader.read_until(b'\n', &mut piece.bytes)? == 0 {
                break;
            }
            if piece.bytes.len() > budget {
                let starts_character = |at: &usize| piece.bytes[*at] & 0xC0 != 0x80;
                let cut = (budget.saturating_sub(3)..=budget).rev().find(starts_character).unwrap_or(budget);
                piece.bytes.truncate(if before > 0 { before } else { cut });
                piece.truncated = true;
                break;
            }
            piece.whole_lines += 1;
        }
        Ok(piece)
    }
}
