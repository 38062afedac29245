//! `search_files`: names by glob and lines by regular expression, with ripgrep's engine.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::{Duration, Instant},
};

use globset::{GlobBuilder, GlobMatcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use longarm_proto::CallResult;
use longarm_toolspec::files::SearchFiles;
use serde_json::{Value, json};

use super::{Call, FileTool, remark, shown, success};
use crate::files::{
    error::{FileError, Result},
    text::{self, Encoding, counted},
    workspace::Next,
};

const MAX_SHOWN_LINE_BYTES: usize = 300;
/// A file with a longer line is searched only up to it.
const MAX_LINE_BYTES: usize = 8 << 20;

impl FileTool for SearchFiles {
    fn run(self, call: &Call) -> Result<CallResult> {
        let place = call.workspace.locate(self.directory.as_deref().unwrap_or_default())?;
        let glob = glob(&self.pattern)?;
        let regex = self.content.as_deref().filter(|content| !content.is_empty()).map(regex).transpose()?;
        let mut search = Search {
            searcher: SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(MAX_LINE_BYTES))
                .build(),
            deadline: Instant::now() + Duration::from_secs(call.config.timeout),
            found: Matches { text: String::new(), data: Vec::new(), budget: call.config.max_read_bytes },
            unreadable: Vec::new(),
        };

        if let Some(regex) = &regex
            && !place.existing()?.is_dir()
        {
            search.lines(regex, place.path(), Ok(place.open()?.0));
        } else {
            let walk = place.walk(|found| {
                if search.found.is_full() || Instant::now() > search.deadline {
                    return Ok(Next::Stop);
                }
                if found.ignored {
                    return Ok(Next::Skip);
                }
                if glob.is_match(found.subpath) || glob.is_match(found.path) {
                    match &regex {
                        Some(regex) if found.metadata.is_file() => {
                            search.lines(regex, found.path, found.open().map(|(file, _)| file));
                        }
                        Some(_) => {}
                        None => search.found.name(found.path, found.metadata.is_dir()),
                    }
                }
                Ok(Next::Enter)
            })?;
            search.unreadable.extend(walk.unreadable.iter().map(|path| shown(path)));
        }

        let (is_full, is_late) = (search.found.is_full(), Instant::now() > search.deadline);
        let Matches { mut text, data, budget } = search.found;
        if is_full {
            remark(&mut text, &format!("Stopped by files.max_read_bytes ({budget}). Narrow the search."));
        } else if is_late {
            remark(
                &mut text,
                &format!("Stopped by files.timeout ({} s). Narrow the search.", call.config.timeout),
            );
        } else if data.is_empty() && regex.is_none() {
            remark(
                &mut text,
                "No matches among the names that git does not ignore. To search inside files, give `content`.",
            );
        } else if data.is_empty() {
            remark(&mut text, "No matches. Binary files and those that git ignores are not searched.");
        }
        if let Some(path) = search.unreadable.first() {
            let count = counted(search.unreadable.len(), "path");
            remark(&mut text, &format!("{count} could not be searched, such as {path}."));
        }
        success(text, json!({"matches": data, "truncated": is_full || is_late}))
    }
}

/// As in `.gitignore`, a pattern with no slash matches a name at any depth.
fn glob(pattern: &str) -> Result<GlobMatcher> {
    let pattern = match pattern.trim_start_matches("./").trim_end_matches('/') {
        "" | "." => "**".into(),
        path if pattern.trim_end_matches('/').contains('/') => path.into(),
        name => format!("**/{name}"),
    };
    match GlobBuilder::new(&pattern).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(FileError::Invalid(format!(
            "`pattern` is not a glob of file names: {}. To search inside files, use `content`.",
            error.kind()
        ))),
    }
}

fn regex(content: &str) -> Result<RegexMatcher> {
    let built =
        RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(content);
    built.map_err(|error| FileError::Invalid(format!("`content` is not a regular expression: {error}")))
}

struct Search {
    searcher: Searcher,
    deadline: Instant,
    found: Matches,
    unreadable: Vec<String>,
}

impl Search {
    fn lines(&mut self, regex: &RegexMatcher, path: &Path, file: io::Result<File>) {
        let sink = sinks::Bytes(|number, line| {
            self.found.line(path, number, line);
            Ok(!self.found.is_full())
        });
        let deadline = self.deadline;
        if file.and_then(|file| self.searcher.search_reader(regex, Until { file, deadline }, sink)).is_err() {
            self.unreadable.push(shown(path));
        }
    }
}

struct Matches {
    text: String,
    data: Vec<Value>,
    budget: usize,
}

impl Matches {
    fn is_full(&self) -> bool {
        self.text.len() > self.budget
    }

    fn name(&mut self, path: &Path, is_folder: bool) {
        self.text.extend([shown(path).as_str(), if is_folder { "/\n" } else { "\n" }]);
        self.data.push(json!({"path": shown(path)}));
    }

    fn line(&mut self, path: &Path, number: u64, line: &[u8]) {
        let line = text::shorten(text::for_display(line, Encoding::Utf8).trim_end(), MAX_SHOWN_LINE_BYTES);
        self.text.push_str(&format!("{}:{number}:{line}\n", path.display()));
        self.data.push(json!({"path": shown(path), "line": number, "text": line}));
    }
}

/// A file that ends at a deadline.
struct Until {
    file: File,
    deadline: Instant,
}

impl Read for Until {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() > self.deadline { Ok(0) } else { self.file.read(buffer) }
    }
}
