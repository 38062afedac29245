//! The turn loop, the tool registry, and the one path that every call takes.

mod agent;
mod calls;
mod config;
mod error;
mod news;
mod registry;
mod retention;
mod scope;
mod tool;
mod turns;
mod watch;

pub use agent::{Agent, MAX_MESSAGE_BYTES};
pub use calls::{
    Approval, Call, CallState, Chunk, Delegated, DirectCall, Request, Stream, USE_TOOL, Watcher,
};
pub use config::{
    AgentConfig, CallsConfig, CognitionConfig, DeliberateConfig, FamilyConfig, PresenceConfig, ReflexConfig,
    RetentionConfig, SubagentsConfig, ToolsConfig,
};
pub use error::AgentError;
pub use longarm_models::Image;
pub use news::Preview;
pub use registry::{Registered, Registry, UnknownFamily};
pub use scope::{Parent, Scope, Settings, Shell};
pub use tool::{Ask, Directive, Handler, Output, Question, Tool, ToolError, TurnHook, Verdict};
pub use turns::{Briefer, Compacted, Entry, Section, Steer};
pub use watch::{Seen, Watch};
