//! Wires the coordinator's parts together, and takes them apart in the reverse order.

use std::{net::SocketAddr, path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow};
use longarm_agent::Agent;
use longarm_api::{Api, Parts};
use longarm_channels::{Channels, PostOffice};
use longarm_config::Secret;
use longarm_fleet::{Fleet, Listen, Router};
use longarm_models::Models;
use longarm_services::speech::Speech;
use longarm_store::{Membership, SecretKey, Store};
use longarm_tools::{CustomTools, Executors, Memories, ScheduleParts, Schedules, Secrets, Voices};
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{home::Home, listen, local::Local, voice::ChatVoice};
use crate::config::Config;

/// Everything that can be found wrong without a database, which is slower to start.
pub struct Inputs {
    http: TcpListener,
    executors: TcpListener,
    token: Secret,
    key: SecretKey,
    models: Models,
    /// The coordinator's own credentials, which are masked wherever a tool's output shows them.
    masked: Vec<String>,
    seat: String,
}

impl Inputs {
    pub async fn gather(home: &Home, config: &Config, owns_home: bool, any_port: bool) -> Result<Self> {
        let models = models(config)?;
        config.channels.bots()?;
        let elsewhere = any_port.then_some(home);
        let http = listen::HTTP.open(config.listen.http.as_deref(), elsewhere).await?;
        let executors = listen::EXECUTORS.open(config.listen.executors.as_deref(), elsewhere).await?;
        let token = home.token()?;
        let (key, new) = home.secret_key()?;
        if new && config.database_url.is_some() {
            tracing::warn!(
                "generated a secret key in {}. The database is of no use without it: keep that folder, or set \
                 LONGARM_SECRET_KEY",
                home.path().display()
            );
        }
        let seat = seat(home, config, owns_home, http.local_addr()?);
        let own = [&token, &key].into_iter().chain(&config.database_url).chain(&config.database.listen_url);
        let masked = own
            .chain(config.fleet.pool_secrets.values())
            .map(|secret| secret.expose().to_owned())
            .chain(models.secrets())
            .chain(config.channels.secrets())
            .chain(config.metrics_token.iter().map(|token| token.expose().to_owned()))
            .chain(longarm_telemetry::secrets())
            .collect();
        Ok(Self { http, executors, token, key: key.expose().parse()?, models, masked, seat })
    }
}

fn models(config: &Config) -> Result<Models> {
    let models = Models::new(&config.models)?;
    config.cognition.check(&models).context("a `fallback` under `cognition` is wrong")?;
    if let Some(name) = config.memory.episodes.model.as_ref().filter(|name| !models.names().contains(name)) {
        return Err(anyhow!("`memory.episodes.model` is {name:?}, which is not under `models`"));
    }
    Ok(models)
}

/// Reads the configuration as a new start would.
fn check_config(home: &Path) -> Result<()> {
    let config = Config::load(home)?;
    config.channels.bots()?;
    models(&config).map(drop)
}

/// Names a place that only one live process can have: a locked home folder, or else a port.
fn seat(home: &Home, config: &Config, owns_home: bool, http: SocketAddr) -> String {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let address = config.listen.http.clone().filter(|_| owns_home).unwrap_or_else(|| http.to_string());
    format!("{host} {} {address}", home.path().display())
}

pub struct Services {
    pub http: SocketAddr,
    pub executors: SocketAddr,
    membership: Membership,
    fleet: Fleet,
    local: Option<Local>,
    agent: Agent,
    mcp_servers: longarm_mcp::Servers,
    stop_api: CancellationToken,
    api: AbortOnDropHandle<()>,
    memory: AbortOnDropHandle<()>,
    relay: AbortOnDropHandle<()>,
    scheduler: AbortOnDropHandle<()>,
    bots: AbortOnDropHandle<()>,
}

impl Services {
    /// Requests wait in the listener's queue until the end, so the first finds the local executor online.
    pub async fn start(
        home: &Home,
        config: &Config,
        inputs: Inputs,
        store: Store,
        restart: &CancellationToken,
    ) -> Result<Self> {
        let Inputs { http, executors, token, key, models, masked, seat } = inputs;
        let (outside, service_keys) = config.tools.outside();
        let masked = [masked, service_keys].concat();
        let address = http.local_addr()?;
        let vault = store.open_vault(&key).await?;
        let membership = store.join(&seat).await?;
        let listen = Listen { executors, http: Some(address) };
        let fleet = Fleet::start(config.fleet.clone(), listen, store.clone(), &vault).await?;
        let router = Router::start(
            fleet.clone(),
            store.clone(),
            config.default_executor.clone(),
            config.pools.clone(),
        )
        .await?;

        let executors = Executors::new(router.clone(), store.clone(), &config.calls);
        let voices = Voices::new(Speech::new(config.tools.voice.own.clone()), store.clone());
        let secrets = Secrets::new(store.clone(), vault.clone(), [masked, voices.speech.secrets()].concat());
        let folder = home.path().to_owned();
        let obstacle = Arc::new(move || check_config(&folder).err().map(|error| format!("{error:#}")));
        let restart = longarm_tools::Restart { obstacle, requested: restart.clone() };
        let (own, enabled) = (config.tools.skills.own.clone(), config.tools.skills.enabled != Some(false));
        let skills = longarm_tools::Skills::new(home.path().into(), own, enabled, &executors, &secrets);
        let mut registry = longarm_tools::catalogue(&executors, &secrets, &restart, &skills);
        let custom_tools = CustomTools::register(
            &mut registry,
            &config.custom_tools,
            &executors,
            &secrets,
            &skills,
            vault.clone(),
        )?;
        let office =
            PostOffice::new(&config.channels, store.clone(), Some(Arc::new(ChatVoice(voices.clone()))))?;
        office.register(&mut registry);
        let reader = longarm_executor::reader_behind(&["executor"]);
        longarm_tools::register_outside(&mut registry, outside, reader, &executors, &secrets);
        let schedules = Schedules::new(ScheduleParts {
            courier: Box::new(office.clone()),
            executors: executors.clone(),
            secrets: secrets.clone(),
            config: config.schedules.clone(),
            heartbeat: config.heartbeat.clone(),
            wake: config.wake.clone(),
            zone: config.timezone()?,
        });
        schedules.register(&mut registry);
        let mcp_servers = super::mcp_servers::start(home.path(), config, &fleet, &store, &vault);
        let mcp_tools = longarm_tools::McpTools::new(mcp_servers.clone(), executors.clone(), secrets.clone());
        registry.add_source(Arc::new(mcp_tools.clone()));
        voices.register(&mut registry);
        let memories = Memories::new(
            config.memory.clone(),
            &config.agent()?,
            home.path(),
            store.clone(),
            secrets.clone(),
            models.clone(),
        );
        memories.register(&mut registry, &config.tools.for_registry());
        registry.configure(&config.tools.for_registry())?;
        let local = match config.local_executor() {
            Some(settings) => Some(Local::start(home, settings, &fleet).await?),
            None => None,
        };
        let agent = Agent::start(config.agent()?, store.clone(), models.clone(), registry);
        custom_tools.check(&agent).await?;
        agent.check_definitions().await?;
        agent.check_rules().await?;
        if !config.mcp_endpoint.tools.is_empty() {
            agent.check_grant("mcp_endpoint.tools", &config.mcp_endpoint.tools).await?;
        }
        let memory = AbortOnDropHandle::new(tokio::spawn(memories.clone().run(agent.clone())));
        let channels = Channels::new(longarm_channels::Parts {
            office,
            agent: agent.clone(),
            executors: executors.clone(),
            vault: vault.clone(),
            http: address,
        })
        .await?;
        let bots = AbortOnDropHandle::new(tokio::spawn(channels.clone().run()));
        let scheduler = AbortOnDropHandle::new(tokio::spawn(schedules.start(agent.clone()).await?));
        let relay = tokio::spawn(longarm_tools::relay_fleet_events(
            executors.clone(),
            agent.clone(),
            secrets.clone(),
        ));

        let stop_api = CancellationToken::new();
        let api = Api::new(Parts {
            agent: agent.clone(),
            custom_tools,
            executors,
            fleet: fleet.clone(),
            mcp_tools,
            memories,
            router,
            schedules,
            skills,
            channels,
            store,
            vault,
            models,
            secrets,
            mcp_endpoint: config.mcp_endpoint.clone(),
            origins: longarm_api::Origins::new(
                address,
                config.listen.allowed_hosts.clone(),
                config.listen.allowed_origins.clone(),
            ),
            token,
            metrics_token: config.metrics_token.clone(),
            shutdown: stop_api.clone(),
        });
        let api = AbortOnDropHandle::new(tokio::spawn(longarm_api::serve(http, api)));
        let relay = AbortOnDropHandle::new(relay);
        Ok(Self {
            http: address,
            executors: fleet.address(),
            membership,
            fleet,
            local,
            agent,
            mcp_servers,
            stop_api,
            api,
            memory,
            relay,
            scheduler,
            bots,
        })
    }

    /// Returns when a part that the rest cannot do without has ended.
    pub async fn failed(&mut self) -> anyhow::Error {
        let (part, ending) = tokio::select! {
            ending = &mut self.api => ("HTTP server", ending),
            ending = &mut self.memory => ("upkeep of memory", ending),
            ending = &mut self.relay => ("relay of executors' events", ending),
            ending = &mut self.scheduler => ("scheduler", ending),
            ending = &mut self.bots => ("keeper of the chat bots", ending),
        };
        anyhow!(
            "the {part} ended unexpectedly{}",
            ending.err().map(|error| format!(": {error}")).unwrap_or_default()
        )
    }

    /// Turns go first, while their executors are still linked. Slow HTTP clients hold up nothing else.
    pub async fn stop(self) {
        self.stop_api.cancel();
        self.memory.abort();
        self.scheduler.abort();
        self.bots.abort();
        self.agent.stop().await;
        self.mcp_servers.stop().await;
        self.relay.abort();
        if let Some(local) = self.local {
            local.stop().await;
        }
        self.fleet.stop().await;
        if let Err(error) = self.membership.retire().await {
            tracing::warn!("{error}");
        }
        if !self.api.is_finished() {
            let _ = self.api.await;
        }
    }
}
