//! Writes a command's bytes: unchanged, or a line at a time behind the name of the executor they came from.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use bytes::Bytes;
use longarm_api::wire::Stream;

/// A longer line is broken, so that output with no newlines takes no memory.
const LONGEST_LINE: usize = 64 << 10;

pub struct Output {
    /// With many executors: the unfinished line of each one's two streams.
    lines: Option<BTreeMap<String, [Vec<u8>; 2]>>,
}

impl Output {
    pub fn new(labelled: bool) -> Self {
        Self { lines: labelled.then(BTreeMap::new) }
    }

    pub async fn write(&mut self, executor: &str, stream: Stream, bytes: Bytes) -> io::Result<()> {
        let Some(lines) = &mut self.lines else { return put(stream, bytes).await };
        let unfinished =
            &mut lines.entry(executor.to_owned()).or_default()[usize::from(stream == Stream::Stderr)];
        let labelled = label(executor, unfinished, &bytes);
        put(stream, labelled.into()).await
    }

    /// Writes the last lines that had no newline.
    pub async fn finish(&mut self) -> io::Result<()> {
        for (executor, unfinished) in self.lines.take().unwrap_or_default() {
            for (stream, mut line) in [Stream::Stdout, Stream::Stderr].into_iter().zip(unfinished) {
                if !line.is_empty() {
                    put(stream, label(&executor, &mut line, b"\n").into()).await?;
                }
            }
        }
        Ok(())
    }
}

/// Another thread writes, so that Ctrl-C still works while a pager has stopped reading.
async fn put(stream: Stream, bytes: Bytes) -> io::Result<()> {
    let write = move || match stream {
        Stream::Stdout => write_now(io::stdout(), &bytes),
        Stream::Stderr => write_now(io::stderr(), &bytes),
    };
    tokio::task::spawn_blocking(write).await?
}

fn write_now(mut to: impl Write, bytes: &[u8]) -> io::Result<()> {
    to.write_all(bytes)?;
    to.flush()
}

/// The lines that `bytes` completes, each as `executor: line`.
fn label(executor: &str, unfinished: &mut Vec<u8>, bytes: &[u8]) -> Vec<u8> {
    let mut labelled = Vec::new();
    for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
        unfinished.extend_from_slice(piece);
        if unfinished.len() >= LONGEST_LINE && !piece.ends_with(b"\n") {
            unfinished.push(b'\n');
        }
        if unfinished.ends_with(b"\n") {
            labelled.extend_from_slice(executor.as_bytes());
            labelled.extend_from_slice(b": ");
            labelled.append(unfinished);
        }
    }
    labelled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_lines_are_labelled_and_an_endless_one_is_broken() {
        let mut unfinished = Vec::new();
        assert_eq!(label("a", &mut unfinished, b"one\n\xfftw"), b"a: one\n");
        assert_eq!(label("a", &mut unfinished, b"o\n\n"), b"a: \xfftwo\na: \n");
        assert_eq!(label("a", &mut unfinished, &[b'x'; LONGEST_LINE]).len(), LONGEST_LINE + 4);
        assert!(unfinished.is_empty());
    }
}
