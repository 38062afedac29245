//! What the fleet's callers can be told.

use std::{io, path::PathBuf};

use jiff::Timestamp;
use longarm_link::LinkError;
use longarm_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum FleetError {
    /// `sent` says whether the call may have reached the executor first.
    #[error("executor {name:?} is offline ({}), {}", seen(*last_seen), consequence(*sent))]
    Offline { name: String, last_seen: Option<Timestamp>, sent: bool },
    #[error("there is no executor named {name:?}\n  `longarm executors list` shows the names.")]
    Unknown { name: String },
    #[error("executor {name:?} was revoked\n  Enrol it again with `longarm executors invite {name}`.")]
    Revoked { name: String },
    #[error(
        "executor {name:?} is online, but {problem}\n  See `fleet.peer_addresses` on the replica that holds it."
    )]
    NoRelay { name: String, problem: String },
    /// The request is at fault.
    #[error("{0}")]
    Invalid(String),
    #[error("executor {name:?} rejected the call: {message}")]
    Rejected { name: String, message: String },
    #[error("this coordinator is shutting down\n  Try again.")]
    Stopping,
    #[error("cannot use the listener for executors: {0}")]
    Listener(io::Error),
    #[error("cannot read or create {}: {problem}", path.display())]
    Seat { path: PathBuf, problem: io::Error },
    #[error("the certificate authority failed: {0}")]
    Authority(LinkError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn seen(last_seen: Option<Timestamp>) -> String {
    let Some(last_seen) = last_seen else { return "it has never connected".to_owned() };
    let (count, unit) = match Timestamp::now().duration_since(last_seen).as_secs().max(0) {
        seconds @ ..120 => (seconds, "second"),
        seconds @ ..7200 => (seconds / 60, "minute"),
        seconds @ ..172_800 => (seconds / 3600, "hour"),
        seconds => (seconds / 86_400, "day"),
    };
    format!("last seen {count} {unit}{} ago", if count == 1 { "" } else { "s" })
}

fn consequence(sent: bool) -> &'static str {
    if sent {
        "and the call may have started there\n  Bring the executor back, and check before running it again."
    } else {
        "so nothing was run\n  Start it with `longarm-executor run`, or choose another with `--on`."
    }
}
