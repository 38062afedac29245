//! What was unfinished in a backup, and was then carried out by the old coordinator, is not carried out again.

use longarm_tests::telegram::Telegram;

use super::*;

const OWNER: i64 = 1001;

#[tokio::test]
async fn nothing_that_was_unfinished_in_a_backup_acts_again_without_the_owner() -> Result<()> {
    let (world, model, telegram) = (World::new()?, careful_model().await?, Telegram::start().await?);
    let start = async |database: &Database| {
        let builder = world.coordinator().database(database).no_local_executor().model(&model);
        let config = json!({"default_executor": "home", "presence": {"tool_activity": false}});
        builder.config(config).config(telegram.config(&[OWNER])).start().await
    };
    let (first, second) = (world.database().await?, world.database().await?);
    let old = start(&first).await?;
    let shell = json!({"shell": {"mode": "allowlist", "allow": ["echo", "test", "sleep"], "timeout": 600}});
    let home = world.executor("home").config(shell).join(&old).await?;
    let mut away = world.executor("away").join(&old).await?;
    away.kill().await?;
    old.offline("away").await?;
    let send = async |settings: Value, text: &str| {
        let conversation = old.conversation(settings).await?;
        anyhow::Ok((old.send(&conversation, text).await?, conversation))
    };

    // Two are under way, one waits for an approval, and the rest for an executor.
    let slow =
        |word| format!("run echo {word} >> ran; until test -e go; do sleep 0.1; done; echo {word} ended");
    let (running, _) = send(json!({}), &slow("api")).await?;
    telegram.say(OWNER, &slow("chat"));
    let (asking, _) = send(json!({}), "run touch approved").await?;
    let (unsent, conversation) = send(json!({"executor": "away"}), "run echo unsent >> ran").await?;
    let (command, _) = send(json!({"executor": "away"}), "!echo command >> ran").await?;
    let (delegating, _) = send(json!({"executor": "away"}), "Delegate.").await?;
    let job = json!({"name": "job", "description": "A job.", "schedule": "every 2 hours", "command": "echo job >> ran"});
    let job = tool(&old, "create_automation", job).await?;
    assert_eq!(old.turn(&asking).await?["status"], "waiting");
    let parked = "SELECT count(*) FROM calls WHERE waiting_for IS NOT NULL";
    let all_begun =
        async || Ok(lines(home.workspace().join("ran")).len() == 2 && first.sql(parked).await? == "3");
    until("the calls to begin", all_begun).await?;

    // A call outside any turn is approved, and its executor has yet to hear of that.
    let direct = old.run("touch direct; echo direct >> ran").await?;
    home.process().pause()?;
    old.post(&format!("/v1/approvals/{}", text(&direct["approval_id"])), json!({"decision": "approve"}))
        .await?;
    let file = world.path("work/longarm.backup");
    backup(&world, &old, &file).ok().await?;
    home.process().resume()?;
    away.restart().await?;
    world.write(home.workspace().join("go"), "")?;
    for turn in [&running, &unsent, &command, &delegating] {
        assert_eq!(old.turn(turn).await?["status"], "done");
    }
    telegram.shown(OWNER, "chat ended").await?;
    until("the direct call", async || Ok(lines(home.workspace().join("ran")).len() == 3)).await?;
    old.kill().await?;

    let restored = restore_into(&world, &second, &file).await?;
    assert_eq!((&restored["held_turns"], &restored["unknown_calls"]), (&json!(6), &json!(1)), "{restored}");
    // The schedule came due between the backup and the restore.
    second.sql("UPDATE automations SET next_at = (SELECT taken_at FROM restores)").await?;
    let new = start(&second).await?;
    for executor in [&home, &away] {
        repoint(&world, executor.home(), &new).await?;
        new.online(executor.name()).await?;
    }
    for turn in [&running, &asking, &unsent, &command, &delegating] {
        let is_held = |it: &Value| it["status"] == "waiting" && text(&it["text"]).contains("longarm held");
        until("a turn to say that it is held", async || Ok(is_held(&new.turn(turn).await?))).await?;
    }
    assert!(new.cli(["held"]).ok().await?.contains("unfinished: run_command echo unsent >> ran"));
    let metrics = async || anyhow::Ok(new.request(Method::GET, "/metrics").send().await?.text().await?);
    assert!(metrics().await?.contains("\nlongarm_turns_held 6\n"));
    let call = new.get(&format!("/v1/calls/{}", text(&direct["call_id"]))).await?;
    assert!(text(&call["text"]).starts_with("outcome unknown"), "{call}");
    let runs = crate::schedules::runs(&new, &job, |_| true).await?;
    assert_eq!(runs[0]["status"], "skipped");

    // A command that its executor knows is attached to, and any other is not run.
    new.cli(["held", "resume", &running]).ok().await?;
    let turn = new.turn(&running).await?;
    assert!(turn["status"] == "done" && text(&turn["text"]).starts_with("Warned."), "{turn}");
    let turn = new.say(&conversation, "Go on.").await?;
    assert!(turn["id"] == *unsent && text(&turn["text"]).contains("outcome unknown"), "{turn}");
    new.cli(["held", "resume", &delegating]).ok().await?;
    let turn = new.turn(&delegating).await?;
    assert!(turn["status"] == "done" && text(&turn["text"]).contains("outcome unknown"), "{turn}");
    new.cli(["held", "cancel", &command]).ok().await?;
    assert_eq!(new.turn(&command).await?["status"], "cancelled");
    telegram.shown(OWNER, "Send /resume").await?;
    telegram.exchange(OWNER, "/resume", "Warned.").await?;

    let approval = new.get("/v1/approvals").await?["approvals"][0].take();
    assert!(approval.to_string().contains("may have run since"), "{approval}");
    new.post(&format!("/v1/approvals/{}", text(&approval["id"])), json!({"decision": "approve"})).await?;
    until("the approved turn", async || Ok(new.turn(&asking).await?["status"] == "done")).await?;
    assert!(home.workspace().join("approved").exists());

    assert_eq!(new.get("/v1/held-turns").await?["turns"], json!([]));
    assert!(metrics().await?.contains("\nlongarm_turns_held 0\n"));
    assert_eq!(
        (lines(home.workspace().join("ran")).len(), lines(away.workspace().join("ran")).len()),
        (3, 3)
    );
    world.finish()
}
