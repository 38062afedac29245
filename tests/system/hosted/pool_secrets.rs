//! Members that enrol from a shared secret, and the probe that says whether they have.

use super::*;

#[tokio::test]
async fn members_that_start_before_the_coordinator_enrol_themselves_and_follow_it_to_a_new_database()
-> Result<()> {
    let world = World::new()?;
    let port = world.free_port()?;
    let first = member(&world, port, POOL_SECRET, json!({}))?;
    let stranger = member(&world, port, &POOL_SECRET.replace('5', "6"), json!({}))?;
    let probe = status(&world, first.home());
    let alive = probe.clone().arg("--alive");
    until("it to answer", async || Ok(alive.output().await?.code == Some(0))).await?;
    assert_eq!(probe.output().await?.code, Some(1));

    let coordinator = world.coordinator().config(pool_settings(port)).start().await?;
    let second = member(&world, port, &format!("{POOL_SECRET}\n"), json!({}))?;
    let name = linked(&world, &coordinator, &first).await?;
    assert!(name.starts_with("build-") && name != linked(&world, &coordinator, &second).await?);
    assert_eq!(probe.ok().await?, format!("linked as {name}\n"));
    let seen = coordinator.run("env; cat /proc/$PPID/environ").await?.to_string();
    assert!(seen.contains("PATH=") && !seen.contains(POOL_SECRET), "{seen}");

    stranger.process().logged("no pool with this secret").await?;
    assert!(stranger.process().is_running() && !stranger.home().join("identity.json").exists());
    assert_eq!(items(&coordinator.get("/v1/executors").await?["executors"]).count(), 2);
    for log in [coordinator.process().log(), first.process().log()] {
        assert!(!log.contains(POOL_SECRET));
    }

    coordinator.kill().await?;
    until("it to miss the link", async || Ok(probe.output().await?.code == Some(1))).await?;
    let successor = world.coordinator().config(pool_settings(port)).start().await?;
    assert_ne!(linked(&world, &successor, &first).await?, name);

    first.kill().await?;
    let dead = alive.output().await?;
    assert!(dead.code == Some(1) && dead.stdout.contains("no executor is running"), "{dead:?}");
    world.finish()
}

#[tokio::test]
async fn a_member_outlasts_being_forgotten_a_new_authority_and_a_new_secret_but_not_being_revoked()
-> Result<()> {
    let world = World::new()?;
    let (port, database) = (world.free_port()?, world.database().await?);
    let replica = || world.coordinator().database(&database).config(pool_settings(port));
    let coordinator = replica().start().await?;
    let mut executor = member(&world, port, POOL_SECRET, json!({}))?;
    let name = linked(&world, &coordinator, &executor).await?;

    // As if it had been cut off for longer than `pools.member_expiry`.
    database.sql("UPDATE invites SET expires_at = now(); DELETE FROM executors").await?;
    until("it to enrol again", async || Ok(database.sql("SELECT name FROM executors").await? == name))
        .await?;
    linked(&world, &coordinator, &executor).await?;

    executor.kill().await?;
    coordinator.cli(["rotate", "ca"]).ok().await?;
    executor.restart().await?;
    assert_eq!(linked(&world, &coordinator, &executor).await?, name);
    let retire = coordinator.cli(["rotate", "ca", "--retire"]);
    until("the old authority to be retired", async || Ok(retire.output().await?.code == Some(0))).await?;
    executor.restart().await?;
    assert_eq!(linked(&world, &coordinator, &executor).await?, name);

    executor.kill().await?;
    coordinator.kill().await?;
    let changed = replica().env("LONGARM_FLEET__POOL_SECRETS__BUILD", POOL_SECRET.repeat(2)).start().await?;
    executor.restart().await?;
    assert_eq!(linked(&world, &changed, &executor).await?, name);

    changed.cli(["executors", "revoke", "build"]).ok().await?;
    assert_eq!(executor.process().wait().await?.code(), Some(1));
    assert!(executor.process().log().contains("was revoked"));
    world.finish()
}

#[tokio::test]
async fn a_secret_that_cannot_work_is_refused_by_name_and_is_never_shown() -> Result<()> {
    let world = World::new()?;
    let build = "LONGARM_FLEET__POOL_SECRETS__BUILD";
    let config = world.longarm(["config"]).env(build, POOL_SECRET);
    assert!(!config.ok().await?.contains(POOL_SECRET));
    let short = config.clone().env(build, "hunter2").output().await?;
    assert_fails(&short, &["fleet.pool_secrets.build", "openssl rand"]);
    let twice = config.env("LONGARM_FLEET__POOL_SECRETS__GPU", POOL_SECRET).output().await?;
    assert_fails(&twice, &["the same secret"]);

    let run = world.longarm_executor(["run"]).env("LONGARM_EXECUTOR_CONNECT__POOL_SECRET", "hunter2");
    assert_fails(&run.output().await?, &["connect.addresses"]);
    let run = run.env("LONGARM_EXECUTOR_CONNECT__ADDRESSES", format!("127.0.0.1:{}", world.free_port()?));
    assert_fails(&run.output().await?, &["connect.pool_secret", "openssl rand"]);
    world.finish()
}
