//! Why a service could not be installed, found or controlled. No message repeats a variable's value.

use std::{
    io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error(
        "`service` needs systemd or launchd, which this system does not have\n  \
         On Windows, have Task Scheduler run `longarm-executor run` at logon. docs/platforms.md has the command."
    )]
    Unsupported,
    #[error(transparent)]
    Home(#[from] longarm_config::HomeError),
    #[error("cannot {action} {}: {problem}", path.display())]
    File { action: &'static str, path: PathBuf, problem: io::Error },
    #[error("cannot use the home folder {}: {problem}\n  Create it, and give it to the service's account.", path.display())]
    HomeFolder { path: PathBuf, problem: io::Error },
    #[error("{0:?} has control characters or is not UTF-8, so a unit cannot hold it\n  Use another name.")]
    NotText(String),
    #[error("there is no account named {0:?}\n  Create it first, as with `useradd --create-home NAME`.")]
    NoAccount(String),
    #[error("only root can name another account\n  Leave out `--user`, or use sudo.")]
    OtherAccount,
    #[error("{0} is a system service, which only root can change\n  Run the same command with sudo.")]
    NeedsRoot(String),
    #[error("{account} cannot run {}: {problem}\n  Copy it to /usr/local/bin, and run it from there.", program.display())]
    OutOfReach { account: String, program: PathBuf, problem: io::Error },
    #[error("this user has no home folder to keep a unit in\n  Set HOME.")]
    NoUnitFolder,
    #[error("no service is installed for {}\n  `{command} install` installs one.{others}", home.display())]
    NotInstalled { home: PathBuf, command: String, others: String },
    #[error("`--env` takes the name of a variable that is set, and {0} is not one\n  Export it first.")]
    Unset(String),
    #[error("{}, line {line}: {problem}\n  Write each line as NAME=value, or NAME='value'.", file.display())]
    Variables { file: PathBuf, line: usize, problem: &'static str },
    #[error("`{command}` failed: {problem}")]
    Manager { command: String, problem: String },
    #[error("the service {name} {what}\n  It keeps trying. For its log: {log}")]
    DidNotStart { name: String, what: String, log: String },
}

pub(crate) trait Context<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, ServiceError>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, ServiceError> {
        self.map_err(|problem| ServiceError::File { action, path: path.to_owned(), problem })
    }
}
