//! The catalogue, and direct calls.

use axum::{Json, extract::State, http::StatusCode};
use longarm_agent::{AgentError, CallState, DirectCall, Request, Scope, Settings};
use longarm_store::{CallId, ConversationId, User};

use super::Reply;
use crate::{
    Api,
    auth::Caller,
    error::ApiError,
    extract::{Body, Path, Query, Wait},
    idempotency::Key,
    own::Own,
    table::Routes,
    wire::{self, CallCancelled, NewCall, Tool, Tools, ToolsQuery},
};

type CallReply = Result<(StatusCode, Json<wire::CallState>), ApiError>;

pub(super) fn routes() -> Routes {
    Routes::new("Tools")
        .get("/v1/tools", "List the tools", tools)
        .get("/v1/tools/{name}", "Describe a tool", tool)
        .post("/v1/tools/{name}", "Call a tool", call)
        .gives_json::<wire::CallState>(StatusCode::OK)
        .gives_json::<wire::CallState>(StatusCode::ACCEPTED)
        .get("/v1/calls/{id}", "Collect a call's result", show)
        .gives_json::<wire::CallState>(StatusCode::OK)
        .gives_json::<wire::CallState>(StatusCode::ACCEPTED)
        .post("/v1/calls/{id}/cancel", "Cancel a call", cancel)
}

async fn tools(
    State(api): State<Api>,
    Caller(user): Caller,
    Query(query): Query<ToolsQuery>,
) -> Reply<Tools> {
    let tools = api.agent.catalogue(&viewpoint(&api, user, query).await?).await?;
    Ok(Json(Tools { tools: tools.into_iter().map(Into::into).collect() }))
}

async fn tool(
    State(api): State<Api>,
    Caller(user): Caller,
    Path(name): Path<String>,
    Query(query): Query<ToolsQuery>,
) -> Reply<Tool> {
    Ok(Json(api.agent.tool(&viewpoint(&api, user, query).await?, &name).await?.into()))
}

async fn viewpoint(api: &Api, user: User, query: ToolsQuery) -> Result<Scope, ApiError> {
    if let Some(id) = query.conversation {
        Own::check(api, &user, id).await?;
        return Ok(api.agent.scope(id).await?);
    }
    if query.project.is_none() {
        return Ok(Scope::of(user, Settings::default()));
    }
    let settings = Settings { user: user.name, project: query.project, ..Settings::default() };
    let scope = api.agent.scope_of(ConversationId::new(), settings).await?;
    scope.persona.broken.clone().map_or(Ok(scope), |why| Err(AgentError::NotFound(why).into()))
}

async fn call(
    State(api): State<Api>,
    Path(name): Path<String>,
    Query(wait): Query<Wait>,
    Caller(user): Caller,
    key: Key,
    Body(NewCall { arguments, conversation, shell }): Body<NewCall>,
) -> CallReply {
    if let Some(id) = conversation {
        Own::check(&api, &user, id).await?;
    }
    let request =
        Request { name, arguments, shell: shell.map(Into::into), user: user.name, ..Request::default() };
    let (id, _awaited) = (key.id(), api.shutdown.awaited.token());
    let call = DirectCall { id, repeatable: key.0.is_some(), conversation, request };
    Ok(reply(id, api.agent.call_within(call, wait.given()?).await?))
}

async fn show(
    State(api): State<Api>,
    Caller(user): Caller,
    Path(id): Path<CallId>,
    Query(wait): Query<Wait>,
) -> CallReply {
    let wait = wait.given()?.unwrap_or_default();
    Own::check(&api, &user, id).await?;
    Ok(reply(id, api.agent.call_state(id, wait).await?))
}

async fn cancel(State(api): State<Api>, Own(id): Own<CallId>) -> Reply<CallCancelled> {
    api.agent.cancel_call(id).await?;
    Ok(Json(CallCancelled { call_id: id }))
}

fn reply(call_id: CallId, state: CallState) -> (StatusCode, Json<wire::CallState>) {
    let (status, approval_id, result) = match state {
        CallState::Done(output) => (StatusCode::OK, None, Some(output.into())),
        CallState::Asking(approval) => (StatusCode::ACCEPTED, Some(approval.id()), None),
        CallState::Unfinished(_) => (StatusCode::ACCEPTED, None, None),
    };
    (status, Json(wire::CallState { call_id, approval_id, result }))
}
