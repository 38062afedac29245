//! Turns the signals that a runner cares about into a pipe that it can poll.

#![expect(unsafe_code, reason = "installs signal handlers")]

use std::{
    io,
    os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd},
    sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst},
};

static WAKE: AtomicI32 = AtomicI32::new(-1);
static TERMINATED: AtomicBool = AtomicBool::new(false);

/// Those that a runner catches, and the one that every Rust program ignores.
#[cfg(target_os = "linux")]
pub const NOT_DEFAULT: [libc::c_int; 3] = [libc::SIGCHLD, libc::SIGTERM, libc::SIGPIPE];

/// Readable once a child has ended or SIGTERM has come.
pub struct Signals(OwnedFd);

extern "C" fn note(signal: libc::c_int) {
    if signal == libc::SIGTERM {
        TERMINATED.store(true, SeqCst);
    }
    // SAFETY: the descriptor is stored before this handler is installed, and is never closed.
    let wake = unsafe { BorrowedFd::borrow_raw(WAKE.load(SeqCst)) };
    // A full pipe is readable already.
    rustix::io::write(wake, &[0]).ok();
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let (read, write) = super::os::nonblocking_pipe()?;
        WAKE.store(write.into_raw_fd(), SeqCst);
        let handler = note as extern "C" fn(libc::c_int) as libc::sighandler_t;
        // Commands would inherit it if `nohup` or a shell's `&` had left these ignored.
        let restored = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT].map(|signal| (signal, libc::SIG_DFL));
        for (signal, action) in
            [(libc::SIGCHLD, handler), (libc::SIGTERM, handler)].into_iter().chain(restored)
        {
            // SAFETY: `note` only touches atomics and calls `write`, which is async-signal-safe.
            if unsafe { libc::signal(signal, action) } == libc::SIG_ERR {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(Self(read))
    }

    pub fn clear(&self) {
        while rustix::io::read(&self.0, &mut [0; 256]) == Ok(256) {}
    }

    pub fn terminated(&self) -> bool {
        TERMINATED.load(SeqCst)
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
