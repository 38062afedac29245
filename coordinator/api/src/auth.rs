//! The bearer token.

use axum::{
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::Response,
};
use subtle::ConstantTimeEq;

use crate::{Api, error::ApiError};

pub(crate) async fn require_token(
    State(api): State<Api>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let header = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let given = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let cause = match given {
        Some((_, token)) if token.trim().as_bytes().ct_eq(api.token.expose().as_bytes()).into() => {
            return Ok(next.run(request).await);
        }
        Some(_) => "the token is not this coordinator's",
        None => "the request has no token",
    };
    let advice = "Send `Authorization: Bearer TOKEN`, or set LONGARM_TOKEN for the CLI. The token is the \
                  coordinator's LONGARM_TOKEN, or else in the file `token` in its home folder.";
    Err(ApiError::new(StatusCode::UNAUTHORIZED, format!("{cause}\n  {advice}")))
}
