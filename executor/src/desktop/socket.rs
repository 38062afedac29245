//! What the desktop does with a display's socket. Its tools are offered only on Linux.

use std::{io, path::Path};

use x11rb::rust_connection::DefaultStream;

/// Commands can write to the socket's folder, and a symlink there must not lead the executor to another display.
#[cfg(target_os = "linux")]
pub fn connect(socket: &Path) -> io::Result<DefaultStream> {
    use std::os::{fd::AsRawFd, unix::net::UnixStream};

    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let found = rustix::fs::openat2(CWD, socket, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
    let stream = UnixStream::connect(format!("/proc/self/fd/{}", found.as_raw_fd()))?;
    Ok(DefaultStream::from_unix_stream(stream)?.0)
}

#[cfg(not(target_os = "linux"))]
pub fn connect(_: &Path) -> io::Result<DefaultStream> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Frees a thread that is still waiting for the display.
pub fn shut_down(stream: &DefaultStream) -> io::Result<()> {
    #[cfg(unix)]
    let socket = std::os::unix::net::UnixStream::from(std::os::fd::AsFd::as_fd(stream).try_clone_to_owned()?);
    #[cfg(windows)]
    let socket =
        std::net::TcpStream::from(std::os::windows::io::AsSocket::as_socket(stream).try_clone_to_owned()?);
    socket.shutdown(std::net::Shutdown::Both)
}
