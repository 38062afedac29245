//! Owns a process tree on Windows. A process is in its job object before its first instruction, and so is all
//! that it starts. The kernel ends them when the job's one handle closes, even if its holder was killed.

#![expect(unsafe_code, reason = "the standard library has no job objects")]

use std::{
    io,
    os::windows::{
        io::{AsRawHandle, FromRawHandle, OwnedHandle},
        process::CommandExt,
    },
    process::Command,
    ptr::{null, null_mut},
};

use tokio::process::Child;
use windows_sys::Win32::{
    Foundation::{HANDLE, HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, SetHandleInformation},
    System::{
        Diagnostics::ToolHelp::{
            CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
        },
        JobObjects::*,
        Threading::{CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME},
    },
};

use crate::sandbox::Limits;

/// The exit code of what a runner ends. It is what a Unix shell reports for SIGKILL.
pub const KILLED: i32 = 137;

/// Dropping it ends the tree.
pub struct Tree(OwnedHandle);

impl Tree {
    /// `flags` are further creation flags.
    pub fn spawn(mut command: Command, flags: u32, limits: Limits) -> io::Result<(Self, Child)> {
        let tree = Self::new(limits)?;
        keep_own_streams();
        command.creation_flags(flags | CREATE_SUSPENDED);
        let child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let (process, pid) = child.raw_handle().zip(child.id()).ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: both handles are open.
        checked(unsafe { AssignProcessToJobObject(tree.0.as_raw_handle(), process) })?;
        resume(pid)?;
        Ok((tree, child))
    }

    fn new(Limits { memory_bytes, processes }: Limits) -> io::Result<Self> {
        // A crash must not wait for someone to close its dialog.
        let flags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
            | memory_bytes.map_or(0, |_| JOB_OBJECT_LIMIT_JOB_MEMORY)
            | processes.map_or(0, |_| JOB_OBJECT_LIMIT_ACTIVE_PROCESS);
        let limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION {
            BasicLimitInformation: JOBOBJECT_BASIC_LIMIT_INFORMATION {
                LimitFlags: flags,
                ActiveProcessLimit: processes.unwrap_or(0).try_into().unwrap_or(u32::MAX),
                ..Default::default()
            },
            JobMemoryLimit: memory_bytes.unwrap_or(0).try_into().unwrap_or(usize::MAX),
            ..Default::default()
        };
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is new, and the structure is the one that its class names.
        unsafe {
            let job = own(CreateJobObjectW(null(), null()))?;
            checked(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size))?;
            Ok(Self(job))
        }
    }

    /// Windows has no signal that asks a console program to end and that it can be relied on to get.
    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED as u32) };
    }

    pub fn is_gone(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&counts) as u32);
        // SAFETY: the handle is open, and the structure is the one that its class names.
        let known = unsafe {
            QueryInformationJobObject(
                self.0.as_raw_handle(),
                class,
                (&raw mut counts).cast(),
                size,
                null_mut(),
            )
        };
        known != 0 && counts.ActiveProcesses == 0
    }
}

/// A child inherits every handle that can be inherited, whatever streams it is given. Whoever reads this
/// process's output would then see no end until that child's.
pub fn keep_own_streams() {
    for stream in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: it changes a flag, and only fails where there is no such stream.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// The standard library does not keep the handle of a new process's thread.
fn resume(pid: u32) -> io::Result<()> {
    let mut entry = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    let mut outcome = Err(io::Error::other("its first thread cannot be found"));
    // SAFETY: the handles are new, and the entry states its own size.
    unsafe {
        let threads = own(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        let mut has_entry = Thread32First(threads.as_raw_handle(), &raw mut entry) != 0;
        while has_entry {
            if entry.th32OwnerProcessID == pid
                && let Ok(thread) = own(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))
                && ResumeThread(thread.as_raw_handle()) != u32::MAX
            {
                outcome = Ok(());
            }
            has_entry = Thread32Next(threads.as_raw_handle(), &raw mut entry) != 0;
        }
    }
    outcome
}

/// # Safety
///
/// `handle` is what a call has just returned, and nothing else owns it.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: as the caller promises.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
