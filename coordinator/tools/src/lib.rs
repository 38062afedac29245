//! The catalogue: every tool that the agent can call.

mod agents;
mod automations;
mod custom;
mod executors;
mod files;
mod fleet_events;
mod flow;
mod list_executors;
mod mcp;
mod memory;
mod outside;
mod own;
mod remote;
mod secrets;
mod skills;
mod subagents;
mod todo;
mod voice;

pub use automations::{
    Courier, Listed, Parcel, Recipient, ScheduleParts, Schedules, require_message_allowance,
};
pub use custom::{CustomDef, CustomTool, CustomTools, CustomToolsConfig, HttpDef, HttpMethod};
pub use executors::{Executors, Reached};
pub use files::{Download, Piece, RemoteFile, UndoError, Undone, size};
pub use fleet_events::relay_fleet_events;
use longarm_agent::Registry;
pub use mcp::{McpTools, Offer, launch_on_executor};
pub use memory::Memories;
pub use outside::register_outside;
pub use own::Restart;
pub use secrets::Secrets;
pub use skills::{
    BrokenSkill, Findings, Skill, SkillContent, SkillCopy, SkillError, SkillListing, Skills, SkillsConfig,
    zip_skill,
};
pub use voice::Voices;

/// The tools whose schemas are in every request. The rest are named in the prompt.
const CORE: [&str; 10] = [
    "run_command",
    "read_file",
    "write_file",
    "str_replace",
    "list_directory",
    "search_files",
    "ask_user",
    "search_tools",
    "describe_tool",
    "use_tool",
];

/// The families that only a setting switches on.
pub const OFF_BY_DEFAULT: [&str; 3] = ["browser", "remote_session", "imagegen"];

pub fn catalogue(executors: &Executors, secrets: &Secrets, restart: &Restart, skills: &Skills) -> Registry {
    let mut registry = Registry::default();
    for descriptor in longarm_toolspec::executor_tools() {
        remote::register(&mut registry, descriptor, executors, secrets, skills);
    }
    registry.add(list_executors::ListExecutors(executors.clone()));
    files::register(&mut registry, executors);
    flow::register(&mut registry, &executors.store);
    todo::register(&mut registry, &executors.store);
    subagents::register(&mut registry);
    agents::register(&mut registry, executors, secrets);
    own::register(&mut registry, executors, restart);
    skills.register(&mut registry);
    registry.censor_with(secrets.clone());
    registry.pin(CORE);
    OFF_BY_DEFAULT.into_iter().for_each(|family| registry.off_by_default(family));
    registry
}
