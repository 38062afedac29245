//! Files and folders that only their owner can read.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::Path,
};

use tempfile::NamedTempFile;

use crate::Secret;

/// Creates a folder and its parents. The folder itself gets mode 0700; one that exists keeps its mode.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    #[cfg(windows)]
    if fs::create_dir(path).is_ok() {
        return crate::access_list::restrict(path);
    }
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Replaces a file with one of mode 0600. A crash leaves the old contents or the new ones.
pub fn write_private(path: &Path, contents: &[u8]) -> io::Result<()> {
    stage(path, contents)?.persist(path)?;
    sync_folder(folder_of(path))
}

/// Reads a generated credential, first making it if there is none. Processes that race get the same one.
pub fn read_or_create_private(path: &Path, generate: impl FnOnce() -> String) -> io::Result<Secret> {
    if !path.try_exists()? {
        match stage(path, format!("{}\n", generate()).as_bytes())?.persist_noclobber(path) {
            Ok(_) => sync_folder(folder_of(path))?,
            Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => {}
            Err(failure) => return Err(failure.error),
        }
    }
    Ok(Secret::new(fs::read_to_string(path)?.trim()))
}

fn stage(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder_of(path))?;
    #[cfg(windows)]
    crate::access_list::restrict(file.path())?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Makes a change to a folder's names survive a power cut. NTFS journals those by itself.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { fs::File::open(folder)?.sync_all() } else { Ok(()) }
}

/// The folder that holds a file.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn only_the_owner_can_read_what_is_written() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("a/b");
        create_private_dir(&folder).unwrap();
        create_private_dir(&folder).unwrap();
        let file = folder.join("key");
        fs::write(&file, "old").unwrap();
        write_private(&file, b"new").unwrap();
        assert_eq!((mode(&folder), mode(&file)), (0o700, 0o600));
        assert_eq!(fs::read(&file).unwrap(), b"new");
    }

    #[test]
    fn the_loser_of_a_race_takes_the_winners_credential() {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join("token");
        let token = read_or_create_private(&file, || {
            read_or_create_private(&file, || "winner".into()).unwrap();
            "loser".into()
        });
        assert_eq!(token.unwrap().expose(), "winner");
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }
}
