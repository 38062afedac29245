//! Why the embedded PostgreSQL could not be installed or run.

use std::{
    io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum EmbeddedError {
    #[error("could not {action} {}: {error}", path.display())]
    Io { action: &'static str, path: PathBuf, error: io::Error },

    #[error("the embedded PostgreSQL {what}. The end of {} says:\n{tail}", log.display())]
    Failed { what: &'static str, log: PathBuf, tail: String },

    #[error(
        "PostgreSQL refuses to run as root, and this system has no `postgres` or `nobody` user\n  \
         Run longarm as an ordinary user, or set `database_url`."
    )]
    NoAccount,

    #[error(
        "the embedded database was made by PostgreSQL {0}, which is not installed\n  \
         Install PostgreSQL {0}, or set `database.programs` to the folder that holds its `postgres`."
    )]
    VersionMissing(u32),

    #[error(
        "`database.programs` is {}, which holds no `postgres` and `initdb` of version {wanted} that the database's user can run", folder.display()
    )]
    WrongPrograms { folder: PathBuf, wanted: String },

    #[error(
        "PostgreSQL is not installed, and downloading it failed: {0}\n  \
         Install it with the system's package manager, or set `database_url`, or set \
         `database.download_url` to a mirror of conda-forge."
    )]
    Download(String),

    #[error(
        "PostgreSQL is not installed, and longarm has no download of it for this platform\n  \
         Install PostgreSQL 14 or newer with the system's package manager, or set `database_url`."
    )]
    NoDownload,

    #[error(
        "the PostgreSQL that was downloaded to {} does not run: it needs glibc, and a file system \
         that allows programs\n  \
         Install PostgreSQL with the system's package manager, or set `database_url`.", .0.display()
    )]
    DoesNotRun(PathBuf),

    #[error(transparent)]
    Store(#[from] crate::StoreError),
}

pub(super) trait Context<T> {
    /// Names the action and the path that an I/O error is about.
    fn could_not(self, action: &'static str, path: &Path) -> Result<T, EmbeddedError>;
}

impl<T> Context<T> for io::Result<T> {
    fn could_not(self, action: &'static str, path: &Path) -> Result<T, EmbeddedError> {
        self.map_err(|error| EmbeddedError::Io { action, path: path.to_owned(), error })
    }
}
