//! Why a call could not be given an executor. Nothing has run in any of these cases.

use std::time::Duration;

use longarm_store::StoreError;

use super::selector::BadSelector;
use crate::FleetError;

/// Long enough for some commands to finish, and short enough to keep a pool busy.
const RETRY_AFTER: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum RouteError {
    #[error(transparent)]
    BadSelector(#[from] BadSelector),
    #[error("there is no executor, so nothing was run\n  Add one with `longarm executors invite NAME`.")]
    NoExecutors,
    #[error(
        "there are several executors and no default, so nothing was run: {}\n  \
         Name one (`executor` in a call, `--on` on the command line), or set `default_executor`.",
        list(.names)
    )]
    NoDefault { names: Vec<String> },
    #[error(
        "{0} is granted to this user and agent, so nothing was run\n  \
         `list_executors` shows what is. An owner grants more with `longarm users set NAME --executors`, or in \
         the agent's `executors`."
    )]
    NotGranted(String),
    #[error(
        "no executor matches \"{selector}\", so nothing was run\n  \
         `longarm executors list` shows the labels of each."
    )]
    NoMatch { selector: String },
    #[error(
        "every executor that matches \"{selector}\" is offline or draining ({}), so nothing was run\n  \
         Start one with `longarm-executor run`, or add another.",
        list(.names)
    )]
    NoneOnline { selector: String, names: Vec<String> },
    #[error(
        "\"{target}\" is at capacity and the queue is full (`pools.queue_limit` is {limit}), so nothing was run\n  \
         Try again shortly, or add executors."
    )]
    QueueFull { target: String, limit: usize },
    #[error(
        "\"{target}\" had no free slot for {seconds} s (`pools.queue_timeout`), so nothing was run\n  \
         Try again later, or add executors."
    )]
    QueueTimeout { target: String, seconds: u64 },
    #[error(
        "this conversation's workspace was still being moved or removed after {seconds} s \
         (`pools.queue_timeout`), so nothing was run\n  Try again later."
    )]
    WorkspaceInTransit { seconds: u32 },
    #[error("the drain of \"{name}\" was cancelled\n  Start it again with `longarm executors drain {name}`.")]
    DrainCancelled { name: String },
    #[error(transparent)]
    Fleet(#[from] FleetError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl RouteError {
    /// For overload, when the same call is worth making again.
    pub fn retry_after(&self) -> Option<Duration> {
        matches!(self, Self::QueueFull { .. } | Self::QueueTimeout { .. } | Self::WorkspaceInTransit { .. })
            .then_some(RETRY_AFTER)
    }
}

fn list(names: &[String]) -> String {
    const SHOWN: usize = 12;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
