//! Gives the errors of these routes, whichever layer made them, the `error` object that OpenAI's clients read.

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::Response,
};

use crate::{
    extract::read_body,
    wire::{ChatError, ChatProblem, Problem},
};

pub(crate) async fn reshape(request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    if response.status().is_success() {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let mut body = read_body(body).await.unwrap_or_default();
    if let Ok(problem) = serde_json::from_slice(&body) {
        body = serde_json::to_vec(&shaped(problem)).unwrap_or(body);
        parts.headers.remove(header::CONTENT_LENGTH);
    }
    if parts.status == StatusCode::CONFLICT {
        parts.headers.insert("x-should-retry", HeaderValue::from_static("false"));
    }
    Response::from_parts(parts, Body::from(body))
}

pub(super) fn shaped(problem: Problem) -> ChatProblem {
    let (kind, code) = match problem.status {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        403 => ("permission_error", None),
        404 => ("invalid_request_error", Some("model_not_found")),
        424 => ("server_error", Some("turn_failed")),
        429 => ("rate_limit_error", Some("rate_limit_exceeded")),
        500.. => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    let error = ChatError {
        message: problem.detail.clone(),
        kind: kind.into(),
        param: None,
        code: code.map(Into::into),
    };
    ChatProblem { error, problem }
}
