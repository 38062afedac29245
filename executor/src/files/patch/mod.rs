//! Unified diffs, as git writes them and as models do.

mod apply;
mod header;
mod parse;
#[cfg(test)]
mod tests;

pub(super) use self::{apply::apply, parse::parse};

/// What a diff does to one file.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct FilePatch {
    /// `None` if the diff does not name the file, or creates it.
    pub from: Option<String>,
    /// `None` if the diff does not name the file, or deletes it.
    pub to: Option<String>,
    pub action: Action,
    pub executable: Option<bool>,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Action {
    /// If the two names differ, as after `diff f.orig f`, the one that exists is changed.
    #[default]
    Change,
    Create,
    Delete,
    Rename,
    Copy,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Hunk {
    /// The line number that the header gives. It only decides between places that match equally.
    pub line: Option<usize>,
    /// The text after `@@`: a line somewhere above the hunk.
    pub heading: String,
    pub lines: Vec<Line>,
    /// The hunk is known to reach the end of the file.
    pub at_end: bool,
    /// Whether the file ends in a line end afterwards, if the hunk says.
    pub final_newline: Option<bool>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub role: Role,
    pub text: String,
    /// The diff spells out a carriage return at its end.
    pub crlf: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Context,
    Removed,
    Added,
}

impl Hunk {
    /// The lines that the file must have.
    fn old_lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.role != Role::Added)
    }

    pub fn only_adds(&self) -> bool {
        self.old_lines().next().is_none()
    }
}

impl FilePatch {
    pub fn count(&self, role: Role) -> usize {
        self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.role == role).count()
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum PatchError {
    #[error(
        "This is not a diff that changes anything. Give `--- a/FILE` and `+++ b/FILE`, then hunks that start \
         with `@@` and whose lines start with a space, `-` or `+`."
    )]
    Empty,
    #[error("Diffs of {0} cannot be applied. Use a command.")]
    Unsupported(&'static str),
    #[error("The line {0:?} of a new file does not start with `+`.")]
    Unmarked(String),
    #[error("hunk {hunk} does not match. {nearest}")]
    NoMatch { hunk: usize, nearest: String },
    #[error("hunk {hunk} matches at lines {lines}. Give it more lines of context.")]
    Ambiguous { hunk: usize, lines: String },
    #[error("hunk {0} has no context, and its line number is past the end of the file.")]
    PastTheEnd(usize),
    #[error("hunk {0} changes lines that an earlier hunk changes.")]
    Overlap(usize),
}
