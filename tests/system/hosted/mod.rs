//! The files in `deploy/` for containers, and what the binaries do for them.

mod compose;
mod images;
mod kubernetes;
mod podman;
mod pool_secrets;
mod railway;
mod stopping;

use std::path::{Path, PathBuf};

use longarm_tests::prelude::*;

const POOL_SECRET: &str = "5f0c1d9e7a3b48c6a2e4d8b07c19f36e";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The settings of a coordinator that takes members of the pool `build` at `port`.
fn pool_settings(port: u16) -> Value {
    json!({
        "listen": {"executors": format!("127.0.0.1:{port}")},
        "fleet": {"pool_secrets": {"build": POOL_SECRET}},
        "default_executor": "pool=build",
        "local_executor": false,
    })
}

/// Starts an executor that has a secret and no invite.
fn member(world: &World, port: u16, secret: &str, settings: Value) -> Result<Executor> {
    let connect = json!({"connect": {"addresses": [format!("127.0.0.1:{port}")]}});
    let builder = world.executor("member").config(connect).config(settings);
    builder.env("LONGARM_EXECUTOR_CONNECT__POOL_SECRET", secret).start("")
}

fn status(world: &World, home: &Path) -> Cmd {
    world.longarm_executor(["status"]).env("LONGARM_EXECUTOR_HOME", home)
}

/// Waits until both sides say that it is linked, and returns its name.
async fn linked(world: &World, api: &Client, member: &Executor) -> Result<String> {
    until_some("a member to be linked", async || {
        ensure!(member.process().is_running(), "it ended");
        let report = status(world, member.home()).arg("--json").output().await?;
        let name = text(&serde_json::from_str::<Value>(&report.stdout)?["name"]).to_owned();
        Ok((report.code == Some(0) && api.is_online(&name).await?).then_some(name))
    })
    .await
}

async fn run_in(api: &Client, conversation: &str, command: &str) -> Result<Value> {
    let call = json!({"arguments": {"command": command}, "conversation": conversation});
    api.post("/v1/tools/run_command", call).await
}

/// `shutdown.drain` in an executor's settings file.
fn drain_seconds(settings: &str) -> Result<u64> {
    let value = settings.lines().find_map(|line| line.trim().strip_prefix("drain: "));
    Ok(value.context("there is no `shutdown.drain`")?.parse()?)
}

#[track_caller]
fn assert_fails(output: &Output, phrases: &[&str]) {
    assert!(output.code == Some(1) && phrases.iter().all(|it| output.stderr.contains(it)), "{output:#?}");
}
