//! The lines of a diff that name files and places.

use super::{Action, FilePatch, Hunk, PatchError};

const NO_FILE: &str = "/dev/null";

impl FilePatch {
    /// From what follows `diff --git `. Where the names differ, later lines give them without ambiguity.
    pub(super) fn from_git_line(names: &str) -> Self {
        let middle = names.len() / 2;
        let (from, to) = match names.split_at_checked(middle) {
            Some((from, to)) if to.starts_with(' ') => (from, &to[1..]),
            _ => names.split_once(' ').unwrap_or((names, names)),
        };
        let (from, to) = strip_sides(file_name(from), file_name(to));
        Self { from, to, ..Self::default() }
    }

    /// Takes in what follows `--- ` and `+++ `.
    pub(super) fn name(&mut self, old: &str, new: &str) {
        if matches!(self.action, Action::Rename | Action::Copy) {
            return;
        }
        let (old, new) = (file_name(old), file_name(new));
        let git_style = old.as_ref().is_some_and(|old| old.starts_with("a/"))
            && new.as_ref().is_some_and(|new| new.starts_with("b/"));
        (self.from, self.to) = strip_sides(old, new);
        self.action = match (&self.from, &self.to) {
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            (from, to) if git_style && from != to => Action::Rename,
            _ => self.action,
        };
    }

    /// Takes in one of git's extended header lines. Any other line means nothing.
    pub(super) fn read_git_header(&mut self, line: &str) -> Result<(), PatchError> {
        if line.starts_with("GIT binary patch") || line.starts_with("Binary files ") {
            return Err(PatchError::Unsupported("binary files"));
        }
        let value = |key: &str| line.strip_prefix(key);
        if let Some(mode) = value("new file mode ").or(value("new mode ")) {
            if !mode.starts_with("100") {
                return Err(PatchError::Unsupported("symbolic links and submodules"));
            }
            self.executable = Some(mode.trim_end().ends_with("755"));
        }
        if value("new file mode ").is_some() {
            (self.action, self.from) = (Action::Create, None);
        } else if value("deleted file mode ").is_some() {
            (self.action, self.to) = (Action::Delete, None);
        } else if let Some(name) = value("rename from ") {
            (self.action, self.from) = (Action::Rename, file_name(name));
        } else if let Some(name) = value("copy from ") {
            (self.action, self.from) = (Action::Copy, file_name(name));
        } else if let Some(name) = value("rename to ").or(value("copy to ")) {
            self.to = file_name(name);
        }
        Ok(())
    }

    /// From a line such as `*** Update File: NAME`, the format that OpenAI's models are trained on.
    pub(super) fn from_envelope_line(line: &str) -> Option<Self> {
        let (verb, name) = line.strip_prefix("*** ")?.split_once(" File: ")?;
        let name = Some(name.trim().to_owned());
        let (from, to, action) = match verb {
            "Add" => (None, name, Action::Create),
            "Delete" => (name, None, Action::Delete),
            "Update" => (name.clone(), name, Action::Change),
            _ => return None,
        };
        Some(Self { from, to, action, ..Self::default() })
    }
}

impl Hunk {
    /// From what follows the first `@@`. The line counts are so often wrong that they are not read.
    pub(super) fn from_header(header: &str) -> Self {
        let (ranges, heading) = match header.split_once("@@") {
            Some(parts) => parts,
            None if header.trim_start().starts_with('-') => (header, ""),
            None => ("", header),
        };
        let old = ranges.trim_start().strip_prefix('-').and_then(|old| old.split([',', ' ']).next());
        Self {
            line: old.and_then(|line| line.parse().ok()),
            heading: heading.trim().into(),
            ..Self::default()
        }
    }
}

/// Drops git's `a/` and `b/`, if both sides have theirs.
fn strip_sides(old: Option<String>, new: Option<String>) -> (Option<String>, Option<String>) {
    let has = |name: &Option<String>, prefix| name.as_ref().is_none_or(|name| name.starts_with(prefix));
    if !(has(&old, "a/") && has(&new, "b/")) {
        return (old, new);
    }
    (old.map(|name| name[2..].into()), new.map(|name| name[2..].into()))
}

/// A name without the time after it and without git's quoting. `None` for `/dev/null`.
fn file_name(field: &str) -> Option<String> {
    let name = field.split('\t').next().unwrap_or_default().trim();
    let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
    let name = quoted.map_or_else(|| name.to_owned(), unescape);
    let is_nothing = name.strip_prefix(['a', 'b']).unwrap_or(&name) == NO_FILE;
    (!is_nothing).then_some(name)
}

fn unescape(quoted: &str) -> String {
    let mut out = Vec::new();
    let mut rest = quoted.as_bytes();
    loop {
        let (byte, length) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', escaped, ..] => (*escaped, 2),
            [byte, ..] => (*byte, 1),
            [] => return String::from_utf8_lossy(&out).into(),
        };
        out.push(byte);
        rest = &rest[length..];
    }
}
