//! Finds mistakes in definitions when they are made, rather than in the middle of a turn.

use std::fmt;

use longarm_models::Models;

use super::{AgentDef, Definitions, definitions::missing, grants::check_tools};
use crate::registry::Names;

const MAX_NAME_BYTES: usize = 64;

/// What is wrong with one definition.
#[derive(Debug, PartialEq)]
pub(crate) struct Mistake {
    /// `agent`, `project`, `group` or `task`.
    pub kind: &'static str,
    pub name: String,
    why: String,
}

impl Mistake {
    pub fn is_in(&self, kind: &str, name: &str) -> bool {
        self.kind == kind && self.name == name
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}s.{}: {}", self.kind, self.name, self.why)
    }
}

impl Definitions {
    pub(crate) fn mistakes(&self, names: &Names<'_>, models: &Models) -> Vec<Mistake> {
        let agents =
            self.agents.iter().map(|(name, agent)| ("agent", name, self.check_agent(agent, names, models)));
        let projects = self.projects.iter().map(|(name, project)| {
            (
                "project",
                name,
                self.chain(Some(name)).and_then(|_| self.check_grant(project.groups.as_ref(), names)),
            )
        });
        let groups = self
            .groups
            .iter()
            .map(|(name, it)| ("group", name, check_tools(&it.tools, names, [].into_iter())));
        let tasks = self.tasks.iter().map(|(name, task)| {
            let agent = task.agent.as_ref().filter(|agent| !self.agents.contains_key(*agent));
            let checked = agent.map_or(Ok(()), |agent| Err(missing("agent", agent, self.agents.keys())));
            let checked = checked
                .and(self.chain(task.project.as_deref()))
                .and(self.check_grant(task.groups.as_ref(), names));
            let schemas = [&task.input_schema, &task.output_schema]
                .map(|schema| crate::JsonShape::new(schema).map(drop));
            ("task", name, schemas.into_iter().fold(checked, Result::and))
        });
        let all = agents.chain(projects).chain(groups).chain(tasks);
        all.filter_map(|(kind, name, checked)| {
            Some(Mistake { kind, name: name.clone(), why: check_name(name).and(checked).err()? })
        })
        .collect()
    }

    fn check_agent(&self, agent: &AgentDef, names: &Names<'_>, models: &Models) -> Result<(), String> {
        self.chain(agent.project.as_deref())?;
        self.check_grant(agent.groups.as_ref(), names)?;
        names.registry.check_config(&agent.tools).map_err(|error| error.to_string())?;
        if let Some(name) = agent.core.iter().find(|name| !names.has_tool(name)) {
            return Err(names.registry.no_such_tool(name));
        }
        for (name, activity) in &agent.activities {
            check_name(name)?;
            self.check_grant(activity.groups.as_ref(), names)?;
        }
        if let Some(activity) = agent.activity.as_ref().filter(|name| !agent.activities.contains_key(*name)) {
            return Err(missing("activity", activity, agent.activities.keys()));
        }
        match agent.model.as_ref().filter(|model| !models.names().contains(model)) {
            Some(model) => Err(missing("model", model, models.names())),
            None => Ok(()),
        }
    }
}

fn check_name(name: &str) -> Result<(), String> {
    let plain = name.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
    if plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    Err(format!("a name has up to {MAX_NAME_BYTES} bytes of letters, digits, - and _"))
}
