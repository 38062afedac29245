//! The whole way: a backup under load, a new empty home, and the same executor.

use std::{
    collections::BTreeSet,
    os::unix::fs::PermissionsExt,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use futures_util::future::try_join_all;

use super::*;

#[tokio::test]
async fn a_backup_taken_under_load_restores_whole_into_an_empty_home_with_nothing_else_given() -> Result<()> {
    let (world, model) = (World::new()?, careful_model().await?);
    let old = world.coordinator().embedded().no_local_executor().model(&model).start().await?;
    let home = world.executor("home").join(&old).await?;
    put(&old, "/v1/secrets/DEPLOY_KEY", json!({"value": "the-first-value"})).await?;
    world.write(
        old.home().join("skills/notes/SKILL.md"),
        "---\nname: notes\ndescription: Takes notes.\n---\nDo.",
    )?;

    let (file, stop, accepted) =
        (world.path("work/longarm.backup"), AtomicBool::new(false), Mutex::new(Vec::new()));
    let accepted_so_far = || accepted.lock().map(|it| it.clone()).unwrap_or_default();
    let work = async |worker: usize| {
        for round in (0..).take_while(|_| !stop.load(Relaxed)) {
            let (conversation, word) = (old.conversation(json!({})).await?, format!("{worker}-{round}"));
            let turn = old.send(&conversation, &format!("run echo {word} >> ran")).await?;
            accepted.lock().map(|mut it| it.push((conversation, turn.clone(), word))).ok();
            ensure!(old.turn(&turn).await?["status"] == "done", "a backup disturbed a turn");
        }
        Ok(())
    };
    let take = async {
        until("some turns", async || Ok(accepted_so_far().len() >= 18)).await?;
        let before = accepted_so_far();
        let summary = backup(&world, &old, &file).arg("--json").json().await?;
        stop.store(true, Relaxed);
        Ok((before, summary))
    };
    let (_, (before, taken)) = tokio::try_join!(try_join_all((0..6).map(work)), take)?;
    assert_eq!(file.metadata()?.permissions().mode() & 0o777, 0o600);
    let ran = lines(home.workspace().join("ran"));
    in_home(&world, old.home(), &["down"]).ok().await?;

    // The addresses in the restored settings are the old coordinator's, so the executor needs nothing.
    let new = |args: &[&str]| {
        let command = in_home(&world, &world.path("new"), args);
        command.env_remove("LONGARM_LISTEN__HTTP").env_remove("LONGARM_LISTEN__EXECUTORS")
    };
    let restored = new(&["restore", "--json"]).arg(&file).json().await?;
    assert_eq!(restored["rows"], taken["rows"]);
    new(&["up"]).ok().await?;
    let api = old.client();
    api.online("home").await?;
    assert!(secret_is(&api, "the-first-value").await? && !secret_is(&api, "another").await?);
    assert_eq!(api.get("/v1/skills").await?["skills"][0]["name"], "notes");

    let held = new(&["held", "--json"]).json().await?;
    let held = Vec::from_iter(items(&held["turns"]).iter().map(|turn| text(&turn["id"]).to_owned()));
    assert_eq!(restored["held_turns"], held.len());
    for (conversation, turn, word) in &before {
        let transcript = api.get(&format!("/v1/conversations/{conversation}")).await?;
        assert_eq!(transcript["messages"][0]["text"], format!("run echo {word} >> ran"));
        let wanted = if held.contains(turn) { "waiting" } else { "done" };
        assert_eq!(api.turn(turn).await?["status"], wanted, "{transcript}");
    }
    new(&["held", "resume", "--all"]).ok().await?;
    for turn in &held {
        assert_eq!(api.turn(turn).await?["status"], "done");
    }
    assert_eq!(lines(home.workspace().join("ran")), ran);
    assert_eq!(BTreeSet::from_iter(&ran).len(), ran.len());
    assert_eq!(api.ask("run true").await?["status"], "done");

    // A key that is kept in the home folder is rotated with no restart, and a stopped coordinator can be backed up.
    new(&["rotate", "secret-key"]).ok().await?;
    let key = fs::read_to_string(world.path("new/secret_key"))?;
    assert!(key.trim().len() == 64 && key.trim() != SECRET_KEY && secret_is(&api, "the-first-value").await?);
    new(&["down"]).ok().await?;
    let stream = new(&["backup", "-"]).output().await?;
    let checked = new(&["restore", "--check", "--json", "-"]).stdin(stream.bytes).json().await?;
    assert!(checked["holds_key"] == true && checked["rows"]["secrets"] == 1, "{checked}");
    assert!(!world.path("new/postgres/data/postmaster.pid").exists(), "the backup left the database running");
    assert!(
        refusal(new(&["restore"]).arg(&file).env("LONGARM_SECRET_KEY", SECRET_KEY))
            .await?
            .contains("is not empty")
    );
    new(&["up"]).ok().await?;
    api.online("home").await?;
    assert!(secret_is(&api, "the-first-value").await?);
    world.finish()
}
