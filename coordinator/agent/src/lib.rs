//! The turn loop, the tool registry, and the one path that every call takes.

mod agent;
mod calls;
mod config;
mod depth;
mod error;
mod exact;
mod news;
mod observe;
mod people;
mod personas;
mod registry;
mod retention;
mod scope;
mod seats;
mod shape;
mod skill_limits;
mod succession;
mod tool;
mod turns;
mod watch;

pub use agent::{Agent, MAX_MESSAGE_BYTES};
pub use calls::{
    Approval, ByCaller, CALLER, Call, CallState, CallerSettings, Chunk, Delegated, DirectCall, Request,
    Stream, USE_TOOL, Watcher,
};
pub use config::{
    AgentConfig, CallsConfig, CognitionConfig, DeliberateConfig, FamilyConfig, PresenceConfig, ReflexConfig,
    RetentionConfig, SubagentsConfig, ToolsConfig,
};
pub use error::AgentError;
pub use exact::{exact, is_invisible};
pub use longarm_models::Image;
pub use news::{Preview, TURN_DUE};
pub use observe::Censor;
pub use people::{Allowance, ApprovalRule, CapsConfig, CapsError};
pub use personas::{
    Activity, AgentDef, Defined, Definitions, GroupDef, Kind, Persona, ProjectDef, Switched, TaskDef,
};
pub use registry::{
    Catalogued, NewTool, Registered, Registry, ToolSource, ToolsConfigError, check_tool_name,
};
pub use scope::{Parent, Scope, Settings, Shell};
pub use shape::JsonShape;
pub use skill_limits::SkillLimit;
pub use tool::{Ask, Directive, Handler, Output, Question, Tool, ToolError, TurnHook, Verdict};
pub use turns::{Briefer, Compacted, Entry, Meter, MeterError, Section, Steer};
pub use watch::{Seen, Watch};
