//! `longarm audit`: who did what, and where.

use anyhow::Result;
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use longarm_api::wire::{AuditEntry, AuditFilter, AuditPage, UserName};
use longarm_store::{AuditKind, ConversationId};
use reqwest::Method;
use uuid::Uuid;

use super::input::word;
use crate::{args::Format, client::Client, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// call or admin
    #[arg(long, value_parser = word::<AuditKind>)]
    kind: Option<AuditKind>,
    /// Only this user's. Anyone but an owner sees only their own
    #[arg(long)]
    user: Option<UserName>,
    /// Only this agent's calls
    #[arg(long)]
    agent: Option<String>,
    /// Only the calls that went to this executor
    #[arg(long)]
    executor: Option<String>,
    /// A tool, or the start of an administrative act such as 'PUT /v1/secrets'
    #[arg(long, visible_alias = "tool")]
    action: Option<String>,
    /// Only those that ended so
    #[arg(long, value_parser = ["ok", "failed", "denied", "cancelled", "not_run", "unknown", "unfinished"])]
    outcome: Option<String>,
    /// Only this conversation's calls, with its sub-agents'
    #[arg(long, value_name = "ID")]
    conversation: Option<ConversationId>,
    /// From this time on: RFC 3339, or a date for its local midnight
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
    /// Go on with what is older than this entry
    #[arg(long, value_name = "ID")]
    before: Option<Uuid>,
    /// The most entries [default: 100]
    #[arg(long)]
    limit: Option<u32>,
    #[command(flatten)]
    format: Format,
}

fn moment(text: &str) -> Result<Timestamp, jiff::Error> {
    text.parse().or_else(|_| Ok(text.parse::<Date>()?.to_zoned_datetime(TimeZone::system())?.timestamp()))
}

pub async fn run(args: Args) -> Result<()> {
    let Args {
        kind,
        user,
        agent,
        executor,
        action,
        outcome,
        conversation,
        since,
        until,
        before,
        limit,
        format,
    } = args;
    let filter = AuditFilter {
        kind,
        user,
        agent,
        executor,
        action,
        outcome,
        conversation,
        since,
        until,
        before,
        limit,
    };
    let client = Client::connect().await?;
    let page: AuditPage = client.call(|| client.request(Method::GET, "/v1/audit").query(&filter)).await?;
    if format.json {
        return terminal::json(&page);
    }
    terminal::table(
        ["TIME", "USER", "AGENT", "WHERE", "OUTCOME", "WHAT"],
        page.entries.into_iter().map(row),
    )?;
    if let Some(id) = page.next {
        terminal::note(format!("There is more: add `--before {id}`."));
    }
    Ok(())
}

fn row(mut entry: AuditEntry) -> [String; 6] {
    let or_dash = |text: String| if text.is_empty() { "-".into() } else { text };
    entry.approved_by.dedup();
    let outcome = match (entry.denied_by, entry.approved_by.join(", ")) {
        (Some(name), _) => format!("denied by {name}"),
        (None, names) if names.is_empty() => entry.outcome,
        (None, names) => format!("{}, approved by {names}", entry.outcome),
    };
    [
        format!("{:.0}", entry.at),
        entry.user.to_string(),
        or_dash(entry.agent.unwrap_or_default()),
        or_dash(entry.executors.join(",")),
        outcome,
        terminal::exact(&format!("{} {}", entry.action, entry.summary)),
    ]
}
