//! Listing and deciding approvals.

use axum::{Json, extract::State, http::StatusCode};
use longarm_store::{self as store, ApprovalId};

use super::Reply;
use crate::{
    Api,
    error::ApiError,
    extract::{Body, Path},
    wire::{Approval, ApprovalScope, Approvals, Decide, Decided, Decision},
};

pub async fn list(State(api): State<Api>) -> Reply<Approvals> {
    Ok(Json(Approvals { approvals: api.agent.approvals(None).await?.into_iter().map(Into::into).collect() }))
}

pub async fn show(State(api): State<Api>, Path(id): Path<ApprovalId>) -> Reply<Approval> {
    let pending = api.agent.approvals(Some(id)).await?.pop();
    let missing = || ApiError::new(StatusCode::NOT_FOUND, format!("there is no pending approval {id}"));
    Ok(Json(pending.ok_or_else(missing)?.into()))
}

pub async fn decide(
    State(api): State<Api>,
    Path(id): Path<ApprovalId>,
    Body(Decide { decision, scope }): Body<Decide>,
) -> Reply<Decided> {
    let stored = match (decision, scope) {
        (Decision::Deny, _) => store::Decision::Denied,
        (Decision::Approve, ApprovalScope::Once) => store::Decision::Once,
        (Decision::Approve, ApprovalScope::Conversation) => store::Decision::Conversation,
    };
    Ok(Json(Decided { id, call_id: api.agent.decide(id, stored).await?, decision }))
}
