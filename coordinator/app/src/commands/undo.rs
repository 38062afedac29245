//! `longarm undo`: shows what a turn changed, and then reverts it.

use anyhow::{Result, bail};
use longarm_api::wire::{Undo, Undone};
use longarm_store::TurnId;

use crate::{args::Format, client::Client, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The turn's id
    turn: TurnId,
    /// Only show what would be reverted
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// Do not ask first, which otherwise happens in a terminal
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(Args { turn, dry_run, yes, format }: Args) -> Result<()> {
    let (client, path) = (Client::connect().await?, format!("/v1/turns/{turn}/undo"));
    if format.json {
        return terminal::json(&client.post::<Undone>(&path, &Undo { dry_run }).await?);
    }
    let plan: Undone = client.post(&path, &Undo { dry_run: true }).await?;
    show(&plan)?;
    if dry_run || plan.changes.is_empty() {
        return Ok(());
    }
    // With a conflict there is nothing to ask: the coordinator refuses, and says why.
    if !yes && terminal::is_interactive() && !plan.changes.iter().any(|change| change.conflict) {
        let answer = terminal::ask("Revert these? [y/N] ").await?.unwrap_or_default();
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("nothing was undone");
        }
    }
    client.post::<Undone>(&path, &Undo { dry_run: false }).await?;
    terminal::note("Undone.");
    Ok(())
}

fn show(plan: &Undone) -> Result<()> {
    if plan.changes.is_empty() {
        terminal::note(
            "There is nothing to undo: the turn changed no file that undo covers, or it is undone already.",
        );
    } else {
        let rows = plan.changes.iter().map(|change| {
            let remark = if change.conflict { "  (changed again since)" } else { "" };
            [change.action.clone(), change.executor.clone(), format!("{}{remark}", change.path)]
        });
        terminal::table(["ACTION", "EXECUTOR", "PATH"], rows)?;
    }
    if !plan.not_covered.is_empty() {
        terminal::note(format!("These changed too, and have no copy: {}", plan.not_covered.join(", ")));
    }
    terminal::aside(&plan.limits);
    Ok(())
}
