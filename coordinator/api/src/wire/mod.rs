//! The bodies of the API's requests and replies, shared by the server and the CLI.

mod approval_text;
mod automations;
mod calls;
mod channels;
mod conversations;
mod custom;
mod definitions;
mod exec;
mod executors;
mod files;
mod keeping;
mod mcp;
mod mcp_servers;
mod memory;
mod openai;
mod people;
mod skills;
mod trailer;

pub use automations::*;
pub use calls::*;
pub use channels::*;
pub use conversations::*;
pub use custom::*;
pub use definitions::*;
pub use exec::*;
pub use executors::*;
pub use files::*;
pub use keeping::*;
pub use longarm_agent::{exact, is_invisible};
pub use mcp::*;
pub use mcp_servers::*;
pub use memory::*;
pub use openai::*;
pub use people::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use skills::*;
pub use trailer::*;

/// An error, as RFC 9457 describes it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    #[serde(rename = "type", default)]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// The cause, and on further lines the next step.
    pub detail: String,
}

/// What was changed or removed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Named {
    pub name: String,
}

/// `GET /healthz` and `GET /readyz`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    pub ok: bool,
}

/// `GET /v1/status`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub version: String,
    pub ready: bool,
    pub uptime_seconds: u64,
    pub replicas: usize,
    /// Turns that this replica is working on.
    pub active_turns: usize,
    /// Commands that wait on this replica for a slot on an executor.
    #[serde(default)]
    pub queued_commands: usize,
    /// The default model, or none.
    pub model: Option<String>,
    /// The providers' key variables that the server was started with. Names only.
    pub model_key_variables: Vec<String>,
    /// The chat platforms that are switched on.
    #[serde(default)]
    pub channels: Vec<Channel>,
    /// Only an owner is told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<ConfigState>,
}

/// How a replica's settings stand to its `longarm.yaml`. `POST /v1/config/reload` gives it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ConfigState {
    /// When the settings that are in force were read.
    #[schemars(with = "longarm_store::schema::Time")]
    pub loaded_at: jiff::Timestamp,
    /// Why the file was refused at the last try, if it was.
    pub error: Option<String>,
    /// The keys whose new values take effect only at a restart.
    pub needs_restart: Vec<String>,
}

/// `GET /v1/secrets`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Secrets {
    pub secrets: Vec<SecretEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SecretEntry {
    pub name: String,
    #[schemars(with = "longarm_store::schema::Time")]
    pub updated_at: jiff::Timestamp,
}

/// `PUT /v1/secrets/{name}`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretValue {
    pub value: String,
}
