//! `Idempotency-Key`. Where a request creates something, the key becomes that thing's id, so the write and
//! its repeat meet in one row. Other routes keep their reply for a day.

use axum::{
    body::Body,
    extract::{FromRequestParts, Request, State},
    http::{Method, StatusCode, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use longarm_agent::AgentError;
use longarm_store::derived_id;
use uuid::Uuid;

use crate::{Api, auth::Caller, error::ApiError, extract::read_body};

const MAX_KEY_BYTES: usize = 255;

/// The id that the request's key stands for for its user and route, if it has a key.
pub(crate) struct Key(pub Option<Uuid>);

impl Key {
    fn of(parts: &Parts) -> Result<Self, ApiError> {
        let Some(key) = parts.headers.get("idempotency-key") else { return Ok(Self(None)) };
        if key.is_empty() || key.len() > MAX_KEY_BYTES {
            return Err(ApiError::invalid(format!("an Idempotency-Key has from 1 to {MAX_KEY_BYTES} bytes")));
        }
        let Caller(user) = Caller::of(parts)?;
        Ok(Self(Some(derived_id(&[
            user.name.as_str().as_bytes(),
            parts.uri.path().as_bytes(),
            key.as_bytes(),
        ]))))
    }

    /// A fresh id if there is no key.
    pub fn id<Id: From<Uuid>>(&self) -> Id {
        self.0.unwrap_or_else(Uuid::now_v7).into()
    }
}

impl<S: Sync> FromRequestParts<S> for Key {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Self::of(parts)
    }
}

/// Answers a repeated `POST` with the JSON that the first one got, if that succeeded.
pub(crate) async fn replay(
    State(api): State<Api>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (parts, body) = request.into_parts();
    let (Key(Some(key)), &Method::POST) = (Key::of(&parts)?, &parts.method) else {
        return Ok(next.run(Request::from_parts(parts, body)).await);
    };
    let body = read_body(body).await?;
    let fingerprint = derived_id(&[&body]);
    let reply = match api.store.kept_reply(&api.vault, key).await? {
        Some((kept, _)) if kept != fingerprint => return Err(AgentError::KeyReused.into()),
        Some((_, reply)) => reply,
        None => {
            let response = next.run(Request::from_parts(parts, Body::from(body))).await;
            if response.status() != StatusCode::OK {
                return Ok(response);
            }
            let reply = read_body(response.into_body()).await?;
            api.store.keep_reply(&api.vault, key, fingerprint, &reply).await?;
            reply
        }
    };
    Ok(([(header::CONTENT_TYPE, "application/json")], reply).into_response())
}
