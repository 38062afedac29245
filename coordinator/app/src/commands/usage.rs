//! `longarm usage`: the tokens and money spent on models.

use anyhow::Result;
use jiff::civil::Date;
use longarm_api::wire::{UsageFilter, UsageReport, UserName};
use longarm_store::{ConversationId, UsageKey};
use reqwest::Method;

use super::input::word;
use crate::{args::Format, client::Client, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// One row for each user, day, model, agent, conversation, turn, purpose or outcome
    #[arg(long, default_value = "user", value_parser = word::<UsageKey>)]
    by: UsageKey,
    /// Only this user's. Anyone but an owner sees only their own
    #[arg(long)]
    user: Option<UserName>,
    /// Only this agent's
    #[arg(long)]
    agent: Option<String>,
    /// Only this model's, by its name at the provider
    #[arg(long)]
    model: Option<String>,
    /// Only this conversation's, with its sub-agents'
    #[arg(long, value_name = "ID")]
    conversation: Option<ConversationId>,
    /// The first day, such as 2030-01-31
    #[arg(long, value_name = "DATE")]
    since: Option<Date>,
    /// The last day
    #[arg(long, value_name = "DATE")]
    until: Option<Date>,
    /// Go on after this row
    #[arg(long, value_name = "KEY")]
    after: Option<String>,
    /// The most rows [default: 100]
    #[arg(long)]
    limit: Option<u32>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args) -> Result<()> {
    let Args { by, user, agent, model, conversation, since, until, after, limit, format } = args;
    let filter = UsageFilter { by: Some(by), user, agent, model, conversation, since, until, after, limit };
    let client = Client::connect().await?;
    let report: UsageReport = client.call(|| client.request(Method::GET, "/v1/usage").query(&filter)).await?;
    if format.json {
        return terminal::json(&report);
    }
    let UsageReport { usage, total, next } = report;
    let rows = usage.iter().chain([&total]).map(|row| {
        let [requests, input, cached, output] =
            [row.requests, row.input_tokens, row.cached_tokens, row.output_tokens]
                .map(|count| count.to_string());
        let dollars = if row.unpriced == row.requests { "-".into() } else { format!("{:.4}", row.dollars) };
        [row.key.clone(), requests, input, cached, output, dollars]
    });
    terminal::table([&by.as_str().to_uppercase(), "REQUESTS", "INPUT", "CACHED", "OUTPUT", "DOLLARS"], rows)?;
    for (count, what) in
        [(total.estimated, "have estimated counts"), (total.unpriced, "went to a model with no `price`")]
    {
        if count > 0 {
            terminal::note(format!("{count} of the requests {what}."));
        }
    }
    if let Some(key) = next {
        terminal::note(format!("There is more: add `--after {key}`."));
    }
    Ok(())
}
