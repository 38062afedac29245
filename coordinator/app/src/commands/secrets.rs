//! `longarm secrets`: values that reach a command's environment and nothing else.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail, ensure};
use longarm_api::wire::{SecretValue, Secrets};
use reqwest::Method;
use serde::de::IgnoredAny;

use super::input::read_stdin;
use crate::{
    args::{Format, Usage},
    client::{Client, segment},
    terminal::{self, Interrupts},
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
    /// Show the names of the stored secrets (the default)
    List,
    /// Store a secret, read from standard input or a hidden prompt
    Set {
        /// The variable that commands will see, such as GITHUB_TOKEN
        name: String,
        /// Caught here, because the parser's own error would repeat it.
        #[arg(hide = true, allow_hyphen_values = true)]
        value: Vec<String>,
    },
    /// Remove a secret
    #[command(aliases = ["rm", "remove"])]
    Delete { name: String },
}

pub async fn run(Args { action, format }: Args) -> Result<()> {
    match action.unwrap_or(Action::List) {
        Action::List => list(format.json).await,
        Action::Set { name, value } => {
            let message = "a secret is not taken from the command line, which other users and the shell's \
                           history can see\n  Run `longarm secrets set NAME` and type it, or pipe it in.";
            ensure!(value.is_empty() && !name.contains('='), Usage(message.into()));
            set(&name).await
        }
        Action::Delete { name } => {
            let client = Client::connect().await?;
            client.call::<IgnoredAny>(|| client.request(Method::DELETE, &path(&name))).await?;
            terminal::note(format!("Deleted {name}."));
            Ok(())
        }
    }
}

async fn list(json: bool) -> Result<()> {
    let stored: Secrets = Client::connect().await?.get("/v1/secrets").await?;
    if json {
        return terminal::json(&stored);
    }
    if stored.secrets.is_empty() {
        terminal::note("No secrets are stored. Add one with `longarm secrets set NAME`.");
        return Ok(());
    }
    let rows = stored.secrets.into_iter().map(|secret| [secret.name, format!("{:.0}", secret.updated_at)]);
    terminal::table(["NAME", "UPDATED"], rows)
}

async fn set(name: &str) -> Result<()> {
    let client = Client::connect().await?;
    if !io::stdin().is_terminal() {
        let piped = read_stdin().await?;
        // `echo` and editors add a line ending that is not part of the value.
        let value = piped.strip_suffix("\r\n").or(piped.strip_suffix('\n')).unwrap_or(&piped);
        return store(&client, name, value).await;
    }
    let mut interrupts = Interrupts::catch()?;
    let typed = async {
        let value = terminal::ask_hidden(&format!("Value of {name} (hidden): ")).await?;
        store(&client, name, &value.unwrap_or_default()).await
    };
    tokio::select! {
        stored = typed => stored,
        _ = interrupts.next() => bail!("interrupted"),
    }
}

async fn store(client: &Client, name: &str, value: &str) -> Result<()> {
    ensure!(
        !value.is_empty(),
        "the value is empty, so nothing was stored\n  Type it at the prompt, or pipe it in."
    );
    let body = SecretValue { value: value.to_owned() };
    client.call::<IgnoredAny>(|| client.request(Method::PUT, &path(name)).json(&body)).await?;
    terminal::note(format!(
        "Stored {name}. A command gets it with `--secret {name}`, or `secrets` in a call."
    ));
    Ok(())
}

fn path(name: &str) -> String {
    format!("/v1/secrets/{}", segment(name))
}
