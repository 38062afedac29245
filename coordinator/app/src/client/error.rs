//! Why a request failed, and whether to send it again.

use std::time::Duration;

use longarm_api::wire::Problem;
use reqwest::{Response, StatusCode, header::LOCATION};

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(
        "cannot reach the coordinator at {url}: {cause}\n  Start it there with `longarm up`, or correct \
         LONGARM_URL. With that unset, one is started on this machine."
    )]
    Unreachable { url: String, cause: String },
    #[error(
        "lost the coordinator at {url}: {cause}\n  Work that it accepted goes on when it is back. \
         `longarm up` starts it."
    )]
    Lost { url: String, cause: String },
    #[error(
        "the coordinator at {url} does not accept this token\n  Set LONGARM_TOKEN to the one that it was \
         started with, or else to the contents of the file `token` in its home folder."
    )]
    Token { url: String },
    #[error("{}", problem.detail)]
    Refused { problem: Problem, retry_after: Option<Duration> },
    #[error(
        "the reply from {url} is not one that this longarm understands: {what}\n  Check that LONGARM_URL is \
         a coordinator's HTTP address, and that both are the same version."
    )]
    Strange { url: String, what: String },
    #[error(
        "a proxy in front of {url} refused the request as too large\n  Raise its limit on bodies, which is \
         `client_max_body_size` in nginx."
    )]
    TooLargeForProxy { url: String },
}

impl ClientError {
    pub(super) async fn from_response(url: &str, response: Response) -> Self {
        let (url, status) = (url.to_owned(), response.status());
        let retry_after = longarm_http::retry_after(response.headers());
        let location = response.headers().get(LOCATION).and_then(|to| to.to_str().ok());
        let what = location.map_or(status.to_string(), |to| format!("{status} to {to}"));
        match (status, response.json::<Problem>().await) {
            (StatusCode::UNAUTHORIZED, _) => Self::Token { url },
            (_, Ok(problem)) => Self::Refused { problem, retry_after },
            (StatusCode::PAYLOAD_TOO_LARGE, _) => Self::TooLargeForProxy { url },
            // A proxy speaks for a coordinator that is restarting.
            _ if matches!(status.as_u16(), 429 | 502..=504) => Self::Lost { url, cause: what },
            _ => Self::Strange { url, what },
        }
    }

    /// The HTTP status with which the coordinator refused.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { problem, .. } => Some(problem.status),
            _ => None,
        }
    }

    pub(super) fn is_transient(&self) -> bool {
        matches!(self, Self::Lost { .. } | Self::Refused { retry_after: Some(_), .. })
            || matches!(self.status(), Some(429 | 503))
    }
}
