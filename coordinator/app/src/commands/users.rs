//! `longarm users`: who may use the coordinator, in what role, and with which executors and secrets.

use anyhow::{Result, ensure};
use longarm_api::wire::{User, UserChange, UserName, Users};
use longarm_store::UserRole;
use reqwest::Method;
use serde_json::Value;

use super::input::word;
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
    /// Show the users (the default)
    List,
    /// Show the user that your token stands for
    Me,
    /// Add a user: a member with no executors or secrets, unless you say otherwise
    Add(Change),
    /// Change a user's role, or replace a list of their grants
    Set(Change),
    /// Remove a user for good, with their tokens
    #[command(aliases = ["rm", "delete"])]
    Remove { name: UserName },
}

#[derive(clap::Args)]
struct Change {
    name: UserName,
    /// owner, member or guest
    #[arg(long, value_parser = word::<UserRole>)]
    role: Option<UserRole>,
    /// The executors that they may use: names, pools or selectors, with spaces between. Give none to grant none
    #[arg(long, num_args = 0.., value_name = "EXECUTOR")]
    executors: Option<Vec<String>>,
    /// The secrets that they may use, or '*'. Give none to grant none
    #[arg(long, num_args = 0.., value_name = "NAME", value_delimiter = ',')]
    secrets: Option<Vec<String>>,
}

pub async fn run(Args { action, format }: Args) -> Result<()> {
    let client = Client::connect().await?;
    let user = match action.unwrap_or(Action::List) {
        Action::List => {
            let all: Users = client.get("/v1/users").await?;
            return if format.json { terminal::json(&all) } else { show(all.users) };
        }
        Action::Me => client.get("/v1/me").await?,
        Action::Add(change) => {
            let name = change.name.clone();
            ensure!(
                !exists(&client, &name).await?,
                "there is already a user {name}\n  Change them with `longarm users set`."
            );
            let user = put(&client, change).await?;
            terminal::note(format!(
                "Added {name}. Give them a token with `longarm tokens create --user {name}`."
            ));
            user
        }
        Action::Set(change) => {
            let name = &change.name;
            ensure!(
                exists(&client, name).await?,
                "there is no user {name}\n  Add them with `longarm users add`."
            );
            put(&client, change).await?
        }
        Action::Remove { name } => {
            let removed: Value =
                client.call(|| client.request(Method::DELETE, &format!("/v1/users/{name}"))).await?;
            terminal::note(format!("Removed {name}. Their tokens no longer work."));
            return if format.json { terminal::json(&removed) } else { Ok(()) };
        }
    };
    if format.json { terminal::json(&user) } else { show(vec![user]) }
}

async fn exists(client: &Client, name: &UserName) -> Result<bool> {
    Ok(client.get::<Users>("/v1/users").await?.users.iter().any(|user| user.name == *name))
}

async fn put(client: &Client, Change { name, role, executors, secrets }: Change) -> Result<User> {
    let change = UserChange { role, executors, secrets };
    Ok(client.call(|| client.request(Method::PUT, &format!("/v1/users/{name}")).json(&change)).await?)
}

fn show(users: Vec<User>) -> Result<()> {
    let rows = users.iter().map(|user| {
        let list = |granted: &[String]| match granted {
            _ if user.is_owner() => "all".into(),
            [] => "none".into(),
            _ => granted.join(" "),
        };
        [user.name.to_string(), user.role.as_str().into(), list(&user.executors), list(&user.secrets)]
    });
    terminal::table(["NAME", "ROLE", "EXECUTORS", "SECRETS"], rows)
}
