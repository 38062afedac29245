//! Bearer tokens, and whom they stand for.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    extract::{FromRequestParts, Request, State},
    http::{StatusCode, header, request::Parts},
    middleware::Next,
    response::Response,
};
use futures_util::StreamExt;
use longarm_config::Secret;
use longarm_store::{User, UserRole};
use subtle::ConstantTimeEq;

use crate::{Api, error::ApiError};

/// How every user's token begins, so that scanners can spot one and other text costs no query.
pub(crate) const TOKEN_PREFIX: &str = "longarm_";
/// How often a request that is still open has its token checked again.
const RECHECK: Duration = Duration::from_secs(5);

/// The user who sent the request.
#[derive(Clone)]
pub(crate) struct Caller(pub User);

impl Caller {
    pub fn of(parts: &Parts) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or_else(|| refusal(NO_TOKEN))
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Self::of(parts)
    }
}

const NO_TOKEN: &str = "the request has no token";
const BAD_TOKEN: &str = "the token is not this coordinator's, or it has expired or was revoked";

fn refusal(cause: &str) -> ApiError {
    let advice = "Send `Authorization: Bearer TOKEN`, or set LONGARM_TOKEN for the CLI. The owner's token is the \
                  coordinator's LONGARM_TOKEN, or else in the file `token` in its home folder. Others come from \
                  `longarm tokens create`.";
    ApiError::new(StatusCode::UNAUTHORIZED, format!("{cause}\n  {advice}"))
}

fn bearer(request: &Request) -> Result<String, ApiError> {
    let header = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let given = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    Ok(given.ok_or_else(|| refusal(NO_TOKEN))?.1.trim().to_owned())
}

fn is(secret: &Secret, token: &str) -> bool {
    token.as_bytes().ct_eq(secret.expose().as_bytes()).into()
}

async fn holder(api: &Api, token: &str) -> Result<User, ApiError> {
    let user = if token.starts_with(TOKEN_PREFIX) { api.store.token_user(token).await? } else { None };
    user.ok_or_else(|| refusal(BAD_TOKEN))
}

/// The two tokens that are settings need no query, so a scrape works while the database is down.
pub(crate) async fn require_scraper(
    State(api): State<Api>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let token = bearer(&request)?;
    if api.metrics_token.iter().chain([&api.token]).any(|secret| is(secret, &token)) {
        return Ok(next.run(request).await);
    }
    require_owner(Caller(holder(&api, &token).await?), request, next).await
}

/// A user's token is looked up for each request and never cached, so revoking it holds on every replica.
pub(crate) async fn require_token(
    State(api): State<Api>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let token = bearer(&request)?;
    if is(&api.token, &token) {
        request.extensions_mut().insert(Caller(User::default()));
        return Ok(next.run(request).await);
    }
    request.extensions_mut().insert(Caller(holder(&api, &token).await?));

    let mut revoked = Box::pin(revoked(api, token));
    let response = tokio::select! {
        response = next.run(request) => response,
        () = &mut revoked => return Err(refusal(BAD_TOKEN)),
    };
    Ok(match response.body().size_hint().exact() {
        Some(_) => response,
        None => response.map(|stream| Body::from_stream(stream.into_data_stream().take_until(revoked))),
    })
}

/// An outage of the database cuts nobody off.
async fn revoked(api: Api, token: String) {
    loop {
        tokio::time::sleep(RECHECK).await;
        if matches!(api.store.token_user(&token).await, Ok(None)) {
            return;
        }
    }
}

pub(crate) async fn require_owner(
    Caller(user): Caller,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if !user.is_owner() {
        let why = format!("only an owner may do that, and {} is a {}", user.name, user.role.as_str());
        return Err(ApiError::forbidden(why));
    }
    Ok(next.run(request).await)
}

pub(crate) fn refuse_guest(user: &User) -> Result<(), ApiError> {
    match user.role {
        UserRole::Guest => {
            Err(ApiError::forbidden("a guest cannot do that\n  An owner can make them a member."))
        }
        UserRole::Owner | UserRole::Member => Ok(()),
    }
}
