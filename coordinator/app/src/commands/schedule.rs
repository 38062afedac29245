//! `longarm schedule`: trying out a schedule, and looking after automations and reminders.

use anyhow::{Result, bail};
use jiff::Timestamp;
use longarm_api::wire::{Automations, Runs, Webhook};
use longarm_schedule::{Schedule, show, zone_named};
use longarm_store::AutomationId;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{args::Format, client::Client, config::Config, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show when a schedule would be due. It needs no server
    Preview {
        /// Cron, a date and time, or English such as "every weekday at 9"
        #[arg(required = true)]
        when: Vec<String>,
        /// Such as Europe/Berlin [default: `timezone` in longarm.yaml, else the system's]
        #[arg(long)]
        timezone: Option<String>,
        /// Count from this time, in RFC 3339 [default: now]
        #[arg(long)]
        from: Option<Timestamp>,
        /// How many times to show
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
        count: u16,
    },
    /// Show your automations and reminders (the default)
    List {
        /// Also those that are disabled or have ended
        #[arg(long)]
        all: bool,
    },
    /// Show an automation's runs, newest first
    History { id: AutomationId },
    /// Start a run now
    Run { id: AutomationId },
    /// Switch an automation on
    Enable { id: AutomationId },
    /// Switch an automation off
    Disable { id: AutomationId },
    /// Delete an automation or a reminder
    Delete { id: AutomationId },
    /// Print a webhook's path and a new secret, which replaces any earlier one
    Webhook {
        id: AutomationId,
        /// Close the webhook instead
        #[arg(long)]
        close: bool,
    },
}

pub async fn run(Args { action, format: Format { json } }: Args) -> Result<()> {
    match action.unwrap_or(Action::List { all: false }) {
        Action::Preview { when, timezone, from, count } => {
            preview(&when.join(" "), timezone, from, count, json)
        }
        Action::List { all } => list(all, json).await,
        Action::History { id } => history(id, json).await,
        Action::Run { id } => call("run_automation_now", json!({"automation_id": id}), json).await,
        Action::Enable { id } => {
            call("toggle_automation", json!({"automation_id": id, "enabled": true}), json).await
        }
        Action::Disable { id } => {
            call("toggle_automation", json!({"automation_id": id, "enabled": false}), json).await
        }
        Action::Delete { id } => call("delete_automation", json!({"automation_id": id}), json).await,
        Action::Webhook { id, close } => webhook(id, close, json).await,
    }
}

fn preview(when: &str, zone: Option<String>, from: Option<Timestamp>, count: u16, json: bool) -> Result<()> {
    let zone = match zone {
        Some(name) => zone_named(&name)?,
        None => Config::load(&longarm_config::coordinator_home()?)?.timezone()?,
    };
    let from = from.unwrap_or_else(Timestamp::now);
    let schedule = Schedule::parse(when, &zone, from)?;
    let times = schedule.times(from, &zone).take(count.into());
    if json {
        return terminal::json(&json!({"times": times.map(|at| show(at, &zone)).collect::<Vec<_>>()}));
    }
    terminal::out(
        times
            .map(|at| format!("{} {}\n", zone.to_datetime(at).strftime("%a"), show(at, &zone)))
            .collect::<String>(),
    )
}

async fn list(all: bool, json: bool) -> Result<()> {
    let listed: Automations =
        Client::connect().await?.get(&format!("/v1/automations?include_inactive={all}")).await?;
    if json {
        return terminal::json(&listed);
    }
    if listed.automations.is_empty() {
        terminal::note("Nothing is scheduled. Ask the agent, or use `longarm tool call create_automation`.");
        return Ok(());
    }
    let rows = listed.automations.into_iter().map(|it| {
        let next = it.next.unwrap_or_else(|| it.state.as_str().into());
        [it.id.to_string(), it.kind.as_str().into(), next, it.schedule, it.name]
    });
    terminal::table(["ID", "KIND", "NEXT", "SCHEDULE", "NAME"], rows)
}

async fn history(id: AutomationId, json: bool) -> Result<()> {
    let history: Runs = Client::connect().await?.get(&format!("/v1/automations/{id}/runs")).await?;
    if json {
        return terminal::json(&history);
    }
    let zone = jiff::tz::TimeZone::system();
    let rows = history.runs.into_iter().map(|it| {
        let output = terminal::one_line(&it.delivery_error.or(it.output).unwrap_or_default(), 60);
        [
            show(it.due_at, &zone),
            it.cause.as_str().into(),
            it.status.as_str().into(),
            it.delivery.as_str().into(),
            output,
        ]
    });
    terminal::table(["DUE", "CAUSE", "RUN", "DELIVERY", "OUTPUT"], rows)
}

async fn call(tool: &str, arguments: Value, json: bool) -> Result<()> {
    let reply: Value = Client::connect()
        .await?
        .post(&format!("/v1/tools/{tool}"), &json!({ "arguments": arguments }))
        .await?;
    let text = terminal::harmless(reply["text"].as_str().unwrap_or_default());
    match reply["ok"] == true {
        true if json => terminal::json(&reply["data"]),
        true => terminal::out(text + "\n"),
        false => bail!(text),
    }
}

async fn webhook(id: AutomationId, close: bool, json: bool) -> Result<()> {
    let (client, path) = (Client::connect().await?, format!("/v1/automations/{id}/webhook"));
    if close {
        client.send(client.request(Method::DELETE, &path)).await?;
        terminal::note("The webhook is closed.");
        return Ok(());
    }
    let webhook: Webhook = client.post(&path, &json!({})).await?;
    if json {
        return terminal::json(&webhook);
    }
    terminal::note(
        "Send signed POST requests to this path on the coordinator. The secret is not shown again.",
    );
    terminal::out(format!("path    {}\nsecret  {}\n", webhook.path, webhook.secret))
}
