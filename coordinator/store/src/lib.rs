//! All SQL, the migrations and the embedded PostgreSQL.
//!
//! [`Store`] is the one handle. Each subject adds its methods to it in a module of its own.

mod authorities;
mod automations;
pub mod backup;
mod batch;
mod chat;
mod completions;
mod connect;
mod conversations;
mod custom_tools;
mod definitions;
mod departures;
pub mod embedded;
mod enrolment;
mod error;
mod executors;
mod files;
mod gauges;
mod ids;
mod json;
mod mcp;
mod mcp_calls;
mod memory;
mod migrations;
mod people;
mod replicas;
mod restarts;
pub mod schema;
mod secrets;
mod settings;
mod signals;
mod skills;
mod sql;
mod store;
pub mod testing;
mod todos;
mod vault;
mod voices;
mod workspace_upkeep;
mod workspaces;

pub use authorities::Reliance;
pub use automations::*;
pub use chat::*;
pub use completions::{Attempt, Completion};
pub use connect::DatabaseUrl;
pub use conversations::*;
pub use custom_tools::StoredTool;
pub use definitions::{Choices, Definition};
pub use enrolment::{InviteRecord, NewInvite, StoredAuthority};
pub use error::StoreError;
pub use executors::{ExecutorRecord, FleetRecords, LinkId, ReplicaAddresses};
pub use files::{NewFile, SentFile};
pub use gauges::{Backlog, Connections};
pub use ids::{
    ApprovalId, AutomationId, CallId, ConversationId, FileId, MessageId, NotAnId, ReplicaId, RunId, TokenId,
    TurnId, derived_id,
};
pub use json::{decode, encode};
pub use mcp::{McpLogin, McpQuestion, McpRecord};
pub use mcp_calls::{McpRepeat, McpRequest};
pub use memory::*;
pub use people::*;
pub use replicas::{Membership, Replica};
pub use secrets::SecretInfo;
pub use settings::DatabaseSettings;
pub use signals::{Signal, Signals};
pub use skills::{NewSkill, SkillFile, SkillStored, StoredSkill};
pub use store::Store;
pub use todos::{Todo, TodoList};
pub use vault::{KeyRotated, RotationError, SecretKey, Vault};
pub use workspace_upkeep::DrainProgress;
pub use workspaces::{Workspace, WorkspaceEntry, WorkspaceNotice, WorkspaceUse};
