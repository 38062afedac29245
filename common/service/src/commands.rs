//! Carries out each subcommand of `service`.

use std::{
    env,
    fmt::Display,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use serde_json::json;

use crate::{
    Role, Server, Service, ServiceArgs, ServiceError,
    account::{self, Account},
    args::Action,
    error::Context,
    install,
    manager::{Manager, State, Verb},
    systemd, unit, variables,
};

const MAX_LOG_BYTES: u64 = 16 << 20;

pub fn run<S: Server>(server: &S, args: ServiceArgs<S::Options>) -> Result<ExitCode, S::Error> {
    if !cfg!(unix) {
        return Err(ServiceError::Unsupported.into());
    }
    let account = other_account(args.user.as_deref())?;
    let is_home_named = env::var_os(S::ROLE.home_variable()).is_some_and(|home| !home.is_empty());
    let home = match &account {
        // Where that user's own commands look.
        Some(account) if !is_home_named => account.home.join(".local/share").join(S::ROLE.name()),
        _ => S::ROLE.home()?,
    };
    let found = || find(server, &home, !is_home_named && args.user.is_none());
    let own = || {
        let service = found()?;
        if service.is_own() { Ok(service) } else { Err(ServiceError::NeedsRoot(service.name)) }
    };
    match args.action {
        Action::Install(args) => return install::run(server, &args, &home, account.as_ref()),
        Action::Status { json } => return Ok(status(found(), json)),
        Action::Uninstall => match own() {
            Err(absent @ ServiceError::NotInstalled { .. }) => note(format!("Nothing was removed: {absent}")),
            service => uninstall(&service?)?,
        },
        Action::Start => install::start(server, &own()?, Verb::Start)?,
        Action::Restart => install::start(server, &own()?, Verb::Restart)?,
        Action::Stop => {
            let service = own()?;
            service.act(Verb::Stop)?;
            note(format!("Stopped {}. Running commands go on.", service.name));
        }
        Action::Exec { words } => exec(server, &home, words)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The account that `--user` names, unless it is this process's own.
fn other_account(name: Option<&str>) -> Result<Option<Account>, ServiceError> {
    match name.map(Account::find).transpose()?.filter(|account| account.uid != account::uid()) {
        Some(_) if !account::is_root() => Err(ServiceError::OtherAccount),
        account => Ok(account),
    }
}

/// With `or_only`, the only service that this user can control will do, whichever home it has. That is what
/// `sudo longarm service stop` means.
fn find<S: Server>(server: &S, home: &Path, or_only: bool) -> Result<Service, ServiceError> {
    if let Some(service) = Service::of(S::ROLE, home) {
        return Ok(service);
    }
    let mut others = Service::all(S::ROLE);
    if or_only && others.len() == 1 && others[0].is_own() {
        return Ok(others.remove(0));
    }
    let variable = S::ROLE.home_variable();
    let line = |it: &Service| format!("\n  {} is the service of {variable}={}.", it.name, it.home.display());
    let command = match server.prefix() {
        [] => format!("{} service", S::ROLE.name()),
        prefix => format!("{} {} service", Role::Coordinator.name(), prefix.join(" ")),
    };
    Err(ServiceError::NotInstalled { home: home.into(), command, others: others.iter().map(line).collect() })
}

fn status(found: Result<Service, ServiceError>, as_json: bool) -> ExitCode {
    let service = found.map_err(note).ok();
    let status = service.as_ref().and_then(Service::status);
    let state = match (&service, &status) {
        (None, _) => "not installed",
        (_, None) => "unknown",
        (_, Some(status)) => status.state.word(),
    };
    let (pid, enabled) = (status.as_ref().and_then(|it| it.pid), status.as_ref().map(|it| it.enabled));
    if as_json {
        let path = |path: &PathBuf| path.to_string_lossy().into_owned();
        let report = json!({
            "installed": service.is_some(),
            "state": state,
            "pid": pid,
            "enabled": enabled,
            "manager": Manager::NATIVE,
            "name": service.as_ref().map(|it| &it.name),
            "system": service.as_ref().map(|it| it.is_system),
            "file": service.as_ref().map(|it| path(&it.file)),
            "home": service.as_ref().map(|it| path(&it.home)),
        });
        out(format!("{report:#}"));
    } else if let Some(service) = &service {
        let process = pid.map(|pid| format!(" as process {pid}")).unwrap_or_default();
        out(match enabled {
            Some(true) => format!("{} is {state}{process}", service.name),
            Some(false) => format!("{} is {state}{process}, and is not enabled", service.name),
            None => format!("{} is installed, but no service manager that knows it is running", service.name),
        });
        out(format!("  unit  {}", service.file.display()));
        out(format!("  home  {}", service.home.display()));
        out(format!("  log   {}", service.log_command()));
        service.logout_advice().into_iter().for_each(note);
    }
    if status.is_some_and(|it| it.state == State::Running) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn uninstall(service: &Service) -> Result<(), ServiceError> {
    if service.is_managed() {
        service.act(Verb::Stop)?;
        service.act(Verb::Disable)?;
    }
    // These two fail where no manager runs, or none has enabled it.
    let _ = fs::remove_file(systemd::link(service));
    fs::remove_file(&service.file).cannot("remove", &service.file)?;
    let _ = service.refresh();
    note(format!(
        "Removed {}. Its data and service.env stay in {}.",
        service.file.display(),
        service.home.display()
    ));
    Ok(())
}

/// Becomes the server. It returns only if that fails.
fn exec<S: Server>(server: &S, home: &Path, mut words: Vec<String>) -> Result<(), S::Error> {
    // A home on a disk that is not mounted yet must not be made anew.
    env::set_current_dir(home).map_err(|problem| ServiceError::HomeFolder { path: home.into(), problem })?;
    let log = S::ROLE.log(home);
    if log.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
        // launchd holds it open, so it is emptied, not renamed. A full disk need not stop the start.
        let _ = fs::copy(&log, log.with_extension("log.1")).and_then(|_| fs::write(&log, ""));
    }
    let (program, variables) = (unit::this_program()?, variables::load(home)?);
    server.before_start(&mut words)?;
    let mut command = Command::new(&program);
    command.args(server.prefix()).args(words).envs(variables).env(S::ROLE.home_variable(), home);
    Ok(Err(account::exec(&mut command)).cannot("run", &program)?)
}

/// Writes a line of results. A reader that has gone, such as `head`, is not an error.
pub(crate) fn out(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

pub(crate) fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
