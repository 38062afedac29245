//! The definitions in the configuration and in the database, as one set.

use std::sync::Arc;

use longarm_store::{Choices, ConversationId, StoreError, TurnId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Definitions, Persona, Switched, check::Mistake, definitions::missing};
use crate::{
    Agent, AgentError, Scope, Settings,
    agent::Shared,
    error::{decode, encode},
};

const MAX_DEFINITION_BYTES: usize = 64 << 10;
const MAX_DEFINITIONS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Agent,
    Project,
}

impl Kind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Project => "project",
        }
    }
}

/// An agent or a project.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Defined {
    pub name: String,
    /// Whether it is in the configuration, which alone can change it.
    pub in_config: bool,
    pub definition: Value,
}

impl Definitions {
    fn insert(&mut self, kind: &str, name: String, body: &str) -> Result<(), serde_json::Error> {
        match kind {
            "agent" => self.agents.extend([(name, serde_json::from_str(body)?)]),
            "project" => self.projects.extend([(name, serde_json::from_str(body)?)]),
            _ => {}
        }
        Ok(())
    }

    fn has(&self, kind: &str, name: &str) -> bool {
        if kind == Kind::Agent.as_str() {
            self.agents.contains_key(name)
        } else {
            self.projects.contains_key(name)
        }
    }
}

impl Shared {
    async fn definitions(
        &self,
        conversation: Option<ConversationId>,
    ) -> Result<(Definitions, Choices), StoreError> {
        let (stored, choices) = self.store.definitions(conversation).await?;
        let mut all = self.config.definitions.clone();
        for it in stored.into_iter().filter(|it| !self.config.definitions.has(&it.kind, &it.name)) {
            let corrupt = |error: serde_json::Error| StoreError::Corrupt {
                what: "a definition",
                detail: error.to_string(),
            };
            all.insert(&it.kind, it.name, &it.body).map_err(corrupt)?;
        }
        Ok((all.with_defaults(), choices))
    }

    /// A conversation's scope as it is now. Definitions are read each time, so a change holds for the next call.
    pub async fn scope(
        &self,
        id: ConversationId,
        turn: Option<TurnId>,
        mut settings: Settings,
    ) -> Result<Scope, StoreError> {
        let (definitions, Choices { switched, skills }) = self.definitions(Some(id)).await?;
        let switched =
            switched.map(|it| decode("a conversation's agent", &it)).transpose()?.unwrap_or_default();
        settings.limit_by(skills);
        let user = self.user(&settings.user).await?;
        settings.keep_to(&user);
        let persona = Arc::new(Persona::resolve(Arc::new(definitions), &mut settings, switched));
        Ok(Scope { conversation: Some(id), turn, settings, persona, ..Scope::default() }.for_user(user))
    }
}

impl Agent {
    /// The scope of a request that is made in a conversation, outside its turns.
    pub async fn scope(&self, conversation: ConversationId) -> Result<Scope, AgentError> {
        Ok(self.0.scope(conversation, None, self.settings(conversation).await?).await?)
    }

    /// The scope that a conversation would have with these settings, whether or not it exists.
    pub async fn scope_of(
        &self,
        conversation: ConversationId,
        settings: Settings,
    ) -> Result<Scope, AgentError> {
        Ok(self.0.scope(conversation, None, settings).await?)
    }

    /// Fails if the configuration's own definitions have a mistake.
    pub async fn check_definitions(&self) -> Result<(), AgentError> {
        let configured = &self.0.config.definitions;
        let stored_only = |mistake: &Mistake| {
            matches!(mistake.kind, "agent" | "project") && !configured.has(mistake.kind, &mistake.name)
        };
        let (stored, own): (Vec<_>, Vec<_>) = self
            .definitions()
            .await?
            .mistakes(&self.0.registry.names().await?, &self.0.models)
            .into_iter()
            .partition(stored_only);
        stored.iter().for_each(|mistake| tracing::warn!("{mistake}"));
        let own = Vec::from_iter(own.iter().map(Mistake::to_string));
        if own.is_empty() { Ok(()) } else { Err(AgentError::Invalid(own.join("\n"))) }
    }

    /// Fails if a definition or a rule needs one of these tools or groups. The next start would fail without it.
    pub async fn check_unused(&self, gone: &[String]) -> Result<(), AgentError> {
        let all = self.definitions().await?;
        let mistakes = |names| {
            let defined = all.mistakes(names, &self.0.models).into_iter().map(|mistake| mistake.to_string());
            Vec::from_iter(defined.chain(self.0.rules.check(names).err()))
        };
        let (now, then) = (self.0.registry.names().await?, self.0.registry.names().await?.without(gone));
        let before = mistakes(&now);
        match mistakes(&then).into_iter().find(|mistake| !before.contains(mistake)) {
            Some(mistake) => Err(AgentError::Conflict(format!("nothing was changed, since then {mistake}"))),
            None => Ok(()),
        }
    }

    pub async fn definitions(&self) -> Result<Definitions, AgentError> {
        Ok(self.0.definitions(None).await?.0)
    }

    pub async fn list(&self, kind: Kind) -> Result<Vec<Defined>, AgentError> {
        let all = self.definitions().await?;
        let json = match kind {
            Kind::Agent => serde_json::json!(all.agents),
            Kind::Project => serde_json::json!(all.projects),
        };
        let defined = json.as_object().into_iter().flatten().map(|(name, definition)| Defined {
            name: name.clone(),
            in_config: self.0.config.definitions.has(kind.as_str(), name),
            definition: definition.clone(),
        });
        Ok(defined.collect())
    }

    /// Creates or replaces a definition, or with `None` deletes it. A change that would break another is refused.
    pub async fn define(&self, kind: Kind, name: &str, definition: Option<Value>) -> Result<(), AgentError> {
        let (word, body) = (kind.as_str(), definition.map(|definition| definition.to_string()));
        if self.0.config.definitions.has(word, name) {
            return Err(AgentError::Conflict(format!(
                "{word} {name:?} is in longarm.yaml\n  Change it there."
            )));
        }
        let mut all = self.definitions().await?;
        let names = self.0.registry.names().await?;
        let before = all.mistakes(&names, &self.0.models);
        match (&body, kind) {
            (Some(body), _) => {
                all.insert(word, name.into(), body).map_err(|error| AgentError::Invalid(error.to_string()))?
            }
            (None, _) if !all.has(word, name) => {
                let known = self.list(kind).await?.into_iter().map(|it| it.name);
                return Err(AgentError::NotFound(missing(word, name, known)));
            }
            (None, Kind::Agent) => drop(all.agents.remove(name)),
            (None, Kind::Project) => drop(all.projects.remove(name)),
        }
        if body.as_ref().is_some_and(|body| {
            body.len() > MAX_DEFINITION_BYTES || all.agents.len() + all.projects.len() > MAX_DEFINITIONS
        }) {
            return Err(AgentError::TooLarge(format!(
                "there can be {MAX_DEFINITIONS} agents and projects, of {MAX_DEFINITION_BYTES} bytes each"
            )));
        }
        let is_new =
            |it: &Mistake| it.is_in(word, name) || !before.iter().any(|old| old.is_in(it.kind, &it.name));
        if let Some(mistake) = all.with_defaults().mistakes(&names, &self.0.models).into_iter().find(is_new) {
            return Err(AgentError::Invalid(format!("nothing was changed, since then {mistake}")));
        }
        match body {
            Some(body) => Ok(self.0.store.define(word, name, &body).await?),
            None => Ok(self.0.store.undefine(word, name).await?),
        }
    }

    /// Has another agent or activity carry a conversation on. The agent that it began with still limits it.
    pub async fn switch(&self, conversation: ConversationId, to: &Switched) -> Result<(), StoreError> {
        self.0.store.switch(conversation, &encode(to)).await
    }
}
