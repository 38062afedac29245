//! `longarm undo` and its route.

use std::fs;

use longarm_tests::prelude::*;

use crate::files::tree;

fn id(turn: &Value) -> Result<&str> {
    turn["id"].as_str().context("the turn has no id")
}

async fn try_undo(coordinator: &Coordinator, turn: &str) -> Result<(StatusCode, String)> {
    let reply = coordinator.request(Method::POST, &format!("/v1/turns/{turn}/undo")).send().await?;
    Ok((reply.status(), reply.text().await?))
}

#[tokio::test]
async fn undo_reverts_tools_and_commands_and_leaves_git_alone() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::call(
            "run_command",
            json!({"command": "rm gone; mkdir new; echo 2 > new/f; chmod +x edited; echo 2 >> .env"}),
        ),
        Answer::call("str_replace", json!({"path": "edited", "old_str": "1", "new_str": "2"})),
        Answer::text("done"),
    ])
    .await?;
    let mut coordinator = world.coordinator().model(&model).start().await?;
    let setup = "git init -q && echo 1 | tee gone edited .env && echo .env > .gitignore && git add . && \
                 git -c user.name=t -c user.email=t@example.com commit -qm first && echo unsaved >> edited";
    world.command("sh").args(["-c", setup]).dir(coordinator.workspace()).ok().await?;
    let mut expected = tree(coordinator.workspace())?;
    let turn = coordinator.ask("work").await?;
    coordinator.restart().await?;

    let changed = tree(coordinator.workspace())?;
    let plan = coordinator.post(&format!("/v1/turns/{}/undo", id(&turn)?), json!({"dry_run": true})).await?;
    let changes = plan["changes"].as_array().context("no changes")?;
    let listed: Vec<_> = changes
        .iter()
        .map(|change| format!("{} {}", change["action"], change["path"]).replace('"', ""))
        .collect();
    assert_eq!(listed, ["restore edited", "recreate gone", "remove new/", "remove new/f"]);
    assert_eq!(tree(coordinator.workspace())?, changed);

    let output = coordinator.cli(["undo", id(&turn)?]).output().await?;
    assert!(
        output.code == Some(0) && output.stdout.contains("new/f") && output.stderr.contains("local:.env"),
        "{}",
        output.stderr
    );
    expected.insert(".env".into(), (b"1\n2\n".into(), false));
    assert_eq!(tree(coordinator.workspace())?, expected);
    assert!(coordinator.cli(["undo", id(&turn)?]).output().await?.stderr.contains("nothing to undo"));
    world.finish()
}

#[tokio::test]
async fn a_later_edit_on_one_executor_stops_the_undo_on_all() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::call("write_file", json!({"path": "f", "content": "made", "executor": "local"})),
        Answer::call("transfer_file", json!({"from": "local:f", "to": "other:f"})),
        Answer::text("done"),
    ])
    .await?;
    let coordinator = world.coordinator().model(&model).start().await?;
    let other = world.executor("other").join(&coordinator).await?;
    let turn = coordinator.ask("work").await?;
    let (here, there) = (coordinator.workspace().join("f"), other.workspace().join("f"));

    fs::write(&there, "hers")?;
    let (status, why) = try_undo(&coordinator, id(&turn)?).await?;
    assert!(status == StatusCode::CONFLICT && why.contains("other:f"), "{why}");
    assert_eq!(coordinator.cli(["undo", id(&turn)?]).output().await?.code, Some(1));
    assert_eq!((fs::read_to_string(&here)?, fs::read_to_string(&there)?), ("made".into(), "hers".into()));

    fs::write(&there, "made")?;
    assert_eq!(try_undo(&coordinator, id(&turn)?).await?.0, StatusCode::OK);
    assert!(!here.exists() && !there.exists());
    world.finish()
}

#[tokio::test]
async fn a_turn_is_undone_only_once_it_has_ended_which_a_cancel_does() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let turn =
        coordinator.send(&coordinator.conversation(json!({})).await?, "!touch made; sleep 600").await?;
    let made = coordinator.workspace().join("made");
    until("the file to be made", async || Ok(made.exists())).await?;
    assert_eq!(try_undo(&coordinator, &turn).await?.0, StatusCode::CONFLICT);
    coordinator.post(&format!("/v1/turns/{turn}/cancel?wait=80"), json!({})).await?;
    assert_eq!(try_undo(&coordinator, &turn).await?.0, StatusCode::OK);
    assert!(!made.exists());
    world.finish()
}

#[tokio::test]
async fn only_turns_that_change_things_take_snapshots_and_a_large_workspace_says_so() -> Result<()> {
    let world = World::new()?;
    let model =
        ScriptedModel::start([Answer::call("list_directory", json!({})), Answer::text("seen")]).await?;
    let coordinator = world.coordinator().model(&model).no_local_executor().start().await?;
    let executor =
        world.executor("box").config(json!({"files": {"undo": {"max_files": 3}}})).join(&coordinator).await?;
    coordinator.run("touch a b c d").await?;
    let looked = coordinator.ask("look").await?;
    assert!(tree(&executor.home().join("files/undo"))?.is_empty());
    assert_eq!(
        coordinator.post(&format!("/v1/turns/{}/undo", id(&looked)?), json!({})).await?["changes"],
        json!([])
    );

    let changed = coordinator.ask("!rm a").await?;
    assert!(changed["text"].to_string().contains("files.undo.max_files (3)"), "{changed}");
    let (status, why) = try_undo(&coordinator, id(&changed)?).await?;
    assert!(status == StatusCode::CONFLICT && why.contains("too large"), "{why}");
    world.finish()
}
