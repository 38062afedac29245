//! Judges where a redirection writes.

use std::path::Path;

use brush_parser::ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect};

use super::dangers::is_disk;
use super::judge::Judge;
use super::verdict::quoted;
use super::words::{Known, Value};

const STREAMS: &[&str] = &["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty"];

impl Judge<'_> {
    /// Gives the text that it feeds to standard input, if it is a heredoc.
    pub fn redirect(&mut self, redirect: &IoRedirect, source: &str) -> Option<Value> {
        match redirect {
            IoRedirect::HereDocument(fd, heredoc) => {
                let text = &heredoc.doc.value;
                let text =
                    if heredoc.requires_expansion { self.document(text) } else { Value::exactly(text) };
                return matches!(fd, None | Some(0)).then_some(text);
            }
            IoRedirect::HereString(fd, word) => {
                let text = self.word(&word.value);
                return matches!(fd, None | Some(0)).then_some(text);
            }
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, inner)) => {
                self.subshell(|judge| judge.list(&inner.list, source));
            }
            // Any allowed program can read the same files, but bash itself opens these connections.
            IoRedirect::File(
                _,
                Kind::Read | Kind::DuplicateInput,
                Target::Filename(word) | Target::Duplicate(word),
            ) => {
                let text = self.word(&word.value).text;
                if text.starts_with("/dev/tcp/") || text.starts_with("/dev/udp/") {
                    self.findings.ask(format!("it connects to {}", quoted(&word.value)));
                }
            }
            IoRedirect::File(_, _, Target::Duplicate(word)) if is_descriptor(&word.value) => {}
            IoRedirect::File(_, _, Target::Filename(word) | Target::Duplicate(word))
            | IoRedirect::OutputAndError(word, _) => self.write_to(&word.value),
        }
        None
    }

    fn write_to(&mut self, raw: &str) {
        let mut target = self.word(raw);
        // Of `logs/$name`, the folder is known.
        if target.known == Known::Start && !target.text.is_empty() {
            target = Value::roughly(target.text + "_");
        }
        let Some(path) = self.locate(&target.text).filter(|_| target.known != Known::Start) else {
            return self
                .findings
                .ask(format!("it writes to {}, which may be outside the workspace", quoted(raw)));
        };
        if is_disk(&path) {
            self.findings.deny("writing onto a device is denied in every mode");
        } else if !self.is_own(&path, &target.text) {
            self.findings.ask(format!("it writes to {}, outside the workspace", quoted(raw)));
        }
    }

    fn is_own(&self, path: &Path, as_written: &str) -> bool {
        let in_scratch = |folder: &Path| match folder == Path::new("/tmp") {
            // Deeper down, a sandbox's /tmp also shows folders of the machine's.
            true => Path::new(as_written).parent() == Some(folder) && path.parent() == Some(folder),
            false => path.starts_with(folder),
        };
        path.starts_with(self.place.workspace)
            || path.parent() == Some(Path::new("/dev/fd"))
            || STREAMS.iter().any(|stream| path == Path::new(stream))
            || self.place.scratch.iter().any(|folder| in_scratch(folder))
    }
}

fn is_descriptor(word: &str) -> bool {
    word.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit())
}
