//! Every tool, by name and alias, and who may call it.

mod offer;
mod registered;
mod sources;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use longarm_models::ToolDeclaration;
use longarm_toolspec::{Descriptor, Spec};
use serde_json::Value;

use self::offer::Condition;
pub use self::{
    offer::Catalogued,
    registered::{NewTool, Registered, check_tool_name},
    sources::ToolSource,
};
pub(crate) use self::{
    offer::beyond,
    sources::{Names, matches},
};
use crate::{AgentError, Briefer, CALLER, Censor, Handler, Scope, Tool, ToolsConfig, TurnHook, tool::Typed};

#[derive(Default)]
pub struct Registry {
    /// The built-in tools.
    tools: BTreeMap<&'static str, Arc<Registered>>,
    aliases: HashMap<&'static str, &'static str>,
    core: BTreeSet<&'static str>,
    sources: Vec<Arc<dyn ToolSource>>,
    conditions: Vec<(&'static str, Condition)>,
    off_by_default: BTreeSet<&'static str>,
    pub(crate) config: ToolsConfig,
    pub(crate) hooks: Vec<Box<dyn TurnHook>>,
    pub(crate) briefers: Vec<Box<dyn Briefer>>,
    pub(crate) censor: Option<Box<dyn Censor>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ToolsConfigError {
    #[error("there is no family of tools named {name:?}\n  The families are {known}.")]
    UnknownFamily { name: String, known: String },
    #[error("`deny` and `timeout` are settings of `tools.shell`, not of `tools.{0}`")]
    NotShell(String),
}

impl Registry {
    pub fn add<T: Tool>(&mut self, tool: T) {
        let (description, schema) = Descriptor::of::<T::Args>().describe();
        self.add_handler(
            Descriptor::of::<T::Args>().spec,
            description,
            schema.clone(),
            Typed { tool, schema },
        );
    }

    /// # Panics
    /// If a name or alias is taken.
    pub fn add_handler(&mut self, spec: Spec, description: String, schema: Value, handler: impl Handler) {
        for name in spec.aliases.iter().chain([&spec.name]) {
            assert!(self.aliases.insert(name, spec.name).is_none(), "two tools are named {name}");
        }
        self.tools.insert(spec.name, Registered::built_in(spec, description, schema, handler).into());
    }

    pub fn add_hook(&mut self, hook: impl TurnHook) {
        self.hooks.push(Box::new(hook));
    }

    pub fn add_briefer(&mut self, briefer: impl Briefer) {
        self.briefers.push(Box::new(briefer));
    }

    /// Without one, no text that people or models wrote goes into a trace.
    pub fn censor_with(&mut self, censor: impl Censor) {
        self.censor = Some(Box::new(censor));
    }

    /// Makes tools part of the core, whose schemas are in every request.
    pub fn pin(&mut self, names: impl IntoIterator<Item = &'static str>) {
        self.core.extend(names);
    }

    /// Applies the `tools` settings.
    pub fn configure(&mut self, config: &ToolsConfig) -> Result<(), ToolsConfigError> {
        self.check_config(config)?;
        self.config = config.clone();
        Ok(())
    }

    pub(crate) fn check_config(&self, config: &ToolsConfig) -> Result<(), ToolsConfigError> {
        for (name, family) in config {
            self.check_family(name)?;
            if name != "shell" && (!family.deny.is_empty() || family.timeout.is_some()) {
                return Err(ToolsConfigError::NotShell(name.clone()));
            }
        }
        Ok(())
    }

    fn check_family(&self, name: &str) -> Result<(), ToolsConfigError> {
        let known: BTreeSet<_> = self.families().collect();
        if known.contains(name) {
            return Ok(());
        }
        Err(ToolsConfigError::UnknownFamily {
            name: name.to_owned(),
            known: Vec::from_iter(known).join(", "),
        })
    }

    fn families(&self) -> impl Iterator<Item = &str> {
        let built_in = self.all().map(|tool| tool.spec().family);
        let others = self
            .sources
            .iter()
            .map(|source| source.family())
            .chain(self.off_by_default.iter().copied())
            .chain([CALLER]);
        built_in.chain(others.map(|family| -> &str { family }))
    }

    /// The built-in tools.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Registered>> {
        self.tools.values()
    }

    /// A built-in tool, by name or alias.
    pub fn find(&self, name: &str) -> Result<&Arc<Registered>, AgentError> {
        self.built_in(name).ok_or_else(|| AgentError::NotFound(self.no_such_tool(name)))
    }

    pub(crate) fn built_in(&self, name: &str) -> Option<&Arc<Registered>> {
        self.tools.get(self.aliases.get(name)?)
    }

    /// Unless one of the conversation's own tools hides it.
    pub(crate) fn built_in_for(&self, name: &str, scope: &Scope) -> Option<&Arc<Registered>> {
        self.built_in(name).filter(|_| scope.own_tools().iter().all(|own| own.name != name))
    }

    /// `journalled` holds the declarations of those that are not built in, as they were when they were fixed.
    pub(crate) fn declarations<'a>(
        &'a self,
        names: &'a [String],
        journalled: &'a [ToolDeclaration],
    ) -> impl Iterator<Item = &'a ToolDeclaration> {
        names.iter().filter_map(|name| {
            let built_in = || self.tools.get(name.as_str()).map(|tool| tool.declaration());
            journalled.iter().find(|it| it.name == *name).or_else(built_in)
        })
    }
}
