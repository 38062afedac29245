//! Automations, their runs and their webhooks.

use jiff::Timestamp;
use longarm_store::{Cause, Delivery, RunId, RunStatus};
pub use longarm_tools::Listed as Automation;
use serde::{Deserialize, Serialize};

/// `GET /v1/automations`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Automations {
    pub automations: Vec<Automation>,
}

/// `GET /v1/automations/{id}/runs`, newest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Runs {
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// Also the id of its conversation, if it used a model or a tool.
    pub id: RunId,
    pub cause: Cause,
    pub due_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub status: RunStatus,
    /// Its result, or what it waits for.
    pub output: Option<String>,
    pub delivery: Delivery,
    pub delivery_error: Option<String>,
}

/// `POST /v1/automations/{id}/webhook`. The secret is shown only here.
#[derive(Serialize, Deserialize)]
pub struct Webhook {
    pub path: String,
    pub secret: String,
}
