//! Where file systems differ: modes, owners, links, what a name may be, and paths as bytes.

mod names;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(super) use names::{check_name, stored_name};
#[cfg(unix)]
pub(super) use unix::*;
#[cfg(windows)]
pub(super) use windows::*;

/// Tells one state of a file from another without reading it.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub(super) struct Stamp {
    #[prost(uint64, tag = "1")]
    pub size: u64,
    #[prost(uint64, tag = "2")]
    pub inode: u64,
    #[prost(int64, tag = "3")]
    pub modified_ns: i64,
    /// Unlike the time of modification, no program can set this. On Windows it repeats that time.
    #[prost(int64, tag = "4")]
    pub changed_ns: i64,
}

impl Stamp {
    /// Stays the same when the file is only renamed or linked.
    pub fn version(&self) -> String {
        format!("{:x}-{:x}-{:x}", self.inode, self.size, self.modified_ns)
    }
}

/// A path for another machine, which may not take a backslash for a separator.
pub(super) fn portable(path: &std::path::Path) -> std::borrow::Cow<'_, std::path::Path> {
    match path.to_str().filter(|_| cfg!(windows)) {
        Some(text) => std::path::PathBuf::from(text.replace('\\', "/")).into(),
        None => path.into(),
    }
}
