//! `longarm rotate`: replaces the certificate authority or the secret key, while the coordinator runs.

use std::time::Duration;

use anyhow::Result;
use longarm_api::wire::{AuthorityState, Executors, RetireAuthorities, SecretKeyRotated, SecretKeyState};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{args::Format, client::Client, terminal};

/// How long executors that are online are given to move, before the command reports on them.
const PATIENCE: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the authority and the secret key in use, and how far a rotation has got (the default)
    Status,
    /// Replace the certificate authority. Executors move to the new one by themselves
    Ca {
        /// Replace nothing, and stop honouring the authorities that were replaced
        #[arg(long)]
        retire: bool,
        /// Retire them even if that shuts out executors or invites
        #[arg(long, requires = "retire")]
        force: bool,
    },
    /// Encrypt every stored secret under a new key
    ///
    /// A key in the home folder is replaced for you. One from the environment must first be given to every
    /// replica as LONGARM_SECRET_KEY=NEW,OLD.
    SecretKey,
}

pub async fn run(Args { action, format }: Args) -> Result<()> {
    let client = Client::connect().await?;
    match action.unwrap_or(Action::Status) {
        Action::Status => status(&client, format.json).await,
        Action::Ca { retire: false, .. } => rotate_authority(&client, format.json).await,
        Action::Ca { retire: true, force } => {
            let state: AuthorityState =
                client.post("/v1/authority/retire", &RetireAuthorities { force }).await?;
            terminal::note("Only the current certificate authority is honoured now.");
            show(&state, format.json)
        }
        Action::SecretKey => rotate_secret_key(&client, format.json).await,
    }
}

async fn status(client: &Client, json: bool) -> Result<()> {
    let authority: AuthorityState = client.get("/v1/authority").await?;
    let key: SecretKeyState = client.get("/v1/secret-key").await?;
    if json {
        return terminal::json(&json!({"authority": authority, "secret_key": key}));
    }
    show(&authority, false)?;
    let next = key.next_id.map(|next| format!(", which `longarm rotate secret-key` replaces with {next}"));
    terminal::out(format!("secret key        id {}{}", key.id, next.unwrap_or_default()))
}

async fn rotate_authority(client: &Client, json: bool) -> Result<()> {
    let mut state: AuthorityState = client.post("/v1/authority/rotate", &json!({})).await?;
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let executors = client.get::<Executors>("/v1/executors").await?.executors;
        if !executors.iter().any(|it| it.online && state.executors_behind.contains(&it.name)) {
            break;
        }
        sleep(POLL).await;
        state = client.get("/v1/authority").await?;
    }
    show(&state, json)?;
    terminal::note(
        "Replaced the certificate authority. The old one is honoured until `longarm rotate ca --retire`.\n\
         Take a new backup: executors that have moved do not trust a coordinator that is restored from an older one.",
    );
    Ok(())
}

fn show(state: &AuthorityState, json: bool) -> Result<()> {
    if json {
        return terminal::json(state);
    }
    terminal::out(format!("authority         {}", state.fingerprint))?;
    for former in &state.former {
        terminal::out(format!(
            "former authority  {} (replaced {:.0})",
            former.fingerprint, former.replaced_at
        ))?;
    }
    for (what, names) in
        [("executors behind", &state.executors_behind), ("invites behind", &state.invites_behind)]
    {
        if !names.is_empty() {
            terminal::out(format!("{what:<17} {}", names.join(", ")))?;
        }
    }
    Ok(())
}

async fn rotate_secret_key(client: &Client, json: bool) -> Result<()> {
    let rotated: SecretKeyRotated = client.post("/v1/secret-key/rotate", &json!({})).await?;
    if json {
        return terminal::json(&rotated);
    }
    let next = match &rotated.file {
        Some(file) => format!("It is in {file}."),
        None => "Set LONGARM_SECRET_KEY to the new key alone, for each replica's next start. A service that \
            `longarm service install` wrote is installed again."
            .into(),
    };
    terminal::note(format!(
        "Sealed {} values under the new key, whose id is {}. {next}\nOlder backups stay sealed under the old key.",
        rotated.values, rotated.id
    ));
    Ok(())
}
