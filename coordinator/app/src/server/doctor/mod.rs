//! `longarm doctor`: checks each thing that a turn needs, and says how to fix what is wrong. It starts nothing.

mod executors;
mod held;
mod mcp_servers;
mod memory;
mod report;
mod skills;
mod tools;

use std::process::ExitCode;

use anyhow::Result;
use longarm_api::wire::{ChannelState, Executors, Status, Tools};
use longarm_config::Source;
use longarm_models::{EMBEDDING, ModelError, Models};
use longarm_store::{DatabaseUrl, embedded};

use self::report::Report;
use super::{
    Endpoint,
    home::Home,
    launch, listen,
    status::{Target, get_once, restart_notice},
};
use crate::{client::Client, config::Config};

pub async fn run(as_json: bool) -> Result<ExitCode> {
    let (home, mut report) = (Home::locate()?, Report::default());
    let target = Target::find(&home).await.map_err(|error| report.fail("server", error)).ok();
    // The settings on this machine say nothing about a server elsewhere.
    let config = if matches!(target, Some(Target::Named(_))) { None } else { settings(&home, &mut report) };

    match (&config, &target) {
        // `longarm serve` may have taken its database from its own environment.
        (Some(Config { database_url: None, .. }), Some(Target::Own(_, record))) if !record.embedded => {}
        (Some(config), _) => report.outcome("database", database(&home, config).await),
        (None, _) => {}
    }
    let status = match target {
        Some(Target::Named(endpoint)) => server(endpoint, &mut report).await,
        Some(Target::Own(endpoint, record)) => {
            if let Some(reason) = launch::outdated(&record) {
                report.warn("server", format!("{reason}\nRestart it with `longarm down && longarm up`."));
            }
            server(endpoint, &mut report).await
        }
        Some(Target::Busy) => {
            report.warn("server", format!("starting or stopping\nSee {}.", home.log().display()));
            None
        }
        Some(Target::Stopped) => {
            report.warn("server", "not running\nRun `longarm up` first to have the executors checked too.");
            if let Some(config) = &config {
                ports(&home, config, &mut report).await;
            }
            None
        }
        None => None,
    };
    match (&config, &status) {
        (Some(config), _) => models(config, status.as_ref(), &mut report).await,
        (None, Some(Status { model: Some(model), .. })) => {
            report.ok("model", format!("{model}, not tried from here"))
        }
        (None, Some(_)) => {
            report.warn("model", "the server has none\nSet `models.default` in its longarm.yaml.")
        }
        (None, None) => {}
    }
    if let Some(config) = &config {
        memory::check(config, home.path(), &mut report).await;
    }
    report.print(as_json)
}

fn settings(home: &Home, report: &mut Report) -> Option<Config> {
    let config = Config::load(home.path()).map_err(|error| report.fail("config", error)).ok()?;
    config.channels.bots().map_err(|error| report.fail("config", error)).ok()?;
    let absent = if home.config_changed().is_some() { "" } else { " is absent, so the defaults apply" };
    report.ok("config", format!("{}{absent}", Source::coordinator(home.path()).file().display()));
    Some(config)
}

async fn database(home: &Home, config: &Config) -> Result<String> {
    let Some(url) = &config.database_url else {
        return Ok(embedded::describe(home.path(), &config.database).await?);
    };
    let url = DatabaseUrl::parse(url.expose())?;
    match url.server_version(config.database.timeout()).await {
        Ok(version) => Ok(format!("PostgreSQL {version} at {url}")),
        Err(error) => Err(super::database::explain(&url, error)),
    }
}

async fn ports(home: &Home, config: &Config, report: &mut Report) {
    for (port, configured) in
        [(listen::HTTP, &config.listen.http), (listen::EXECUTORS, &config.listen.executors)]
    {
        if let Err(error) = port.open(configured.as_deref(), Some(home)).await {
            report.fail("ports", error);
        }
    }
}

async fn server(endpoint: Endpoint, report: &mut Report) -> Option<Status> {
    let url = endpoint.url.clone();
    let client = Client::to(endpoint).map_err(|error| report.fail("server", error)).ok()?;
    let status: Status =
        get_once(&client, "/v1/status").await.map_err(|error| report.fail("server", error)).ok()?;
    if let Some(state) = &status.config {
        if let Some(error) = &state.error {
            let why = anyhow::anyhow!(
                "longarm.yaml has changed, and the server keeps the settings before: {error}"
            );
            report.fail("reload", why);
        }
        restart_notice(state).into_iter().for_each(|notice| report.warn("reload", notice));
    }
    if !status.ready {
        report.fail("server", anyhow::anyhow!("{url} cannot reach its database\nIts log says why."));
        return Some(status);
    }
    report.ok("server", format!("longarm {} is ready at {url}", status.version));
    let catalogue = get_once::<Tools>(&client, "/v1/tools").await;
    let known = catalogue.as_ref().map_or(&[][..], |list| &list.tools);
    match get_once::<Executors>(&client, "/v1/executors").await {
        Ok(list) => executors::check(&list.executors, known, &status.version, report),
        Err(error) => report.fail("executors", error),
    }
    for channel in &status.channels {
        match channel.state {
            ChannelState::Stopped => report.fail(&channel.name, anyhow::anyhow!("{channel}")),
            ChannelState::Connected if channel.blocked.is_empty() => {
                report.ok(&channel.name, channel.to_string())
            }
            _ => report.warn(&channel.name, channel.to_string()),
        }
    }
    match catalogue {
        Ok(list) => tools::check(&list.tools, report),
        Err(error) => report.warn("tools", format!("not listed: {error}")),
    }
    skills::check(&client, report).await;
    held::check(&client, report).await;
    // Only an owner may ask.
    if let Ok(servers) = get_once(&client, "/v1/mcp/servers").await {
        mcp_servers::check(&servers, report);
    }
    Some(status)
}

async fn models(config: &Config, server: Option<&Status>, report: &mut Report) {
    let models = match Models::new(&config.models) {
        Ok(models) => models,
        Err(error) => return report.fail("model", error),
    };
    let others =
        config.models.keys().map(String::as_str).filter(|name| !["default", EMBEDDING].contains(name));
    for name in std::iter::once(None).chain(others.map(Some)) {
        let label = name.map_or("model".to_owned(), |name| format!("model {name}"));
        let servers_default = server.filter(|_| name.is_none()).map(|status| status.model.as_deref());
        match (models.get(name).await, servers_default) {
            (Ok(model), Some(None)) => report.warn(
                &label,
                format!("this shell has {model}, but the server has none\nRestart it with `longarm down && longarm up`."),
            ),
            (Ok(model), _) => report.outcome(&label, model.check().await.map(|()| model.to_string())),
            (Err(_), Some(Some(model))) => report.ok(&label, format!("{model}, from the server's environment")),
            (Err(error @ ModelError::NoModel { .. }), _) => report.warn(&label, error.to_string()),
            (Err(error), _) => report.fail(&label, error),
        }
    }
}
