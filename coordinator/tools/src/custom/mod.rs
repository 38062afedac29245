//! Custom tools: those in the configuration and those in the database, as one source.

mod command;
mod definition;
mod http;
mod python;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use futures_util::future::{BoxFuture, join_all};
use longarm_agent::{
    Agent, AgentError, ByCaller, Handler, NewTool, Registered, Registry, Scope, ToolError, ToolSource,
};
use longarm_store::{StoreError, StoredTool, Vault};
use longarm_toolspec::Effect;
use parking_lot::Mutex;
use serde_json::Value;
use uuid::Uuid;

pub use self::definition::{CustomDef, HttpDef, HttpMethod};
use self::{command::Command, http::Http, python::Descriptions};
use crate::{Executors, Secrets, Skills};

const FAMILY: &str = "custom";
const MAX_STORED: usize = 500;
const MAX_DEFINITION_BYTES: usize = 96 << 10;

/// By name.
pub type CustomToolsConfig = BTreeMap<String, CustomDef>;

#[derive(Clone)]
pub struct CustomTools(Arc<Shelf>);

struct Shelf {
    means: Means,
    vault: Vault,
    configured: Vec<Arc<CustomTool>>,
    /// By revision.
    stored: Mutex<HashMap<Uuid, Arc<CustomTool>>>,
}

/// What a custom tool is run with.
#[derive(Clone)]
struct Means {
    executors: Executors,
    secrets: Secrets,
    skills: Skills,
}

pub struct CustomTool {
    pub definition: Arc<CustomDef>,
    /// Whether it is in the configuration, which alone can change it.
    pub in_config: bool,
    /// From the definition alone, which leaves out what a Python function says of itself.
    tool: Arc<Registered>,
    descriptions: Descriptions,
}

impl CustomTool {
    fn new(name: &str, definition: CustomDef, in_config: bool, means: &Means) -> Result<Arc<Self>, String> {
        definition.check()?;
        let definition = Arc::new(definition);
        let schema = definition.input_schema.clone().map_or(Value::Null, Value::Object);
        let new = new_tool(name, &definition, definition.description.clone(), schema);
        let tool = match &*definition {
            CustomDef { http: Some(http), .. } => {
                Registered::new(new, Http::new(name, &definition, http, means))
            }
            CustomDef { command: None, python_object: None, timeout, .. } => {
                let timeout = timeout.map(|seconds| Duration::from_secs(seconds.get().into()));
                Registered::new(new, ByCaller { timeout })
            }
            _ => Registered::new(new, Command::new(name, &definition, means)),
        };
        Ok(Arc::new(Self { definition, in_config, tool: tool?, descriptions: Descriptions::default() }))
    }

    pub fn name(&self) -> &str {
        self.tool.name()
    }

    fn is_seen_in(&self, scope: &Scope) -> bool {
        self.definition.project.as_ref().is_none_or(|project| scope.persona.projects.contains(project))
    }

    /// The same tool, with another description, schema or handler.
    fn remade(
        &self,
        description: String,
        schema: Value,
        handler: impl Handler,
    ) -> Result<Arc<Registered>, String> {
        Registered::new(new_tool(self.name(), &self.definition, description, schema), handler)
    }
}

fn new_tool(name: &str, definition: &CustomDef, description: String, schema: Value) -> NewTool {
    let effect = match definition {
        CustomDef { read_only: true, .. } => Effect::Read,
        CustomDef { http: Some(_), .. } => Effect::Once,
        _ => Effect::Keyed,
    };
    let (group, project, pinned) = (definition.group.clone(), definition.project.clone(), definition.core);
    NewTool { name: name.into(), description, schema, family: FAMILY, group, effect, project, pinned }
}

impl CustomTools {
    /// Adds itself to the registry. Fails if a configured tool has a mistake.
    pub fn register(
        registry: &mut Registry,
        config: &CustomToolsConfig,
        executors: &Executors,
        secrets: &Secrets,
        skills: &Skills,
        vault: Vault,
    ) -> Result<Self, AgentError> {
        let means = Means { executors: executors.clone(), secrets: secrets.clone(), skills: skills.clone() };
        let configured = config.iter().map(|(name, definition)| {
            CustomTool::new(name, definition.clone(), true, &means).map_err(|why| mistake(name, why))
        });
        let configured = configured.collect::<Result<_, _>>()?;
        let shelf = Arc::new(Shelf { means, vault, configured, stored: Mutex::default() });
        registry.add_source(shelf.clone());
        Ok(Self(shelf))
    }

    /// Finds the mistakes in configured tools that take the whole agent to see.
    pub async fn check(&self, agent: &Agent) -> Result<(), AgentError> {
        for tool in &self.0.configured {
            check_fit(agent, tool).await?;
        }
        Ok(())
    }

    pub async fn all(&self) -> Result<Vec<Arc<CustomTool>>, AgentError> {
        Ok(self.0.all().await?)
    }

    pub async fn get(&self, name: &str) -> Result<Arc<CustomTool>, AgentError> {
        let found = self.all().await?.into_iter().find(|tool| tool.name() == name);
        found.ok_or_else(|| AgentError::NotFound(format!("there is no custom tool {name:?}")))
    }

    /// Creates or replaces a tool. It holds from the next call on, on every replica.
    pub async fn put(&self, agent: &Agent, name: &str, definition: CustomDef) -> Result<(), AgentError> {
        let body = definition.exposed().to_string();
        let new =
            CustomTool::new(name, definition, false, &self.0.means).map_err(|why| mistake(name, why))?;
        let others = self.make_way(agent, name, Some(&new)).await?;
        if body.len() > MAX_DEFINITION_BYTES || others >= MAX_STORED {
            return Err(AgentError::TooLarge(format!(
                "there can be {MAX_STORED} custom tools, of {MAX_DEFINITION_BYTES} bytes each"
            )));
        }
        check_fit(agent, &new).await?;
        Ok(self.0.means.executors.store.put_custom_tool(&self.0.vault, name, body.as_bytes()).await?)
    }

    pub async fn delete(&self, agent: &Agent, name: &str) -> Result<(), AgentError> {
        self.get(name).await?;
        self.make_way(agent, name, None).await?;
        Ok(self.0.means.executors.store.delete_custom_tool(name).await?)
    }

    /// Checks that the tool of this name may give way to `new`, and returns how many others there are.
    async fn make_way(
        &self,
        agent: &Agent,
        name: &str,
        new: Option<&Arc<CustomTool>>,
    ) -> Result<usize, AgentError> {
        let (old, others): (Vec<_>, Vec<_>) =
            self.all().await?.into_iter().partition(|tool| tool.name() == name);
        if old.iter().any(|tool| tool.in_config) {
            return Err(AgentError::Conflict(format!(
                "the tool {name:?} is in longarm.yaml\n  Change it there."
            )));
        }
        let (mut gone, kept) = (names_of(&old), names_of(others.iter().chain(new)));
        gone.retain(|name| !kept.contains(name));
        agent.check_unused(&gone).await?;
        Ok(others.len())
    }
}

fn mistake(name: &str, why: impl std::fmt::Display) -> AgentError {
    AgentError::Invalid(format!("custom_tools.{}: {why}", name.escape_debug()))
}

async fn check_fit(agent: &Agent, tool: &CustomTool) -> Result<(), AgentError> {
    if let Ok(taken) = agent.registry().find(tool.name()) {
        return Err(mistake(
            tool.name(),
            format!("that is a name of the built-in tool {}\n  Choose another.", taken.name()),
        ));
    }
    match &tool.definition.project {
        Some(project) if !agent.definitions().await?.projects.contains_key(project) => {
            Err(mistake(tool.name(), format!("there is no project {project:?}")))
        }
        _ => Ok(()),
    }
}

fn names_of<'a>(tools: impl IntoIterator<Item = &'a Arc<CustomTool>>) -> Vec<String> {
    let names =
        tools.into_iter().flat_map(|tool| [Some(tool.name().to_owned()), tool.definition.group.clone()]);
    names.flatten().collect()
}

impl Shelf {
    /// The database is asked each time, so a change on any replica holds for the next call.
    async fn all(&self) -> Result<Vec<Arc<CustomTool>>, StoreError> {
        let known = self.stored.lock().clone();
        let revisions: Vec<_> = known.keys().copied().collect();
        let (mut all, mut stored) = (self.configured.clone(), HashMap::new());
        for StoredTool { name, revision, body } in
            self.means.executors.store.custom_tools(&self.vault, &revisions).await?
        {
            let read = || {
                let definition =
                    serde_json::from_slice(&body.unwrap_or_default()).map_err(|error| error.to_string())?;
                CustomTool::new(&name, definition, false, &self.means)
            };
            match known.get(&revision).cloned().map_or_else(read, Ok) {
                Ok(_) if self.configured.iter().any(|tool| tool.name() == name) => {}
                Ok(tool) => {
                    all.push(tool.clone());
                    stored.insert(revision, tool);
                }
                Err(why) => tracing::warn!("the custom tool {name} is left out: {why}"),
            }
        }
        *self.stored.lock() = stored;
        Ok(all)
    }
}

impl ToolSource for Shelf {
    fn family(&self) -> &'static str {
        FAMILY
    }

    fn list<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Result<Vec<Arc<Registered>>, ToolError>> {
        Box::pin(async move {
            let mut tools = self.all().await?;
            tools.retain(|tool| tool.is_seen_in(scope));
            Ok(join_all(tools.iter().map(|tool| tool.listed(scope, &self.means)).collect::<Vec<_>>()).await)
        })
    }

    fn find<'a>(
        &'a self,
        scope: &'a Scope,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<Arc<Registered>>, ToolError>> {
        Box::pin(async move {
            let found =
                self.all().await?.into_iter().find(|tool| tool.name() == name && tool.is_seen_in(scope));
            let Some(tool) = found else { return Ok(None) };
            Ok(Some(tool.called(scope, &self.means).await))
        })
    }

    fn names(&self) -> BoxFuture<'_, Result<Vec<String>, StoreError>> {
        Box::pin(async { Ok(names_of(&self.all().await?)) })
    }
}
