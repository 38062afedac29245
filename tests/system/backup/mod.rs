//! Backups, restores, rotation, and the data that earlier releases left.

mod held;
mod homes;
mod load;
mod refusals;
mod releases;
mod rich;
mod rotation;

use std::{
    fs,
    path::{Path, PathBuf},
};

use longarm_tests::prelude::*;

/// Runs `run COMMAND` and reports its result, unless it has been warned of a restore.
/// `Delegate.` has a sub-agent run one, and anything else is repeated.
async fn careful_model() -> Result<ScriptedModel> {
    ScriptedModel::answering(|request| {
        let warned = request.body.to_string().contains("The turn may have gone on after that");
        let order =
            request.users().into_iter().rev().find_map(|said| said.split_once("run ")?.1.lines().next());
        match order {
            _ if warned => Answer::text(format!("Warned. {}", request.results().concat())),
            None if request.last_user().contains("Delegate.") && request.rounds() == 0 => {
                Answer::call("delegate_task", json!({"objective": "run echo sub-agent >> ran"}))
            }
            Some(command) if request.rounds() == 0 => {
                Answer::call("run_command", json!({"command": command}))
            }
            Some(_) => Answer::text(format!("Ran. {}", request.last_results().concat())),
            None => Answer::text(format!("Heard: {}", request.last_user())),
        }
    })
    .await
}

/// The CLI in a home folder, with no key and no token in its environment.
fn in_home(world: &World, home: &Path, args: &[&str]) -> Cmd {
    world.longarm(args).env("LONGARM_HOME", home)
}

/// `longarm backup`, with the environment that the coordinator has.
fn backup(world: &World, coordinator: &Coordinator, file: &Path) -> Cmd {
    let command = in_home(world, coordinator.home(), &["backup"]).arg(file);
    command.env("LONGARM_SECRET_KEY", SECRET_KEY).env("LONGARM_TOKEN", TOKEN)
}

/// `longarm restore` into a new database, from a home of its own.
async fn restore_into(world: &World, database: &Database, file: &Path) -> Result<Value> {
    let home = tempfile::tempdir_in(world.path("work"))?;
    let restore = in_home(world, home.path(), &["restore", "--json"]).arg(file);
    restore.env("LONGARM_DATABASE_URL", database.url()).json().await
}

/// Its standard error, or an error unless it exits with 1.
async fn refusal(command: Cmd) -> Result<String> {
    let output = command.output().await?;
    ensure!(output.code == Some(1), "`{command}` was not refused: {output:?}");
    Ok(output.stderr)
}

async fn put(client: &Client, path: &str, body: Value) -> Result<()> {
    let reply = client.request(Method::PUT, path).json(&body).send().await?;
    ensure!(reply.status().is_success(), "PUT {path}: {}", reply.text().await?);
    Ok(())
}

/// A tool's `data`, or an error unless the call worked.
async fn tool(client: &Client, name: &str, arguments: Value) -> Result<Value> {
    let mut reply = client.tool(name, arguments).await?;
    ensure!(reply["ok"] == true, "{name}: {reply}");
    Ok(reply["data"].take())
}

/// Whether a command on `home` finds the secret `DEPLOY_KEY` to be `value`.
async fn secret_is(client: &Client, value: &str) -> Result<bool> {
    let command = format!("test \"$DEPLOY_KEY\" = {value}");
    let arguments = json!({"command": command, "secrets": ["DEPLOY_KEY"], "executor": "home"});
    Ok(client.tool("run_command", arguments).await?["ok"] == true)
}

/// Gives an executor the address of a coordinator that was restored from its own.
async fn repoint(world: &World, home: &Path, to: &Coordinator) -> Result<()> {
    let address = format!("127.0.0.1:{}", to.executors_port());
    world.longarm_executor(["repoint", &address]).env("LONGARM_EXECUTOR_HOME", home).ok().await.map(drop)
}

fn lines(file: PathBuf) -> Vec<String> {
    fs::read_to_string(file).unwrap_or_default().lines().map(Into::into).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
