//! How much sooner eight executors of capacity 1 finish a batch of `sleep` commands than one does.
//!
//! `docs/pools.md` describes the method.

use std::time::Instant;

use futures_util::future::try_join_all;
use longarm_tests::prelude::*;

const MEMBERS: usize = 8;
const COMMANDS: usize = 64;
const COMMAND: &str = "sleep 0.5";
const TARGET_RATIO: f64 = 7.0;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().embedded().no_local_executor().start().await?;
    let build = if cfg!(debug_assertions) { "debug" } else { "release" };
    let load = std::fs::read_to_string("/proc/loadavg")?;
    let load = load.split(' ').next().unwrap_or_default();
    println!("{build} build, load {load}, {COMMANDS} times `{COMMAND}`\n");
    println!("| Executors | Batch (s) | Times as fast as one |\n|---|---|---|");

    let (mut executors, mut alone, mut ratio) = (Vec::new(), None, 1.0);
    for size in [1, MEMBERS] {
        while executors.len() < size {
            let config = json!({"capacity": 1, "labels": {"pool": "bench"}});
            let executor = world.executor(&format!("member{}", executors.len())).config(config);
            executors.push(executor.join(&coordinator).await?);
        }
        batch(&coordinator, size, "true").await?;
        let took = batch(&coordinator, COMMANDS, COMMAND).await?;
        ratio = *alone.get_or_insert(took) / took;
        println!("| {size} | {took:.2} | {ratio:.2} |");
    }
    world.finish()?;
    ensure!(ratio >= TARGET_RATIO, "the pool is less than {TARGET_RATIO} times as fast");
    Ok(())
}

/// Sends every command at once, and returns the seconds until the last result.
async fn batch(client: &Client, count: usize, command: &str) -> Result<f64> {
    let began = Instant::now();
    let call = |_| client.tool("run_command", json!({"command": command, "executor": "pool=bench"}));
    for result in try_join_all((0..count).map(call)).await? {
        ensure!(result["ok"] == true, "a call gave {result}");
    }
    Ok(began.elapsed().as_secs_f64())
}
