//! Named agents, projects, tool groups and tasks, and what they add up to for one conversation.

mod check;
mod definitions;
mod directory;
mod grants;
mod persona;
#[cfg(test)]
mod tests;

pub use definitions::{Activity, AgentDef, Definitions, GroupDef, ProjectDef, TaskDef};
pub use directory::{Defined, Kind};
pub use persona::{Persona, Switched};
