//! Creating conversations, writing to them and reading them.

use axum::{Json, extract::State};
use longarm_agent::{CALLER, CallerSettings, Settings};
use longarm_models::ToolDeclaration;
use longarm_store::ConversationId;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Reply;
use crate::{
    Api,
    auth::Caller,
    extract::{Body, Query},
    idempotency::Key,
    own::Own,
    paging::{MAX_PAGE, cut, page_size},
    table::Routes,
    wire::{
        Accepted, CallerTool, Conversation, Conversations, Created, NewConversation, NewMessage, Said,
        Transcript,
    },
};

pub(super) fn routes() -> Routes {
    Routes::new("Conversations")
        .get("/v1/conversations", "List the caller's conversations", list)
        .post("/v1/conversations", "Start a conversation", create)
        .get("/v1/conversations/{id}", "Read a conversation's messages", transcript)
        .post("/v1/conversations/{id}/messages", "Send a message", post)
}

#[derive(Deserialize, JsonSchema)]
struct Recent {
    /// The `next` of the page before.
    #[schemars(with = "Option<longarm_store::schema::Time>")]
    before: Option<jiff::Timestamp>,
    #[schemars(range(min = 1, max = MAX_PAGE))]
    limit: Option<u32>,
}

async fn list(
    State(api): State<Api>,
    Caller(user): Caller,
    Query(page): Query<Recent>,
) -> Reply<Conversations> {
    let limit = page_size(page.limit.unwrap_or(50))?;
    let mut stored = api.store.conversations(&user.name, page.before, limit + 1).await?;
    let next = cut(&mut stored, limit).map(|last| last.active_at);
    let listed = stored.into_iter().map(|it| Conversation {
        id: it.id,
        title: it.title,
        status: it.status.map(Into::into),
        active_at: it.active_at,
    });
    Ok(Json(Conversations { conversations: listed.collect(), next }))
}

async fn create(
    State(api): State<Api>,
    Caller(user): Caller,
    key: Key,
    Body(new): Body<NewConversation>,
) -> Reply<Created> {
    let NewConversation { executor, folder, agent, project, model, groups, tools, shell } = new;
    let declare = |CallerTool { name, description, input_schema }| ToolDeclaration {
        name,
        description,
        schema: input_schema.into(),
    };
    let tools: Vec<_> = tools.into_iter().map(declare).collect();
    let groups = granting_own_tools(groups, &tools);
    let caller = (!tools.is_empty()).then(|| CallerSettings { tools, ..CallerSettings::default() });
    let id = key.id();
    api.agent
        .create_conversation(
            id,
            &Settings {
                user: user.name,
                executor,
                folder,
                agent,
                project,
                model,
                groups,
                caller,
                shell: shell.map(Into::into),
                ..Settings::default()
            },
        )
        .await?;
    Ok(Json(Created { id }))
}

/// Whoever gives both means the tools to be used.
pub(crate) fn granting_own_tools(
    groups: Option<Vec<String>>,
    tools: &[ToolDeclaration],
) -> Option<Vec<String>> {
    groups.map(|groups| groups.into_iter().chain(tools.first().map(|_| CALLER.into())).collect())
}

async fn post(
    State(api): State<Api>,
    Own(conversation): Own<ConversationId>,
    key: Key,
    Body(message): Body<NewMessage>,
) -> Reply<Accepted> {
    let message_id = key.id();
    Ok(Json(Accepted { turn_id: api.agent.post(conversation, message_id, &message.text).await?, message_id }))
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    /// The `next` of the page before.
    #[serde(default)]
    after: i64,
    /// The newest first.
    #[serde(default)]
    newest: bool,
    #[schemars(range(min = 1, max = MAX_PAGE))]
    limit: Option<u32>,
}

async fn transcript(
    State(api): State<Api>,
    Own(id): Own<ConversationId>,
    Query(page): Query<Page>,
) -> Reply<Transcript> {
    let limit = page_size(page.limit.unwrap_or(200))?;
    let mut stored = match page {
        Page { newest: false, after, .. } => api.store.messages(id, after, limit + 1).await?,
        Page { after: 0, .. } => api.store.latest_messages(id, i64::MAX, limit + 1).await?,
        Page { after, .. } => api.store.latest_messages(id, after, limit + 1).await?,
    };
    let next = cut(&mut stored, limit).map(|last| last.ordinal);
    let said =
        stored.into_iter().map(|it| Said { role: it.role.as_str().into(), text: it.text, turn_id: it.turn });
    Ok(Json(Transcript { id, messages: said.collect(), next }))
}
