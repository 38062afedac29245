//! Reloading `longarm.yaml`.

use axum::{Json, extract::State, http::StatusCode};
use longarm_agent::AgentError;

use super::Reply;
use crate::{Api, error::ApiError, table::Routes, wire::ConfigState};

pub(super) fn routes() -> Routes {
    Routes::new("Health")
        .post("/v1/config/reload", "Have this replica read longarm.yaml again", reload)
        .owners_only()
}

async fn reload(State(api): State<Api>) -> Reply<ConfigState> {
    let state = api.reloads.request().await.ok_or(AgentError::Stopping)?;
    let Some(error) = &state.error else { return Ok(Json(state)) };
    Err(ApiError::new(
        StatusCode::UNPROCESSABLE_ENTITY,
        format!("{error}\n  The settings before stay in force."),
    ))
}
