//! `longarm serve`: the coordinator's life, from taking the home folder to handing its work over.

use std::{os::unix::process::CommandExt, process::ExitCode, time::Duration};

use anyhow::{Result, anyhow, bail};
use longarm_api::wire::ConfigState;
use longarm_config::{Follower, Source};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    database::{Database, is_outage},
    home::{Claim, Home, Record, State},
    hosting, listen, logs,
    reload::Reloader,
    services::{Inputs, Services},
};

/// Stopping in good order is a courtesy to peers and clients: nothing is lost without it.
const STOP_LIMIT: Duration = Duration::from_secs(10);
const START_AGAIN: Duration = Duration::from_millis(500);
/// Children inherit it, and some programs close every possible descriptor, so it is not the hard limit.
const OPEN_FILES: u64 = 65_536;
const HOUSEKEEPING: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, hide = true, value_enum, default_value_t = Started::Directly)]
    started: Started,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Started {
    Directly,
    /// In the background, by `longarm up`.
    Up,
    /// In the background, by a command that needs a server.
    OnDemand,
}

impl Started {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Directly => "directly",
            Self::Up => "up",
            Self::OnDemand => "on-demand",
        }
    }
}

pub async fn run(Args { started }: Args) -> Result<ExitCode> {
    if started != Started::Directly {
        // Leaves the terminal, whose Ctrl-C and hang-up are not meant for the server.
        let _ = rustix::process::setsid();
    }
    longarm_telemetry::init();
    allow_open_files();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let signals = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        stop.cancel();
        // Only Ctrl-C hurries it: a second SIGTERM is more often a script than a decision.
        interrupt.recv().await;
    };
    // Found now, since an upgrade may replace the file.
    let (program, restart) = (std::env::current_exe()?, CancellationToken::new());
    tokio::select! {
        result = serve(started, &stop, &restart) => result?,
        () = signals => std::process::exit(130),
        () = longarm_executor::shrink_at_rest() => {}
    }
    if restart.is_cancelled() && !stop.is_cancelled() {
        longarm_telemetry::flush();
        let error = std::process::Command::new(&program).args(std::env::args_os().skip(1)).exec();
        bail!("cannot restart as {}: {error}", program.display());
    }
    Ok(ExitCode::SUCCESS)
}

/// Each executor's link and each request to a model is an open file, and the usual limit is 1,024.
fn allow_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

async fn serve(started: Started, stop: &CancellationToken, restart: &CancellationToken) -> Result<()> {
    let home = Home::locate()?;
    let mut follower = Follower::new(&Source::coordinator(home.path()));
    follower.catch_hangups()?;
    let (config_changed, folder) = (follower.modified(), home.path().to_owned());
    let load = move || hosting::load(&folder, started == Started::Directly);
    let (config, (reloader, reloads)) = (load()?, Reloader::new(follower));
    // A replica that keeps nothing in the home folder can share it with others, or have it read-only.
    let needs_home =
        config.database_url.is_none() || config.local_executor().is_some() || started != Started::Directly;
    let claim = claim(&home, needs_home, config.shutdown.longest()).await?;
    let inputs = Inputs::gather(&home, &config, claim.is_some(), started == Started::OnDemand).await?;

    if config.database_url.is_none() {
        let install = longarm_store::embedded::prepare(home.path(), &config.database);
        let Some(()) = stop.run_until_cancelled(install).await.transpose()? else { return Ok(()) };
    }
    let database = Database::start(&home, &config).await?;
    let served = async {
        let start = async {
            let store = database.connect(&config.database).await?;
            match Services::start(&home, &config, inputs, store, restart, reloads).await {
                // A new process image is the one sure way to be rid of half-started parts.
                Err(error) if is_outage(&error) => {
                    tracing::warn!("starting again: {error:#}");
                    sleep(START_AGAIN).await;
                    restart.cancel();
                    Ok(None)
                }
                started => started.map(Some),
            }
        };
        let started = stop.run_until_cancelled(start).await.transpose()?;
        let Some(mut services) = started.flatten() else { return Ok(()) };
        let record = Record {
            url: listen::local_url(services.http),
            executors: services.executors.to_string(),
            database: database.url().to_string(),
            embedded: config.database_url.is_none(),
            version: env!("CARGO_PKG_VERSION").into(),
            config_changed,
            config: ConfigState::default(),
        };
        claim.iter().try_for_each(|claim| claim.announce(&record))?;
        let Record { version, url, executors, .. } = &record;
        tracing::info!("longarm {version} is ready at {url}, and takes executors at {executors}");
        let publish = |follower: &Follower, state: &ConfigState| {
            let record =
                Record { config_changed: follower.modified(), config: state.clone(), ..record.clone() };
            if let Some(Err(error)) = claim.as_ref().map(|claim| claim.announce(&record)) {
                tracing::warn!("{error:#}");
            }
        };
        let outcome = tokio::select! {
            () = stop.cancelled() => Ok(()),
            () = restart.cancelled() => Ok(()),
            outcome = reloader.run(&mut services, load, publish) => outcome,
            error = keep_house(&home, claim.as_ref().filter(|_| needs_home)) => Err(error),
        };
        tracing::info!("stopping");
        claim.iter().for_each(Claim::withdraw);
        if outcome.is_ok() {
            services.drain().await;
        }
        if timeout(STOP_LIMIT, services.stop()).await.is_err() {
            tracing::warn!("gave up on handing work over after {} s", STOP_LIMIT.as_secs());
        }
        outcome
    };
    let served = served.await;
    let stopped = database.stop().await;
    served.and(stopped)
}

async fn claim(home: &Home, needed: bool, drain: Duration) -> Result<Option<Claim>> {
    // A predecessor that is stopping is worth the wait.
    let is_busy = needed && matches!(home.state(), Ok(State::Busy));
    match home.claim(if is_busy { drain + STOP_LIMIT * 2 } else { Duration::from_secs(1) }).await {
        Ok(None) | Err(_) if !needed => Ok(None),
        Ok(None) => bail!(
            "longarm is already running in {}{}\n  \
             Stop it with `longarm down`, or set LONGARM_HOME to another folder.",
            home.path().display(),
            home.owner().map(|owner| format!(" as process {}", owner.pid)).unwrap_or_default(),
        ),
        claimed => claimed,
    }
}

/// Bounds the logs. It returns only if the home folder is gone.
async fn keep_house(home: &Home, claim: Option<&Claim>) -> anyhow::Error {
    let Some(claim) = claim else { return std::future::pending().await };
    while !claim.is_void() {
        let files = [home.log(), longarm_store::embedded::log_file(home.path())];
        let _ = tokio::task::spawn_blocking(move || files.map(|file| logs::trim(&file))).await;
        sleep(HOUSEKEEPING).await;
    }
    anyhow!("the home folder {} was deleted", home.path().display())
}
