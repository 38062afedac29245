//! `longarm agents` and `longarm projects`.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use longarm_agent::Defined;
use longarm_config::Source;
use reqwest::Method;
use schemars::JsonSchema;
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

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
    /// Show them all (the default)
    List,
    /// Print one as JSON, which `set` takes back
    Show { name: String },
    /// Create or replace one
    Set {
        name: String,
        /// YAML or JSON, with the keys that it would have in longarm.yaml
        file: PathBuf,
    },
    /// Remove one
    #[command(aliases = ["rm", "remove"])]
    Delete { name: String },
}

/// `kind` is `agents` or `projects`, and `T` the definition of one.
pub async fn run<T: DeserializeOwned + JsonSchema + Serialize>(
    kind: &str,
    Args { action, format }: Args,
) -> Result<()> {
    let client = Client::connect().await?;
    let path = |name: &str| format!("/v1/{kind}/{}", segment(name));
    match action.unwrap_or(Action::List) {
        Action::List => {
            let listed: BTreeMap<String, Vec<Defined>> = client.get(&format!("/v1/{kind}")).await?;
            if format.json {
                return terminal::json(&listed);
            }
            let rows = listed.into_values().flatten().map(|it| {
                let description =
                    terminal::one_line(it.definition["description"].as_str().unwrap_or_default(), 80);
                [it.name, if it.in_config { "yes" } else { "no" }.into(), description]
            });
            terminal::table(["NAME", "IN CONFIG", "DESCRIPTION"], rows)
        }
        Action::Show { name } => terminal::json(&client.get::<Defined>(&path(&name)).await?.definition),
        Action::Set { name, file } => {
            ensure!(file.exists(), "there is no file {}", file.display());
            let definition: T = Source::document(&file).load()?;
            client.call::<IgnoredAny>(|| client.request(Method::PUT, &path(&name)).json(&definition)).await?;
            terminal::note(format!("Stored {name}."));
            Ok(())
        }
        Action::Delete { name } => {
            client.call::<IgnoredAny>(|| client.request(Method::DELETE, &path(&name))).await?;
            terminal::note(format!("Deleted {name}."));
            Ok(())
        }
    }
}
