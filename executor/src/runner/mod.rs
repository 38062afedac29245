//! The runner: a small detached process that starts one command at a time, owns its process tree, spools
//! its output and records its exit. It needs no executor once it has its job.
//!
//! It has one thread and no async runtime. Its standard input is a socket to the executor that started
//! it, and its standard output is a listening socket through which a later executor finds it.

mod channel;
mod job;
mod origin;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod os;
mod pool;
mod protocol;
mod signals;
mod stdio;
mod tether;
#[cfg_attr(target_os = "macos", path = "macos/tree.rs")]
mod tree;
#[cfg(target_os = "linux")]
mod vfork;

use std::{io, os::unix::net::UnixListener, path::Path, process::ExitCode};

pub use origin::{CALL_VARIABLE, call_of, kill_strays};
pub use pool::{Connection, Pool};
pub use protocol::{Job, MAX_PENDING_INPUT, Order, Program, Status, Stdin};
pub use tether::{Lifeline, ProgramInput, Tethered, main as tether_main};

use channel::Channel;
use signals::Signals;

/// Serves jobs until the executor that started it is gone. `socket` is where its listener is bound.
pub fn main(socket: &Path) -> ExitCode {
    let outcome = serve();
    std::fs::remove_file(socket).ok();
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn serve() -> io::Result<()> {
    tree::detach()?;
    let signals = Signals::catch()?;
    let mut channel = Channel::new(rustix::io::fcntl_dupfd_cloexec(io::stdin(), 3)?.into())?;
    let listener = UnixListener::from(rustix::io::fcntl_dupfd_cloexec(io::stdout(), 3)?);
    listener.set_nonblocking(true)?;
    while let Some((job, fds)) = channel.wait_for_job(&signals)? {
        match job::run(*job, fds, channel, &listener, &signals)? {
            Some(same) => channel = same,
            None => break,
        }
    }
    Ok(())
}
