//! What only Unix has: modes, owners, change times and paths as bytes.

use std::{
    ffi::OsStr,
    fs::{File, Permissions},
    io,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::Path,
};

use cap_std::fs::{Dir, FileType, FileTypeExt, Metadata, MetadataExt};

use super::Stamp;

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let nanos = |seconds: i64, nanos: i64| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
        Self {
            size: metadata.len(),
            inode: metadata.ino(),
            modified_ns: nanos(metadata.mtime(), metadata.mtime_nsec()),
            changed_ns: nanos(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.mode() & 0o100 != 0
}

/// Lets whoever may read the file run it, or lets nobody run it.
pub fn set_executable(file: &File, executable: bool) -> io::Result<()> {
    let mode = file.metadata()?.permissions().mode() & 0o7777;
    set_mode(file, if executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 })
}

pub fn has_other_names(metadata: &Metadata) -> bool {
    metadata.nlink() > 1
}

/// Gives `new` the owner, mode and extended attributes of `old`. Only root may give a file away, and
/// some file systems have no attributes, so only the mode must succeed.
pub fn inherit(new: &File, old: &File) -> io::Result<()> {
    let metadata = Metadata::from_file(old)?;
    if std::os::unix::fs::fchown(new, Some(metadata.uid()), Some(metadata.gid())).is_err() {
        std::os::unix::fs::fchown(new, None, Some(metadata.gid())).ok();
    }
    let mut names = [0; 4096];
    let length = rustix::fs::flistxattr(old, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0; 64 << 10];
        if let Ok(length) = rustix::fs::fgetxattr(old, name, &mut value[..]) {
            rustix::fs::fsetxattr(new, name, &value[..length], rustix::fs::XattrFlags::empty()).ok();
        }
    }
    // New content must not run with the privileges that were granted to the old.
    set_mode(new, mode(&metadata) & 0o777)
}

pub fn describe(kind: FileType) -> &'static str {
    match kind {
        kind if kind.is_file() => "a file",
        kind if kind.is_dir() => "a folder",
        kind if kind.is_symlink() => "a symbolic link",
        kind if kind.is_fifo() => "a FIFO",
        kind if kind.is_socket() => "a socket",
        _ => "a device",
    }
}

pub fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub fn path_from(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// For changing the attributes of `folder`, which is at `path`.
pub fn folder_as_file(folder: &Dir, _path: &Path) -> io::Result<File> {
    Ok(folder.open(".")?.into_std())
}

pub fn make_link(folder: &Dir, name: &Path, target: &Path) -> io::Result<()> {
    folder.symlink_contents(target, name)
}

pub fn remove_file_or_link(folder: &Dir, name: &Path) -> io::Result<()> {
    folder.remove_file(name)
}

/// Writes out everything below `folder`, at far less cost than file by file.
pub fn sync_tree(folder: &Path) -> io::Result<()> {
    let opened = File::open(folder)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&opened)?;
    #[cfg(not(target_os = "linux"))]
    rustix::fs::sync();
    opened.sync_all()
}

/// Lets the owner change every folder below `folder`.
pub fn unlock_tree(folder: &Dir) -> io::Result<()> {
    for entry in folder.entries()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            folder.set_permissions(
                entry.file_name(),
                cap_std::fs::Permissions::from_std(Permissions::from_mode(0o700)),
            )?;
            unlock_tree(&entry.open_dir()?)?;
        }
    }
    Ok(())
}
