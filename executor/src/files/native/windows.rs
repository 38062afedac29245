//! Files on Windows. Of a mode there is only the read-only attribute, and access lists take the rest.

#![expect(unsafe_code, reason = "the standard library has no access lists")]

use std::{
    fs::{File, OpenOptions},
    io,
    os::windows::{
        fs::OpenOptionsExt,
        io::{AsRawHandle, FromRawHandle},
    },
    path::Path,
};

use cap_fs_ext::{DirExt, MetadataExt as _};
use cap_std::fs::{Dir, FileType, Metadata, MetadataExt};
use windows_sys::Win32::{
    Foundation::INVALID_HANDLE_VALUE,
    Security::{DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, SetKernelObjectSecurity},
    Storage::FileSystem::{
        FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE,
        FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_ATTRIBUTES, READ_CONTROL, ReOpenFile, WRITE_DAC,
    },
};

use super::Stamp;

/// From 1601 to 1970, in the file system's ticks of 100 ns.
const UNIX_EPOCH: i64 = 116_444_736_000_000_000;
const ATTRIBUTES: u32 = FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES;

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified_ns = (metadata.last_write_time() as i64).saturating_sub(UNIX_EPOCH).saturating_mul(100);
        Self { size: metadata.len(), inode: metadata.ino(), modified_ns, changed_ns: modified_ns }
    }
}

pub fn mode(metadata: &Metadata) -> u32 {
    match metadata.permissions().readonly() {
        _ if metadata.is_dir() => 0o755,
        true => 0o444,
        false => 0o644,
    }
}

/// On a folder the attribute does not mean read-only, so it is left alone.
pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    let metadata = file.metadata()?;
    let (mut permissions, read_only) = (metadata.permissions(), mode & 0o200 == 0);
    if metadata.is_dir() || permissions.readonly() == read_only {
        return Ok(());
    }
    permissions.set_readonly(read_only);
    reopen(file, ATTRIBUTES)?.set_permissions(permissions)
}

pub fn is_executable(_: &Metadata) -> bool {
    false
}

pub fn set_executable(_: &File, _: bool) -> io::Result<()> {
    Ok(())
}

pub fn has_other_names(metadata: &Metadata) -> bool {
    metadata.nlink() > 1
}

/// Gives `new` the access list of `old`. Some file systems have none.
pub fn inherit(new: &File, old: &File) -> io::Result<()> {
    // Aligned for the descriptor, with room for the longest list.
    let mut descriptor = vec![0_u64; 9 << 10];
    let (size, mut needed) = (size_of_val(&*descriptor) as u32, 0);
    let (descriptor, part) = (descriptor.as_mut_ptr().cast(), DACL_SECURITY_INFORMATION);
    // SAFETY: the handles are open, and the buffer has the size that is given and outlives both calls.
    unsafe {
        if GetKernelObjectSecurity(old.as_raw_handle(), part, descriptor, size, &raw mut needed) != 0
            && let Ok(new) = reopen(new, READ_CONTROL | WRITE_DAC)
        {
            SetKernelObjectSecurity(new.as_raw_handle(), part, descriptor);
        }
    }
    Ok(())
}

fn reopen(file: &File, access: u32) -> io::Result<File> {
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the handle is open, and nothing else owns the new one.
    unsafe {
        match ReOpenFile(file.as_raw_handle(), access, sharing, 0) {
            INVALID_HANDLE_VALUE => Err(io::Error::last_os_error()),
            handle => Ok(File::from_raw_handle(handle)),
        }
    }
}

pub fn describe(kind: FileType) -> &'static str {
    match kind {
        kind if kind.is_file() => "a file",
        kind if kind.is_dir() => "a folder",
        kind if kind.is_symlink() => "a symbolic link",
        _ => "a device",
    }
}

pub fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// What is not UTF-8 becomes a name that is refused wherever it is used.
pub fn path_from(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or("?"))
}

/// For changing the attributes of `folder`, which is at `path`.
pub fn folder_as_file(_: &Dir, path: &Path) -> io::Result<File> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    OpenOptions::new().access_mode(ATTRIBUTES).custom_flags(flags).open(path)
}

/// Windows lets an ordinary user do this only in Developer Mode.
pub fn make_link(folder: &Dir, name: &Path, target: &Path) -> io::Result<()> {
    folder.symlink(target.components().collect::<std::path::PathBuf>(), name)
}

/// A link to a folder counts as a folder here.
pub fn remove_file_or_link(folder: &Dir, name: &Path) -> io::Result<()> {
    folder.remove_file_or_symlink(name)
}

/// Writes out every file below `folder`, but for those that are read-only.
pub fn sync_tree(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        if metadata.is_dir() {
            sync_tree(&entry.path())?;
        } else if metadata.is_file() && !metadata.permissions().readonly() {
            OpenOptions::new().write(true).open(entry.path())?.sync_all()?;
        }
    }
    Ok(())
}

/// Lets every file below `folder` be deleted.
pub fn unlock_tree(folder: &Dir) -> io::Result<()> {
    for entry in folder.entries()? {
        let entry = entry?;
        match entry.file_type()? {
            kind if kind.is_dir() => unlock_tree(&entry.open_dir()?)?,
            kind if kind.is_file() => set_mode(&entry.open()?.into_std(), 0o644)?,
            _ => {}
        }
    }
    Ok(())
}
