//! `/mcp`: the fleet's tools and the agent, for MCP clients.
//!
//! Each request is served by itself, so any replica can serve it. The two messages that refer to an earlier
//! request, a cancellation and the answer to an elicitation, act on what the database holds.

mod approval;
mod call;
mod config;
mod follow;
mod listing;
mod own_tools;
mod peer;
mod reply;
mod server;
mod session;
mod work;

use std::sync::Arc;

use axum::{
    Json,
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
pub use config::McpEndpointConfig;
use futures_util::{StreamExt, stream};
use rmcp::{
    ErrorData,
    model::{ClientJsonRpcMessage, ClientNotification, ClientRequest, ServerJsonRpcMessage},
    transport::{
        StreamableHttpServerConfig, StreamableHttpService,
        streamable_http_server::session::never::NeverSessionManager,
    },
};
use serde_json::Value;
use tokio::sync::mpsc;

use self::{peer::Peer, session::Session};
use crate::{
    Api,
    auth::Caller,
    error::ApiError,
    extract::{Query, read_body},
    idempotency::Key,
    table::Routes,
    wire::{MCP_SHELL_HEADER, McpPlace, Shell},
};

pub(crate) fn routes() -> Routes {
    Routes::new("MCP")
        .post("/mcp", "Send a message of the Model Context Protocol, over Streamable HTTP", post)
        .takes_json::<serde_json::Map<String, Value>>()
        .gives_json::<Value>(StatusCode::OK)
        .gives("text/event-stream")
        .answers(StatusCode::ACCEPTED)
        .with(|operation| operation.fails_with::<Value>("application/json"))
}

async fn post(
    State(api): State<Api>,
    Caller(user): Caller,
    Query(place): Query<McpPlace>,
    key: Key,
    request: Request,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    let body = read_body(body).await?;
    let (session, shell) = (session(&parts.headers)?, shell(&parts.headers)?);
    let (aside, asides) = mpsc::channel(4);
    let (shell, trace) = (shell.map(Into::into), longarm_telemetry::current());
    let peer = Peer { api, user, place, shell, session, request: key.id(), aside, trace };

    // rmcp reports what cannot be read.
    let (mut opened, mut may_elicit) = (None, false);
    // Revision 2026-07-28 removed `initialize`, so there it is an unknown method.
    let revision = parts.headers.get("mcp-protocol-version");
    let has_handshake = revision.is_none_or(|revision| revision.as_bytes() < b"2026-07-28".as_slice());
    match serde_json::from_slice(&body) {
        Ok(ClientJsonRpcMessage::Request(message)) => match message.request {
            ClientRequest::InitializeRequest(it) => opened = Some(Session::new(&it.params.capabilities)),
            ClientRequest::CustomRequest(it) if it.method == "initialize" && has_handshake => {
                let why = "initialize needs `protocolVersion`, `capabilities`, and `clientInfo` with `name` and `version`";
                let error =
                    ServerJsonRpcMessage::error(ErrorData::invalid_params(why, None), Some(message.id));
                return Ok(Json(error).into_response());
            }
            ClientRequest::CallToolRequest(_) => may_elicit = session.is_some_and(|it| it.elicits),
            _ => {}
        },
        Ok(ClientJsonRpcMessage::Notification(message)) => {
            if let ClientNotification::CancelledNotification(it) = message.notification {
                peer.cancelled(it.params).await?;
            }
        }
        Ok(ClientJsonRpcMessage::Response(message)) => {
            peer.answered(&message.id, serde_json::to_value(message.result).ok()).await?;
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        Ok(ClientJsonRpcMessage::Error(message)) => {
            if let Some(id) = &message.id {
                peer.answered(id, None).await?;
            }
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        Err(_) => {}
    }

    // A client must name both, and scripts often name one. It gets a stream only if it asks for progress or elicits.
    let names = |accepted: &str| ["*/*", "application/json"].iter().any(|kind| accepted.contains(kind));
    if parts.headers.get(header::ACCEPT).is_none_or(|accepted| accepted.to_str().is_ok_and(names)) {
        parts.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    }
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(!may_elicit)
        .with_max_request_body_bytes(body.len())
        .disable_allowed_hosts();
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(peer.clone()), sessions, config);
    let mut response = service.handle(Request::from_parts(parts, Body::from(body))).await.map(Body::new);

    if !response.status().is_success() && !response.headers().contains_key(header::CONTENT_TYPE) {
        let (status, why) = (response.status(), read_body(response.into_body()).await?);
        return Err(ApiError::new(status, String::from_utf8_lossy(&why)));
    }
    let headers = response.headers_mut();
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    if let Some(id) = opened.and_then(|session| session.to_string().parse().ok()) {
        headers.insert(session::HEADER, id);
    }
    let is_stream = headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream");
    Ok(if is_stream { response.map(|events| interleave(events, asides)) } else { response })
}

fn session(headers: &HeaderMap) -> Result<Option<Session>, ApiError> {
    let read = |value: &HeaderValue| {
        value.to_str().ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
            ApiError::new(
                StatusCode::NOT_FOUND,
                "there is no such MCP session\n  Send `initialize` without one.",
            )
        })
    };
    headers.get(session::HEADER).map(read).transpose()
}

fn shell(headers: &HeaderMap) -> Result<Option<Shell>, ApiError> {
    let read = |value: &HeaderValue| {
        serde_json::from_slice(&Vec::from_iter(percent_encoding::percent_decode(value.as_bytes()))).map_err(
            |error| ApiError::invalid(format!("{MCP_SHELL_HEADER} is not percent-encoded JSON: {error}")),
        )
    };
    headers.get(MCP_SHELL_HEADER).map(read).transpose()
}

/// Adds messages to a stream of events. rmcp writes each of its own as one chunk, so none is split.
fn interleave(events: Body, asides: mpsc::Receiver<ServerJsonRpcMessage>) -> Body {
    Body::from_stream(stream::unfold(
        (events.into_data_stream(), asides),
        async |(mut events, mut asides)| {
            let chunk = tokio::select! {
                biased;
                Some(message) = asides.recv() => serde_json::to_string(&message)
                    .map(|json| format!("data: {json}\n\n").into())
                    .map_err(axum::Error::new),
                chunk = events.next() => chunk?,
            };
            Some((chunk, (events, asides)))
        },
    ))
}
