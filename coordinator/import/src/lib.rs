//! Reads another agent's settings, skills and memory into a [`Plan`]. It writes nothing, and all of it blocks.
//!
//! Everything in a plan cites the keys or files that it came from. Whatever key nothing cites is then listed as
//! left behind, so a reader cannot drop one by overlooking it.

mod babyclaw;
mod bumblebee;
mod deerflow;
mod document;
mod files;
mod find;
mod mcp;
mod memory;
mod plan;
mod providers;
mod reader;
mod skills;
#[cfg(test)]
mod tests;
mod values;
mod variables;
mod workspace;

use std::path::{Path, PathBuf};

pub use find::Kind;
use longarm_tools::SkillsConfig;
pub use plan::{Left, Note, Origin, Plan, Setting, Skill, Source, StoredSecret};
pub use variables::Reference;

use crate::{find::Found, reader::Reader};

/// What is known of the home that the plan is for.
pub struct Destination<'a> {
    /// Looks up a variable of the environment.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub workspace: LocalWorkspace,
    pub skills: SkillsConfig,
    /// `memory.max_item_bytes`.
    pub max_item_bytes: usize,
}

/// Where the home's local executor works.
pub enum LocalWorkspace {
    NoExecutor,
    /// The plan may choose.
    Open,
    At(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot read {}: {why}", path.display())]
    Unreadable { path: PathBuf, why: String },
    #[error(
        "{} is not the settings of Bumblebee, BabyClaw or DeerFlow, nor a file of MCP servers\n  Name such a \
         file, or the folder that holds it.",
        .0.display()
    )]
    UnknownFile(PathBuf),
    #[error(
        "there is nothing to import in {}\n  Name the settings file of Bumblebee, BabyClaw or DeerFlow, an \
         .mcp.json, or a folder with `skills` or MEMORY.md.",
        .0.display()
    )]
    NothingIn(PathBuf),
}

/// `path` is a settings file or a project's folder.
pub fn read(path: &Path, destination: &Destination<'_>) -> Result<Plan, ImportError> {
    let found = find::find(path)?;
    let mut reader = Reader::new(destination);
    let Found { root, is_folder, documents, .. } = &found;
    bumblebee::read(&mut reader, &found);
    babyclaw::read(&mut reader, &found);
    deerflow::read(&mut reader, &found);
    found.of(Kind::Mcp).for_each(|document| mcp::read(&mut reader, &document.root(), root, true));

    let programs = Vec::from_iter(documents.iter().filter(|document| document.kind != Kind::Mcp));
    if *is_folder || !programs.is_empty() {
        workspace::belongings(&mut reader, root);
        variables::dotenv(&mut reader, root);
    }
    if documents.is_empty() && workspace::has_persona(root) {
        workspace::adopt(&mut reader, root, None);
    }
    if let Some(first) = programs.first() {
        reader.warn(format!(
            "longarm has tools that {} lacks, and most are on. `longarm tool list` shows them, and \
             `tools.FAMILY.enabled: false` switches a family off.",
            first.kind
        ));
    }
    let plan = reader.finish(&found);
    if plan.sources.is_empty() && plan.cited().next().is_none() {
        return Err(ImportError::NothingIn(path.into()));
    }
    Ok(plan)
}
