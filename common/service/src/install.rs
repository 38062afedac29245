//! `service install`: prepares the home folder, writes the unit, and starts it.

use std::{
    env,
    fs::{self, File},
    io::Write,
    path::Path,
    process::{Command, ExitCode},
    time::SystemTime,
};

use crate::{
    Preparation, Server, Service, ServiceError, Variables,
    account::{self, Account},
    args::Install,
    commands::{note, out},
    error::Context,
    manager::{Manager, Verb},
    unit::{self, Unit, text},
    variables,
};

/// `account` is given where it is not this process's own.
pub(crate) fn run<S: Server>(
    server: &S,
    args: &Install<S::Options>,
    home: &Path,
    account: Option<&Account>,
) -> Result<ExitCode, S::Error> {
    if args.prepare_only {
        return prepare(server, args, home).map(|()| ExitCode::SUCCESS);
    }
    let service = Service::planned(S::ROLE, home)?;
    let words = server.prefix().iter().chain(&["service", "exec"]).map(|word| (*word).to_owned());
    let unit = Unit {
        role: S::ROLE,
        name: service.name.clone(),
        is_system: service.is_system,
        // With no `User=`, systemd sets no `HOME`.
        account: service.is_system.then(|| text(account.map_or("root", |it| &it.name))).transpose()?,
        program: text(unit::this_program()?)?,
        words: words.chain(server.words(&args.options)?).map(text).collect::<Result<_, _>>()?,
        home: text(home)?,
        path: env::var_os("PATH").filter(|_| account.is_none()).and_then(|path| unit::lasting_path(&path)),
    };
    if let Some(manager) = args.print {
        out(manager.unwrap_or(Manager::NATIVE).render(&unit).trim_end());
        return Ok(ExitCode::SUCCESS);
    }

    match account {
        Some(account) if !prepare_as(account, &unit)? => return Ok(ExitCode::FAILURE),
        Some(_) => {}
        None => prepare(server, args, home)?,
    }
    // The account of a system service may change its variables, but not its unit.
    if !service.is_own() {
        note(format!(
            "{} is a system service. Its unit is unchanged, since only root may write it.",
            unit.name
        ));
        note(format!("To apply the variables: sudo {} service restart", S::ROLE.name()));
        return Ok(ExitCode::SUCCESS);
    }
    write(&service.file, &Manager::NATIVE.render(&unit))?;
    note(format!("Wrote {}, for the home folder {}.", service.file.display(), unit.home));
    if unit.name != S::ROLE.name() {
        note(format!("It is called {}, since another service is called {}.", unit.name, S::ROLE.name()));
    }
    if account::is_root() && account.is_none() {
        note("It runs as root, and so do its commands. `--user ACCOUNT` installs it for another account.");
    }
    match service.refresh() {
        _ if args.write_only => note(format!("To enable and start it:\n  {}", service.start_command())),
        Err(error) => note(format!(
            "It was not started, since no service manager answers: {error}\nWhere one runs, enable and start it:\n  {}",
            service.start_command()
        )),
        Ok(()) => {
            service.act(Verb::Enable)?;
            start(server, &service, Verb::Restart)?;
        }
    }
    service.logout_advice().into_iter().for_each(note);
    Ok(ExitCode::SUCCESS)
}

/// Starts or restarts the service, and waits until it has started up.
pub(crate) fn start(server: &impl Server, service: &Service, verb: Verb) -> Result<(), ServiceError> {
    let since = SystemTime::now();
    service.act(verb)?;
    // In a chroot, systemctl ignores requests and reports success.
    if !service.is_managed() {
        note(format!("{} was asked to start, but its manager does not say whether it did.", service.name));
        return Ok(());
    }
    service.wait(since, |pid| server.is_ready(&service.home, pid))?;
    note(format!("{} is running. For its log: {}", service.name, service.log_command()));
    Ok(())
}

/// Everything that touches the home folder, so that its files belong to the service's account.
fn prepare<S: Server>(server: &S, args: &Install<S::Options>, home: &Path) -> Result<(), S::Error> {
    let own = variables::own();
    if let Some(unset) = args.env.iter().find(|name| !own.contains_key(*name) || !variables::is_name(name)) {
        // What follows an equals sign may be a secret.
        let shown = unset.split_once('=').map_or(unset.clone(), |(name, _)| format!("{name}=…"));
        return Err(ServiceError::Unset(shown).into());
    }
    longarm_config::create_private_dir(home)
        .map_err(|problem| ServiceError::HomeFolder { path: home.to_owned(), problem })?;
    let merged: Variables = variables::load(home)?.into_iter().chain(own.clone()).collect();
    let preparation = Preparation { home, variables: &merged, starts: !args.write_only };
    let wanted = server.prepare(&args.options, &preparation)?;

    let is_kept = |name: &String| wanted.includes(S::ROLE, name) || args.env.contains(name);
    let kept: Variables = own.into_iter().filter(|(name, _)| is_kept(name)).collect();
    variables::save(home, &kept)?;
    if !kept.is_empty() {
        let names: Vec<_> = kept.into_keys().collect();
        note(format!("Saved in the private file {}: {}.", variables::file(home).display(), names.join(", ")));
    }
    Ok(())
}

/// Runs this command line again as the account, and returns whether it succeeded. It reports its own errors.
fn prepare_as(account: &Account, unit: &Unit) -> Result<bool, ServiceError> {
    let mut command = Command::new(&unit.program);
    command.args(env::args_os().skip(1)).arg("--prepare-only").current_dir("/");
    command.env_clear().envs(variables::own().into_iter().filter(|(name, _)| !variables::is_personal(name)));
    account.assume(command.env(unit.role.home_variable(), &unit.home));
    let status = command.status().map_err(|problem| ServiceError::OutOfReach {
        account: account.name.clone(),
        program: unit.program.clone().into(),
        problem,
    });
    Ok(status?.success())
}

/// A crash leaves the old unit or the new one.
fn write(path: &Path, text: &str) -> Result<(), ServiceError> {
    let staged = path.with_extension("new");
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = File::create(&staged)?;
        file.write_all(text.as_bytes())?;
        account::make_readable(&file)?;
        fs::rename(&staged, path)
    };
    write().cannot("write", path)
}
