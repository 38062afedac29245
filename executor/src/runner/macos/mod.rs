//! The calls of a runner that macOS has in another form than Linux.

#![expect(unsafe_code, reason = "the standard library has no `sysctl`")]

use std::{
    fs, io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    ptr::null_mut,
};

use rustix::{
    fs::{Mode, OFlags},
    io::{FdFlags, fcntl_setfd, ioctl_fionbio},
    net::{RecvFlags, SendFlags},
    pty::{self, OpenptFlags},
};

/// Only a tether is sent a descriptor here, and it hands that on as a standard stream.
pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::empty();
/// A Rust program ignores SIGPIPE.
pub const SEND_FLAGS: SendFlags = SendFlags::empty();
pub const TERMINAL_FLAGS: OpenptFlags = OpenptFlags::RDWR.union(OpenptFlags::NOCTTY);

/// A socket's address, with its NUL.
const MAX_ADDRESS_BYTES: usize = 104;
/// `kern.argmax`.
const MAX_ARGUMENT_BYTES: usize = 1 << 20;

pub fn nonblocking_pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let (read, write) = io::pipe()?;
    ioctl_fionbio(&read, true)?;
    ioctl_fionbio(&write, true)?;
    Ok((read.into(), write.into()))
}

/// macOS has no way to.
pub fn widen_pipe(_: &OwnedFd, _: usize) {}

/// Opens the side of a new terminal that a command gets.
pub fn other_side(terminal: &OwnedFd) -> io::Result<OwnedFd> {
    fcntl_setfd(terminal, FdFlags::CLOEXEC)?;
    pty::grantpt(terminal)?;
    pty::unlockpt(terminal)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(pty::ptsname(terminal, Vec::new())?, flags, Mode::empty())?)
}

/// What a process was started with, each variable ended by a NUL. Its arguments come first.
pub fn variables_of(pid: i32) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    let (mut bytes, mut size) = (vec![0_u8; MAX_ARGUMENT_BYTES], MAX_ARGUMENT_BYTES);
    // SAFETY: the name has three parts, and `size` is the buffer's.
    let failed = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &raw mut size, null_mut(), 0)
    };
    bytes.truncate(size);
    (failed == 0).then_some(bytes)
}

/// Reaches a folder whose path is too long for a socket's address through a link, which nobody else can
/// replace in `/tmp`.
pub fn with_short_path<T>(
    folder: &Path,
    name: &str,
    open: impl FnOnce(PathBuf) -> io::Result<T>,
) -> io::Result<T> {
    let direct = folder.join(name);
    if direct.as_os_str().len() < MAX_ADDRESS_BYTES {
        return open(direct);
    }
    let link = PathBuf::from(format!("/tmp/longarm-{}", uuid::Uuid::now_v7().simple()));
    std::os::unix::fs::symlink(folder, &link)?;
    let opened = open(link.join(name));
    fs::remove_file(link).ok();
    opened
}
