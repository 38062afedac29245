//! The user that PostgreSQL runs as: the coordinator's own, unless that is root.

use std::{
    io,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::Path,
    process::Command,
};

use super::EmbeddedError;

#[derive(Clone, Copy)]
pub(super) enum Account {
    Own,
    Other { uid: u32, gid: u32 },
}

impl Account {
    pub(super) fn for_new_data() -> Result<Self, EmbeddedError> {
        if !rustix::process::geteuid().is_root() {
            return Ok(Self::Own);
        }
        let users = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
        let find = |name: &str| {
            let mut fields = users.lines().find_map(|line| line.strip_prefix(name))?.split(':').skip(1);
            Some(Self::Other { uid: fields.next()?.parse().ok()?, gid: fields.next()?.parse().ok()? })
        };
        find("postgres:").or_else(|| find("nobody:")).ok_or(EmbeddedError::NoAccount)
    }

    /// Existing data keeps its owner, even if a better user has been added since.
    pub(super) fn for_data(data: &Path) -> Result<Self, EmbeddedError> {
        match (Self::for_new_data()?, data.metadata()) {
            (Self::Other { .. }, Ok(data)) if data.uid() != 0 => {
                Ok(Self::Other { uid: data.uid(), gid: data.gid() })
            }
            (account, _) => Ok(account),
        }
    }

    pub(super) fn assume(self, command: &mut Command) {
        if let Self::Other { uid, gid } = self {
            command.uid(uid).gid(gid);
        }
    }

    /// Hands over a file or a whole folder, such as one that root restored from a copy.
    pub(super) fn give(self, path: &Path) -> io::Result<()> {
        let Self::Other { uid, gid } = self else { return Ok(()) };
        let metadata = path.symlink_metadata()?;
        if metadata.uid() == uid {
            return Ok(());
        }
        if metadata.is_dir() {
            for entry in path.read_dir()? {
                self.give(&entry?.path())?;
            }
        }
        std::os::unix::fs::lchown(path, Some(uid), Some(gid))
    }
}
