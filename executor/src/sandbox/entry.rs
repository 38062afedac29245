//! A prepared sandbox, and how a command gets into it.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::process::Command;

use rustix::pty::OpenptFlags;
use serde::{Deserialize, Serialize};

/// The most descriptors that a [`Cell`] has.
pub const MAX_FDS: usize = 8;

/// One workspace's sandbox, ready to be entered any number of times.
#[derive(Debug, Default)]
pub struct Cell {
    pub(super) entry: Entry,
    pub(super) fds: Vec<OwnedFd>,
}

impl Cell {
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// What [`Entry::command`] needs, in order.
    pub fn fds(&self) -> Vec<BorrowedFd<'_>> {
        self.fds.iter().map(AsFd::as_fd).collect()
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
    Container(super::container::Target),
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
    pub fn open_terminal(&self, fds: &[OwnedFd], flags: OpenptFlags) -> io::Result<OwnedFd> {
        #[cfg(target_os = "linux")]
        if let Way::Linux(confinement) = &self.way
            && let Some(folder) = confinement.terminals(fds)
        {
            return Ok(rustix::fs::openat(folder, "ptmx", flags.into(), rustix::fs::Mode::empty())?);
        }
        Ok(rustix::pty::openpt(flags)?)
    }

    /// The command that runs `launch` in the sandbox. The caller adds its standard streams.
    pub fn command(&self, fds: Vec<OwnedFd>, launch: &Launch) -> io::Result<Command> {
        let mut command = Command::new(launch.program);
        command.args(launch.args).env_clear().envs(launch.env).envs(&self.variables);
        match &self.way {
            Way::Unconfined => {
                command.current_dir(launch.directory);
            }
            #[cfg(target_os = "linux")]
            Way::Linux(confinement) => confinement.attach(&mut command, fds, launch.directory)?,
            Way::Container(target) => command = target.command(launch, &self.variables)?,
        }
        Ok(command)
    }
}
