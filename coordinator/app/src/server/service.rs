//! `longarm service`, and how the other commands start and stop a coordinator that is a service.

use std::{cell::RefCell, path::Path, process::ExitCode, time::SystemTime};

use anyhow::Result;
use longarm_config::Source;
use longarm_service::{Preparation, Role, Server, Service, ServiceArgs, Variables, Wanted};
use longarm_services::OutsideConfig;
use tokio::{runtime::Handle, task::spawn_blocking};

use super::{
    down,
    home::{Home, State},
    serve::Started,
};
use crate::{config::Config, terminal};

/// What the clients of Ollama and of Hugging Face read.
const MODEL_VARIABLES: [&str; 4] = ["OLLAMA_HOST", "HF_ENDPOINT", "HF_TOKEN", "HF_HUB_OFFLINE"];

pub type Args = ServiceArgs<NoOptions>;

#[derive(clap::Args)]
pub struct NoOptions {}

struct Coordinator(Handle);

pub async fn run(args: Args) -> Result<ExitCode> {
    spawn_blocking(|| longarm_service::run(&Coordinator(Handle::current()), args)).await?
}

impl Server for Coordinator {
    const ROLE: Role = Role::Coordinator;
    type Options = NoOptions;
    type Error = anyhow::Error;

    fn prefix(&self) -> &[&str] {
        &[]
    }

    fn words(&self, _: &NoOptions) -> Result<Vec<String>> {
        Ok(vec!["serve".into()])
    }

    fn prepare(
        &self,
        _: &NoOptions,
        &Preparation { home, variables, starts }: &Preparation,
    ) -> Result<Wanted> {
        let config = settings(home, variables)?;
        if starts {
            self.0.block_on(fetch_database(home, &config))?;
        }
        Ok(wanted(home, &config))
    }

    /// The service takes the place of a server that a command started, and chooses its ports as that one did.
    fn before_start(&self, words: &mut Vec<String>) -> Result<()> {
        words.extend(["--started", Started::OnDemand.word()].map(Into::into));
        let home = Home::locate()?;
        if let State::Ready(_) = home.state()? {
            self.0.block_on(down::stop_server(&home))?;
        }
        Ok(())
    }

    fn is_ready(&self, home: &Path, pid: u32) -> bool {
        is_ready(&Home::at(home), pid)
    }
}

fn is_ready(home: &Home, pid: u32) -> bool {
    matches!(home.state(), Ok(State::Ready(_))) && home.owner().is_some_and(|owner| owner.pid == pid)
}

fn settings(home: &Path, variables: &Variables) -> Result<Config> {
    Ok(Source::coordinator(home).with_environment(variables).load()?)
}

/// Here there is a terminal for the progress bar.
async fn fetch_database(home: &Path, config: &Config) -> Result<()> {
    if config.database_url.as_ref().is_none_or(|url| url.is_empty()) {
        longarm_store::embedded::prepare(home, &config.database).await?;
    }
    Ok(())
}

fn wanted(home: &Path, config: &Config) -> Wanted {
    let wanted = RefCell::new(Wanted::default());
    OutsideConfig::default().read(&|name| {
        wanted.borrow_mut().add([name]);
        None
    });
    let mut wanted = wanted.into_inner();
    let providers =
        longarm_models::PROVIDERS.iter().flat_map(|provider| [provider.key, provider.url_variable]);
    wanted.add(providers.chain(MODEL_VARIABLES));
    wanted.add_named_in(Source::coordinator(home).file());
    let servers = longarm_mcp::Written { limits: config.mcp.clone(), ..Default::default() };
    servers.files(home).iter().for_each(|file| wanted.add_named_in(file));
    wanted
}

/// Starts the home folder's service and waits until it is ready. Returns false where there is no service, or
/// none that this user can start.
pub(super) async fn start(home: &Home) -> Result<bool> {
    let home = home.clone();
    spawn_blocking(move || {
        let Some(service) = Service::of(Role::Coordinator, home.path()) else { return Ok(false) };
        let (saved, since) = (service.variables()?, SystemTime::now());
        // A mistake in the settings is reported here, rather than by a service that fails again and again.
        let config = settings(home.path(), &saved);
        if service.is_own() && service.is_managed() {
            warn_of_unsaved(&wanted(home.path(), config.as_ref().unwrap_or(&Config::default())), &saved);
            config?;
        }
        if !service.try_start()? {
            let why = if service.is_own() { "no service manager knows it" } else { "only root can start it" };
            terminal::note(format!(
                "note: longarm is starting outside the service {}, since {why}.",
                service.name()
            ));
            return Ok(false);
        }
        service.wait(since, |pid| is_ready(&home, pid))?;
        Ok(true)
    })
    .await?
}

/// Whoever restarts longarm to give it a key expects it to have this shell's variables.
fn warn_of_unsaved(wanted: &Wanted, saved: &Variables) {
    let unsaved: Vec<_> = longarm_service::own_variables()
        .into_iter()
        .filter(|(name, value)| wanted.is_setting(Role::Coordinator, name) && saved.get(name) != Some(value))
        .map(|(name, _)| name)
        .collect();
    if !unsaved.is_empty() {
        terminal::note(format!(
            "note: longarm is a service, and does not get this shell's {}\n  \
             To save this shell's variables for it, run `longarm service install` again.",
            unsaved.join(", ")
        ));
    }
}

/// Stops the home folder's service if this user may, and returns whether that ended anything.
pub(super) async fn stop(home: &Home) -> Result<bool> {
    let home = home.path().to_owned();
    let stop = move || Service::of(Role::Coordinator, &home).map_or(Ok(false), |service| service.try_stop());
    Ok(spawn_blocking(stop).await??)
}

/// A sentence that says where the running server's log is.
pub(super) fn log_hint(home: &Home) -> String {
    let pid = home.owner().map(|owner| owner.pid);
    match Service::of(Role::Coordinator, home.path()).filter(|service| pid.is_some() && service.pid() == pid)
    {
        Some(service) => {
            format!("It is the service {}. For its log: {}", service.name(), service.log_command())
        }
        None => format!("Its log is {}.", home.log().display()),
    }
}
