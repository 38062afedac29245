//! An executor's own life: its home, its signals, and the commands that outlive it.

use std::{fs, path::Path};

use longarm_tests::prelude::*;

/// Says that it ran and which runner it has, and goes on once there is a file named `gate`.
const GATED: &str =
    "echo $PPID >> runs; echo before; until [ -e gate ]; do sleep 0.02; done; echo after; exit 7";

/// Waits until [`GATED`] is running in `workspace`, and returns its runner.
async fn runner(workspace: &Path) -> Result<u32> {
    let read =
        async || Ok(fs::read_to_string(workspace.join("runs")).unwrap_or_default().trim().parse().ok());
    until_some("the command to start", read).await
}

fn runs(workspace: &Path) -> Result<usize> {
    Ok(fs::read_to_string(workspace.join("runs"))?.lines().count())
}

#[tokio::test]
async fn a_command_outlives_a_stop_and_a_kill_of_its_executor() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let mut executor = world.executor("far").join(&coordinator).await?;
    let (exec, workspace) = (coordinator.cli(["exec", "--", GATED]), executor.workspace().to_owned());
    let disturb = async {
        runner(&workspace).await?;
        executor.process().signal(Signal::TERM)?;
        assert!(executor.process().wait().await?.success());
        for _ in 0..2 {
            executor.restart().await?;
            executor.process().logged("took charge").await?;
        }
        Ok(fs::write(workspace.join("gate"), "")?)
    };
    let (output, ()) = tokio::try_join!(exec.output(), disturb)?;
    assert_eq!((output.code, output.stdout.as_str(), runs(&workspace)?), (Some(7), "before\nafter\n", 1));
    world.finish()
}

#[tokio::test]
async fn a_command_whose_runner_died_with_the_executor_is_unknown_and_not_run_again() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let mut executor = world.executor("far").join(&coordinator).await?;
    let workspace = executor.workspace().to_owned();
    let crash = async {
        let runner = runner(&workspace).await?;
        executor.kill().await?;
        world.command("sh").args(["-c", &format!("kill -9 {runner}")]).ok().await?;
        executor.restart().await
    };
    let (result, ()) = tokio::try_join!(coordinator.run(GATED), crash)?;
    assert!(result["ok"] == false && result["text"].to_string().contains("unknown"), "{result}");
    assert_eq!(runs(&workspace)?, 1);
    world.finish()
}

#[tokio::test]
async fn an_executor_whose_ledger_is_deleted_goes_on_serving() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let executor = world.executor("far").join(&coordinator).await?;
    fs::rename(executor.home().join("ledger"), world.path("lost"))?;
    until("a command to run", async || Ok(coordinator.run("echo run >> runs").await?["ok"] == true)).await?;
    assert_eq!(runs(executor.workspace())?, 1);
    world.finish()
}

#[tokio::test]
async fn a_second_executor_on_one_home_is_refused() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let executor = world.executor("far").join(&coordinator).await?;
    let second =
        world.longarm_executor(["run"]).env("LONGARM_EXECUTOR_HOME", executor.home()).output().await?;
    assert_eq!(second.code, Some(1));
    assert!(second.stderr.contains(&format!("process {}", executor.process().pid())), "{}", second.stderr);
    assert_eq!(coordinator.run("true").await?["ok"], true);
    world.finish()
}

#[tokio::test]
async fn the_local_executor_ends_with_its_coordinator_and_its_processes_do_not() -> Result<()> {
    let world = World::new()?;
    let mut coordinator = world.coordinator().start().await?;
    let started = coordinator.tool("run_background", json!({"command": GATED})).await?;
    let runner = runner(coordinator.workspace()).await?;
    let status = fs::read_to_string(format!("/proc/{runner}/status"))?;
    let child =
        status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap_or_default().trim().parse()?;

    coordinator.kill().await?;
    until("the local executor to end", async || Ok(!is_alive(child))).await?;
    assert!(is_alive(runner));
    coordinator.restart().await?;
    fs::write(coordinator.workspace().join("gate"), "")?;
    let arguments = json!({"process_id": started["data"]["process_id"], "wait": 60});
    assert_eq!(coordinator.tool("check_process", arguments).await?["text"], "before\nafter\n[exit code 7]");
    world.finish()
}

#[tokio::test]
async fn settings_that_cannot_work_are_named() -> Result<()> {
    let world = World::new()?;
    let home = world.dir("home-of-mistakes")?;
    for (settings, named) in [
        ("shell: { timout: 5 }", "timeout"),
        ("shell: { timeout: 0 }", "shell.timeout"),
        ("workspace: executor.yaml", "`workspace`"),
        ("", "--join"),
    ] {
        fs::write(home.join("executor.yaml"), settings)?;
        let output = world.longarm_executor(["run"]).env("LONGARM_EXECUTOR_HOME", &home).output().await?;
        assert!(output.code == Some(1) && output.stderr.contains(named), "{settings}: {}", output.stderr);
    }
    world.finish()
}

#[tokio::test]
async fn a_commands_own_timeout_rules_and_a_cut_link_costs_neither_output_nor_a_second_run() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let relay = Relay::start(coordinator.executors_port()).await?;
    let addresses = [format!("127.0.0.1:{}", relay.port())];
    let config = json!({"connect": {"addresses": addresses}, "shell": {"timeout": 0.001}});
    let executor = world.executor("far").config(config).join(&coordinator).await?;
    let cut = async {
        runner(executor.workspace()).await?;
        relay.cut();
        let log = || executor.process().log();
        until("a new link", async || Ok(log().matches("connected to").count() > 1)).await?;
        Ok(fs::write(executor.workspace().join("gate"), "")?)
    };
    let call = coordinator.tool("run_command", json!({"command": GATED, "timeout": 600}));
    let (result, ()) = tokio::try_join!(call, cut)?;
    assert_eq!(result["text"], "before\nafter\n[exit code 7]");
    assert_eq!(runs(executor.workspace())?, 1);
    world.finish()
}

#[tokio::test]
async fn an_executor_still_starts_runners_after_an_upgrade_has_replaced_its_binary() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let installed = world.path("longarm-executor");
    // A copy made in this process could leak its open file to another test's child, and be "busy".
    world.command("cp").arg(&longarm_tests::binaries()?.executor).arg(&installed).ok().await?;
    let executor = world.executor("far").command(|_| world.command(&installed).arg("run"));
    let _executor = executor.join(&coordinator).await?;
    fs::remove_file(&installed)?;
    fs::write(&installed, "half of the next version")?;

    // The first command keeps the runner that was started ahead.
    assert_eq!(coordinator.tool("run_background", json!({"command": GATED})).await?["ok"], true);
    assert_eq!(coordinator.run("echo new").await?["data"]["stdout"], "new\n");
    world.finish()
}
