//! `longarm tokens`: API tokens that each stand for one user, and can be revoked.

use std::num::NonZeroU32;

use anyhow::Result;
use longarm_api::wire::{IssuedToken, StoredToken, TokenRequest, Tokens, UserName};
use longarm_store::TokenId;
use reqwest::Method;

use crate::{args::Format, client::Client, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the tokens that work: yours, or for an owner everyone's (the default)
    List,
    /// Create a token, and print it this once
    #[command(alias = "add")]
    Create {
        /// Whom it stands for [default: you]
        #[arg(long)]
        user: Option<UserName>,
        /// What it is for, such as "laptop"
        #[arg(long, default_value = "", hide_default_value = true)]
        label: String,
        /// How long it works [default: until it is revoked]
        #[arg(long, value_name = "SECONDS")]
        expires_in: Option<NonZeroU32>,
    },
    /// Stop a token from working, on every replica
    Revoke { id: TokenId },
}

pub async fn run(Args { action, format }: Args) -> Result<()> {
    let client = Client::connect().await?;
    match action.unwrap_or(Action::List) {
        Action::List => list(client.get("/v1/tokens").await?, format.json),
        Action::Create { user, label, expires_in } => {
            let issued: IssuedToken =
                client.post("/v1/tokens", &TokenRequest { user, label, expires_in }).await?;
            if format.json {
                return terminal::json(&issued);
            }
            let StoredToken { id, user, .. } = issued.about;
            terminal::note(format!(
                "Token {id}, for {user}. Set it as LONGARM_TOKEN: it cannot be shown again."
            ));
            terminal::out(issued.token)
        }
        Action::Revoke { id } => {
            let revoked: StoredToken =
                client.call(|| client.request(Method::DELETE, &format!("/v1/tokens/{id}"))).await?;
            terminal::note(format!("Revoked a token of {}.", revoked.user));
            if format.json { terminal::json(&revoked) } else { Ok(()) }
        }
    }
}

fn list(all: Tokens, json: bool) -> Result<()> {
    if json {
        return terminal::json(&all);
    }
    if all.tokens.is_empty() {
        terminal::note("There are no tokens besides LONGARM_TOKEN. Add one with `longarm tokens create`.");
        return Ok(());
    }
    let rows = all.tokens.into_iter().map(|token| {
        let expires = token.expires_at.map_or("never".into(), |at| format!("{at:.0}"));
        [
            token.id.to_string(),
            token.user.to_string(),
            format!("{:.0}", token.created_at),
            expires,
            token.label,
        ]
    });
    terminal::table(["ID", "USER", "CREATED", "EXPIRES", "LABEL"], rows)
}
