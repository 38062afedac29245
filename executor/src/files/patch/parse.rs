//! Splits a diff into files and hunks by the look of its lines, forgiving what has only one meaning.

use super::{Action, FilePatch, Hunk, Line, PatchError, Role};

pub(in crate::files) fn parse(diff: &str) -> Result<Vec<FilePatch>, PatchError> {
    // Carriage returns on the headers too come from how the diff travelled, not from the files.
    let is_header =
        |line: &&str| line.starts_with("@@") || line.starts_with("+++ ") || line.starts_with("*** ");
    let all_crlf = diff.split('\n').find(is_header).is_some_and(|line| line.ends_with('\r'));
    let lines: Vec<&str> =
        if all_crlf { diff.lines().collect() } else { diff.split_terminator('\n').collect() };

    let mut parser = Parser::default();
    let mut rest = lines.as_slice();
    while !rest.is_empty() {
        rest = &rest[parser.read(rest)?..];
    }
    parser.close_hunk()?;
    let mut files = parser.files;
    for file in &mut files {
        file.hunks.retain(|hunk| hunk.lines.iter().any(|line| line.role != Role::Context));
    }
    files.retain(|file| file.action != Action::Change || file.executable.is_some() || !file.hunks.is_empty());
    if files.is_empty() { Err(PatchError::Empty) } else { Ok(files) }
}

#[derive(Default)]
struct Parser<'a> {
    files: Vec<FilePatch>,
    state: State,
    /// The Markdown fence that the diff is inside.
    fence: Option<&'a str>,
    /// Lines with no mark. They are context if the hunk goes on after them, and else chatter.
    unmarked: Vec<&'a str>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Between,
    /// After `diff --git`.
    GitHeader,
    /// After the file's names, where a hunk may start even without `@@`.
    Named,
    Hunk,
}

impl<'a> Parser<'a> {
    /// Returns how many of `lines` it took.
    fn read(&mut self, lines: &[&'a str]) -> Result<usize, PatchError> {
        let line = lines[0];
        if let Some((old, new)) = self.file_names(lines) {
            if self.state != State::GitHeader {
                self.start_file(FilePatch::default())?;
            }
            self.file().name(old, new);
            self.state = State::Named;
            return Ok(2);
        }
        if let Some(names) = line.strip_prefix("diff --git ") {
            self.start_file(FilePatch::from_git_line(names))?;
            self.state = State::GitHeader;
        } else if let Some(file) = FilePatch::from_envelope_line(line) {
            self.start_file(file)?;
        } else if let Some(name) = line.strip_prefix("*** Move to: ") {
            (self.file().action, self.file().to) = (Action::Rename, Some(name.trim().into()));
        } else if line.trim_end() == "*** End of File" {
            self.hunk().at_end = true;
        } else if let Some(header) = line.strip_prefix("@@") {
            self.close_hunk()?;
            self.file().hunks.push(Hunk::from_header(header));
            self.state = State::Hunk;
        } else if self.ends_the_diff(lines) {
            self.close_hunk()?;
            self.fence = None;
        } else {
            match self.state {
                State::Between if line.starts_with("```") => {
                    self.fence = Some(&line[..line.len() - line.trim_start_matches('`').len()]);
                }
                State::Between => {}
                State::GitHeader => self.file().read_git_header(line)?,
                State::Named if !line.starts_with([' ', '-', '+']) => {}
                State::Named | State::Hunk => self.read_body(line),
            }
        }
        Ok(1)
    }

    /// Inside a hunk, such a pair could also be a removed `-- x` and an added `++ y`.
    fn file_names(&self, lines: &[&'a str]) -> Option<(&'a str, &'a str)> {
        let (old, new) = (lines[0].strip_prefix("--- ")?, lines.get(1)?.strip_prefix("+++ ")?);
        let is_certain = self.state != State::Hunk
            || lines.get(2).is_some_and(|next| next.starts_with("@@"))
            || (old.starts_with("a/") || old == "/dev/null") && (new.starts_with("b/") || new == "/dev/null");
        is_certain.then_some((old, new))
    }

    fn ends_the_diff(&self, lines: &[&str]) -> bool {
        let line = lines[0].trim_end();
        let is_mail_signature = lines[0] == "-- "
            && lines.get(1).is_some_and(|version| version.starts_with(|first: char| first.is_ascii_digit()));
        self.fence == Some(line) || line == "*** End Patch" || is_mail_signature
    }

    fn read_body(&mut self, line: &'a str) {
        if self.state == State::Named {
            self.file().hunks.push(Hunk::default());
            self.state = State::Hunk;
        }
        let role = match line.as_bytes().first() {
            Some(b' ') => Role::Context,
            Some(b'-') => Role::Removed,
            Some(b'+') => Role::Added,
            _ if line.starts_with("\\ ") => {
                let hunk = self.hunk();
                // Said of a removed line alone, it means that the new last line has an end.
                hunk.final_newline =
                    hunk.lines.last().map(|last| last.role == Role::Removed && hunk.final_newline.is_none());
                hunk.at_end = true;
                return;
            }
            _ => return self.unmarked.push(line),
        };
        let creates = self.file().action == Action::Create;
        for text in std::mem::take(&mut self.unmarked) {
            self.push(if creates { Role::Added } else { Role::Context }, text);
        }
        if creates && role == Role::Context {
            self.push(Role::Added, line)
        } else {
            self.push(role, &line[1..])
        }
    }

    fn push(&mut self, role: Role, text: &str) {
        let bare = text.strip_suffix('\r');
        self.hunk().lines.push(Line { role, text: bare.unwrap_or(text).into(), crlf: bare.is_some() });
    }

    fn start_file(&mut self, file: FilePatch) -> Result<(), PatchError> {
        self.close_hunk()?;
        self.files.push(file);
        self.state = State::Named;
        Ok(())
    }

    fn close_hunk(&mut self) -> Result<(), PatchError> {
        // Dropping the end of a new file would go unnoticed, unlike dropping context.
        let is_chatter = |line: &str| {
            line.trim().is_empty()
                || ["diff ", "Index: ", "===", "```"].iter().any(|start| line.starts_with(start))
        };
        let dropped = std::mem::take(&mut self.unmarked).into_iter().find(|line| !is_chatter(line));
        self.state = State::Between;
        match dropped {
            Some(line) if self.file().action == Action::Create => Err(PatchError::Unmarked(line.into())),
            _ => Ok(()),
        }
    }

    fn file(&mut self) -> &mut FilePatch {
        last_or_new(&mut self.files)
    }

    fn hunk(&mut self) -> &mut Hunk {
        last_or_new(&mut self.file().hunks)
    }
}

fn last_or_new<T: Default>(items: &mut Vec<T>) -> &mut T {
    if items.is_empty() {
        items.push(T::default());
    }
    let last = items.len() - 1;
    &mut items[last]
}
