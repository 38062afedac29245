//! `shutdown.drain`: what SIGTERM does to an executor whose commands and files will not outlast it.

use std::fs;

use super::*;

fn drained_for(seconds: u32) -> Value {
    json!({"private_workspaces": true, "shutdown": {"drain": seconds}})
}

#[tokio::test]
async fn a_command_finishes_and_its_workspace_moves_although_a_replica_dies_meanwhile() -> Result<()> {
    let world = World::new()?;
    let (port, database) = (world.free_port()?, world.database().await?);
    let mut holder = world.coordinator().database(&database).config(pool_settings(port)).start().await?;
    let other = pool_settings(world.free_port()?);
    let api = world.coordinator().database(&database).config(other).start().await?;
    let mut old = member(&world, port, POOL_SECRET, drained_for(600))?;
    let name = linked(&world, &api, &old).await?;
    let conversation = api.conversation(json!({})).await?;
    let folder = old.workspace().join(&conversation);

    let work =
        run_in(&api, &conversation, "touch started; until [ -e go ]; do sleep 0.05; done; echo late > last");
    let stop = async {
        until("the command to start", async || Ok(folder.join("started").exists())).await?;
        let new = member(&world, port, POOL_SECRET, drained_for(600))?;
        let successor = linked(&world, &api, &new).await?;
        old.process().signal(Signal::TERM)?;
        until("the drain", async || Ok(api.executor(&name).await?.unwrap_or_default()["draining"] == true))
            .await?;
        assert_eq!(status(&world, old.home()).arg("--json").json().await?["stopping"], true);
        assert_eq!(api.run("true").await?["executors"][0], successor);
        holder.restart().await?;
        fs::write(folder.join("go"), "")?;
        anyhow::Ok(successor)
    };
    let (result, successor) = tokio::try_join!(work, stop)?;
    assert_ne!(result["data"]["cancelled"], true, "{result}");
    assert_eq!(old.process().wait().await?.code(), Some(0));
    let after = run_in(&api, &conversation, "cat last").await?;
    assert_eq!((&after["data"]["stdout"], &after["executors"][0]), (&json!("late\n"), &json!(successor)));

    // A container that is only restarted takes work again.
    old.restart().await?;
    assert_eq!(linked(&world, &api, &old).await?, name);
    until("its drain to end", async || {
        Ok(api.executor(&name).await?.unwrap_or_default()["draining"] == false)
    })
    .await?;
    world.finish()
}

#[tokio::test]
async fn what_overruns_is_ended_so_that_files_can_move_and_the_last_member_does_not_wait() -> Result<()> {
    let world = World::new()?;
    let port = world.free_port()?;
    let api = world.coordinator().config(pool_settings(port)).start().await?;
    let old = member(&world, port, POOL_SECRET, drained_for(1))?;
    linked(&world, &api, &old).await?;
    let conversation = api.conversation(json!({})).await?;
    let server = run_in(&api, &conversation, "echo kept > note; sleep 600 & echo $!").await?;
    let last = member(&world, port, POOL_SECRET, drained_for(600))?;
    linked(&world, &api, &last).await?;

    old.process().signal(Signal::TERM)?;
    assert_eq!(old.process().wait().await?.code(), Some(0));
    assert!(old.process().log().contains("outlasted `shutdown.drain`"));
    assert!(!is_alive(text(&server["data"]["stdout"]).trim().parse()?));
    assert_eq!(run_in(&api, &conversation, "cat note").await?["data"]["stdout"], "kept\n");

    last.process().signal(Signal::TERM)?;
    assert_eq!(last.process().wait().await?.code(), Some(0));
    assert!(last.process().log().contains("did not move"));
    assert!(last.workspace().join(&conversation).join("note").exists());

    let unlinked = member(&world, world.free_port()?, POOL_SECRET, drained_for(600))?;
    unlinked.process().logged("still trying").await?;
    unlinked.process().signal(Signal::TERM)?;
    assert_eq!(unlinked.process().wait().await?.code(), Some(0));
    world.finish()
}
