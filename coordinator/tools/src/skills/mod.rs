//! Skills: folders of instructions and scripts, named in the prompt and loaded on demand.

mod archive;
mod briefing;
mod cargo;
mod clawhub;
mod config;
mod copy;
mod folder;
mod front;
mod library;
mod load;
mod package;
mod requirements;

use std::{path::PathBuf, sync::Arc};

use longarm_agent::{Registry, Scope, ToolError};
use longarm_store::StoreError;
use longarm_toolspec::{ToolArgs, skills::RunSkillScript};

pub(crate) use self::cargo::{Cargo, explain};
pub use self::{
    archive::zip_skill,
    config::SkillsConfig,
    copy::SkillCopy,
    library::{BrokenSkill, Skill, SkillListing},
    package::Content as SkillContent,
    requirements::Findings,
};
use crate::{Executors, Secrets};

#[derive(Clone)]
pub struct Skills {
    /// The coordinator's home folder.
    home: Arc<PathBuf>,
    config: Arc<SkillsConfig>,
    /// `tools.skills.enabled`.
    enabled: bool,
    executors: Executors,
    secrets: Secrets,
}

#[derive(Debug, thiserror::Error)]
pub enum SkillError {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<SkillError> for ToolError {
    fn from(error: SkillError) -> Self {
        match error {
            SkillError::Store(error) => error.into(),
            error => Self::for_model(error),
        }
    }
}

impl Skills {
    pub fn new(
        home: PathBuf,
        config: SkillsConfig,
        enabled: bool,
        executors: &Executors,
        secrets: &Secrets,
    ) -> Self {
        let (executors, secrets) = (executors.clone(), secrets.clone());
        Self { home: home.into(), config: config.into(), enabled, executors, secrets }
    }

    /// `run_skill_script` is registered with the other tools that run on executors.
    pub(crate) fn register(&self, registry: &mut Registry) {
        registry.add(load::LoadSkill(self.clone()));
        registry.add(clawhub::Install(self.clone()));
        registry.add_briefer(self.clone());
    }

    pub fn config(&self) -> &SkillsConfig {
        &self.config
    }

    /// The skills that a scope may use.
    async fn granted(&self, scope: &Scope) -> Result<SkillListing, StoreError> {
        if self.enabled && (scope.grants(&load::Args::SPEC) || scope.grants(&RunSkillScript::SPEC)) {
            return self.list(&scope.persona.projects).await;
        }
        Ok(SkillListing::default())
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this task next.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Someone else's text on one line, of at most `bytes` and an ellipsis.
fn one_line(text: &str, bytes: usize) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    let line = Vec::from_iter(words).join(" ");
    if line.len() <= bytes {
        line
    } else {
        format!("{}…", line[..line.floor_char_boundary(bytes)].trim_end())
    }
}
