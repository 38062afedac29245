//! A prepared sandbox, and how a command gets into it.

use std::collections::BTreeMap;
use std::io;
#[cfg(unix)]
use std::os::fd::{BorrowedFd, OwnedFd};
#[cfg(windows)]
use std::os::windows::io::{BorrowedHandle as BorrowedFd, OwnedHandle as OwnedFd};
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::SandboxConfig;

/// The most descriptors that a [`Cell`] has.
#[cfg(unix)]
pub const MAX_FDS: usize = 8;

/// One workspace's sandbox, ready to be entered any number of times.
#[derive(Debug, Default)]
pub struct Cell {
    pub(super) entry: Entry,
    pub(super) fds: Vec<OwnedFd>,
}

impl Cell {
    /// Windows has no sandbox, but its job objects have limits.
    pub(super) fn unconfined(config: &SandboxConfig) -> Self {
        let limits = (cfg!(windows) && config.enabled).then(|| Limits {
            memory_bytes: config.max_memory_bytes(),
            processes: config.max_processes.map(Into::into),
        });
        let way = limits.map_or(Way::Unconfined, Way::Limited);
        Self { entry: Entry { way, ..Entry::default() }, fds: Vec::new() }
    }

    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// What [`Entry::command`] needs, in order.
    pub fn fds(&self) -> Vec<BorrowedFd<'_>> {
        #[cfg(unix)]
        let borrow = std::os::fd::AsFd::as_fd;
        #[cfg(windows)]
        let borrow = std::os::windows::io::AsHandle::as_handle;
        self.fds.iter().map(borrow).collect()
    }
}

/// The part of a [`Cell`] that can be sent to a runner as data. The default confines nothing.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Entry {
    /// Set on top of the command's environment.
    pub(super) variables: BTreeMap<String, String>,
    pub(super) way: Way,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) enum Way {
    #[default]
    Unconfined,
    #[cfg(target_os = "linux")]
    Linux(super::linux::Confinement),
    #[cfg(target_os = "linux")]
    Container(super::container::Target),
    #[cfg(target_os = "macos")]
    Seatbelt(super::seatbelt::Profile),
    /// Unconfined, but for the limits of a job object.
    Limited(Limits),
}

/// What one command and its descendants may use together.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Limits {
    pub memory_bytes: Option<u64>,
    pub processes: Option<u64>,
}

/// A program to start.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub program: &'a str,
    pub args: &'a [String],
    /// The whole environment.
    pub env: &'a BTreeMap<String, String>,
    pub directory: &'a Path,
}

impl Entry {
    /// Opens the controlling side of a new terminal, whose other side has a name in the sandbox.
    #[cfg(unix)]
    #[cfg_attr(target_os = "macos", expect(unused_variables, reason = "its sandbox has no descriptors"))]
    pub fn open_terminal(&self, fds: &[OwnedFd], flags: rustix::pty::OpenptFlags) -> io::Result<OwnedFd> {
        #[cfg(target_os = "linux")]
        if let Way::Linux(confinement) = &self.way
            && let Some(folder) = confinement.terminals(fds)
        {
            return Ok(rustix::fs::openat(folder, "ptmx", flags.into(), rustix::fs::Mode::empty())?);
        }
        Ok(rustix::pty::openpt(flags)?)
    }

    #[cfg(windows)]
    pub fn limits(&self) -> Limits {
        if let Way::Limited(limits) = self.way { limits } else { Limits::default() }
    }

    #[cfg(target_os = "linux")]
    pub fn under_landlock(&self) -> Option<&super::linux::Confinement> {
        if let Way::Linux(confinement) = &self.way {
            confinement.has_landlock().then_some(confinement)
        } else {
            None
        }
    }

    /// A command's whole environment, given what it would have outside the sandbox.
    pub fn variables<'a>(
        &'a self,
        env: &'a BTreeMap<String, String>,
    ) -> impl Iterator<Item = (&'a String, &'a String)> {
        env.iter().filter(|(name, _)| !self.variables.contains_key(*name)).chain(&self.variables)
    }

    fn program(&self, launch: &Launch) -> Command {
        let program = launch.program;
        #[cfg(target_os = "macos")]
        if let Way::Seatbelt(profile) = &self.way {
            return profile.command(program);
        }
        #[cfg(windows)]
        let program = crate::environment::locate_program(program, launch.env, launch.directory);
        Command::new(program)
    }

    /// The command that runs `launch` in the sandbox. The caller adds its standard streams.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux has descriptors"))]
    pub fn command(&self, fds: Vec<OwnedFd>, launch: &Launch) -> io::Result<Command> {
        let mut command = self.program(launch);
        command.args(launch.args).env_clear().envs(self.variables(launch.env));
        match &self.way {
            #[cfg(target_os = "linux")]
            Way::Linux(confinement) => confinement.attach(&mut command, fds, launch.directory)?,
            #[cfg(target_os = "linux")]
            Way::Container(target) => command = target.command(launch, &self.variables)?,
            Way::Unconfined | Way::Limited(_) => {
                command.current_dir(launch.directory);
            }
            #[cfg(target_os = "macos")]
            Way::Seatbelt(_) => {
                command.current_dir(launch.directory);
            }
        }
        Ok(command)
    }
}
