//! One fault at a time, in the middle of a command, with what must follow from it.

use std::fs;
use std::time::Instant;

use longarm_tests::prelude::*;

/// Counts its runs, prints, waits to be let go, and prints again.
const COMMAND: &str = "echo run >> runs; seq 1000; until [ -e go ]; do sleep 0.05; done; seq 1001 2000";

/// A turn on `first`, whose command is running on `executor`.
struct Scene {
    world: World,
    model: ScriptedModel,
    postgres: Postgres,
    database: Database,
    first: Coordinator,
    executor: Executor,
    turn: String,
}

impl Scene {
    async fn new() -> Result<Self> {
        let world = World::new()?;
        let call = Answer::call("run_command", json!({"command": COMMAND, "timeout": 600}));
        let model = ScriptedModel::start([call, Answer::text("finished")]).await?;
        let postgres = world.postgres().await?;
        let database = postgres.database().await?;
        let first = world.coordinator().model(&model).database(&database).no_local_executor().start().await?;
        let executor = world.executor("home").join(&first).await?;
        let turn = first.send(&first.conversation(json!({})).await?, "count").await?;
        until("the command to start", async || Ok(executor.workspace().join("runs").exists())).await?;
        Ok(Self { world, model, postgres, database, first, executor, turn })
    }

    /// Another replica, whose address the executor has learnt.
    async fn second_replica(&self) -> Result<Coordinator> {
        let builder = self.world.coordinator().model(&self.model).database(&self.database);
        let second = builder.no_local_executor().start().await?;
        let (identity, port) = (self.executor.home().join("identity.json"), second.executors_port());
        until("the executor to hear of it", async || {
            Ok(fs::read_to_string(&identity)?.contains(&format!(":{port}")))
        })
        .await?;
        Ok(second)
    }

    fn let_go(&self) -> Result<()> {
        self.world.write(self.executor.workspace().join("go"), "").map(drop)
    }

    /// The turn ends after one run of the command and two requests to the model. Returns the result that
    /// the model was shown.
    async fn ending(&self, api: &Client) -> Result<String> {
        let turn = api.turn(&self.turn).await?;
        assert_eq!((&turn["status"], &turn["text"]), (&json!("done"), &json!("finished")), "{turn}");
        assert_eq!(fs::read_to_string(self.executor.workspace().join("runs"))?, "run\n");
        let requests = self.model.requests();
        assert_eq!(requests.len(), 2);
        Ok(requests[1].results().concat())
    }

    async fn ends_with_whole_output(&self, api: &Client) -> Result<()> {
        self.let_go()?;
        let whole = (1..=2000).map(|line| line.to_string()).collect::<Vec<_>>().join("\n");
        let result = self.ending(api).await?;
        ensure!(result.contains(&whole), "the model saw: {result}");
        Ok(())
    }
}

#[tokio::test]
async fn a_restarted_coordinator_attaches_to_the_running_command() -> Result<()> {
    let mut scene = Scene::new().await?;
    scene.first.restart().await?;
    scene.ends_with_whole_output(&scene.first).await?;
    scene.world.finish()
}

#[tokio::test]
async fn a_command_that_ends_while_its_executor_and_coordinator_are_dead_keeps_its_result() -> Result<()> {
    let mut scene = Scene::new().await?;
    tokio::try_join!(scene.first.kill(), scene.executor.kill())?;
    scene.let_go()?;
    scene.executor.restart().await?;
    scene.first.restart().await?;
    scene.ends_with_whole_output(&scene.first).await?;
    scene.world.finish()
}

#[tokio::test]
async fn a_result_that_comes_while_postgresql_is_dead_is_stored_when_it_returns() -> Result<()> {
    let mut scene = Scene::new().await?;
    scene.postgres.kill().await?;
    scene.let_go()?;
    until("/readyz to fail", async || Ok(!scene.first.is_ready().await)).await?;
    scene.postgres.start().await?;
    scene.first.ready().await?;
    scene.ends_with_whole_output(&scene.first).await?;
    scene.world.finish()
}

#[tokio::test]
async fn a_lost_ledger_gives_an_unknown_outcome_and_no_second_run() -> Result<()> {
    let mut scene = Scene::new().await?;
    scene.executor.kill().await?;
    fs::remove_dir_all(scene.executor.home().join("ledger"))?;
    scene.executor.restart().await?;
    let result = scene.ending(&scene.first).await?;
    ensure!(result.contains("outcome unknown"), "the model saw: {result}");
    scene.world.finish()
}

/// Sends `signal` to the replica that holds the turn and the link, and times the turn's end on another.
async fn hand_over(signal: Signal) -> Result<(Scene, Coordinator, Duration)> {
    let scene = Scene::new().await?;
    let second = scene.second_replica().await?;
    scene.first.edit_config(json!({"shutdown": {"delay": 0}}))?;
    scene.first.post("/v1/config/reload", json!({})).await?;
    let began = Instant::now();
    scene.first.process().signal(signal)?;
    if signal == Signal::TERM {
        assert!(scene.first.process().wait().await?.success());
    }
    scene.ends_with_whole_output(&second).await?;
    println!("{signal:?}: the turn ended on the other replica after {:.1?}", began.elapsed());
    Ok((scene, second, began.elapsed()))
}

#[tokio::test]
async fn a_dead_replicas_turn_moves_within_15_seconds() -> Result<()> {
    let (scene, _, took) = hand_over(Signal::KILL).await?;
    ensure!(took < Duration::from_secs(15), "it took {took:?}");
    scene.world.finish()
}

#[tokio::test]
async fn sigterm_hands_a_turn_over_without_waiting_for_the_lease() -> Result<()> {
    let (scene, _, took) = hand_over(Signal::TERM).await?;
    // A lease has at least this long to run, however late in its term the signal comes.
    ensure!(took < Duration::from_secs(6), "it took {took:?}");
    scene.world.finish()
}

#[tokio::test]
async fn a_frozen_replicas_turn_moves_within_15_seconds_and_it_adds_nothing_when_it_wakes() -> Result<()> {
    let (scene, second, took) = hand_over(Signal::STOP).await?;
    ensure!(took < Duration::from_secs(15), "it took {took:?}");
    let journal = || scene.database.sql("SELECT count(*) FROM journal");
    let before = journal().await?;
    scene.first.process().resume()?;
    scene.first.process().logged("moved to another replica").await?;
    assert_eq!(journal().await?, before);
    scene.ends_with_whole_output(&second).await?;
    scene.world.finish()
}

#[tokio::test]
async fn a_turn_whose_journal_cannot_be_read_fails_and_its_command_is_stopped() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let config = json!({"cognition": {"max_resumes": 0}, "local_executor": {"sandbox": {"enabled": false}}});
    let mut api = world.coordinator().database(&database).config(config).start().await?;
    let turn = api.send(&api.conversation(json!({})).await?, "!echo $$ > pid; exec sleep 600").await?;
    let file = api.workspace().join("pid");
    let read = async || Ok(std::fs::read_to_string(&file).ok().and_then(|pid| pid.trim().parse().ok()));
    let pid = until_some("a process id", read).await?;
    database.sql("UPDATE journal SET entry = 'damaged' WHERE seq = 1").await?;
    api.restart().await?;

    let turn = api.turn(&turn).await?;
    assert!(turn["error"].as_str().is_some_and(|error| error.contains("cognition.max_resumes")), "{turn}");
    until("the command to end", async || Ok(!is_alive(pid))).await?;
    world.finish()
}
