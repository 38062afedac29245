//! Rotating the certificate authority and the secret key, on two replicas.

use super::*;

#[tokio::test]
async fn executors_follow_a_new_authority_awake_or_not_until_the_old_one_is_retired() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let replica = || world.coordinator().database(&database).no_local_executor().start();
    let (first, second) = tokio::try_join!(replica(), replica())?;
    let join = |name: &str| world.executor(name).join(&first);
    let (mut awake, mut asleep, mut lost) = tokio::try_join!(join("awake"), join("asleep"), join("lost"))?;
    for executor in [&asleep, &lost] {
        executor.kill().await?;
        first.offline(executor.name()).await?;
    }
    let old_invite = first.invite("late").await?;
    let old = first.cli(["rotate", "--json"]).json().await?["authority"]["fingerprint"].take();
    let behind_are = async |names: Value| {
        until(
            "executors to move",
            async || Ok(first.get("/v1/authority").await?["executors_behind"] == names),
        )
        .await
    };
    let works =
        async |name: &str| tool(&second, "run_command", json!({"command": "true", "executor": name})).await;

    second.cli(["rotate", "ca"]).ok().await?;
    let state = second.cli(["rotate", "ca", "--json"]).json().await?;
    assert_eq!((&state["former"][1]["fingerprint"], &state["invites_behind"]), (&old, &json!(["late"])));
    behind_are(json!(["asleep", "lost"])).await?;
    works("awake").await?;
    let said = refusal(first.cli(["rotate", "ca", "--retire"])).await?;
    assert!(said.contains("asleep, lost") && said.contains("late"), "{said}");

    asleep.restart().await?;
    let _late = world.executor("late").start(&old_invite)?;
    first.online("late").await?;
    behind_are(json!(["lost"])).await?;
    first.cli(["rotate", "ca", "--retire", "--force"]).ok().await?;
    assert_eq!(second.get("/v1/authority").await?["former"], json!([]));

    // Each still has its first invite, which pins the old authority, on its command line.
    for executor in [&mut awake, &mut asleep, &mut lost] {
        executor.restart().await?;
    }
    lost.process().logged("from another certificate authority").await?;
    for executor in [&awake, &asleep] {
        executor.process().logged("connected to the coordinator").await?;
        works(executor.name()).await?;
    }
    let address = format!("127.0.0.1:{}", first.executors_port());
    let repointing = world.longarm_executor(["repoint", &address]).env("LONGARM_EXECUTOR_HOME", lost.home());
    assert!(refusal(repointing).await?.contains("nothing was changed"));
    world.finish()
}

#[tokio::test]
async fn the_secret_key_is_rotated_once_every_replica_has_the_new_one() -> Result<()> {
    let (world, model) = (World::new()?, careful_model().await?);
    let (database, new_key) = (world.database().await?, "ab".repeat(32));
    let both = format!("{new_key},{SECRET_KEY}");
    let replica = |key: &str| {
        world
            .coordinator()
            .database(&database)
            .no_local_executor()
            .model(&model)
            .env("LONGARM_SECRET_KEY", key)
    };
    let mut second = replica(SECRET_KEY).start().await?;
    let first = replica(&both).start().await?;
    let _home = world.executor("home").join(&first).await?;
    let content = rich::fill(&first).await?;
    first.cli(["rotate", "ca"]).ok().await?;
    assert!(refusal(second.cli(["rotate", "secret-key"])).await?.contains("no new key"));
    assert!(refusal(first.cli(["rotate", "secret-key"])).await?.contains("do not have the new key"));
    second.change_command(|command| command.env("LONGARM_SECRET_KEY", &both));
    second.restart().await?;

    // A value that does not open stops it part of the way through, which changes nothing.
    let sealed = "SELECT sealed FROM key_check UNION ALL SELECT sealed_key FROM authority";
    let before = database.sql(sealed).await?;
    database.sql("INSERT INTO secrets VALUES ('BROKEN', 'not sealed')").await?;
    assert!(refusal(first.cli(["rotate", "secret-key"])).await?.contains("secret BROKEN"));
    database.sql("DELETE FROM secrets WHERE name = 'BROKEN'").await?;
    assert_eq!(database.sql(sealed).await?, before);

    first.cli(["rotate", "secret-key"]).ok().await?;
    second.cli(["secrets", "set", "LATER"]).stdin("set on the other replica").ok().await?;
    rich::check(&second, &content).await?;

    let refused = replica(SECRET_KEY).spawn().await?;
    refused.process().logged("the secret key is not the one").await?;
    second.change_command(|command| command.env("LONGARM_SECRET_KEY", &new_key));
    second.restart().await?;
    rich::check(&second, &content).await?;
    world.finish()
}
