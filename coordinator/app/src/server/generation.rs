//! The parts that are built from one version of `longarm.yaml`, and built anew at each reload.
//!
//! Building a [`Draft`] changes nothing, so a file that fails any check leaves no trace.

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail};
use longarm_agent::Agent;
use longarm_api::{Api, Parts, Reloads, Shutdown};
use longarm_channels::{Channels, PostOffice};
use longarm_config::Secret;
use longarm_fleet::{Fleet, FleetSettings, Router};
use longarm_models::Models;
use longarm_services::speech::Speech;
use longarm_store::{Store, Vault};
use longarm_tools::{
    CustomTools, Executors, McpTools, Memories, Restart, ScheduleParts, Schedules, Secrets, Skills, Voices,
};

use super::{mcp_servers, voice::ChatVoice};
use crate::config::Config;

/// What lasts as long as the process, and every generation is built on.
pub struct Base {
    pub home: PathBuf,
    pub http: SocketAddr,
    pub token: Secret,
    pub store: Store,
    pub vault: Vault,
    pub fleet: Fleet,
    pub router: Router,
    pub mcp_servers: longarm_mcp::Servers,
    pub restart: Restart,
    pub reloads: Reloads,
    pub shutdown: Shutdown,
}

/// A generation that has passed every check, and does nothing yet.
pub struct Draft {
    /// The coordinator's own credentials, which are masked wherever a tool's output shows them.
    pub masked: Vec<String>,
    pub fleet: FleetSettings,
    agent: Agent,
    custom_tools: CustomTools,
    executors: Executors,
    mcp_tools: McpTools,
    memories: Memories,
    models: Models,
    office: PostOffice,
    schedules: Schedules,
    secrets: Secrets,
    skills: Skills,
}

/// The checks that need no database, which is slower to start.
pub fn check_early(config: &Config) -> Result<Models> {
    config.channels.bots()?;
    let models = Models::new(&config.models)?;
    config.cognition.check(&models).context("a `fallback` under `cognition` is wrong")?;
    if let Some(name) = config.memory.episodes.model.as_ref().filter(|name| !models.names().contains(name)) {
        bail!("`memory.episodes.model` is {name:?}, which is not under `models`");
    }
    Ok(models)
}

impl Draft {
    /// `masked` are credentials to hide besides those in `config`: one that was replaced may still be valid.
    pub async fn new(
        base: &Base,
        config: &Config,
        masked: &[String],
        before: Option<&Agent>,
    ) -> Result<Self> {
        let Base { home, store, vault, router, .. } = base;
        let models = check_early(config)?;
        let fleet = base.fleet.check(config.fleet.clone())?;
        if let Some(target) = &config.default_executor {
            router.check_grant(target).context("`default_executor` is wrong")?;
        }
        let (outside, service_keys) = config.tools.outside();
        let voices = Voices::new(Speech::new(config.tools.voice.own.clone()), store.clone());
        let mut masked =
            [masked.to_vec(), service_keys, config.channels.secrets(), voices.speech.secrets()].concat();
        let own = config.fleet.pool_secrets.values().chain(&config.metrics_token);
        masked.extend(own.map(|secret| secret.expose().to_owned()).chain(models.secrets()));
        masked.sort();
        masked.dedup();

        let executors = Executors::new(router.clone(), store.clone(), &config.calls);
        let secrets = Secrets::new(store.clone(), vault.clone(), masked.clone());
        let (own, enabled) = (config.tools.skills.own.clone(), config.tools.skills.enabled != Some(false));
        let skills = Skills::new(home.clone(), own, enabled, &executors, &secrets);
        let mut registry = longarm_tools::catalogue(&executors, &secrets, &base.restart, &skills);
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
        let written = mcp_servers::written(config);
        let mcp_tools = McpTools::new(base.mcp_servers.clone(), written, executors.clone(), secrets.clone());
        registry.add_source(Arc::new(mcp_tools.clone()));
        voices.register(&mut registry);
        let memories = Memories::new(
            config.memory.clone(),
            &config.agent()?,
            home,
            store.clone(),
            secrets.clone(),
            models.clone(),
        );
        memories.register(&mut registry, &config.tools.for_registry());
        registry.configure(&config.tools.for_registry())?;

        let agent = Agent::new(config.agent()?, store.clone(), models.clone(), registry, before);
        custom_tools.check(&agent).await?;
        agent.check_definitions().await?;
        agent.check_rules().await?;
        if !config.mcp_endpoint.tools.is_empty() {
            agent.check_grant("mcp_endpoint.tools", &config.mcp_endpoint.tools).await?;
        }
        Ok(Self {
            masked,
            fleet,
            agent,
            custom_tools,
            executors,
            mcp_tools,
            memories,
            models,
            office,
            schedules,
            secrets,
            skills,
        })
    }

    /// Writes the settings that are rows: the owners' chat accounts, the heartbeat and wake. Only the
    /// database can fail this. It returns the parts as the API holds them, and the scheduler to run.
    pub async fn record(
        &self,
        base: &Base,
        config: &Config,
    ) -> Result<(Api, impl Future<Output = ()> + Send + use<>)> {
        let channels = Channels::new(longarm_channels::Parts {
            office: self.office.clone(),
            agent: self.agent.clone(),
            executors: self.executors.clone(),
            vault: base.vault.clone(),
            http: base.http,
        })
        .await?;
        let scheduler = self.schedules.start(self.agent.clone()).await?;
        let api = Api::new(Parts {
            agent: self.agent.clone(),
            custom_tools: self.custom_tools.clone(),
            executors: self.executors.clone(),
            fleet: base.fleet.clone(),
            mcp_tools: self.mcp_tools.clone(),
            memories: self.memories.clone(),
            router: base.router.clone(),
            schedules: self.schedules.clone(),
            skills: self.skills.clone(),
            channels,
            store: base.store.clone(),
            vault: base.vault.clone(),
            models: self.models.clone(),
            secrets: self.secrets.clone(),
            mcp_endpoint: config.mcp_endpoint.clone(),
            max_connections: config.listen.max_connections(),
            origins: longarm_api::Origins::new(
                base.http,
                config.listen.allowed_hosts.clone(),
                config.listen.allowed_origins.clone(),
            ),
            token: base.token.clone(),
            metrics_token: config.metrics_token.clone(),
            reloads: base.reloads.clone(),
            shutdown: base.shutdown.clone(),
        });
        Ok((api, scheduler))
    }
}
