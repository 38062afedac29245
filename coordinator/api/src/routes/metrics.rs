//! `/metrics`, and the gauges that are read for it. Without the database it gives the rest.

use std::time::{Duration, UNIX_EPOCH};

use axum::{
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use longarm_fleet::PoolLoad;
use longarm_store::{Backlog, User};
use longarm_telemetry::metrics::{CONTENT_TYPE, Scrape};

use crate::{
    Api,
    error::ApiError,
    table::Routes,
    wire::{Channel, ChannelState, ConfigState},
};

/// Well inside a scraper's usual timeout of ten seconds.
const DATABASE_WAIT: Duration = Duration::from_secs(3);

pub(super) fn routes() -> Routes {
    Routes::new("Health")
        .get("/metrics", "Read this replica's metrics, in Prometheus's text format", metrics)
        .for_scrapers()
        .gives("text/plain")
}

async fn metrics(State(api): State<Api>) -> Result<Response, ApiError> {
    let (scrape, owner) = (Scrape::default(), User::default());
    let read = async { tokio::try_join!(api.store.backlog(), super::channels::states(&api, &owner)) };
    let stored = match api.store.is_healthy() {
        true => tokio::time::timeout(DATABASE_WAIT, read).await.ok().and_then(Result::ok),
        false => None,
    };
    let up = u8::from(stored.is_some()).into();
    scrape.gauge("longarm_database_up", "Whether the database answered this scrape.", up);
    if let Some((backlog, channels)) = stored {
        add_backlog(&scrape, backlog);
        add_channels(&scrape, &channels);
    }
    add_replica(&scrape, &api);
    add_config(&scrape, &api.reloads.state());
    add_pools(&scrape, &api);
    let text = tokio::task::spawn_blocking(|| scrape.render()).await;
    let text = text.map_err(|error| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text).into_response())
}

fn add_backlog(scrape: &Scrape, it: Backlog) {
    for (name, value, help) in [
        ("longarm_replicas", it.replicas, "Coordinators that share the database."),
        ("longarm_turns_queued", it.queued_turns, "Conversations that wait for a replica."),
        ("longarm_turns_queued_age_seconds", it.oldest_queued_turn, "How long the first has been due."),
        ("longarm_turns_held", it.held_turns, "Turns that wait for an owner after a restore."),
        ("longarm_approvals_pending", it.approvals, "Calls that wait for approval."),
        ("longarm_approvals_pending_age_seconds", it.oldest_approval, "The age of the oldest such call."),
        ("longarm_calls_awaiting_executor", it.calls_awaiting_executors, "Calls whose executor is offline."),
        ("longarm_chat_inbox_pending", it.chat_updates, "Updates from chats that are yet to be handled."),
        ("longarm_automation_runs_open", it.open_runs, "Runs that are not yet ended and delivered."),
        ("longarm_schedule_lag_seconds", it.schedule_lag, "How overdue the most overdue automation is."),
    ] {
        scrape.gauge(name, help, value);
    }
    let states = [(["active"], it.active_automations), (["disabled"], it.disabled_automations)];
    scrape.gauges("longarm_automations", "Automations and reminders.", ["state"], states);
}

fn add_channels(scrape: &Scrape, channels: &[Channel]) {
    let add = |name, help, value: fn(&Channel) -> f64| {
        scrape.gauges(name, help, ["platform"], channels.iter().map(|it| ([it.name.as_str()], value(it))));
    };
    add("longarm_chat_outbox_pending", "Posts that are yet to reach their chats.", |it| it.pending as f64);
    add("longarm_chat_connected", "Whether the bot receives and sends.", |it| {
        u8::from(matches!(it.state, ChannelState::Connected)).into()
    });
}

fn add_replica(scrape: &Scrape, api: &Api) {
    let pool = api.store.connections();
    for (name, value, help) in [
        ("longarm_turns_active", api.agent.active_turns(), "Conversations that this replica works on."),
        ("longarm_database_connections_limit", pool.limit, "The setting database.pool_size."),
        ("longarm_database_waiting", pool.waiting, "Operations that wait for a connection."),
    ] {
        scrape.gauge(name, help, value as f64);
    }
    let states = [(["busy"], pool.busy as f64), (["idle"], pool.idle as f64)];
    scrape.gauges("longarm_database_connections", "Connections in this replica's pool.", ["state"], states);
    if let Some(Ok(expiry)) = api.fleet.first_expiry().map(|time| time.duration_since(UNIX_EPOCH)) {
        let help = "When the first certificate expires, of the executors whose links this replica holds.";
        scrape.gauge("longarm_executor_certificate_expiry_timestamp_seconds", help, expiry.as_secs() as f64);
    }
}

fn add_config(scrape: &Scrape, ConfigState { loaded_at, error, needs_restart }: &ConfigState) {
    let (accepted, loaded_at) = (u8::from(error.is_none()).into(), loaded_at.as_second() as f64);
    scrape.gauge("longarm_config_last_reload_successful", "0 while a changed file is refused.", accepted);
    scrape.gauge(
        "longarm_config_loaded_timestamp_seconds",
        "When the settings in force were read.",
        loaded_at,
    );
    scrape.gauge(
        "longarm_config_needs_restart",
        "Changed keys that wait for a restart.",
        needs_restart.len() as f64,
    );
}

fn add_pools(scrape: &Scrape, api: &Api) {
    let pools = api.router.census();
    let add = |name, help, value: fn(&PoolLoad) -> f64| {
        scrape.gauges(name, help, ["pool"], pools.iter().map(|(pool, load)| ([pool.as_str()], value(load))));
    };
    add("longarm_pool_queued_commands", "Commands that wait on this replica for a slot.", |it| {
        it.queued.into()
    });
    add("longarm_pool_running_commands", "Commands that hold a slot, for any replica.", |it| {
        it.running as f64
    });
    add("longarm_pool_slots", "The capacity of the members that take new work.", |it| it.slots as f64);
    let members = pools.iter().flat_map(|(pool, load)| {
        [("online", load.online), ("draining", load.draining), ("offline", load.offline)]
            .map(|(state, count)| ([pool.as_str(), state], f64::from(count)))
    });
    scrape.gauges("longarm_executors", "Enrolled executors.", ["pool", "state"], members);
}
