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

use crate::{
    browser::Browser,
    calls::Calls,
    config::ExecutorConfig,
    connect,
    departure::Departure,
    desktop::Desktop,
    dispatch::{Dispatcher, ProgramService},
    environment::Environment,
    files::Files,
    platform::signals,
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

/// Serves until a signal comes or `parent_gone` resolves. Running commands go on.
pub fn run(setup: Setup, parent_gone: impl Future<Output = ()>) -> Result<()> {
    longarm_telemetry::init_executor();
    setup.config.check().map_err(|problem| anyhow!(problem))?;
    let lock = lock(&setup.home)?;
    // Whatever takes time runs on blocking threads or in runners, and one thread answers soonest.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(serve(setup, parent_gone));
    runtime.shutdown_background();
    longarm_telemetry::flush();
    // A write that is still under way on a blocking thread must not meet the next executor.
    std::mem::forget(lock);
    outcome
}

async fn serve(setup: Setup, parent_gone: impl Future<Output = ()>) -> Result<()> {
    let (mut terminate, mut interrupt) = (signals::terminate()?, signals::interrupt()?);
    let dispatcher = assemble(&setup).await?;
    let departure = Departure::default();
    let terminated = async {
        terminate.recv().await;
        departure.drain(dispatcher.config.shutdown.clone(), &dispatcher.calls).await;
    };
    let outcome = tokio::select! {
        outcome = stay_connected(&setup, &dispatcher, &departure) => outcome,
        () = status::serve(&setup.home, &departure) => Ok(()),
        () = sweep(&dispatcher) => Ok(()),
        () = parent_gone => Ok(()),
        () = terminated => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    tokio::time::timeout(STOP_WAIT, dispatcher.calls.stop()).await.ok();
    if outcome.is_ok() && departure.has_begun() {
        tracing::info!("stopped");
    } else if outcome.is_ok() {
        tracing::info!("stopped; running commands go on, and the next start takes charge of them");
    }
    outcome
}

/// Builds everything but the link. Nothing is being served yet, so this may block.
pub async fn assemble(Setup { home, config, hidden, is_local, .. }: &Setup) -> Result<Arc<Dispatcher>> {
    let config = Arc::new(config.clone());
    let folders = Folders::new(&config, home, *is_local).context("cannot set up the `workspace`")?;
    let homes = Homes {
        executor: home.clone(),
        others: hidden.clone(),
        private_workspaces: config.private_workspaces.then(|| folders.default_folder().to_owned()),
    };
    let sandbox = Sandbox::start(&config.sandbox, config.isolation, &config.container, homes).await?;
    let policy = config.shell.policy();
    if let Some(warning) = policy.warning() {
        tracing::warn!("{warning}");
    }
    let environment = Environment::discover(&config.shell).await;
    let files =
        Files::open(&home.join("files"), config.files.clone()).context("cannot set up the file tools")?;
    let ledger = home.join("ledger");
    let calls = Calls::open(&ledger, Arc::clone(&config), sandbox.clone()).await;
    let calls = calls.with_context(|| format!("cannot use the ledger in {}", ledger.display()))?;

    if !config.private_workspaces && !folders.follows_owner() {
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
    let browser = Browser::new(tools.browser, sandbox.clone(), home.join("browser"), env);
    let desktop = Desktop::new(tools.remote_session, sandbox.clone(), config.read_only);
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
    }))
}

/// Coordinators learn the incarnation when a link opens, so a new one takes new links.
async fn stay_connected(setup: &Setup, dispatcher: &Arc<Dispatcher>, departure: &Departure) -> Result<()> {
    let mut incarnation = dispatcher.calls.incarnation();
    loop {
        let executor =
            ExecutorServer::new(Service(Arc::clone(dispatcher))).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let programs = ProgramsServer::new(ProgramService::new(Arc::clone(dispatcher)));
        let services = Services::default()
            .with(executor)
            .with(programs)
            .with(DepartureServer::new(departure.clone()))
            .with(skills::service(dispatcher))
            .with(dispatcher.files.service(Arc::clone(dispatcher) as _));
        tokio::select! {
            Err(error) = connect::serve(&setup.home, &setup.config.connect, setup.invite.as_deref(), services) => {
                return Err(error.into());
            }
            changed = incarnation.changed() => changed?,
        }
    }
}

async fn sweep(dispatcher: &Arc<Dispatcher>) {
    loop {
        if let Err(error) = dispatcher.calls.sweep().await {
            tracing::warn!("cannot delete expired calls from the ledger: {error}");
        }
        dispatcher.files.sweep().await;
        let swept = Arc::clone(dispatcher);
        tokio::task::spawn_blocking(move || swept.skills.sweep()).await.ok();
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
