//! Where a backup is written: a file that appears whole or not at all, or a stream.

use std::{
    fs::{self, File},
    io::{self, IsTerminal},
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::args::Usage;

pub enum Destination {
    /// Private from its first byte, and beside the path that it is renamed to.
    File {
        partial: NamedTempFile,
        path: PathBuf,
    },
    Stream(File),
}

impl Destination {
    pub fn open(given: &Path) -> Result<Self> {
        if given == Path::new("-") {
            let advice = "a backup is not written to a terminal\n  Name a file, or redirect standard output.";
            ensure!(!io::stdout().is_terminal(), Usage(advice.into()));
            return Ok(Self::Stream(io::stdout().as_fd().try_clone_to_owned()?.into()));
        }
        let cannot = || format!("cannot write {}", given.display());
        let is_folder = given.is_dir() || given.as_os_str().as_encoded_bytes().ends_with(b"/");
        ensure!(!is_folder, "{} is a folder\n  Name a file, such as longarm.backup.", given.display());
        // A pipe or a device must not be replaced.
        if given.exists() && !given.is_file() {
            return Ok(Self::Stream(File::options().write(true).open(given).with_context(cannot)?));
        }
        let path = fs::canonicalize(given).or_else(|_| std::path::absolute(given)).with_context(cannot)?;
        let partial = tempfile::Builder::new()
            .prefix(".longarm-backup-")
            .suffix(".partial")
            .tempfile_in(longarm_config::folder_of(&path));
        Ok(Self::File { partial: partial.with_context(cannot)?, path })
    }

    pub fn file(&self) -> &File {
        match self {
            Self::File { partial, .. } => partial.as_file(),
            Self::Stream(stream) => stream,
        }
    }

    /// Puts it in place of any earlier file, once it is on the disk.
    pub fn commit(self) -> io::Result<()> {
        let Self::File { partial, path } = self else { return Ok(()) };
        partial.as_file().sync_all()?;
        partial.persist(&path)?;
        longarm_config::sync_folder(longarm_config::folder_of(&path))
    }
}
