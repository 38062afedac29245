//! Why the agent refused a request, typed by what its caller should do next.

use std::time::Duration;

use longarm_store::StoreError;
pub(crate) use longarm_store::{decode, encode};

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    /// It is too late for that.
    #[error("{0}")]
    Conflict(String),
    #[error("this Idempotency-Key was used for a different request\n  Use a new key for each new request.")]
    KeyReused,
    #[error("{why}")]
    Overloaded { why: String, retry_after: Duration },
    #[error("this coordinator is stopping\n  Send the request again with the same Idempotency-Key.")]
    Stopping,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl AgentError {
    pub(crate) fn missing(kind: &str, id: impl std::fmt::Display) -> Self {
        Self::NotFound(format!("there is no {kind} {id}"))
    }

    pub(crate) fn overloaded(what: &str, setting: &str, limit: impl std::fmt::Display) -> Self {
        let why = format!("{what} (`{setting}` is {limit})\n  Try again shortly, or raise the setting.");
        Self::Overloaded { why, retry_after: Duration::from_secs(1) }
    }
}
