//! The calls of a runner that Linux has in a better form than macOS.

use std::{
    fs::{self, File},
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
};

use rustix::{
    net::{RecvFlags, SendFlags},
    pipe::{PipeFlags, pipe_with},
    pty::{self, OpenptFlags},
};

pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;
pub const SEND_FLAGS: SendFlags = SendFlags::NOSIGNAL;
pub const TERMINAL_FLAGS: OpenptFlags =
    OpenptFlags::RDWR.union(OpenptFlags::NOCTTY).union(OpenptFlags::CLOEXEC);

pub fn nonblocking_pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?)
}

/// A user's pipes have a limit together, and one that stays narrow is only slower.
pub fn widen_pipe(pipe: &OwnedFd, bytes: usize) {
    rustix::pipe::fcntl_setpipe_size(pipe, bytes).ok();
}

/// Opens the side of a new terminal that a command gets.
pub fn other_side(terminal: &OwnedFd) -> io::Result<OwnedFd> {
    pty::unlockpt(terminal)?;
    Ok(pty::ioctl_tiocgptpeer(terminal, TERMINAL_FLAGS)?)
}

/// What a process was started with, each variable ended by a NUL.
pub fn variables_of(pid: i32) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{pid}/environ")).ok()
}

/// A socket's address holds about 100 bytes, which a home folder's path may exceed.
pub fn with_short_path<T>(
    folder: &Path,
    name: &str,
    open: impl FnOnce(PathBuf) -> io::Result<T>,
) -> io::Result<T> {
    let folder = File::open(folder)?;
    open(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()).into())
}
