//! Executors among several replicas.

use std::time::Instant;

use super::*;

/// Two replicas, and an executor that is linked to the first and knows of the second.
async fn two_replicas(
    world: &World,
    first: CoordinatorBuilder,
    database: &Database,
) -> Result<(Coordinator, Coordinator, Executor)> {
    let first =
        first.no_local_executor().config(json!({"listen": {"executors": "127.0.0.1:0"}})).start().await?;
    let home = world.executor("home").join(&first).await?;
    let second = world.coordinator().no_local_executor().database(database).start().await?;
    let address = loopback(second.executors_port());
    until("it to hear of the second replica", async || Ok(identity(&home)?.to_string().contains(&address)))
        .await?;
    Ok((first, second, home))
}

async fn plain(world: &World) -> Result<(Coordinator, Coordinator, Executor)> {
    let database = world.database().await?;
    two_replicas(world, world.coordinator().database(&database), &database).await
}

#[tokio::test]
async fn a_relayed_command_outlives_the_replica_that_held_the_link() -> Result<()> {
    for signal in [Signal::TERM, Signal::KILL, Signal::STOP] {
        let world = World::new()?;
        let (first, second, home) = plain(&world).await?;
        let count = Count::start(&second, &home).await?;
        assert_eq!(links(&home), 1);
        first.process().signal(signal)?;
        if signal == Signal::TERM {
            // It holds the link until it exits.
            first.process().wait().await?;
        }
        count.finish().await?;
        assert!(second.process().log().contains("executor connected"));
        world.finish()?;
    }
    Ok(())
}

#[tokio::test]
async fn a_replica_that_loses_the_database_lets_its_executors_move() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let relay = Relay::start(database.port()).await?;
    let cut_off = world.coordinator().config(json!({"database_url": database.url_through(relay.port())}));
    let (_first, second, home) = two_replicas(&world, cut_off, &database).await?;

    relay.freeze();
    second.process().logged("executor connected").await?;
    assert_reaches(&second, "home", &home).await?;
    world.finish()
}

#[tokio::test]
async fn revoking_at_one_replica_cuts_the_link_at_another_until_a_new_invite() -> Result<()> {
    let world = World::new()?;
    let (first, second, mut home) = plain(&world).await?;
    let key = identity(&home)?["key"].clone();

    second.cli(["executors", "revoke", "home"]).ok().await?;
    let revoked = Instant::now();
    home.process().logged("the link ended").await?;
    assert!(revoked.elapsed() < Duration::from_secs(5));
    assert_gives_up(&home, &["was revoked", "--join"]).await?;
    let refused = first.cli(["exec", "--on", "home", "--", "true"]).output().await?;
    assert!(refused.code != Some(0) && refused.stderr.contains("revoked"), "{}", refused.stderr);
    home.restart().await?;
    assert_gives_up(&home, &["was revoked"]).await?;

    let invite = first.invite("home").await?;
    world
        .longarm_executor(["run", "--join", &invite])
        .env("LONGARM_EXECUTOR_HOME", home.home())
        .spawn("again")?;
    assert_reaches(&second, "home", &home).await?;
    assert_ne!(identity(&home)?["key"], key);
    world.finish()
}

#[tokio::test]
async fn each_replicas_local_executor_keeps_its_own_name_when_its_home_is_wiped() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let mut first = world.coordinator().database(&database).start().await?;
    let second = world.coordinator().database(&database).start().await?;
    first.online("local-2").await?;

    first.process().signal(Signal::TERM)?;
    first.process().wait().await?;
    std::fs::remove_dir_all(first.home().join("executor"))?;
    first.restart().await?;
    second.online("local").await?;
    for (name, owner) in [("local", &first), ("local-2", &second)] {
        for replica in [&first, &second] {
            let result = replica.tool("run_command", json!({"command": "pwd", "executor": name})).await?;
            assert_eq!(result["data"]["stdout"], format!("{}\n", owner.workspace().display()));
        }
    }
    world.finish()
}
