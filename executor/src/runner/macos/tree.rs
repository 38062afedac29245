//! Owns a process tree on macOS, where an orphan goes to `launchd` and cannot be adopted.
//!
//! A process counts as the command's if it is in its session, has its call's variable, or descends from one
//! that counts. A daemon that leaves the session and also clears its environment is not found.

#![expect(unsafe_code, reason = "sets up a process between fork and exec, and reads the process table")]

use std::{
    fs, io,
    mem::MaybeUninit,
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus},
    time::{SystemTime, UNIX_EPOCH},
};

use rustix::process::{self, Pid, Signal};
use uuid::Uuid;

use super::{CALL_VARIABLE, call_of};

/// More than macOS allows.
const MAX_PROCESSES: usize = 1 << 16;

/// Leaves the executor's session, and drops whatever descriptors the executor was itself handed.
pub fn detach() -> io::Result<()> {
    extern "C" fn wake(_: libc::c_int) {
        // SAFETY: `raise` is async-signal-safe.
        unsafe { libc::raise(libc::SIGCHLD) };
    }
    process::setsid()?;
    std::env::set_current_dir("/")?;
    let names = fs::read_dir("/dev/fd")?.flatten().map(|entry| entry.file_name());
    let inherited: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    // SAFETY: this runs first in a new process, so nothing owns a descriptor above the standard three.
    unsafe {
        for fd in inherited.into_iter().filter(|fd| *fd > 2) {
            libc::close(fd);
        }
        libc::signal(libc::SIGALRM, wake as extern "C" fn(libc::c_int) as libc::sighandler_t);
    }
    Ok(())
}

pub struct Tree {
    child: Child,
    call: Option<Uuid>,
    /// No descendant is older, in seconds since the Unix epoch.
    since: u64,
    /// Once the root's session is empty, its number may be given to another.
    has_session: bool,
    members: Vec<Process>,
    /// How the command's own process ended.
    pub status: Option<ExitStatus>,
    pub is_gone: bool,
}

impl Tree {
    /// In a session of its own, a command has no terminal on which to ask for a password and hang.
    pub fn spawn(mut command: Command, on_terminal: bool) -> io::Result<Self> {
        let lead_session = move || {
            process::setsid()?;
            if on_terminal {
                process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            Ok(())
        };
        let marker = command.get_envs().find(|(name, _)| *name == CALL_VARIABLE);
        let call = marker.and_then(|(_, value)| value?.to_str()?.parse().ok());
        let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        // SAFETY: the closure only makes system calls.
        let child = unsafe { command.pre_exec(lead_session) }.spawn()?;
        Ok(Self { child, call, since, has_session: true, members: Vec::new(), status: None, is_gone: false })
    }

    pub fn root(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn reap(&mut self) {
        self.status = self.status.or_else(|| self.child.try_wait().ok().flatten());
        if self.status.is_none() || self.is_gone {
            return;
        }
        if self.members.is_empty() || !self.members.iter().all(Process::is_alive) {
            self.find_members();
        }
        self.is_gone = self.members.is_empty();
        // SAFETY: it only sets a timer. An orphan's end sends no SIGCHLD, so the timer's handler does.
        unsafe { libc::alarm(u32::from(!self.is_gone)) };
    }

    /// Sends the signals to every descendant. One that forks meanwhile is caught by the next round.
    pub fn signal(&mut self, signals: &[Signal]) {
        self.find_members();
        for signal in signals {
            for member in &self.members {
                process::kill_process(member.pid, *signal).ok();
            }
        }
    }

    fn find_members(&mut self) {
        let root = Pid::from_child(&self.child);
        let mut others: Vec<_> =
            processes().filter_map(Process::read).filter(|it| it.started.0 >= self.since).collect();
        let in_session = |it: &Process| process::getsid(Some(it.pid)) == Ok(root);
        let is_reused = self.status.is_some() && others.iter().any(|it| it.pid == root);
        self.has_session &= !is_reused && others.iter().any(in_session);
        let belongs = |it: &mut Process| {
            self.has_session && in_session(it)
                || self.members.iter().any(|known| known.is(it))
                || self.call.is_some() && call_of(it.pid.as_raw_pid()) == self.call
        };
        let mut found: Vec<_> = others.extract_if(.., belongs).collect();
        let mut next = 0;
        while let Some(parent) = found.get(next).map(|member| member.pid) {
            found.extend(others.extract_if(.., |it| it.parent == Some(parent)));
            next += 1;
        }
        self.members = found;
    }
}

struct Process {
    pid: Pid,
    parent: Option<Pid>,
    /// Seconds and microseconds. It tells this process from a later one with its number.
    started: (u64, u64),
}

impl Process {
    /// `None` for one that has ended, or that is another user's.
    fn read(pid: Pid) -> Option<Self> {
        let mut info = MaybeUninit::<libc::proc_bsdinfo>::zeroed();
        let size = size_of_val(&info) as i32;
        // SAFETY: `size` is the buffer's, and any bytes are a valid structure.
        let (filled, info) = unsafe {
            let filled = libc::proc_pidinfo(
                pid.as_raw_pid(),
                libc::PROC_PIDTBSDINFO,
                0,
                info.as_mut_ptr().cast(),
                size,
            );
            (filled, info.assume_init())
        };
        (filled == size && info.pbi_status != libc::SZOMB).then(|| Self {
            pid,
            parent: Pid::from_raw(info.pbi_ppid as i32),
            started: (info.pbi_start_tvsec, info.pbi_start_tvusec),
        })
    }

    fn is(&self, other: &Self) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
    }

    fn is_alive(&self) -> bool {
        Self::read(self.pid).is_some_and(|now| now.is(self))
    }
}

/// Every process of the machine.
pub fn processes() -> impl Iterator<Item = Pid> {
    let mut pids = vec![0_i32; MAX_PROCESSES];
    // SAFETY: the size is the buffer's, in bytes.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&*pids) as i32) };
    pids.into_iter().take(count.max(0) as usize).filter_map(Pid::from_raw)
}
