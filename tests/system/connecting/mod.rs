//! How executors join a coordinator, and stay connected to it.

mod enrolment;
mod links;
mod proxies;
mod replicas;

use longarm_tests::prelude::*;

/// Runs `longarm executors invite` with these arguments.
async fn invite(coordinator: &Coordinator, arguments: &[&str]) -> Result<String> {
    let printed = coordinator.cli(["executors", "invite", "--json"]).args(arguments).json().await?;
    Ok(printed["invite"].as_str().context("no invite was printed")?.to_owned())
}

/// Fails unless a command that is sent to `name` runs in `executor`'s workspace.
async fn assert_reaches(coordinator: &Coordinator, name: &str, executor: &Executor) -> Result<()> {
    coordinator.online(name).await?;
    let folder = coordinator.cli(["exec", "--on", name, "--", "pwd"]).ok().await?;
    assert_eq!(folder.trim_end(), executor.workspace().to_string_lossy());
    Ok(())
}

/// Fails unless the executor exits with status 1, having said all of `phrases`.
async fn assert_gives_up(executor: &Executor, phrases: &[&str]) -> Result<()> {
    let status = executor.process().wait().await?;
    let log = executor.process().log();
    assert!(status.code() == Some(1) && phrases.iter().all(|phrase| log.contains(phrase)), "{status}: {log}");
    Ok(())
}

/// How many links the process has had.
fn links(executor: &Executor) -> usize {
    executor.process().log().matches("connected to the coordinator").count()
}

async fn until_links(executor: &Executor, count: usize) -> Result<()> {
    executor.process().until(&format!("have had {count} links"), || async { links(executor) >= count }).await
}

fn identity(executor: &Executor) -> Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read(executor.home().join("identity.json"))?)?)
}

fn loopback(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

/// A command that prints numbers, stops halfway until it is told to go on, and counts its runs.
struct Count<'a> {
    executor: &'a Executor,
    exec: tokio::task::JoinHandle<Result<String>>,
}

impl<'a> Count<'a> {
    async fn start(coordinator: &Coordinator, executor: &'a Executor) -> Result<Self> {
        let line = "seq 50000; echo ran >>runs; until [ -e go-on ]; do sleep 0.1; done; seq 50001 100000";
        let exec = coordinator.cli(["exec", "--on", executor.name(), "--", line]);
        let exec = tokio::spawn(async move { exec.ok().await });
        until("the command to get halfway", async || Ok(executor.workspace().join("runs").exists())).await?;
        Ok(Self { executor, exec })
    }

    /// Fails unless it ran once, and all its output arrived once.
    async fn finish(self) -> Result<()> {
        std::fs::write(self.executor.workspace().join("go-on"), "")?;
        let expected: String = (1..=100_000).map(|number| format!("{number}\n")).collect();
        assert!(self.exec.await?? == expected, "the output differs");
        assert_eq!(std::fs::read_to_string(self.executor.workspace().join("runs"))?, "ran\n");
        Ok(())
    }
}
