//! Every route, one module for each subject.

mod approvals;
mod automations;
mod calls;
mod conversations;
mod definitions;
mod events;
mod exec;
mod executors;
mod health;
mod records;
mod secrets;
mod sent_files;
mod tokens;
mod turns;
mod undo;
mod users;
mod workspace;

use axum::{
    Extension, Json, Router,
    http::{Method, StatusCode, Uri},
    middleware::{from_fn, from_fn_with_state},
    routing::{delete, get, post, put},
};

use crate::{Api, audit, auth, error::ApiError, idempotency};

type Reply<T> = Result<Json<T>, ApiError>;
/// A reply, with what the audit says of the act.
type Noted<T> = Result<(Extension<audit::Note>, Json<T>), ApiError>;

pub(crate) fn router(api: &Api) -> Router {
    // For a route whose repeat would do something new, and so gets the first reply.
    let replay = || from_fn_with_state(api.clone(), idempotency::replay);
    let audited = || from_fn_with_state(api.clone(), audit::record);

    let owners = Router::new()
        .route("/v1/executors/invites", post(executors::invite).route_layer(replay()))
        .route("/v1/executors/{name}/revoke", post(executors::revoke).route_layer(replay()))
        .route("/v1/executors/{name}/drain", post(executors::drain).delete(executors::undrain))
        .route("/v1/approvals/{id}", post(approvals::decide))
        .route("/v1/secrets/{name}", put(secrets::set).delete(secrets::delete))
        .route("/v1/users", get(users::list))
        .route("/v1/users/{name}", put(users::set).delete(users::remove))
        .merge(definitions::changing())
        .route_layer(audited())
        .route_layer(from_fn(auth::require_owner));

    // Each of these keeps to what is its caller's, through `Own` or `Caller`.
    let everyone = Router::new()
        .route("/v1/me", get(users::me))
        .route("/v1/tokens", get(tokens::list).post(tokens::create).route_layer(audited()))
        .route("/v1/tokens/{id}", delete(tokens::revoke).route_layer(audited()))
        .route("/v1/usage", get(records::usage))
        .route("/v1/audit", get(records::audit))
        .route("/v1/status", get(health::status))
        .route("/v1/conversations", post(conversations::create))
        .route("/v1/conversations/{id}", get(conversations::transcript))
        .route("/v1/conversations/{id}/messages", post(conversations::post))
        .route("/v1/conversations/{id}/events", get(events::stream))
        .route("/v1/turns/{id}", get(turns::show))
        .route("/v1/turns/{id}/cancel", post(turns::cancel))
        .route("/v1/turns/{id}/undo", post(undo::undo).route_layer(replay()).route_layer(audited()))
        .route("/v1/executors", get(executors::list))
        .route("/v1/tools", get(calls::tools))
        .route("/v1/tools/{name}", get(calls::tool).post(calls::call))
        .route("/v1/calls/{id}", get(calls::show))
        .route("/v1/calls/{id}/cancel", post(calls::cancel))
        .route("/v1/exec", post(exec::exec))
        .route("/v1/approvals", get(approvals::list))
        .route("/v1/approvals/{id}", get(approvals::show))
        .route("/v1/secrets", get(secrets::list))
        .route("/v1/conversations/{id}/uploads/{name}", put(workspace::attach))
        .route("/v1/conversations/{id}/files", get(sent_files::list))
        .route("/v1/files/{id}", get(sent_files::download))
        .route("/v1/files/{id}/about", get(sent_files::about))
        .route("/v1/workspace/file", get(workspace::download).put(workspace::upload))
        .route("/v1/workspace/checksum", get(workspace::checksum))
        .route("/v1/workspace/upload", get(workspace::upload_state))
        .route("/v1/workspace/entries", get(workspace::entries))
        .merge(automations::reading())
        .merge(automations::changing().route_layer(audited()))
        .merge(definitions::reading());

    let private = everyone
        .merge(owners)
        .fallback(not_found)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(api.clone(), auth::require_token));

    Router::new()
        .route("/healthz", get(health::live))
        .route("/readyz", get(health::ready))
        .route("/hooks/{id}", post(automations::hook))
        // The mutual TLS inside the WebSocket is its own proof.
        .route(longarm_fleet::WEBSOCKET_PATH, get(executors::link))
        .method_not_allowed_fallback(wrong_method)
        .merge(private)
        .with_state(api.clone())
}

async fn not_found(uri: Uri) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, format!("there is no route {}", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    let why = format!("{} does not take {method}\n  The Allow header lists what it takes.", uri.path());
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, why)
}
