//! Liveness, readiness and status.

use axum::{Json, extract::State, http::StatusCode};

use super::Reply;
use crate::{
    Api,
    auth::Caller,
    error::ApiError,
    table::Routes,
    wire::{Health, Status},
};

pub(super) fn routes() -> Routes {
    Routes::new("Health")
        .get("/healthz", "Whether the process runs", live)
        .public()
        .get("/readyz", "Whether it can take requests", ready)
        .public()
        .get("/v1/status", "Read the coordinator's status", status)
}

async fn live() -> Json<Health> {
    Json(Health { ok: true })
}

async fn ready(State(api): State<Api>) -> Reply<Health> {
    let why = match (api.shutdown.announced.is_cancelled(), api.store.is_healthy()) {
        (true, _) => "this coordinator is stopping",
        (_, false) => "the database cannot be reached",
        _ => return Ok(live().await),
    };
    Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, why))
}

async fn status(State(api): State<Api>, Caller(user): Caller) -> Json<Status> {
    let ready = api.store.is_healthy();
    Json(Status {
        version: env!("CARGO_PKG_VERSION").into(),
        ready,
        uptime_seconds: api.agent.uptime().as_secs(),
        replicas: if ready {
            api.store.live_replicas().await.map_or(0, |replicas| replicas.len())
        } else {
            0
        },
        channels: if ready {
            super::channels::states(&api, &user).await.unwrap_or_default()
        } else {
            Vec::new()
        },
        config: user.is_owner().then(|| api.reloads.state()),
        active_turns: api.agent.active_turns(),
        queued_commands: api.router.queued(),
        model: api.models.get(None).await.ok().map(|model| model.to_string()),
        model_key_variables: api.models.key_variables_set().into_iter().map(Into::into).collect(),
    })
}
