//! Every tool, by name and alias, and who may call it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use longarm_models::ToolDeclaration;
use longarm_toolspec::{Arguments, Descriptor, Spec, nearest};
use serde_json::Value;

use crate::{AgentError, Handler, Settings, Tool, ToolsConfig, TurnHook, tool::Typed};

const SUMMARY_CHARS: usize = 80;

pub struct Registered {
    pub spec: Spec,
    pub description: String,
    pub schema: Value,
    pub enabled: bool,
    pub(crate) handler: Box<dyn Handler>,
}

#[derive(Default)]
pub struct Registry {
    /// Ordered, so that the tools in a model request never move.
    tools: BTreeMap<&'static str, Registered>,
    aliases: HashMap<&'static str, &'static str>,
    pub(crate) hooks: Vec<Box<dyn TurnHook>>,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no family of tools named {name:?}\n  The families are {known}.")]
pub struct UnknownFamily {
    name: String,
    known: String,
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
        self.tools.insert(
            spec.name,
            Registered { spec, description, schema, enabled: true, handler: Box::new(handler) },
        );
    }

    pub fn add_hook(&mut self, hook: impl TurnHook) {
        self.hooks.push(Box::new(hook));
    }

    /// Applies the `tools` settings.
    pub fn configure(&mut self, config: &ToolsConfig) -> Result<(), UnknownFamily> {
        config.keys().try_for_each(|family| self.check_family(family))?;
        for tool in self.tools.values_mut() {
            tool.enabled = config.get(tool.spec.family).and_then(|family| family.enabled).unwrap_or(true);
        }
        Ok(())
    }

    pub(crate) fn check_family(&self, name: &str) -> Result<(), UnknownFamily> {
        let known: BTreeSet<_> = self.tools.values().map(|tool| tool.spec.family).collect();
        if known.contains(name) {
            return Ok(());
        }
        Err(UnknownFamily { name: name.to_owned(), known: Vec::from_iter(known).join(", ") })
    }

    pub fn all(&self) -> impl Iterator<Item = &Registered> {
        self.tools.values()
    }

    /// By name or alias.
    pub fn find(&self, name: &str) -> Result<&Registered, AgentError> {
        self.aliases.get(name).and_then(|name| self.tools.get(name)).ok_or_else(|| {
            let hint =
                nearest(name, self.tools.keys().copied()).map(|near| format!("; did you mean {near:?}?"));
            AgentError::NotFound(format!("there is no tool {name:?}{}", hint.unwrap_or_default()))
        })
    }

    /// The grant check.
    pub(crate) fn granted(&self, name: &str, settings: &Settings) -> Result<&Registered, AgentError> {
        let tool = self.find(name)?;
        let Spec { name, family, .. } = tool.spec;
        if !tool.enabled {
            return Err(AgentError::Forbidden(format!("{name} is switched off by `tools.{family}.enabled`")));
        }
        if !settings.grants(family) {
            let why = format!("{name} is not granted here: the conversation's `groups` leave out {family:?}");
            return Err(AgentError::Forbidden(why));
        }
        Ok(tool)
    }

    pub(crate) fn declarations(&self, settings: &Settings) -> Vec<ToolDeclaration> {
        let granted = self.all().filter(|tool| tool.enabled && settings.grants(tool.spec.family));
        let declare = |tool: &Registered| ToolDeclaration {
            name: tool.spec.name.into(),
            description: tool.description.clone(),
            schema: tool.schema.clone(),
        };
        granted.map(declare).collect()
    }
}

impl Registered {
    /// Validates arguments. The error shows what the tool takes.
    pub(crate) fn accept(&self, called_as: &str, given: Arguments) -> Result<Arguments, String> {
        self.handler.accept(called_as, given).map_err(|error| {
            let required = self.schema["required"].as_array();
            let names =
                self.schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
            let usage =
                names.map(|name| match required.is_some_and(|required| required.iter().any(|r| r == name)) {
                    true => format!("{name} (required)"),
                    false => name.clone(),
                });
            let usage = Some(usage.collect::<Vec<_>>().join(", ")).filter(|usage| !usage.is_empty());
            format!("{}: {error}\n  It takes {}.", self.spec.name, usage.as_deref().unwrap_or("no arguments"))
        })
    }

    /// The first argument that is text, on one short line.
    pub(crate) fn summary(&self, arguments: &Arguments) -> String {
        let names =
            self.schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        let text = names.filter(|name| *name != "executor").find_map(|name| arguments.get(name)?.as_str());
        let mut words = text
            .unwrap_or_default()
            .split_whitespace()
            .flat_map(|word| " ".chars().chain(word.chars()))
            .skip(1);
        let mut line: String = words.by_ref().take(SUMMARY_CHARS).collect();
        line.extend(words.next().map(|_| '…'));
        line
    }
}
