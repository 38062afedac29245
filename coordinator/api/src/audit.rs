//! Records administrative acts. One that cannot be recorded is not carried out.

use axum::{
    Extension,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};

use crate::{Api, auth::Caller, error::ApiError};

const MAX_ACTION_BYTES: usize = 300;

/// What a route says of its act, beyond its method and path. Bodies are not recorded, since they hold secrets.
#[derive(Clone)]
pub(crate) struct Note(String);

impl Note {
    pub fn of(text: String) -> Extension<Self> {
        Extension(Self(text))
    }
}

pub(crate) async fn record(
    State(api): State<Api>,
    Caller(user): Caller,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    // A repeat gets an entry too, or an old Idempotency-Key could hide a new act.
    let id = uuid::Uuid::now_v7();
    let path = percent_encoding::percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let action = format!("{} {}", request.method(), path.escape_debug());
    api.store.begin_act(id, &user.name, &action[..action.floor_char_boundary(MAX_ACTION_BYTES)]).await?;

    let response = next.run(request).await;
    let outcome = if response.status().is_success() { "ok" } else { "failed" };
    let note = response.extensions().get::<Note>().map_or("", |note| &note.0).to_owned();
    if let Err(error) = api.store.finish_act(id, outcome, &note).await {
        tracing::warn!("the audit lacks the outcome of {action}, which was {outcome}: {error}");
    }
    Ok(response)
}
