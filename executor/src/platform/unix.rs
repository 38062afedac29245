//! What Linux and macOS share. All but the signals block.

use std::{
    fs::{self, File},
    io,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use rustix::fs::{FallocateFlags, fallocate};

use super::DiskSpace;

/// The ways in which the executor is asked to stop or to reload.
pub mod signals {
    use std::io;

    pub use tokio::signal::unix::Signal;
    use tokio::signal::unix::{SignalKind, signal};

    pub fn terminate() -> io::Result<Signal> {
        signal(SignalKind::terminate())
    }

    pub fn interrupt() -> io::Result<Signal> {
        signal(SignalKind::interrupt())
    }
}

/// Keeps Ctrl-C in this process's terminal from reaching a child.
pub fn spare_from_interrupts(command: &mut Command) {
    command.process_group(0);
}

/// An absolute path that is free of links.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

pub fn is_program(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub fn set_mode(file: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(file, PermissionsExt::from_mode(mode))
}

/// Gives a file this length, with blocks behind all of it.
pub fn allocate(file: &File, bytes: u64) -> io::Result<()> {
    // macOS would add as many blocks again.
    if cfg!(target_os = "macos") && file.metadata()?.len() >= bytes {
        return Ok(());
    }
    Ok(fallocate(file, FallocateFlags::empty(), 0, bytes)?)
}

pub fn disk_space(folder: &Path) -> Option<DiskSpace> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
    Some(DiskSpace { total: bytes(disk.f_blocks), available: bytes(disk.f_bavail) })
}

pub(super) fn hostname_and_kernel() -> (String, String) {
    let uname = rustix::system::uname();
    (uname.nodename().to_string_lossy().into(), uname.release().to_string_lossy().into())
}
