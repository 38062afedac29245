//! Starts a command in a process that borrows the runner's memory until `exec`, so nothing is copied.
//!
//! Whoever could trace that process could write to the runner, which is outside the sandbox. Landlock lets no
//! command trace another, so this is only for sandboxes that have it.

#![expect(unsafe_code, reason = "the standard library forks whenever a process needs setting up")]

use std::{
    convert::Infallible,
    ffi::{CString, c_char, c_int, c_void},
    io,
    mem::MaybeUninit,
    os::fd::OwnedFd,
    ptr::{null, null_mut},
};

use rustix::{
    process::{self, Pid, WaitOptions},
    stdio::{dup2_stderr, dup2_stdin, dup2_stdout},
};

use super::{signals::NOT_DEFAULT, tree::lead_session};
use crate::sandbox::Entrance;

const STACK_BYTES: usize = 64 << 10;

/// All that the new process needs, since it must not allocate.
struct Child<'a> {
    args: Strings,
    variables: Strings,
    streams: &'a [OwnedFd; 3],
    entrance: &'a Entrance,
    signal_mask: MaybeUninit<libc::sigset_t>,
    failure: Option<io::Error>,
}

/// A list as C has it.
struct Strings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl Strings {
    fn new(strings: impl Iterator<Item = impl Into<Vec<u8>>>) -> io::Result<Self> {
        let owned = strings.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { pointers: owned.iter().map(|it| it.as_ptr()).chain([null()]).collect(), _owned: owned })
    }
}

/// Returns once `program`, an absolute path, is running in a session of its own.
pub fn spawn<'a>(
    program: &str,
    args: &[String],
    variables: impl Iterator<Item = (&'a String, &'a String)>,
    streams: &[OwnedFd; 3],
    entrance: &Entrance,
) -> io::Result<Pid> {
    let mut child = Child {
        args: Strings::new([program].into_iter().chain(args.iter().map(String::as_str)))?,
        variables: Strings::new(variables.map(|(name, value)| [name, "=", value].concat()))?,
        streams,
        entrance,
        signal_mask: MaybeUninit::uninit(),
        failure: None,
    };
    // `execvpe` copies the arguments' pointers to the stack for a script that has no `#!`.
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>() + args.len());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the runner has one thread, which waits in `clone` until the new process has left its memory.
    // Signals are blocked until that process has dropped the runner's handlers.
    let started = unsafe {
        let mut all = MaybeUninit::uninit();
        libc::sigfillset(all.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, all.as_ptr(), child.signal_mask.as_mut_ptr());
        let pid = libc::clone(begin, top, flags, (&raw mut child).cast());
        let started = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
        libc::sigprocmask(libc::SIG_SETMASK, child.signal_mask.as_ptr(), null_mut());
        started
    };
    let pid = started?;
    let Some(failure) = child.failure else { return Ok(pid) };
    process::waitpid(Some(pid), WaitOptions::empty())?;
    Err(failure)
}

extern "C" fn begin(child: *mut c_void) -> c_int {
    // SAFETY: `spawn` passed its `Child`, and does not run meanwhile.
    let child = unsafe { &mut *child.cast::<Child>() };
    let Err(failure) = child.exec();
    child.failure = Some(failure);
    // SAFETY: it ends this process, and runs none of the runner's code on the way.
    unsafe { libc::_exit(127) }
}

impl Child<'_> {
    fn exec(&self) -> io::Result<Infallible> {
        let [stdin, stdout, stderr] = self.streams;
        dup2_stdin(stdin)?;
        dup2_stdout(stdout)?;
        dup2_stderr(stderr)?;
        self.entrance.enter()?;
        lead_session(false)?;
        // SAFETY: these are system calls on this process's own signals, and on lists that end in null.
        unsafe {
            for signal in NOT_DEFAULT {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::sigprocmask(libc::SIG_SETMASK, self.signal_mask.as_ptr(), null_mut());
            libc::execvpe(
                self.args.pointers[0],
                self.args.pointers.as_ptr(),
                self.variables.pointers.as_ptr(),
            );
        }
        Err(io::Error::last_os_error())
    }
}
