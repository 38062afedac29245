//! An installed service: finding a home folder's, and starting and stopping it.

use std::{
    fs,
    path::{Path, PathBuf},
    thread::sleep,
    time::{Duration, Instant, SystemTime},
};

use crate::{
    Role, ServiceError, Variables,
    account::is_root,
    launchd,
    manager::{Manager, State, Status, Verb},
    systemd,
    unit::{MARK, RESTART_SECONDS},
    variables,
};

const MANAGER: Manager = Manager::NATIVE;
/// Covers a download of PostgreSQL, and its recovery after a crash.
const START_LIMIT: Duration = Duration::from_secs(600);
/// By then a manager has made its next attempt.
const APPEAR_LIMIT: Duration = Duration::from_secs(RESTART_SECONDS as u64 + 2);
const POLL: Duration = Duration::from_millis(10);
/// The manager is asked more seldom than the home folder, since that takes a process.
const POLLS_PER_QUESTION: u32 = 25;

pub struct Service {
    pub(crate) role: Role,
    pub(crate) name: String,
    pub(crate) is_system: bool,
    pub(crate) file: PathBuf,
    pub(crate) home: PathBuf,
}

impl Service {
    /// The service of a home folder: this user's own, or else the system's.
    pub fn of(role: Role, home: &Path) -> Option<Self> {
        let real = home.canonicalize().ok();
        let is_same = |other: &Path| other == home || real.is_some() && other.canonicalize().ok() == real;
        Self::all(role).into_iter().find(|service| is_same(&service.home))
    }

    /// The role's services, for any home.
    pub(crate) fn all(role: Role) -> Vec<Self> {
        let (before, after) = MANAGER.affixes();
        let mut found = Vec::new();
        for is_system in [false, true].into_iter().filter(|is_system| *is_system || !is_root()) {
            let entries = MANAGER.folder(is_system).and_then(|folder| fs::read_dir(folder).ok());
            found.extend(entries.into_iter().flatten().flatten().filter_map(|entry| {
                let file_name = entry.file_name().into_string().ok()?;
                let name = file_name.strip_prefix(before)?.strip_suffix(after)?.to_owned();
                name.starts_with(role.name()).then_some(())?;
                let text = fs::read_to_string(entry.path()).ok().filter(|text| text.contains(MARK))?;
                let home = MANAGER.read_variable(&text, role.home_variable())?.into();
                Some(Self { role, name, is_system, file: entry.path(), home })
            }));
        }
        found
    }

    /// The home folder's service, or else one with the first name that no file has.
    pub(crate) fn planned(role: Role, home: &Path) -> Result<Self, ServiceError> {
        if let Some(service) = Self::of(role, home) {
            return Ok(service);
        }
        let (is_system, (before, after)) = (is_root(), MANAGER.affixes());
        let folder = MANAGER.folder(is_system).ok_or(ServiceError::NoUnitFolder)?;
        let (mut name, mut number) = (role.name().to_owned(), 1);
        loop {
            let file = folder.join(format!("{before}{name}{after}"));
            if file.symlink_metadata().is_err() {
                return Ok(Self { role, name, is_system, file, home: home.into() });
            }
            number += 1;
            name = format!("{}-{number}", role.name());
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn file_name(&self) -> String {
        self.file.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether this user may start, stop or change it.
    pub fn is_own(&self) -> bool {
        !self.is_system || is_root()
    }

    /// A command that shows its log.
    pub fn log_command(&self) -> String {
        match MANAGER {
            Manager::Systemd => systemd::log_command(self),
            Manager::Launchd => format!("tail {:?}", self.role.log(&self.home)),
        }
    }

    /// Whether a running manager knows of it.
    pub fn is_managed(&self) -> bool {
        self.status().is_some()
    }

    pub fn pid(&self) -> Option<u32> {
        self.status()?.pid
    }

    /// The variables that are saved for it.
    pub fn variables(&self) -> Result<Variables, ServiceError> {
        variables::load(&self.home)
    }

    /// Starts it if this user may, and returns whether its manager is now running it.
    pub fn try_start(&self) -> Result<bool, ServiceError> {
        match self.status() {
            Some(_) if self.is_own() => self.act(Verb::Start).map(|()| true),
            status => Ok(status.is_some_and(|it| matches!(it.state, State::Running | State::Starting))),
        }
    }

    /// Stops it if this user may, and returns whether that ended anything.
    pub fn try_stop(&self) -> Result<bool, ServiceError> {
        let is_active = self.status().is_some_and(|it| !matches!(it.state, State::Stopped | State::Failed));
        if is_active && self.is_own() { self.act(Verb::Stop).map(|()| true) } else { Ok(false) }
    }

    /// Waits until `is_ready` holds for its process, and fails if that ends first. `since` is when it was started.
    pub fn wait(&self, since: SystemTime, is_ready: impl Fn(u32) -> bool) -> Result<(), ServiceError> {
        let (began, mut first) = (Instant::now(), None);
        let what = loop {
            let pid = self.pid();
            first = first.or(pid);
            if pid != first || first.is_none() && began.elapsed() > APPEAR_LIMIT {
                break match last_error(&self.log_since(since)) {
                    Some(reason) => format!("did not start: {reason}"),
                    // A journal that is kept only in memory is closed to ordinary users.
                    None => format!("did not start\n  To see why, run `{}`.", self.role.foreground_command()),
                };
            } else if began.elapsed() > START_LIMIT {
                break format!("is not ready after {} s", START_LIMIT.as_secs());
            }
            for _ in 0..POLLS_PER_QUESTION {
                if pid.is_some_and(&is_ready) {
                    return Ok(());
                }
                sleep(POLL);
            }
        };
        Err(ServiceError::DidNotStart { name: self.name.clone(), what, log: self.log_command() })
    }

    /// `None` where no manager knows of it.
    pub(crate) fn status(&self) -> Option<Status> {
        match MANAGER {
            Manager::Systemd => systemd::status(self),
            Manager::Launchd => launchd::status(self),
        }
    }

    pub(crate) fn act(&self, verb: Verb) -> Result<(), ServiceError> {
        match MANAGER {
            Manager::Systemd => systemd::act(self, verb),
            Manager::Launchd => launchd::act(self, verb),
        }
    }

    /// Tells the manager that the file has changed. Fails if there is no manager.
    pub(crate) fn refresh(&self) -> Result<(), ServiceError> {
        match MANAGER {
            Manager::Systemd => systemd::refresh(self),
            Manager::Launchd => launchd::reach(self),
        }
    }

    /// The manager's own command that enables and starts it.
    pub(crate) fn start_command(&self) -> String {
        match MANAGER {
            Manager::Systemd => systemd::start_command(self),
            Manager::Launchd => launchd::start_command(self),
        }
    }

    /// What to say if it runs only while its user is logged in.
    pub(crate) fn logout_advice(&self) -> Option<&'static str> {
        match MANAGER {
            _ if self.is_system => None,
            Manager::Systemd => (!systemd::lingers()).then_some(
                "It starts when you log in, and ends with its commands when you log out. To have it run from \
                 boot:\n  loginctl enable-linger",
            ),
            Manager::Launchd => Some(
                "It starts when you log in, and ends when you log out. To have it run from boot, uninstall it, \
                 and install it with sudo and `--user`.",
            ),
        }
    }

    fn log_since(&self, since: SystemTime) -> String {
        match MANAGER {
            Manager::Systemd => systemd::log_since(self, since),
            Manager::Launchd => launchd::log_tail(&self.role.log(&self.home)),
        }
    }
}

/// The last error that a program ended with, and its indented advice.
fn last_error(log: &str) -> Option<String> {
    let log = longarm_telemetry::with_plain_exit_errors(log);
    let lines: Vec<_> = log.lines().collect();
    let start = lines.iter().rposition(|line| line.starts_with("error: "))?;
    let advice = lines[start + 1..].iter().take_while(|line| line.starts_with("  ")).count();
    Some(lines[start..=start + advice].join("\n").strip_prefix("error: ")?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::last_error;

    #[test]
    fn the_reason_for_a_failure_is_the_last_error_with_its_advice() {
        let log = "error: old\n2026 INFO a\nerror: cause\n  Fix.\n2026 INFO b\n";
        assert_eq!(last_error(log).unwrap(), "cause\n  Fix.");
        assert_eq!(last_error("2026 INFO a\n"), None);
    }
}
