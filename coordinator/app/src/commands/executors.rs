//! `longarm executors`: the machines that do the work.

use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use longarm_api::wire::{DrainStatus, Executor, Executors, Invitation, InviteRequest, Revoked};
use reqwest::Method;
use serde_json::json;

use crate::{
    args::Format,
    client::{Client, segment},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the executors, and the sandbox that each really enforces (the default)
    List,
    /// Print an invite, with which another machine joins
    Invite(InviteArgs),
    /// Cut off an executor, a pool or an unused invite for good
    Revoke { name: String },
    /// Send an executor no new work by selector, move its workspaces, and wait until it can be stopped
    Drain(DrainArgs),
}

#[derive(clap::Args)]
struct DrainArgs {
    name: String,
    /// Fail if it is not drained by then; the drain itself goes on
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,
    /// Let it take new work again
    #[arg(long, conflicts_with = "timeout")]
    cancel: bool,
}

#[derive(clap::Args)]
struct InviteArgs {
    /// What the executor, or the pool, will be called
    name: String,
    /// Make the invite reusable, for a pool of alike machines
    #[arg(long)]
    pool: bool,
    /// How long the invite can be used [default: a day, or a year for a pool]
    #[arg(long, value_name = "SECONDS")]
    expires_in: Option<u64>,
    /// Where the executor should connect, in place of the coordinator's own addresses; can be repeated
    #[arg(long = "address", value_name = "HOST:PORT|URL")]
    addresses: Vec<String>,
    /// Have the coordinator connect to an executor that listens here
    #[arg(long, value_name = "HOST:PORT", conflicts_with_all = ["pool", "addresses"])]
    dial: Option<String>,
}

pub async fn run(Args { action, format }: Args) -> Result<()> {
    let client = Client::connect().await?;
    match action.unwrap_or(Action::List) {
        Action::List => list(&client, format.json).await,
        Action::Invite(args) => invite(&client, args, format.json).await,
        Action::Drain(args) => drain(&client, args, format.json).await,
        Action::Revoke { name } => {
            let path = format!("/v1/executors/{}/revoke", segment(&name));
            let revoked: Revoked = client.post(&path, &json!({})).await?;
            if format.json {
                return terminal::json(&revoked);
            }
            terminal::note(format!("Revoked {name}. It needs a new invite to join again."));
            Ok(())
        }
    }
}

async fn list(client: &Client, json: bool) -> Result<()> {
    let fleet: Executors = client.get("/v1/executors").await?;
    if json {
        return terminal::json(&fleet);
    }
    if fleet.executors.is_empty() {
        terminal::note("There are no executors. Add one with `longarm executors invite NAME`.");
        return Ok(());
    }
    terminal::table(["NAME", "STATE", "SANDBOX", "SHELL", "LABELS"], fleet.executors.into_iter().map(row))
}

fn row(executor: Executor) -> [String; 5] {
    let state = match (executor.online, executor.last_seen) {
        (true, _) if executor.draining => "draining".to_owned(),
        (true, _) => "online".to_owned(),
        (false, Some(seen)) => format!("offline for {}", terminal::between(seen, Timestamp::now())),
        (false, None) => "offline".to_owned(),
    };
    let labels: Vec<_> = executor.labels.iter().map(|(name, value)| format!("{name}={value}")).collect();
    [executor.name, state, executor.sandbox, executor.shell_mode, labels.join(",")]
}

async fn invite(client: &Client, args: InviteArgs, json: bool) -> Result<()> {
    let InviteArgs { name, pool, expires_in, addresses, dial } = args;
    let listen = dial.as_ref().and_then(|address| address.rsplit_once(':'));
    let listen = listen.map(|(_, port)| format!(" --listen 0.0.0.0:{port}")).unwrap_or_default();
    let request = InviteRequest { name, pool, expires_in, addresses, dial };
    let invitation: Invitation = client.post("/v1/executors/invites", &request).await?;
    if json {
        terminal::json(&invitation)?;
    } else {
        terminal::out(&invitation.invite)?;
        let (place, uses) =
            if pool { ("each member", "any number of times") } else { ("the other machine", "once") };
        terminal::note(format!(
            "\nOn {place}, put that in place of INVITE:\n  longarm-executor run{listen} --join INVITE\n\
             It can be used {uses} in the next {}. Keep it as you would a password.",
            terminal::between(Timestamp::now(), invitation.expires_at)
        ));
    }
    invitation.advice.iter().for_each(|advice| terminal::note(format!("\nnote: {advice}")));
    Ok(())
}

async fn drain(client: &Client, DrainArgs { name, timeout, cancel }: DrainArgs, json: bool) -> Result<()> {
    let path = format!("/v1/executors/{}/drain", segment(&name));
    if cancel {
        client.send(client.request(Method::DELETE, &path)).await?;
        terminal::note(format!("{name} takes new work again."));
        return Ok(());
    }
    let (began, mut shown) = (Instant::now(), None);
    let status = loop {
        let status: DrainStatus = client.post(&format!("{path}?wait={}", timeout.min(2)), &json!({})).await?;
        if status.done || began.elapsed().as_secs() >= timeout.into() {
            break status;
        }
        if shown.as_ref() != Some(&status) {
            terminal::note(progress(shown.insert(status)));
        }
    };
    if json {
        terminal::json(&status)?;
    }
    ensure!(
        status.done,
        "{name} is not drained yet. {}\n  The drain goes on. Run this again to wait for it, or add `--cancel`.",
        progress(&status)
    );
    terminal::note(format!("{name} is drained and can be stopped. Workspaces moved: {}.", status.moved));
    Ok(())
}

fn progress(DrainStatus { moved, remaining, waiting_for, .. }: &DrainStatus) -> String {
    let waiting_for = waiting_for.as_deref().unwrap_or("nothing");
    format!("Workspaces moved: {moved}, left: {remaining}. Waiting for {waiting_for}.")
}
