//! The options that choose a conversation.

use anyhow::{Context, Result};
use longarm_api::wire::{Conversations, Created, NewConversation};
use longarm_store::ConversationId;
use serde_json::json;

use crate::client::{ApprovalArgs, Client};

#[derive(clap::Args)]
pub struct ConversationArgs {
    /// Work on this executor, pool, or label selector such as os=linux
    #[arg(long, value_name = "NAME|SELECTOR")]
    on: Option<String>,
    /// Work in this folder, which must be under the executor's workspace_roots
    #[arg(long, value_name = "PATH")]
    folder: Option<String>,
    /// Use this key of `models` in place of `default`
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Talk to this named agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Work in this project
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Go on with an earlier conversation
    #[arg(long, value_name = "ID", conflicts_with_all = ["on", "folder", "model", "agent", "project"])]
    conversation: Option<ConversationId>,
    /// Go on with your main conversation, which your direct chats with the bots share
    #[arg(long, conflicts_with_all = ["on", "folder", "model", "agent", "project", "conversation"])]
    main: bool,
    /// Go on with the conversation that was last active
    #[arg(short = 'c', long = "continue", conflicts_with_all = ["on", "folder", "model", "agent", "project", "conversation", "main"])]
    latest: bool,
    #[command(flatten)]
    pub(super) approvals: ApprovalArgs,
}

impl ConversationArgs {
    /// Whether the conversation may have begun earlier.
    pub fn goes_on(&self) -> bool {
        self.main || self.latest || self.conversation.is_some()
    }

    /// Finds the conversation, or makes it.
    pub(super) async fn choose(&self, client: &Client) -> Result<ConversationId> {
        Ok(match self.conversation {
            Some(id) => id,
            None if self.latest => {
                let recent: Conversations = client.get("/v1/conversations?limit=1").await?;
                recent
                    .conversations
                    .first()
                    .context("there is no conversation to go on with\n  Leave out --continue.")?
                    .id
            }
            None if self.main => client.post::<Created>("/v1/me/conversation", &json!({})).await?.id,
            None => {
                let (executor, folder, model) = (self.on.clone(), self.folder.clone(), self.model.clone());
                let new = NewConversation {
                    tools: Vec::new(),
                    executor,
                    folder,
                    model,
                    agent: self.agent.clone(),
                    project: self.project.clone(),
                    shell: client.shell()?,
                    groups: None,
                };
                client.post::<Created>("/v1/conversations", &new).await?.id
            }
        })
    }
}
