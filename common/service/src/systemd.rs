//! systemd: a unit's text, `systemctl` and the journal.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::{SystemTime, UNIX_EPOCH},
};

use crate::{
    Service, ServiceError,
    account::{self, Account},
    manager::{State, Status, Verb, output},
    unit::{MARK, RESTART_SECONDS, STOP_SECONDS, Unit},
};

pub(crate) fn render(unit: &Unit) -> String {
    let Unit { role, name, is_system, program, .. } = unit;
    // systemd refuses most of these in a program's path, however they are escaped.
    let is_plain = !program.contains(['"', '\'', '\\', '$', '*', '?', '[']);
    let launcher: &[&str] = if is_plain { &[] } else { &["/bin/sh", "-c", r#"exec "$0" "$@""#] };
    let words = launcher.iter().copied().chain([program].into_iter().chain(&unit.words).map(String::as_str));
    let command: Vec<_> = words.map(|word| quote(&word.replace('$', "$$"))).collect();

    let only_if = |condition: bool, lines: &str| if condition { format!("{lines}\n") } else { String::new() };
    let network = only_if(*is_system, "Wants=network-online.target\nAfter=network-online.target");
    let installed = only_if(is_plain, &format!("ConditionFileIsExecutable={}", program.replace('%', "%%")));
    let account = unit.account.as_ref().map(|name| format!("User={}\n", name.replace('%', "%%")));
    format!(
        "# {MARK}\n\
         # Keep your own changes in a drop-in, with `systemctl edit`.\n\
         [Unit]\n\
         Description={description}\n\
         {network}{installed}\
         StartLimitIntervalSec=0\n\
         \n\
         [Service]\n\
         Type=exec\n\
         {account}{variables}\
         ExecStart={command}\n\
         ExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\n\
         SyslogIdentifier={name}\n\
         Restart={restart}\n\
         RestartForceExitStatus=SIGHUP\n\
         RestartSec={RESTART_SECONDS}\n\
         TimeoutStopSec={STOP_SECONDS}\n\
         # Running commands outlive a restart, and one that runs out of memory does not stop the service.\n\
         KillMode=process\n\
         OOMPolicy=continue\n\
         \n\
         [Install]\n\
         WantedBy={target}\n",
        description = role.description(),
        account = account.unwrap_or_default(),
        variables = unit.variables().map(|(name, value)| variable(name, value)).collect::<String>(),
        command = command.join(" "),
        restart = if role.restarts_after_success() { "always" } else { "on-failure" },
        target = if *is_system { "multi-user.target" } else { "default.target" },
    )
}

fn variable(name: &str, value: &str) -> String {
    format!("Environment={}\n", quote(&format!("{name}={value}")))
}

pub(crate) fn read_variable(line: &str, name: &str) -> Option<String> {
    let word = line.strip_prefix("Environment=")?.replace("%%", "%");
    // The two escapes that `quote` writes are JSON's too.
    let assignment = if word.starts_with('"') { serde_json::from_str(&word).ok()? } else { word };
    Some(assignment.strip_prefix(name)?.strip_prefix('=')?.to_owned())
}

/// One word, in which no specifier is expanded.
fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|it| it.is_ascii_alphanumeric() || "/._-:=".contains(it)) {
        return word.to_owned();
    }
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}

fn systemctl(service: &Service) -> Command {
    let mut command = Command::new("systemctl");
    if !service.is_system {
        command.arg("--user");
        // A shell from `su` or cron lacks this, although the user's manager may be running.
        if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
            command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", account::uid()));
        }
    }
    command
}

/// Has the manager read its units again. Fails if there is none.
pub(crate) fn refresh(service: &Service) -> Result<(), ServiceError> {
    output(systemctl(service).arg("daemon-reload")).map(drop)
}

pub(crate) fn act(service: &Service, verb: Verb) -> Result<(), ServiceError> {
    let word = match verb {
        Verb::Enable => "enable",
        Verb::Disable => "disable",
        Verb::Start => "start",
        Verb::Stop => "stop",
        Verb::Restart => "restart",
    };
    output(systemctl(service).args([word, &service.file_name()])).map(drop)
}

pub(crate) fn status(service: &Service) -> Option<Status> {
    let wanted = "--property=LoadState,ActiveState,MainPID,UnitFileState";
    parse_status(&output(systemctl(service).args(["show", wanted, &service.file_name()])).ok()?)
}

fn parse_status(shown: &str) -> Option<Status> {
    let value = |name: &str| shown.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    // A manager that was started with another home folder does not see this user's units.
    value("LoadState").filter(|state| *state != "not-found")?;
    let state = match value("ActiveState")? {
        "active" | "reloading" => State::Running,
        "activating" => State::Starting,
        "deactivating" => State::Stopping,
        "failed" => State::Failed,
        _ => State::Stopped,
    };
    let pid = value("MainPID")?.parse().ok().filter(|pid| *pid != 0);
    Some(Status { state, pid, enabled: value("UnitFileState") == Some("enabled") })
}

fn scope(service: &Service) -> &'static str {
    if service.is_system { "" } else { " --user" }
}

pub(crate) fn log_command(service: &Service) -> String {
    format!("journalctl{} -u {}", scope(service), service.name)
}

pub(crate) fn start_command(service: &Service) -> String {
    format!("systemctl{} enable --now {}", scope(service), service.name)
}

/// The end of what the service has logged since then, if this user may read it.
pub(crate) fn log_since(service: &Service, since: SystemTime) -> String {
    let since = format!("--since=@{}", since.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs());
    let mut journalctl = Command::new("journalctl");
    journalctl.args((!service.is_system).then_some("--user"));
    // The journal may miss the unit of a process that ends at once, but not its identifier.
    output(journalctl.args(["--quiet", "--output=cat", "--lines=50", &since, "-t", &service.name]))
        .unwrap_or_default()
}

/// The link that `systemctl enable` makes.
pub(crate) fn link(service: &Service) -> PathBuf {
    let wants = if service.is_system { "multi-user.target.wants" } else { "default.target.wants" };
    service.file.with_file_name(wants).join(service.file_name())
}

/// Whether this user's manager runs while they are not logged in.
pub(crate) fn lingers() -> bool {
    let account = Account::find(&account::uid().to_string());
    account.is_ok_and(|account| Path::new("/var/lib/systemd/linger").join(account.name).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_escaped_as_each_setting_needs() {
        let unit = render(&Unit::example("/opt/100% mine/longarm", r#"/a "b" %h $HOME \"#));
        for line in [
            r#"ExecStart="/opt/100%% mine/longarm" run "/a \"b\" %%h $$HOME \\""#,
            r#"Environment="LONGARM_EXECUTOR_HOME=/a \"b\" %%h $HOME \\""#,
            "ConditionFileIsExecutable=/opt/100%% mine/longarm",
        ] {
            assert!(unit.lines().any(|it| it == line), "{line}\n{unit}");
        }
    }

    #[test]
    fn a_program_that_systemd_would_refuse_is_run_through_the_shell() {
        let unit = render(&Unit::example("/it's/longarm", ";"));
        let line = r#"ExecStart=/bin/sh -c "exec \"$$0\" \"$$@\"" "/it's/longarm" run ";""#;
        assert!(unit.lines().any(|it| it == line), "{unit}");
    }

    #[test]
    fn a_manager_that_does_not_know_the_unit_gives_no_status() {
        let shown = "MainPID=0\nLoadState=loaded\nActiveState=activating\nUnitFileState=enabled\n";
        assert_eq!(parse_status(shown), Some(Status { state: State::Starting, pid: None, enabled: true }));
        assert_eq!(parse_status(&shown.replace("loaded", "not-found")), None);
        assert_eq!(parse_status(""), None);
    }
}
