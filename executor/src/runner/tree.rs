//! Owns a process tree on Linux. The runner is a subreaper, so a descendant that forks twice or calls
//! `setsid` is still found below it, and the tree is gone exactly when the runner has no child left.

#![expect(unsafe_code, reason = "sets up a process between fork and exec")]

use std::{
    collections::HashMap,
    fs, io,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Command, ExitStatus},
};

use rustix::{
    io::Errno,
    process::{self, Pid, Signal, WaitOptions},
};

/// Leaves the executor's session, and drops whatever descriptors the executor was itself handed.
pub fn detach() -> io::Result<()> {
    process::setsid()?;
    process::set_child_subreaper(Some(process::getpid()))?;
    rustix::thread::set_name(c"longarm-runner")?;
    std::env::set_current_dir("/")?;
    // SAFETY: this runs first in a new process, so nothing owns a descriptor above the standard three.
    unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, 0) };
    Ok(())
}

/// What a command's process does last before `exec`. It makes only system calls.
///
/// In a session of its own, a command has no terminal on which to ask for a password and hang.
pub fn lead_session(on_terminal: bool) -> io::Result<()> {
    process::setsid()?;
    if on_terminal {
        process::ioctl_tiocsctty(rustix::stdio::stdin())?;
    }
    // Without its runner, nothing would enforce its timeout.
    Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?)
}

pub struct Tree {
    root: Pid,
    /// How the command's own process ended.
    pub status: Option<ExitStatus>,
    pub is_gone: bool,
}

impl Tree {
    pub fn spawn(mut command: Command, on_terminal: bool) -> io::Result<Self> {
        // SAFETY: the closure only makes system calls.
        let child = unsafe { command.pre_exec(move || lead_session(on_terminal)) }.spawn()?;
        Ok(Self::of(Pid::from_child(&child)))
    }

    /// `root` is this process's child, and leads a process group.
    pub fn of(root: Pid) -> Self {
        Self { root, status: None, is_gone: false }
    }

    pub fn root(&self) -> i32 {
        self.root.as_raw_pid()
    }

    pub fn reap(&mut self) {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.root && self.status.is_none() => {
                    self.status = Some(ExitStatus::from_raw(status.as_raw()));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return,
                Err(_) => return self.is_gone = true,
            }
        }
    }

    /// Sends the signals to every descendant. One that forks meanwhile is caught by the next round.
    pub fn signal(&self, signals: &[Signal]) {
        // Until the root is reaped its number cannot be reused, and a group is signalled in one step.
        let group = self.status.is_none().then_some(self.root);
        let others = descendants().into_iter().filter(|(_, its_group)| Some(*its_group) != group);
        let others: Vec<_> = others.map(|(pid, _)| pid).collect();
        for signal in signals {
            if let Some(group) = group {
                process::kill_process_group(group, *signal).ok();
            }
            for pid in &others {
                process::kill_process(*pid, *signal).ok();
            }
        }
    }
}

/// Every process of the machine.
pub fn processes() -> impl Iterator<Item = Pid> {
    let folders = fs::read_dir("/proc").into_iter().flatten().flatten();
    folders.filter_map(|folder| folder.file_name().to_str().and_then(parse_pid))
}

/// Each descendant of this process, with its process group.
fn descendants() -> Vec<(Pid, Pid)> {
    let mut children: HashMap<Pid, Vec<(Pid, Pid)>> = HashMap::new();
    for pid in processes() {
        let Ok(stat) = fs::read(format!("/proc/{}/stat", pid.as_raw_pid())) else { continue };
        if let Some((parent, group)) = parent_and_group(&String::from_utf8_lossy(&stat)) {
            children.entry(parent).or_default().push((pid, group));
        }
    }
    let mut found = children.remove(&process::getpid()).unwrap_or_default();
    let mut next = 0;
    while let Some((pid, _)) = found.get(next) {
        let more = children.remove(pid);
        found.extend(more.into_iter().flatten());
        next += 1;
    }
    found
}

/// The program's name comes before these fields, in brackets, and may hold anything.
fn parent_and_group(stat: &str) -> Option<(Pid, Pid)> {
    let mut fields = stat.rsplit_once(") ")?.1.split(' ').skip(1);
    Some((parse_pid(fields.next()?)?, parse_pid(fields.next()?)?))
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|pid| *pid > 0)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_cannot_hide_its_parent_behind_its_name() {
        let (parent, group) = parent_and_group("77 (x) S 1 1 (y) R 42 43 43 0 -1").unwrap();
        assert_eq!((parent.as_raw_pid(), group.as_raw_pid()), (42, 43));
    }
}
