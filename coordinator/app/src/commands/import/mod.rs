//! `longarm import`: applies what `longarm_import` reads from another agent's files to the home folder.

mod report;
mod settings;
mod skills;
mod stored;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use longarm_api::wire::ConfigState;
use longarm_import::{Destination, LocalWorkspace, Plan};

use self::report::Report;
use crate::{
    args::Format,
    config::{Config, file::SettingsFile},
    server::{Home, Visit, mcp_servers},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// A settings file, or the folder of a project or a workspace
    path: PathBuf,
    /// Show what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace the settings, skills, memory and secrets that differ here
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy)]
struct Mode {
    dry_run: bool,
    force: bool,
}

/// Files are read and written on the runtime's own thread, which has nothing else to do meanwhile.
pub async fn run(Args { path, dry_run, force, format }: Args) -> Result<ExitCode> {
    let (home, mode) = (Home::locate()?, Mode { dry_run, force });
    if !dry_run {
        home.require_own()?;
    }
    let config = Config::load(home.path())?;
    let file = SettingsFile::open(home.path())?;
    settings::check(&file.text).context("longarm.yaml has a mistake, so nothing was imported")?;
    let running = Visit::running(&home).await?;
    let plan = longarm_import::read(&path, &destination(&config, force))?;

    let mut report = Report::new(&plan, home.path(), dry_run);
    let mut elsewhere = mcp_servers::written(&config).names(home.path());
    elsewhere.retain(|name| !config.mcp_servers.contains_key(name));
    let new = settings::merge(&file.text, &plan, &elsewhere, force, &mut report);
    let replaces_settings = report.replaces();
    if !dry_run {
        home.create()?;
    }
    // Before the new settings are saved, so that a server that is started for this runs none of their bots.
    let stored = store(&home, running.as_ref(), &plan, mode, &mut report).await;
    skills::copy(&plan.skills, home.path(), &config.tools.skills.own, mode, &mut report);
    if new != file.text && !dry_run {
        if replaces_settings {
            let old = home.path().join("longarm.yaml.old");
            longarm_config::write_private(&old, file.text.as_bytes())
                .with_context(|| format!("cannot write {}", old.display()))?;
            report.warn(format!("The settings from before are in {}.", old.display()));
        }
        file.save(&new)?;
        if let Some(visit) = &running {
            reload(visit, &plan, &mut report).await;
        }
    }
    report.print(format.json)?;
    stored.map(|()| ExitCode::SUCCESS)
}

fn destination(config: &Config, force: bool) -> Destination<'static> {
    let workspace = match config.local_executor().map(|executor| executor.workspace) {
        None => LocalWorkspace::NoExecutor,
        Some(Some(folder)) if !force => LocalWorkspace::At(folder),
        Some(_) => LocalWorkspace::Open,
    };
    Destination {
        variable: &variable,
        workspace,
        skills: config.tools.skills.own.clone(),
        max_item_bytes: config.memory.max_item_bytes.get() as usize,
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Memory and secrets are in the database, which only a server reaches.
async fn store(
    home: &Home,
    running: Option<&Visit>,
    plan: &Plan,
    mode: Mode,
    report: &mut Report,
) -> Result<()> {
    if plan.notes.is_empty() && plan.secrets.is_empty() {
        return Ok(());
    }
    let again = "memory and secrets were not all imported. Importing again adds what is missing";
    if let Some(visit) = running {
        return stored::put(&visit.client, plan, mode, report).await.context(again);
    }
    if mode.dry_run {
        report
            .warn("No server is running, so memory and secrets were not compared with those that are here.");
        stored::assume(plan, &Ok(report::Change::Added), report);
        return Ok(());
    }
    terminal::aside("Starting longarm for a moment, to reach its database.");
    let started = Visit::start(home).await;
    let visit = started.inspect_err(|_| stored::assume(plan, &Err("longarm did not start".into()), report));
    let visit = visit.context(again)?;
    let done = stored::put(&visit.client, plan, mode, report).await.context(again);
    done.and(visit.end().await)
}

/// The server would read the file by itself. Asking it tells whether it could, with the variables that it has.
async fn reload(visit: &Visit, plan: &Plan, report: &mut Report) {
    if let Err(error) = visit.client.post::<ConfigState>("/v1/config/reload", &()).await {
        let why = error.to_string().replace("\n  ", ". ");
        report.warn(format!("The running server keeps the settings from before: {why}"));
    }
    if plan.settings.iter().any(|setting| !setting.references().is_empty()) {
        report.warn(
            "The running server has only the variables that it was started with. `longarm down && longarm up` \
             gives it this shell's, and a service takes them with `longarm service install --env NAME`.",
        );
    }
}
