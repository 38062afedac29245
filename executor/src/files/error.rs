//! Why a file operation failed, in words that a model or a person can act on.

use std::{
    io,
    path::{Path, PathBuf},
};

use tonic::Code;

/// How much of each end of a long message a status keeps. It travels in a header, and one that is too large
/// looks like a broken link.
const STATUS_END_BYTES: usize = 1000;

pub(super) type Result<T, E = FileError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{path} leads outside the workspace. Use a path inside {root}.")]
    Outside { path: PathBuf, root: PathBuf },
    #[error("{0} is off limits: the executor's owner keeps it hidden.")]
    Hidden(PathBuf),
    #[error("{0} may be read but not changed: the executor's owner protects it.")]
    Protected(PathBuf),
    #[error("{0} holds paths that the executor's owner protects, so it cannot be moved or deleted.")]
    HoldsHidden(PathBuf),
    #[error("The workspace is read-only (`read_only` in the executor's settings), so nothing was changed.")]
    ReadOnly,
    #[error("{path} does not exist.{}", .nearest.as_ref().map(|name| format!(" Did you mean {}?", name.display())).unwrap_or_default())]
    Missing { path: PathBuf, nearest: Option<PathBuf> },
    #[error("{0} is not a folder.")]
    NotAFolder(PathBuf),
    #[error("{path} is {kind}, not a regular file.")]
    NotAFile { path: PathBuf, kind: &'static str },
    #[error("{0} is a binary file, not text. Try `view_image`, `read_pdf` or a command.")]
    Binary(PathBuf),
    #[error("{path} has {size} bytes, and `files.{setting}` allows {limit}. Use a command instead.")]
    TooLarge { path: PathBuf, size: u64, limit: u64, setting: &'static str },
    #[error(
        "{0} has changed since you last read it, so it was left alone. Someone may have edited it: \
         read it again first."
    )]
    ChangedSinceRead(PathBuf),
    #[error("{0} was changed by something else during this edit, so it was left alone. Try again.")]
    ChangedMeanwhile(PathBuf),
    #[error("{0} changed while it was being transferred. Try again.")]
    ChangedInTransit(PathBuf),
    #[error("The copy of {0} does not match its checksum, so it was discarded. Try again.")]
    Checksum(PathBuf),
    #[error("The executor's owner has switched its file tools off.")]
    SwitchedOff,
    #[error(
        "There is no snapshot of this turn. It changed nothing here, is older than `files.undo.retention`, \
         made way under `files.undo.max_disk_bytes`, or ran without `files.undo.enabled`."
    )]
    NoSnapshot,
    #[error("The disk is full, so {0} was left as it was. Free some space and try again.")]
    DiskFull(PathBuf),
    #[error("Cannot {action} {path}: {source}")]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    /// The request makes no sense for these files. The text says why.
    #[error("{0}")]
    Invalid(String),
}

impl From<FileError> for tonic::Status {
    fn from(error: FileError) -> Self {
        use FileError::*;
        let code = match &error {
            Outside { .. } | Hidden(_) | Protected(_) | HoldsHidden(_) | ReadOnly | SwitchedOff => {
                Code::PermissionDenied
            }
            Missing { .. } | NoSnapshot => Code::NotFound,
            ChangedInTransit(_) => Code::Aborted,
            Checksum(_) => Code::DataLoss,
            DiskFull(_) => Code::ResourceExhausted,
            _ => Code::FailedPrecondition,
        };
        let mut text = error.to_string();
        if text.len() > 2 * STATUS_END_BYTES {
            let (from, to) = (STATUS_END_BYTES, text.len() - STATUS_END_BYTES);
            text.replace_range(text.floor_char_boundary(from)..text.ceil_char_boundary(to), "…");
        }
        Self::new(code, text)
    }
}

/// Names the operation and the path of an I/O error.
pub(super) trait IoContext<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| match source.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => FileError::DiskFull(path.into()),
            _ => FileError::Io { action, path: path.into(), source },
        })
    }
}

/// Turns "not found" into `None`.
pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
