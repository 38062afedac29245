//! What a command's process does between `fork` and `exec` to get into its sandbox.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use serde::{Deserialize, Serialize};

/// What root keeps: enough to work in a folder that belongs to someone else.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// What one of a cell's descriptors is.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(super) enum Handle {
    ControlGroup,
    Namespace,
    Landlock,
    /// The sandbox's own `/dev/pts`.
    Terminals,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(super) struct Rlimits {
    pub memory: Option<u64>,
    pub processes: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Confinement {
    /// One for each descriptor, in the order in which to use them.
    pub(super) handles: Vec<Handle>,
    pub(super) rlimits: Rlimits,
    /// Takes the network away where there is no network namespace to do it.
    pub(super) refuse_sockets: bool,
}

/// A way into a sandbox, with nothing left to allocate.
pub struct Entrance {
    confinement: Confinement,
    fds: Vec<OwnedFd>,
    directory: CString,
    filter: Option<BpfProgram>,
}

impl Confinement {
    pub(in crate::sandbox) fn has_landlock(&self) -> bool {
        self.handles.iter().any(|handle| matches!(handle, Handle::Landlock))
    }

    pub fn terminals<'a>(&self, fds: &'a [OwnedFd]) -> Option<&'a OwnedFd> {
        fds.get(self.handles.iter().position(|handle| matches!(handle, Handle::Terminals))?)
    }

    pub fn attach(&self, command: &mut Command, fds: Vec<OwnedFd>, directory: &Path) -> io::Result<()> {
        let entrance = self.entrance(fds, directory)?;
        // SAFETY: entering makes only system calls.
        unsafe { command.pre_exec(move || entrance.enter()) };
        Ok(())
    }

    pub fn entrance(&self, fds: Vec<OwnedFd>, directory: &Path) -> io::Result<Entrance> {
        if fds.len() != self.handles.len() {
            return Err(io::Error::other("the sandbox's file descriptors did not reach the runner"));
        }
        let directory = CString::new(directory.as_os_str().as_bytes())?;
        let filter = self.refuse_sockets.then(socket_filter).transpose().map_err(io::Error::other)?;
        Ok(Entrance { confinement: self.clone(), fds, directory, filter })
    }
}

impl Entrance {
    /// Confines this process. It makes only system calls.
    pub fn enter(&self) -> io::Result<()> {
        let Self { confinement: Confinement { handles, rlimits, .. }, fds, directory, filter } = self;
        // This also stops `exec` from giving root back the capabilities that are dropped below.
        rustix::thread::set_no_new_privs(true)?;
        for (handle, fd) in handles.iter().zip(fds) {
            match handle {
                Handle::ControlGroup => rustix::io::write(fd, b"0").map(drop)?,
                Handle::Namespace => rustix::thread::move_into_link_name_space(fd.as_fd(), None)?,
                Handle::Terminals => {}
                Handle::Landlock => {
                    // SAFETY: the call takes a descriptor and flags, and touches no memory.
                    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, fd.as_raw_fd(), 0) })?;
                }
            }
        }
        rustix::process::chdir(directory)?;

        // The data limit, unlike that on address space, lets runtimes reserve what they never use.
        for (resource, limit) in [(Resource::Data, rlimits.memory), (Resource::Nproc, rlimits.processes)] {
            if let Some(limit) = limit {
                let limit = Some(limit.min(rustix::process::getrlimit(resource).maximum.unwrap_or(u64::MAX)));
                rustix::process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
            }
        }
        let kept = rustix::thread::capabilities(None)?.permitted & KEPT;
        let inheritable = CapabilitySet::empty();
        rustix::thread::set_capabilities(
            None,
            CapabilitySets { effective: kept, permitted: kept, inheritable },
        )?;
        match filter {
            Some(filter) => seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error()),
            None => Ok(()),
        }
    }
}

/// Refuses every kind of socket but Unix ones, and io_uring, which could open them unseen.
fn socket_filter() -> Result<BpfProgram, seccompiler::BackendError> {
    let not_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    let rules =
        [(libc::SYS_socket, vec![SeccompRule::new(vec![not_unix])?]), (libc::SYS_io_uring_setup, vec![])];
    let refuse = SeccompAction::Errno(libc::ENETUNREACH as u32);
    SeccompFilter::new(rules.into(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()
}

/// The outcome of a raw system call.
pub(super) fn checked(result: libc::c_long) -> Result<(), Errno> {
    match result {
        0.. => Ok(()),
        _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
    }
}
