//! The catalogue, and direct calls.

use axum::{Json, extract::State, http::StatusCode};
use longarm_agent::{CallState, DirectCall, Request};
use longarm_store::CallId;
use serde_json::{Value, json};

use super::Reply;
use crate::{
    Api,
    error::ApiError,
    extract::{Body, Path, Query, Wait},
    idempotency::Key,
    wire::{self, NewCall, Tool, Tools},
};

type CallReply = Result<(StatusCode, Json<wire::CallState>), ApiError>;

pub async fn tools(State(api): State<Api>) -> Json<Tools> {
    Json(Tools { tools: api.agent.registry().all().map(Into::into).collect() })
}

pub async fn tool(State(api): State<Api>, Path(name): Path<String>) -> Reply<Tool> {
    Ok(Json(api.agent.registry().find(&name)?.into()))
}

pub async fn call(
    State(api): State<Api>,
    Path(name): Path<String>,
    Query(wait): Query<Wait>,
    key: Key,
    Body(NewCall { arguments, conversation, shell }): Body<NewCall>,
) -> CallReply {
    let request = Request { name, arguments, shell: shell.map(Into::into), ..Request::default() };
    let id = key.id();
    let call = DirectCall { id, repeatable: key.0.is_some(), conversation, request };
    Ok(reply(id, api.agent.call_within(call, wait.given()?).await?))
}

pub async fn show(State(api): State<Api>, Path(id): Path<CallId>, Query(wait): Query<Wait>) -> CallReply {
    Ok(reply(id, api.agent.call_state(id, wait.given()?.unwrap_or_default()).await?))
}

pub async fn cancel(State(api): State<Api>, Path(id): Path<CallId>) -> Reply<Value> {
    api.agent.cancel_call(id).await?;
    Ok(Json(json!({ "call_id": id })))
}

fn reply(call_id: CallId, state: CallState) -> (StatusCode, Json<wire::CallState>) {
    let (status, approval_id, result) = match state {
        CallState::Done(output) => (StatusCode::OK, None, Some(output.into())),
        CallState::Asking(approval) => (StatusCode::ACCEPTED, Some(approval.id()), None),
        CallState::Unfinished(_) => (StatusCode::ACCEPTED, None, None),
    };
    (status, Json(wire::CallState { call_id, approval_id, result }))
}
