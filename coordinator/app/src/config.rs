//! `longarm.yaml`. Each block's type belongs to the crate that uses it.

pub mod edit;
pub mod file;
mod tools;

use std::{collections::BTreeMap, num::NonZeroU32, path::Path};

use anyhow::{Result, anyhow};
use jiff::tz::TimeZone;
use longarm_agent::{
    AgentConfig, AgentDef, ApprovalRule, CallsConfig, CapsConfig, CognitionConfig, Definitions, GroupDef,
    PresenceConfig, ProjectDef, RetentionConfig, TaskDef,
};
use longarm_config::{OrFalse, Secret, Source};
use longarm_executor::ExecutorConfig;
use longarm_fleet::{FleetConfig, PoolsConfig};
use longarm_memory::MemoryConfig;
use longarm_models::ModelsConfig;
use longarm_schedule::{HeartbeatConfig, SchedulesConfig, WakeConfig};
use longarm_store::DatabaseSettings;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The coordinator's settings.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Where the coordinator takes connections.
    pub listen: Listen,
    /// A `postgres://` URL. Absent: an embedded PostgreSQL in the home folder.
    pub database_url: Option<Secret>,
    /// How PostgreSQL is used.
    pub database: DatabaseSettings,
    /// The owner's time zone, such as `Europe/Berlin`. Absent: the system's.
    pub timezone: Option<String>,
    /// Where a call runs when it names no executor: a name or a label selector. Absent: `local`, else the only one.
    pub default_executor: Option<String>,
    /// Models by name. A conversation uses `default` unless it names another. `embedding` embeds memory.
    pub models: ModelsConfig,
    /// The executor that the coordinator starts as its child: the keys of `executor.yaml`, or `false`. Absent: on, unless there is a `database_url`.
    pub local_executor: Option<OrFalse<ExecutorConfig>>,
    /// Named agents.
    pub agents: BTreeMap<String, AgentDef>,
    /// Projects, by name.
    pub projects: BTreeMap<String, ProjectDef>,
    /// Named sets of tools, for grants. `sandbox`, `research` and `media` come ready.
    pub groups: BTreeMap<String, GroupDef>,
    /// The jobs that `run_task` can run.
    pub tasks: BTreeMap<String, TaskDef>,
    /// Settings for each family of tools.
    pub tools: tools::ToolSettings,
    /// Your own tools, by name.
    pub custom_tools: longarm_tools::CustomToolsConfig,
    /// MCP servers whose tools the agent may use, by name.
    pub mcp_servers: BTreeMap<String, longarm_mcp::ServerConfig>,
    /// More of them, in the JSON that other MCP clients take.
    #[serde(rename = "mcpServers", skip_serializing)]
    pub pasted_mcp_servers: BTreeMap<String, serde_json::Value>,
    /// Limits for all MCP servers, and files that define more.
    pub mcp: longarm_mcp::McpConfig,
    /// Profiles, and limits on turns.
    pub cognition: CognitionConfig,
    /// What people see of the agent's work.
    pub presence: PresenceConfig,
    /// Limits on tool calls.
    pub calls: CallsConfig,
    /// Rules for the calls that an owner must approve.
    pub approvals: Vec<ApprovalRule>,
    /// Caps on tokens and money.
    pub caps: CapsConfig,
    /// What `/mcp` and `longarm mcp` offer to MCP clients.
    pub mcp_endpoint: longarm_api::McpEndpointConfig,
    /// What is remembered, and how it is searched.
    pub memory: MemoryConfig,
    /// Limits on automations and reminders.
    pub schedules: SchedulesConfig,
    /// A regular look at `HEARTBEAT.md`.
    pub heartbeat: HeartbeatConfig,
    /// Sessions in which the agent works unprompted.
    pub wake: WakeConfig,
    /// Telegram and Discord.
    pub channels: longarm_channels::ChannelsConfig,
    /// A bearer token for a scraper, of 16 characters or more. It opens `/metrics` and nothing else.
    pub metrics_token: Option<Secret>,
    /// How long records are kept.
    pub retention: RetentionConfig,
    /// Invites, certificates and links.
    pub fleet: FleetConfig,
    /// Queues and workspaces in pools of executors.
    pub pools: PoolsConfig,
    /// How the coordinator hands its work over when it is stopped.
    pub shutdown: crate::server::ShutdownConfig,
}

/// Addresses as `HOST:PORT`. Port 0 takes any free port.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Listen {
    /// The HTTP API. Absent: `127.0.0.1:7420`, or `0.0.0.0:$PORT` under `longarm serve` where `PORT` is set.
    pub http: Option<String>,
    /// The port that executors dial. Absent: `127.0.0.1:7421`.
    pub executors: Option<String>,
    /// Whether `http` and `executors`, where they are absent, listen on every interface, as in a container.
    pub all_interfaces: bool,
    /// Host names that the HTTP API answers to besides `localhost` and IP addresses, or `*`. Empty: any name, unless `http` is a loopback address.
    pub allowed_hosts: Vec<String>,
    /// Values of `Origin` that the HTTP API accepts besides its own and loopback ones, such as `https://app.example.com`, or `*`.
    pub allowed_origins: Vec<String>,
    /// How many HTTP connections one replica keeps open, event streams included. One more gets a 429. Absent: 10,000.
    pub max_connections: Option<NonZeroU32>,
}

impl Listen {
    pub fn max_connections(&self) -> usize {
        self.max_connections.map_or(10_000, |most| most.get() as usize)
    }
}

impl Config {
    pub fn load(home: &Path) -> Result<Self> {
        let mut config: Self = Source::coordinator(home).load()?;
        config.database_url.take_if(|url| url.is_empty());
        // A mounted secret often ends with a line break, which no header can carry.
        let token = config.metrics_token.take().map(|token| Secret::new(token.expose().trim()));
        config.metrics_token = token.filter(|token| !token.is_empty());
        if config.metrics_token.as_ref().is_some_and(|token| token.expose().len() < 16) {
            return Err(anyhow!(
                "`metrics_token` has fewer than 16 characters\n  Make one with `openssl rand -hex 32`."
            ));
        }
        config.timezone()?;
        config.fleet.check_pool_secrets()?;
        config.caps.check(&config.models)?;
        Ok(config)
    }

    pub fn local_executor(&self) -> Option<ExecutorConfig> {
        match &self.local_executor {
            Some(given) => given.on().cloned(),
            None => self.database_url.is_none().then(ExecutorConfig::default),
        }
    }

    pub fn agent(&self) -> Result<AgentConfig> {
        let (cognition, calls, retention) =
            (self.cognition.clone(), self.calls.clone(), self.retention.clone());
        let Self { agents, projects, groups, tasks, .. } = self.clone();
        let definitions = Definitions { agents, projects, groups, tasks };
        Ok(AgentConfig {
            definitions,
            cognition,
            calls,
            approvals: self.approvals.clone(),
            caps: self.caps.clone(),
            presence: self.presence.clone(),
            retention,
            timezone: self.timezone()?,
        })
    }

    pub fn timezone(&self) -> Result<TimeZone> {
        let Some(name) = &self.timezone else { return Ok(TimeZone::system()) };
        TimeZone::get(name).map_err(|_| {
            let fix = match jiff::tz::db().available().nth(1) {
                Some(_) => "Use a name such as Europe/Berlin.",
                None => "This system has no time zones: install its `tzdata` package.",
            };
            anyhow!("`timezone` is \"{name}\", which is not a known time zone\n  {fix}")
        })
    }
}
