//! The two service managers, behind one set of verbs.

use std::{
    path::PathBuf,
    process::{Command, Stdio},
};

use serde::Serialize;

use crate::{ServiceError, launchd, systemd, unit::Unit};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Manager {
    Systemd,
    Launchd,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verb {
    Enable,
    Disable,
    Start,
    Stop,
    Restart,
}

/// What a manager says about a service.
#[derive(Debug, PartialEq)]
pub(crate) struct Status {
    pub state: State,
    pub pid: Option<u32>,
    /// Whether it starts with its manager.
    pub enabled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    Running,
    /// Also between two attempts.
    Starting,
    Stopping,
    Stopped,
    Failed,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Starting => "starting",
            Self::Stopping => "stopping",
            Self::Stopped => "stopped",
            Self::Failed => "failed",
        }
    }
}

impl Manager {
    pub const NATIVE: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };

    pub fn folder(self, is_system: bool) -> Option<PathBuf> {
        match (self, is_system) {
            (Self::Systemd, true) => Some("/etc/systemd/system".into()),
            (Self::Launchd, true) => Some("/Library/LaunchDaemons".into()),
            (Self::Systemd, false) => {
                let named =
                    std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
                Some(named.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("systemd/user"))
            }
            (Self::Launchd, false) => Some(std::env::home_dir()?.join("Library/LaunchAgents")),
        }
    }

    /// What stands before and after a service's name in that of its file.
    pub fn affixes(self) -> (&'static str, &'static str) {
        match self {
            Self::Systemd => ("", ".service"),
            Self::Launchd => (launchd::LABEL_PREFIX, ".plist"),
        }
    }

    pub fn render(self, unit: &Unit) -> String {
        match self {
            Self::Systemd => systemd::render(unit),
            Self::Launchd => launchd::render(unit),
        }
    }

    /// A variable's value in what [`Self::render`] wrote, in this release or an earlier one.
    pub fn read_variable(self, text: &str, name: &str) -> Option<String> {
        text.lines().find_map(|line| match self {
            Self::Systemd => systemd::read_variable(line, name),
            Self::Launchd => launchd::read_variable(line, name),
        })
    }
}

/// A program's standard output, if it succeeds.
pub(crate) fn output(command: &mut Command) -> Result<String, ServiceError> {
    let problem = match command.stdin(Stdio::null()).output() {
        Ok(done) if done.status.success() => return Ok(String::from_utf8_lossy(&done.stdout).into_owned()),
        Ok(done) if done.stderr.is_empty() => done.status.to_string(),
        Ok(done) => String::from_utf8_lossy(&done.stderr).trim().replace('\n', "\n  "),
        Err(error) => error.to_string(),
    };
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    Err(ServiceError::Manager { command: words.join(" "), problem })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_home_is_read_back_from_either_managers_unit() {
        let parts = ["a", " ", "%", "$", "\"", "'", "\\", "&", "&lt;", "<", ">", "</string>", "=", "é"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let home: String = (0..random.usize(1..8)).filter_map(|_| random.choice(parts)).collect();
            for manager in [Manager::Systemd, Manager::Launchd] {
                let text = manager.render(&Unit::example("/bin/longarm", &home));
                assert_eq!(manager.read_variable(&text, "LONGARM_EXECUTOR_HOME").as_ref(), Some(&home));
                assert_eq!(manager.read_variable(&text, "LONGARM_HOME"), None);
            }
        }
    }
}
