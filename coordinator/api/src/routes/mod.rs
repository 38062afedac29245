//! Every route, one module for each subject.

mod approvals;
mod automations;
mod calls;
mod channels;
mod config;
mod console;
pub(crate) mod conversations;
mod custom;
mod definitions;
mod events;
mod exec;
mod executors;
mod health;
mod held;
mod mcp_servers;
mod memory;
mod metrics;
mod records;
mod rotation;
mod secrets;
mod sent_files;
mod skills;
mod tokens;
mod turns;
mod undo;
mod users;
mod workspace;

use axum::{Extension, Json};
use serde_json::Value;

use crate::{audit, error::ApiError, openapi, table::Routes};

type Reply<T> = Result<Json<T>, ApiError>;
/// A reply, with what the audit says of the act.
type Noted<T> = Result<(Extension<audit::Note>, Json<T>), ApiError>;

pub(crate) fn all() -> Routes {
    Routes::new("Health")
        .get("/openapi.json", "Read this description", description)
        .merge(approvals::routes())
        .merge(automations::routes())
        .merge(calls::routes())
        .merge(channels::routes())
        .merge(config::routes())
        .merge(console::routes())
        .merge(conversations::routes())
        .merge(custom::routes())
        .merge(definitions::routes())
        .merge(events::routes())
        .merge(exec::routes())
        .merge(executors::routes())
        .merge(health::routes())
        .merge(held::routes())
        .merge(crate::mcp::routes())
        .merge(crate::openai::routes())
        .merge(mcp_servers::routes())
        .merge(memory::routes())
        .merge(metrics::routes())
        .merge(records::routes())
        .merge(rotation::routes())
        .merge(secrets::routes())
        .merge(sent_files::routes())
        .merge(skills::routes())
        .merge(tokens::routes())
        .merge(turns::routes())
        .merge(undo::routes())
        .merge(users::routes())
        .merge(workspace::routes())
}

async fn description() -> Json<Value> {
    Json(openapi::document(&all()))
}
