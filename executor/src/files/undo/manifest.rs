//! What a workspace held at one moment, and how two such moments differ.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::Path,
};

use cap_std::fs::Metadata;
use prost::{Enumeration, Message};

use crate::files::native::{self, Stamp, path_bytes, path_from};

/// How far the clock that stamps files may lag the executor's.
const CLOCK_LAG_NS: i64 = 100_000_000;

#[derive(Message)]
pub(super) struct Manifest {
    #[prost(bytes = "vec", tag = "1")]
    pub root: Vec<u8>,
    #[prost(string, tag = "2")]
    pub conversation: String,
    #[prost(string, tag = "3")]
    pub folder: String,
    /// For a turn, from before it.
    #[prost(message, repeated, tag = "4")]
    pub entries: Vec<Entry>,
    /// The turn has ended, and `entries` and `after` hold only the paths that it changed.
    #[prost(bool, tag = "5")]
    pub finished: bool,
    #[prost(message, repeated, tag = "6")]
    pub after: Vec<Entry>,
    /// Paths that the turn changed and that have no copy.
    #[prost(string, repeated, tag = "7")]
    pub not_covered: Vec<String>,
    /// Why there is no snapshot.
    #[prost(string, tag = "8")]
    pub failure: String,
    #[prost(int64, tag = "9")]
    pub taken_ns: i64,
}

#[derive(Clone, Message)]
pub(super) struct Entry {
    #[prost(bytes = "vec", tag = "1")]
    pub path: Vec<u8>,
    #[prost(enumeration = "Kind", tag = "2")]
    pub kind: i32,
    #[prost(uint32, tag = "3")]
    pub mode: u32,
    #[prost(message, required, tag = "4")]
    pub stamp: Stamp,
    /// A file's checksum or a link's target.
    #[prost(bytes = "vec", tag = "5")]
    pub content: Vec<u8>,
    /// It is skipped only because an ignore file names it.
    #[prost(bool, tag = "6")]
    pub is_ignored_file: bool,
    /// When it was made, where the file system records that.
    #[prost(int64, optional, tag = "7")]
    pub born_ns: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub(super) enum Kind {
    /// Ignored, too large, unreadable or special. It is there, but nothing in or below it is known.
    Skipped = 0,
    File = 1,
    Folder = 2,
    Link = 3,
}

impl Entry {
    /// Without its content.
    pub fn new(path: &Path, metadata: &Metadata, max_file_bytes: u64) -> Self {
        let kind = match metadata {
            found if found.is_file() && found.len() <= max_file_bytes => Kind::File,
            found if found.is_dir() => Kind::Folder,
            found if found.is_symlink() => Kind::Link,
            _ => Kind::Skipped,
        };
        let (path, mode) = (path_bytes(path).into(), native::mode(metadata) & 0o777);
        let born = metadata.created().ok().and_then(|at| jiff::Timestamp::try_from(at.into_std()).ok());
        let born_ns = born.map(|at| at.as_nanosecond() as i64);
        Self { path, born_ns, kind: kind.into(), mode, stamp: Stamp::of(metadata), ..Self::default() }
    }

    pub fn path(&self) -> &Path {
        path_from(&self.path)
    }
}

/// Whether a path holds the same at two moments.
pub(super) fn same(a: Option<&Entry>, b: Option<&Entry>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) if a.kind() == Kind::Skipped || b.kind() == Kind::Skipped => {
            a.stamp.version() == b.stamp.version()
        }
        (Some(a), Some(b)) => (a.kind, a.mode, &a.content) == (b.kind, b.mode, &b.content),
        (a, b) => a.is_none() && b.is_none(),
    }
}

pub(super) fn by_path(entries: &[Entry]) -> BTreeMap<&Path, &Entry> {
    entries.iter().map(|entry| (entry.path(), entry)).collect()
}

impl Manifest {
    /// Drops every entry that is the same in `after`.
    ///
    /// What is skipped on either side must not look created or deleted. Otherwise, undoing a turn that
    /// edited `.gitignore` or renamed `.env` would delete the only copy of a file. The same goes for what is
    /// older than the turn and was not seen before it: that came out of a skipped folder.
    pub fn keep_difference(&mut self, after: Vec<Entry>) {
        let before = std::mem::take(&mut self.entries);
        let is_skipped = |entry: &&Entry| entry.kind() == Kind::Skipped;
        let skipped_before: HashSet<_> =
            before.iter().filter(is_skipped).map(|entry| entry.stamp.version()).collect();
        let seen: HashSet<_> = before.iter().map(|entry| entry.stamp.inode).collect();
        let began_ns = self.taken_ns - CLOCK_LAG_NS;
        let came_in = |entry: &Entry| {
            entry.born_ns.is_some_and(|born| born < began_ns) && !seen.contains(&entry.stamp.inode)
        };
        let (old, new) = (by_path(&before), by_path(&after));
        let mut unknown: Option<&Path> = None;
        for path in old.keys().chain(new.keys()).copied().collect::<BTreeSet<_>>() {
            if unknown.is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            let (old, new) = (old.get(path).copied(), new.get(path).copied());
            let was_skipped = new.is_some_and(|new| {
                skipped_before.contains(&new.stamp.version()) || old.is_none() && came_in(new)
            });
            // A file that the turn began to ignore still has its copy from before.
            let has_copy =
                old.is_some_and(|old| old.kind() == Kind::File) && new.is_some_and(|new| new.is_ignored_file);
            if was_skipped || !has_copy && old.iter().chain(&new).any(is_skipped) {
                unknown = Some(path);
                let is_history = old.is_some() && new.is_some() && path.ends_with(".git");
                if !same(old, new) && !is_history {
                    self.not_covered.push(path.display().to_string());
                }
            } else if !same(old, new) {
                self.entries.extend(old.cloned());
                self.after.extend(new.cloned());
            }
        }
        self.finished = true;
    }
}
