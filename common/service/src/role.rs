//! What differs between the two programs that can be a service.

use std::path::{Path, PathBuf};

use crate::{ServiceError, Variables, Wanted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Coordinator,
    Executor,
}

impl Role {
    /// The program's name, which is also that of its service and of its default home.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Coordinator => "longarm",
            Self::Executor => "longarm-executor",
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Coordinator => "longarm coordinator",
            Self::Executor => "longarm executor",
        }
    }

    pub(crate) fn foreground_command(self) -> &'static str {
        match self {
            Self::Coordinator => "longarm serve",
            Self::Executor => "longarm-executor run",
        }
    }

    pub(crate) fn home_variable(self) -> &'static str {
        match self {
            Self::Coordinator => "LONGARM_HOME",
            Self::Executor => "LONGARM_EXECUTOR_HOME",
        }
    }

    pub(crate) fn home(self) -> Result<PathBuf, ServiceError> {
        Ok(match self {
            Self::Coordinator => longarm_config::coordinator_home()?,
            Self::Executor => longarm_config::executor_home()?,
        })
    }

    /// Where the output goes under launchd, which has no journal.
    pub(crate) fn log(self, home: &Path) -> PathBuf {
        home.join(match self {
            Self::Coordinator => "server.log",
            Self::Executor => "executor.log",
        })
    }

    /// `longarm down` ends a coordinator with SIGTERM where it may not ask the manager, and that must last.
    pub(crate) fn restarts_after_success(self) -> bool {
        self == Self::Executor
    }
}

/// The program's own part in being a service.
pub trait Server {
    const ROLE: Role;
    /// Its own options of `service install`.
    type Options: clap::Args;
    type Error: From<ServiceError>;

    /// The arguments that lead from the binary's command line to the one that has `service`.
    fn prefix(&self) -> &[&str];

    /// The subcommand that serves, with its options.
    fn words(&self, options: &Self::Options) -> Result<Vec<String>, Self::Error>;

    /// Checks the settings, and does what needs a person at hand. It runs as the service's account, and
    /// returns the variables that the settings read.
    fn prepare(&self, options: &Self::Options, preparation: &Preparation) -> Result<Wanted, Self::Error>;

    /// Runs in the service's process before each start, and may add to the subcommand.
    fn before_start(&self, _words: &mut Vec<String>) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Whether the process `pid` has started up in `home`.
    fn is_ready(&self, home: &Path, pid: u32) -> bool;
}

pub struct Preparation<'a> {
    /// It exists.
    pub home: &'a Path,
    /// This process's variables, over those that an earlier installation saved.
    pub variables: &'a Variables,
    /// Whether the service is about to be started.
    pub starts: bool,
}
