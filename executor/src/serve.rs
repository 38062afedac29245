//! An executor's life: lock the home, put the parts together, serve the link, stop cleanly.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use longarm_link::Services;
use longarm_proto::{
    MAX_MESSAGE_BYTES, departure_server::DepartureServer, executor_server::ExecutorServer,
    programs_server::ProgramsServer,
};
use tokio::runtime::Runtime;

use crate::{
    browser::Browser,
    calls::Calls,
    config::ExecutorConfig,
    connect,
    departure::Departure,
    desktop::Desktop,
    dispatch::{Dispatcher, ProgramService},
    environment::{Environment, Variables, own_variables},
    files::Files,
    platform::signals,
    reload::Running,
    sandbox::{Homes, Sandbox},
    service::Service,
    skills, status,
    workspaces::Folders,
};

/// How long a call that is not a command gets to finish when the executor stops.
const STOP_WAIT: Duration = Duration::from_secs(3);
/// How long the executor before this one gets to let go of the home.
const LOCK_WAIT: Duration = Duration::from_secs(5);
const SWEEP_EVERY: Duration = Duration::from_secs(60);

pub struct Setup {
    pub home: PathBuf,
    pub config: ExecutorConfig,
    pub invite: Option<String>,
    /// Folders that no tool may see, beside the usual ones.
    pub hidden: Vec<PathBuf>,
    /// Whether a coordinator started this executor as its child.
    pub is_local: bool,
}

/// Whatever takes time runs on blocking threads or in runners, and one thread answers soonest.
pub fn runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// Serves until a signal comes or `follow` ends, which applies new settings. Running commands go on.
pub fn run(
    runtime: Runtime,
    setup: Setup,
    follow: impl AsyncFnOnce(&Running<'_>) -> Result<()>,
) -> Result<()> {
    longarm_telemetry::init_executor();
    setup.config.check().map_err(|problem| anyhow!(problem))?;
    let lock = lock(&setup.home)?;
    let outcome = runtime.block_on(serve(setup, follow));
    runtime.shutdown_background();
    longarm_telemetry::flush();
    // A write that is still under way on a blocking thread must not meet the next executor.
    std::mem::forget(lock);
    outcome
}

async fn serve(setup: Setup, follow: impl AsyncFnOnce(&Running<'_>) -> Result<()>) -> Result<()> {
    let (mut terminate, mut interrupt) = (signals::terminate()?, signals::interrupt()?);
    let running = Running::new(&setup, assemble(&setup).await?);
    let calls = Arc::clone(&running.dispatcher().calls);
    let departure = Departure::default();
    let terminated = async {
        terminate.recv().await;
        let config = running.dispatcher().config.shutdown.clone();
        departure.drain(config, &calls).await;
    };
    let outcome = tokio::select! {
        outcome = stay_connected(&setup, &running, &departure) => outcome,
        () = status::serve(&setup.home, &departure) => Ok(()),
        () = sweep(&running) => Ok(()),
        () = crate::shrink_at_rest() => Ok(()),
        outcome = follow(&running) => outcome,
        () = terminated => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    tokio::time::timeout(STOP_WAIT, calls.stop()).await.ok();
    if outcome.is_ok() && departure.has_begun() {
        tracing::info!("stopped");
    } else if outcome.is_ok() {
        tracing::info!("stopped; running commands go on, and the next start takes charge of them");
    }
    outcome
}

/// Builds everything but the link. Nothing is being served yet, so this may block.
pub async fn assemble(setup: &Setup) -> Result<Arc<Dispatcher>> {
    assemble_after(None, setup, setup.config.clone(), own_variables().collect()).await
}

/// Builds what `config` asks for, sharing with `before` all that can stay. That one is left as it is.
pub async fn assemble_after(
    before: Option<&Dispatcher>,
    Setup { home, hidden, is_local, .. }: &Setup,
    config: ExecutorConfig,
    variables: Variables,
) -> Result<Arc<Dispatcher>> {
    let config = Arc::new(config);
    let alike = before.filter(|before| before.config.confinement() == config.confinement());
    let folders = Folders::new(&config, home, *is_local).context("cannot set up the `workspace`")?;
    let homes = Homes {
        executor: home.clone(),
        others: hidden.clone(),
        private_workspaces: config.private_workspaces.then(|| folders.default_folder().to_owned()),
    };
    let sandbox = match alike {
        Some(before) => before.sandbox.clone(),
        None => Sandbox::start(&config.sandbox, config.isolation, &config.container, homes).await?,
    };
    let policy = config.shell.policy();
    if let Some(warning) = policy.warning() {
        tracing::warn!("{warning}");
    }
    let environment = Environment::discover(&config.shell, variables).await;
    let (files, calls, programs) = match before {
        Some(before) => (before.files.clone(), Arc::clone(&before.calls), before.programs.clone()),
        None => {
            let files = Files::open(&home.join("files"), config.files.clone());
            let (files, ledger) = (files.context("cannot set up the file tools")?, home.join("ledger"));
            let calls = Calls::open(&ledger, Arc::clone(&config), sandbox.clone()).await;
            let calls = calls.with_context(|| format!("cannot use the ledger in {}", ledger.display()))?;
            (files, calls, Default::default())
        }
    };

    if alike.is_none() && !config.private_workspaces && !folders.follows_owner() {
        let workspace = folders.default_folder();
        tracing::info!(
            "the workspace is {}, with the sandbox at \"{}\"",
            workspace.display(),
            sandbox.level()
        );
        // This makes the first command as quick as the rest, and shows a problem before it is sent.
        if let Err(error) = sandbox.prepare(workspace, config.read_only, environment.variables()).await {
            tracing::warn!("commands will be refused: {error}");
        }
    }
    let fetcher = longarm_page::Fetcher::new(crate::reexec::reader());
    let skills = skills::Cache::at(home.join("skills"));
    let (tools, env) = (config.tools.clone(), environment.variables().clone());
    // Open pages and desktops keep the rules that they began with, so they stay only while those do.
    let (browser, desktop) = match alike.filter(|it| it.config.tools.screens() == tools.screens()) {
        Some(before) if *before.environment.variables() == env => {
            (Arc::clone(&before.browser), Arc::clone(&before.desktop))
        }
        _ => (
            Browser::new(tools.browser, sandbox.clone(), home.join("browser"), env).into(),
            Desktop::new(tools.remote_session, sandbox.clone(), config.read_only).into(),
        ),
    };
    Ok(Arc::new(Dispatcher {
        config,
        folders,
        environment,
        policy,
        sandbox,
        files,
        skills,
        calls,
        fetcher,
        browser,
        desktop,
        programs,
        successor: Default::default(),
    }))
}

pub fn services(dispatcher: &Arc<Dispatcher>) -> Services {
    let executor =
        ExecutorServer::new(Service(Arc::clone(dispatcher))).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let programs = ProgramsServer::new(ProgramService::new(Arc::clone(dispatcher)));
    Services::default()
        .with(executor)
        .with(programs)
        .with(skills::service(dispatcher))
        .with(dispatcher.files.service(Arc::clone(dispatcher) as _))
}

/// Coordinators learn the incarnation when a link opens, so a new one takes new links. So do new addresses.
async fn stay_connected(setup: &Setup, running: &Running<'_>, departure: &Departure) -> Result<()> {
    let mut incarnation = running.dispatcher().calls.incarnation();
    loop {
        let config = running.dispatcher().config.connect.clone();
        let services = running.services().with(DepartureServer::new(departure.clone()));
        tokio::select! {
            Err(error) = connect::serve(&setup.home, &config, setup.invite.as_deref(), services) => {
                return Err(error.into());
            }
            changed = incarnation.changed() => changed?,
            () = running.until(|now| now.connect != config) => {}
        }
    }
}

async fn sweep(running: &Running<'_>) {
    loop {
        let dispatcher = running.dispatcher();
        if let Err(error) = dispatcher.calls.sweep().await {
            tracing::warn!("cannot delete expired calls from the ledger: {error}");
        }
        dispatcher.files.sweep().await;
        tokio::task::spawn_blocking(move || dispatcher.skills.sweep()).await.ok();
        tokio::time::sleep(SWEEP_EVERY).await;
    }
}

/// Two executors on one ledger could both start a call. The kernel lets go of the lock when a process ends.
fn lock(home: &Path) -> Result<File> {
    let unusable = || format!("cannot use {} as the executor's home (LONGARM_EXECUTOR_HOME)", home.display());
    longarm_config::create_private_dir(home).with_context(unusable)?;
    let path = home.join("executor.lock");
    let file = File::options().create(true).truncate(false).write(true).open(&path).with_context(unusable)?;
    let deadline = Instant::now() + LOCK_WAIT;
    loop {
        match file.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(error).with_context(unusable),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(20));
            }
            Err(TryLockError::WouldBlock) => bail!(
                "another executor (process {}) is using {}\n  Stop it, or set LONGARM_EXECUTOR_HOME to another folder.",
                std::fs::read_to_string(&path).unwrap_or_default().trim(),
                home.display()
            ),
        }
    }
    // Only for the message above, so a full disk need not stop the start.
    std::fs::write(&path, format!("{}\n", std::process::id())).ok();
    Ok(file)
}
