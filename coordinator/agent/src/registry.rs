//! Every tool, by name and alias, and who may call it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use longarm_models::ToolDeclaration;
use longarm_toolspec::{Arguments, Descriptor, Spec, nearest};
use serde_json::Value;

use crate::{
    AgentError, Briefer, Handler, Request, Scope, Tool, ToolsConfig, TurnHook, scope::FLOW, tool::Typed,
};

const SUMMARY_CHARS: usize = 80;
const AUDIT_CHARS: usize = 1000;
/// A family with more tools than this is one line in the prompt.
const MAX_NAMED: usize = 30;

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
    core: BTreeSet<&'static str>,
    pub(crate) config: ToolsConfig,
    pub(crate) hooks: Vec<Box<dyn TurnHook>>,
    pub(crate) briefers: Vec<Box<dyn Briefer>>,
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
        self.tools.insert(
            spec.name,
            Registered { spec, description, schema, enabled: true, handler: Box::new(handler) },
        );
    }

    pub fn add_hook(&mut self, hook: impl TurnHook) {
        self.hooks.push(Box::new(hook));
    }

    pub fn add_briefer(&mut self, briefer: impl Briefer) {
        self.briefers.push(Box::new(briefer));
    }

    /// Makes tools part of the core, whose schemas are in every request.
    pub fn pin(&mut self, names: impl IntoIterator<Item = &'static str>) {
        self.core.extend(names);
    }

    /// Applies the `tools` settings.
    pub fn configure(&mut self, config: &ToolsConfig) -> Result<(), ToolsConfigError> {
        self.check_config(config)?;
        self.config = config.clone();
        for tool in self.tools.values_mut() {
            let enabled = config.get(tool.spec.family).and_then(|family| family.enabled);
            tool.enabled = tool.spec.family == FLOW || enabled.unwrap_or(true);
        }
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

    pub(crate) fn check_family(&self, name: &str) -> Result<(), ToolsConfigError> {
        let known: BTreeSet<_> = self.tools.values().map(|tool| tool.spec.family).collect();
        if known.contains(name) {
            return Ok(());
        }
        Err(ToolsConfigError::UnknownFamily {
            name: name.to_owned(),
            known: Vec::from_iter(known).join(", "),
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Registered> {
        self.tools.values()
    }

    /// By name or alias.
    pub fn find(&self, name: &str) -> Result<&Registered, AgentError> {
        self.aliases.get(name).and_then(|name| self.tools.get(name)).ok_or_else(|| {
            let hint =
                nearest(name, self.tools.keys().copied()).map(|near| format!("; did you mean {near:?}?"));
            AgentError::NotFound(format!(
                "there is no tool {name:?}{}",
                hint.as_deref().unwrap_or("; search_tools finds one by what it does")
            ))
        })
    }

    /// The grant check.
    pub(crate) fn granted(&self, name: &str, scope: &Scope) -> Result<&Registered, AgentError> {
        let tool = self.find(name)?;
        let Spec { name, family, .. } = tool.spec;
        if !tool.enabled {
            return Err(AgentError::Forbidden(format!("{name} is switched off by `tools.{family}.enabled`")));
        }
        if let Some(why) = scope.barred_by_role(&tool.spec) {
            return Err(AgentError::Forbidden(format!("{name} is not granted here: {why}")));
        }
        if !scope.grants(&tool.spec) {
            let why = format!(
                "{name}, of the family {family:?}, is not granted here\n  search_tools lists what is."
            );
            return Err(AgentError::Forbidden(why));
        }
        Ok(tool)
    }

    pub(crate) fn available(&self, scope: &Scope) -> impl Iterator<Item = &Registered> {
        self.all().filter(|tool| tool.enabled && scope.grants(&tool.spec))
    }

    /// The names of the tools to declare to a model.
    pub(crate) fn core(&self, scope: &Scope) -> Vec<String> {
        let own = scope.persona.acting().map(|agent| agent.core.as_slice()).unwrap_or_default();
        let pinned = |name: &&str| {
            self.core.contains(name) || own.iter().any(|it| self.aliases.get(it.as_str()) == Some(name))
        };
        self.available(scope).map(|tool| tool.spec.name).filter(pinned).map(Into::into).collect()
    }

    /// Names every other granted tool, with a line for each family.
    pub(crate) fn beyond(&self, core: &[String], scope: &Scope) -> String {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for tool in self.available(scope).filter(|tool| !core.iter().any(|name| name == tool.spec.name)) {
            families.entry(tool.spec.family).or_default().push(tool.spec.name);
        }
        let lines = families.iter().map(|(family, names)| match names.len() {
            ..=MAX_NAMED => format!("\n{family}: {}", names.join(" ")),
            count => format!("\n{family}: {count} tools, which search_tools finds"),
        });
        format!(
            "Call these through use_tool. describe_tool gives their arguments.{}",
            lines.collect::<String>()
        )
    }

    pub(crate) fn declarations(&self, names: &[String]) -> Vec<ToolDeclaration> {
        let declare = |tool: &Registered| ToolDeclaration {
            name: tool.spec.name.into(),
            description: tool.description.clone(),
            schema: tool.declared_schema(),
        };
        names.iter().filter_map(|name| self.tools.get(name.as_str())).map(declare).collect()
    }
}

impl Registered {
    /// Validates arguments. The error shows what the tool takes.
    pub(crate) fn accept(&self, called_as: &str, given: Arguments) -> Result<Arguments, String> {
        self.handler.accept(called_as, given).map_err(|error| {
            let usage = Some(self.usage()).filter(|usage| !usage.is_empty());
            format!("{}: {error}\n  It takes {}.", self.spec.name, usage.as_deref().unwrap_or("no arguments"))
        })
    }

    fn declared_schema(&self) -> Value {
        let mut schema = self.schema.clone();
        if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
            properties.retain(|name, _| !self.handler.undeclared().contains(&name.as_str()));
        }
        schema
    }

    /// Its arguments on one line, such as `path: string, limit?: integer`.
    pub fn usage(&self) -> String {
        let required = self.schema["required"].as_array();
        let arguments = self.schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
            let mark =
                if required.is_some_and(|required| required.iter().any(|it| it == name)) { "" } else { "?" };
            format!("{name}{mark}: {}", schema["type"].as_str().unwrap_or("any"))
        });
        arguments.collect::<Vec<_>>().join(", ")
    }

    /// The first argument that is text, on one short line.
    pub(crate) fn summary(&self, arguments: &Arguments) -> String {
        self.first_text(arguments, SUMMARY_CHARS)
    }

    /// What the audit shows of a call. The `flow` tools hold the conversation's own words, which it does not.
    pub(crate) fn audit_line(&self, request: &Request) -> String {
        let arguments = self.handler.accept(&request.name, request.arguments.clone()).ok();
        let line = arguments.filter(|_| self.spec.family != FLOW).map(|it| self.first_text(&it, AUDIT_CHARS));
        line.unwrap_or_default().replace('\0', "")
    }

    fn first_text(&self, arguments: &Arguments, chars: usize) -> String {
        let names =
            self.schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        let text = names.filter(|name| *name != "executor").find_map(|name| arguments.get(name)?.as_str());
        let mut words = text
            .unwrap_or_default()
            .split_whitespace()
            .flat_map(|word| " ".chars().chain(word.chars()))
            .skip(1);
        let mut line: String = words.by_ref().take(chars).collect();
        line.extend(words.next().map(|_| '…'));
        line
    }
}
