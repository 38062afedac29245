//! Makes namespaces in a short-lived child, and keeps them alive by their descriptors.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{DumpableBehavior, Pid, Signal, WaitOptions};
use rustix::thread::UnshareFlags;

use super::enter::{Handle, checked};
use super::mounts::{FRESH, Plan};
use crate::sandbox::SandboxError;

/// Where the right to mount comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Privilege {
    Root,
    UserNamespace,
}

pub(super) struct Namespaces {
    /// In the order in which to join them.
    pub handles: Vec<(Handle, OwnedFd)>,
    /// The file systems that exist only in there.
    pub fresh: Vec<OwnedFd>,
}

pub(super) fn probe() -> Result<Privilege, String> {
    let attempt = |privilege| create(privilege, true, Plan::probe()).map(|_| privilege);
    attempt(Privilege::Root).or_else(|_| attempt(Privilege::UserNamespace)).map_err(|error| match error {
        SandboxError::Setup { cause, .. } => cause.to_string(),
        other => other.to_string(),
    })
}

pub(super) fn create(
    privilege: Privilege,
    network: bool,
    mut plan: Plan,
) -> Result<Namespaces, SandboxError> {
    let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let maps = [format!("{uid} {uid} 1"), format!("{gid} {gid} 1")];
    let (mut ours, theirs) = UnixStream::pair().map_err(SandboxError::at("make a socket"))?;

    // SAFETY: the child makes only system calls, on memory prepared above, and ends in `_exit`.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        drop(ours);
        let outcome =
            unshare(privilege, network, &maps).map_err(|errno| (0, errno)).and_then(|()| plan.carry_out());
        let (step, errno) = outcome.err().map_or((0, 0), |(step, errno)| (step as u32, errno.raw_os_error()));
        let report = (u64::from(step) << 32) | u64::from(errno.unsigned_abs());
        let _ = rustix::io::write(&theirs, &report.to_ne_bytes());
        // Waits to be killed, or for the executor's end of the socket to close.
        let _ = rustix::io::read(&theirs, &mut [0]);
        // SAFETY: ends the child without running the executor's exit handlers.
        unsafe { libc::_exit(0) }
    }
    let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
    let holder = Holder(pid.map_err(SandboxError::at("start a process"))?);
    drop(theirs);

    let mut report = [0; 8];
    ours.read_exact(&mut report).map_err(SandboxError::at("make its namespaces"))?;
    let report = u64::from_ne_bytes(report);
    if report as u32 != 0 {
        let cause = io::Error::from_raw_os_error(report as i32);
        return Err(SandboxError::Setup { step: plan.describe((report >> 32) as usize), cause });
    }
    holder.namespaces(privilege, network).map_err(SandboxError::at("open its namespaces"))
}

/// The child, which is needed only until its namespaces have been opened.
struct Holder(Pid);

impl Holder {
    fn namespaces(&self, privilege: Privilege, network: bool) -> io::Result<Namespaces> {
        let open =
            |path: &str| File::open(format!("/proc/{}/{path}", self.0.as_raw_nonzero())).map(OwnedFd::from);
        let mut handles = Vec::new();
        if privilege == Privilege::UserNamespace {
            handles.push((Handle::Namespace, open("ns/user")?));
        }
        if !network {
            handles.push((Handle::Namespace, open("ns/net")?));
        }
        handles.push((Handle::Namespace, open("ns/mnt")?));
        handles.push((Handle::Namespace, open("ns/ipc")?));
        let locate = |path: &str| {
            let path = format!("/proc/{}/root{path}", self.0.as_raw_nonzero());
            rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()
        };
        handles.extend(locate("/dev/pts").map(|folder| (Handle::Terminals, folder)));
        let fresh = FRESH.iter().map(|(path, ..)| *path).chain(["/dev/ptmx"]).filter_map(locate).collect();
        Ok(Namespaces { handles, fresh })
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(self.0, Signal::KILL);
        let _ = rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(self.0), WaitOptions::empty()));
    }
}

fn unshare(privilege: Privilege, network: bool, [uids, gids]: &[String; 2]) -> Result<(), Errno> {
    let mut flags = UnshareFlags::NEWNS | UnshareFlags::NEWIPC;
    flags.set(UnshareFlags::NEWUSER, privilege == Privilege::UserNamespace);
    flags.set(UnshareFlags::NEWNET, !network);
    // Otherwise the child's files in /proc would belong to root.
    rustix::process::set_dumpable_behavior(DumpableBehavior::Dumpable)?;
    // SAFETY: the table of file descriptors is not among what is unshared.
    unsafe { rustix::thread::unshare_unsafe(flags) }?;
    if privilege == Privilege::UserNamespace {
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", uids)?;
        write(c"/proc/self/gid_map", gids)?;
    }
    if network { Ok(()) } else { raise_loopback() }
}

fn write(path: &CStr, text: &str) -> Result<(), Errno> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes()).map(drop)
}

/// With no network, a project's tests can still talk to the servers that they start.
fn raise_loopback() -> Result<(), Errno> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: `ifreq` is plain data, for which zeroes are valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: this request reads one `ifreq`, which outlives the call.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) }.into())
}
