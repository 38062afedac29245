//! Who sent a request, and where their calls run.

use longarm_agent::{AgentError, Scope, Settings, Shell};
use longarm_store::{ConversationId, McpRequest, User, derived_id};
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use tokio::sync::mpsc;
use uuid::Uuid;

use super::session::Session;
use crate::{Api, wire::McpPlace};

#[derive(Clone)]
pub(super) struct Peer {
    pub api: Api,
    pub user: User,
    pub place: McpPlace,
    pub shell: Option<Shell>,
    pub session: Option<Session>,
    /// The same for a request that is sent again with its `Idempotency-Key`.
    pub request: Uuid,
    /// Messages for this request's stream. rmcp would number a request to the client afresh on each
    /// stream, and wait for the answer in this process.
    pub aside: mpsc::Sender<ServerJsonRpcMessage>,
    /// The HTTP request's span, since rmcp answers in a task of its own.
    pub trace: Option<longarm_telemetry::Context>,
}

impl Peer {
    pub fn settings(&self) -> Settings {
        let McpPlace { executor, folder, project, agent } = self.place.clone();
        let (user, shell) = (self.user.name.clone(), self.shell.clone());
        Settings { user, executor, folder, project, agent, shell, ..Settings::default() }
    }

    /// The conversation that gives calls their executor, folder and grants, if the URL chose any.
    /// No message is ever sent to it.
    pub async fn conversation(&self) -> Result<Option<ConversationId>, AgentError> {
        if self.place == McpPlace::default() {
            return Ok(None);
        }
        let settings = self.settings();
        let id = derived_id(&["mcp place", &serde_json::json!(settings).to_string()]).into();
        self.api.agent.create_conversation(id, &settings).await?;
        Ok(Some(id))
    }

    pub async fn scope(&self) -> Result<Scope, AgentError> {
        match self.conversation().await? {
            Some(conversation) => self.api.agent.scope(conversation).await,
            None => Ok(Scope::of(self.user.clone(), self.settings())),
        }
    }

    /// What a request's id stands for among all users and sessions. Outside a session it names nothing.
    pub fn rpc(&self, id: &RequestId) -> Option<Uuid> {
        let (session, id) = (self.session?.id.to_string(), serde_json::json!(id).to_string());
        Some(derived_id(&[self.user.name.as_str(), &session, &id]))
    }

    pub fn waiter(&self, id: &RequestId) -> McpRequest {
        McpRequest { id: self.request, session: self.session.map(|it| it.id), rpc: self.rpc(id) }
    }
}
