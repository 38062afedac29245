//! `longarm held`: the turns that wait for an owner after a restore.

use anyhow::Result;
use longarm_api::wire::{DecideHeld, HeldDecision, HeldTurns};
use longarm_store::TurnId;
use serde_json::json;

use crate::{args::Format, client::Client, terminal};

const PATH: &str = "/v1/held-turns";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the held turns (the default)
    List,
    /// Let turns go on. A call that may have run since the backup is not run again
    Resume(Which),
    /// End turns, and stop their commands
    Cancel(Which),
}

#[derive(clap::Args)]
struct Which {
    #[arg(value_name = "TURN", required_unless_present = "all")]
    turns: Vec<TurnId>,
    /// Every held turn
    #[arg(long, conflicts_with = "turns")]
    all: bool,
}

pub async fn run(Args { action, format }: Args) -> Result<()> {
    let client = Client::connect().await?;
    let (Which { mut turns, all }, decision, word) = match action.unwrap_or(Action::List) {
        Action::List => return list(&client, format.json).await,
        Action::Resume(which) => (which, HeldDecision::Resume, "Resumed"),
        Action::Cancel(which) => (which, HeldDecision::Cancel, "Cancelled"),
    };
    let mut decided = Vec::new();
    loop {
        for turn in turns {
            client.post::<DecideHeld>(&format!("{PATH}/{turn}"), &DecideHeld { decision }).await?;
            decided.push(turn);
        }
        // One listing may not hold them all.
        let left = if all { client.get::<HeldTurns>(PATH).await?.turns } else { Vec::new() };
        turns = left.iter().map(|turn| turn.id).collect();
        if turns.is_empty() {
            break;
        }
    }
    if format.json {
        return terminal::json(&json!({"decision": decision, "turns": decided}));
    }
    terminal::note(format!("{word} {} turn{}.", decided.len(), if decided.len() == 1 { "" } else { "s" }));
    Ok(())
}

async fn list(client: &Client, json: bool) -> Result<()> {
    let held: HeldTurns = client.get(PATH).await?;
    if json {
        return terminal::json(&held);
    }
    for turn in &held.turns {
        let taken = turn.backup_taken_at.strftime("%F %T UTC");
        let message =
            turn.message.iter().map(|text| format!("  message: {}\n", terminal::one_line(text, 200)));
        let calls =
            turn.calls.iter().map(|call| format!("  unfinished: {}\n", terminal::one_line(call, 200)));
        let details: String = message.chain(calls).collect();
        terminal::out(format!("{} ({}, in the backup of {taken})\n{details}\n", turn.id, turn.user))?;
    }
    terminal::note(match held.turns.is_empty() {
        true => "No turn is held.",
        false => "Decide with `longarm held resume TURN` or `longarm held cancel TURN`. Both take `--all`.",
    });
    Ok(())
}
