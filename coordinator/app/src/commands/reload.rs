//! `longarm reload`: has a running coordinator read `longarm.yaml` again, and says how that went.

use anyhow::Result;
use longarm_api::wire::ConfigState;

use crate::{client::Client, server, terminal};

pub async fn run(as_json: bool) -> Result<()> {
    let state: ConfigState = Client::to(server::running()?)?.post("/v1/config/reload", &()).await?;
    if as_json {
        return terminal::json(&state);
    }
    terminal::note("Reloaded longarm.yaml.");
    server::status::restart_notice(&state).into_iter().for_each(terminal::note);
    Ok(())
}
