//! Draining a member: its workspaces move, whatever is running and whoever crashes.

use std::fs;

use futures_util::future::try_join_all;

use super::*;

async fn drain(api: &Client, name: &str, wait: u32) -> Result<Value> {
    api.post(&format!("/v1/executors/{name}/drain?wait={wait}"), json!({})).await
}

async fn until_waiting_for(api: &Client, name: &str, phrase: &str) -> Result<()> {
    until(phrase, async || Ok(text(&drain(api, name, 0).await?["waiting_for"]).contains(phrase))).await
}

#[tokio::test]
async fn a_drain_moves_workspaces_with_their_modes_and_links_and_takes_no_new_ones() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let api = &pool.coordinator;
    let old = pool.add_private().await?;
    let build = "mkdir bin; echo 'echo $PWD' > bin/run; chmod +x bin/run; ln -s bin/run link";
    let conversations = try_join_all((0..3).map(|_| pool.conversation(build))).await?;

    let alone = api.cli(["executors", "drain", &old.name, "--timeout", "2"]).output().await?;
    assert!(alone.code == Some(1) && alone.stderr.contains("The drain goes on"), "{alone:?}");
    until_waiting_for(api, &old.name, "another executor that matches").await?;
    assert_eq!(place(&run_in(api, &conversations[0].0, "./link").await?), old.name);

    let new = pool.add_private().await?;
    let status = api.cli(["executors", "drain", &old.name, "--json"]).json().await?;
    assert_eq!((&status["done"], &status["moved"]), (&json!(true), &json!(3)));
    for (id, _) in &conversations {
        let result = run_in(api, id, "test -L link && ./link").await?;
        assert_eq!(stdout(&result).trim(), new.folder_of(id).to_string_lossy(), "{result}");
        assert!(!text(&result["text"]).contains("fresh") && !old.folder_of(id).exists());
    }
    assert_eq!(place(&pool.conversation("true").await?.1), new.name);
    assert_eq!(place(&run_on(api, &old.name, "true").await?), old.name);
    assert!(api.cli(["executors", "list"]).ok().await?.contains("draining"));

    api.cli(["executors", "drain", &old.name, "--cancel"]).ok().await?;
    assert_eq!(place(&pool.conversation("true").await?.1), old.name);
    pool.world.finish()
}

#[tokio::test]
async fn a_drain_waits_for_commands_and_background_processes() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let api = &pool.coordinator;
    let old = pool.add_private().await?;
    let work = "touch started; until [ -e go ]; do sleep 0.05; done; echo late > last";
    let (background, _) = pool.conversation(&format!("({work}) &")).await?;
    let (foreground, _) = pool.conversation("true").await?;
    let _new = pool.add_private().await?;
    let meanwhile = async {
        until("the command to start", async || Ok(old.folder_of(&foreground).join("started").exists()))
            .await?;
        until_waiting_for(api, &old.name, "background processes").await?;
        fs::write(old.folder_of(&background).join("go"), "")?;
        until("one to move", async || Ok(drain(api, &old.name, 0).await?["moved"] == 1)).await?;
        assert_eq!(drain(api, &old.name, 1).await?["remaining"], 1);
        Ok(fs::write(old.folder_of(&foreground).join("go"), "")?)
    };
    tokio::try_join!(run_in(api, &foreground, work), meanwhile)?;
    assert_eq!(drain(api, &old.name, 60).await?["done"], true);
    for id in [background, foreground] {
        assert_eq!(stdout(&run_in(api, &id, "cat last").await?), "late\n");
    }
    pool.world.finish()
}

#[tokio::test]
async fn no_write_is_lost_while_workspaces_move_back_and_forth_under_load() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let second = pool.replica().await?;
    let members = try_join_all((0..2).map(|_| pool.add_private())).await?;
    let finished = std::cell::Cell::new(false);
    let writers = try_join_all((0..4).map(async |writer| {
        let (id, _) = pool.conversation("touch lines").await?;
        for count in (1..).take_while(|_| !finished.get()) {
            let replica = if (count + writer) % 2 == 0 { &pool.coordinator } else { &second };
            let result = run_in(replica, &id, "echo >> lines; wc -l < lines").await?;
            ensure!(stdout(&result) == format!("{count}\n"), "write {count}: {result}");
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..100))).await;
        }
        Ok(())
    }));
    let mover = async {
        let mut moved = 0;
        for member in members.iter().cycle() {
            let status = drain(&second, &member.name, 60).await?;
            ensure!(status["done"] == true, "{status}");
            moved += status["moved"].as_u64().unwrap_or_default();
            second.cli(["executors", "drain", &member.name, "--cancel"]).ok().await?;
            if moved >= 12 {
                break;
            }
        }
        finished.set(true);
        Ok(())
    };
    tokio::try_join!(writers, mover)?;
    pool.world.finish()
}

#[tokio::test]
async fn a_drain_goes_on_after_the_coordinator_is_killed_in_the_middle_of_a_copy() -> Result<()> {
    let mut pool = Pool::new(json!({})).await?;
    let old = pool.add_private().await?;
    let (id, made) = pool.conversation("head -c 30000000 /dev/urandom > data; sha256sum data").await?;
    let relay = Relay::start(pool.coordinator.executors_port()).await?;
    let through_relay = json!({"addresses": [format!("127.0.0.1:{}", relay.port())]});
    let new = pool.add(json!({"private_workspaces": true, "connect": through_relay})).await?;

    let under_way = async {
        while relay.carried() < 1 << 20 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        relay.freeze();
    };
    tokio::try_join!(drain(&pool.coordinator, &old.name, 0), within("the copy to begin", under_way))?;
    pool.coordinator.kill().await?;
    assert!(!new.folder_of(&id).exists());
    relay.thaw();
    pool.coordinator.restart().await?;

    until("the move to finish by itself", async || Ok(!old.folder_of(&id).exists())).await?;
    let result = run_in(&pool.coordinator, &id, "sha256sum data").await?;
    assert_eq!((place(&result), stdout(&result)), (new.name.as_str(), stdout(&made)));
    pool.world.finish()
}

#[tokio::test]
async fn a_shared_workspace_stays_behind_and_its_conversations_are_told() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let old = pool.add(json!({})).await?;
    let (id, _) = pool.conversation("touch shared").await?;
    let new = pool.add(json!({})).await?;
    assert_eq!(drain(&pool.coordinator, &old.name, 60).await?["done"], true);
    assert_says(&run_in(&pool.coordinator, &id, "true").await?, &["was drained", &new.name]);
    assert!(old.executor.workspace().join("shared").exists());
    pool.world.finish()
}

#[tokio::test]
async fn a_folder_that_a_conversation_named_is_not_taken_for_its_private_one() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let (api, project) = (&pool.coordinator, pool.world.dir("project")?);
    let config = json!({"private_workspaces": true, "workspace_roots": [project]});
    let old = pool.add(config.clone()).await?;
    let id = api.conversation(json!({"executor": BUILD, "folder": project})).await?;
    assert_eq!(place(&run_in(api, &id, "true").await?), old.name);
    let _new = pool.add(config).await?;
    assert_eq!(drain(api, &old.name, 60).await?["moved"], 0);
    assert_says(&run_in(api, &id, "true").await?, &["was drained"]);
    pool.world.finish()
}

#[tokio::test]
async fn after_a_fan_out_a_move_replaces_an_empty_workspace_and_never_one_with_files() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let api = &pool.coordinator;
    let old = pool.add_private().await?;
    let (id, _) = pool.conversation("touch work").await?;
    let new = pool.add_private().await?;
    let run =
        |arguments| api.post("/v1/tools/run_command", json!({"arguments": arguments, "conversation": id}));
    run(json!({"command": "touch report", "executor": BUILD, "all": true})).await?;

    assert_eq!(drain(api, &old.name, 5).await?["remaining"], 1);
    until_waiting_for(api, &old.name, "has no files of conversation").await?;
    assert_eq!(run(json!({"command": "rm report", "executor": new.name})).await?["ok"], true);
    assert_eq!(drain(api, &old.name, 60).await?["moved"], 1);
    let moved = run_in(api, &id, "ls").await?;
    assert_eq!((place(&moved), stdout(&moved)), (new.name.as_str(), "report\nwork\n"));
    // The fan-out reached the old one by its name, so that keeps its files.
    assert_says(&run(json!({"command": "ls", "executor": old.name})).await?, &["a copy from before", "work"]);
    pool.world.finish()
}
