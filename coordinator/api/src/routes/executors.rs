//! Listing, inviting, draining and revoking executors, and taking their links inside WebSockets.

use std::time::{Duration, Instant};

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    response::Response,
};
use longarm_agent::{Scope, Settings};
use longarm_fleet::{FleetError, Member, RouteError};
use longarm_proto::{InspectReply, InspectRequest};
use tokio::time::timeout;

use super::{Noted, Reply};
use crate::{
    Api,
    audit::Note,
    auth::Caller,
    error::ApiError,
    extract::{Body, Path, Query, Wait},
    table::Routes,
    wire::{Activity, DrainStatus, Executor, Executors, Invitation, InviteRequest, Process, Revoked},
};

const INSPECT_WAIT: Duration = Duration::from_secs(10);

pub(super) fn routes() -> Routes {
    Routes::new("Executors")
        .get("/v1/executors", "List the executors", list)
        .get("/v1/executors/{name}/activity", "Ask an executor for its load, processes and policy", activity)
        .post("/v1/executors/invites", "Invite an executor or a pool", invite)
        .owners_only()
        .replayed()
        .post("/v1/executors/{name}/revoke", "Revoke an executor", revoke)
        .owners_only()
        .replayed()
        .post("/v1/executors/{name}/drain", "Drain an executor", drain)
        .owners_only()
        .delete("/v1/executors/{name}/drain", "Cancel a drain", undrain)
        .owners_only()
        .answers(StatusCode::NO_CONTENT)
        .get(longarm_fleet::WEBSOCKET_PATH, "Open an executor's link inside a WebSocket", link)
        .public()
        .answers(StatusCode::SWITCHING_PROTOCOLS)
}

async fn list(State(api): State<Api>, Caller(user): Caller) -> Reply<Executors> {
    let shown = |member: Member| Executor { draining: api.router.is_draining(&member.name), ..member.into() };
    let granted = api.executors.list(&Scope::of(user, Settings::default())).await?;
    Ok(Json(Executors { executors: granted.into_iter().map(shown).collect() }))
}

async fn activity(State(api): State<Api>, Caller(user): Caller, Path(name): Path<String>) -> Reply<Activity> {
    let scope = Scope::of(user, Settings::default());
    let member = api.executors.list(&scope).await?.into_iter().find(|member| member.name == name);
    let away =
        || ApiError::new(StatusCode::CONFLICT, format!("executor {name:?} is offline, or does not answer"));
    member.ok_or_else(|| ApiError::missing("executor", format!("{name:?}")))?;
    let link = match api.fleet.connect(&name, Duration::ZERO).await {
        Err(FleetError::Offline { .. }) => return Err(away()),
        link => link?,
    };
    let request = InspectRequest { user: longarm_tools::Executors::context(&scope, false).user };
    let asked = Instant::now();
    let reply = timeout(INSPECT_WAIT, link.client().inspect(request)).await.map_err(|_| away())??;
    let latency_ms = asked.elapsed().as_secs_f64() * 1000.0;
    let InspectReply { running, processes, allow, deny, approvals } = reply.into_inner();
    let processes = processes.into_iter().map(|it| Process {
        id: it.id,
        label: it.label,
        conversation: it.conversation.parse().ok(),
        started_at: jiff::Timestamp::from_millisecond(it.started_ms).unwrap_or_default(),
        background: it.background,
    });
    Ok(Json(Activity { latency_ms, running, processes: processes.collect(), allow, deny, approvals }))
}

async fn invite(State(api): State<Api>, Body(request): Body<InviteRequest>) -> Noted<Invitation> {
    Ok((Note::of(request.name.clone()), Json(api.fleet.invite(request).await?)))
}

async fn revoke(State(api): State<Api>, Path(name): Path<String>) -> Reply<Revoked> {
    api.fleet.revoke(&name).await?;
    Ok(Json(Revoked { revoked: name }))
}

async fn drain(
    State(api): State<Api>,
    Path(name): Path<String>,
    Query(wait): Query<Wait>,
) -> Reply<DrainStatus> {
    let draining = api.router.drain(&name, wait.given()?.unwrap_or_default());
    Ok(Json(api.shutdown.now.run_until_cancelled(draining).await.ok_or(FleetError::Stopping)??))
}

async fn undrain(State(api): State<Api>, Path(name): Path<String>) -> Result<StatusCode, ApiError> {
    api.router.undrain(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Takes no token: the mutual TLS inside the WebSocket is the authentication.
async fn link(State(api): State<Api>, request: Request) -> Result<Response<String>, ApiError> {
    let response = api.fleet.upgrade(request);
    match response.status() {
        StatusCode::SWITCHING_PROTOCOLS => Ok(response),
        status => Err(ApiError::new(status, response.body().trim_end())),
    }
}

impl From<FleetError> for ApiError {
    fn from(error: FleetError) -> Self {
        let status = match error {
            FleetError::Store(error) => return error.into(),
            FleetError::Invalid(_) => StatusCode::BAD_REQUEST,
            FleetError::Unknown { .. } | FleetError::Revoked { .. } => StatusCode::NOT_FOUND,
            FleetError::Offline { .. } | FleetError::NoRelay { .. } | FleetError::Rejected { .. } => {
                StatusCode::BAD_GATEWAY
            }
            FleetError::Stopping => StatusCode::SERVICE_UNAVAILABLE,
            FleetError::Listener(_) | FleetError::Seat { .. } | FleetError::Authority(_) => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        Self::new(status, error)
    }
}

impl From<RouteError> for ApiError {
    fn from(error: RouteError) -> Self {
        let status = match error {
            RouteError::Fleet(error) => return error.into(),
            RouteError::Store(error) => return error.into(),
            RouteError::NotGranted(_) => StatusCode::FORBIDDEN,
            RouteError::DrainCancelled { .. } => StatusCode::CONFLICT,
            RouteError::NoneOnline { .. } => StatusCode::BAD_GATEWAY,
            _ if error.retry_after().is_some() => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error)
    }
}
