//! Calls for an executor that is away.

use longarm_tests::prelude::*;

use super::{pid_in, text};

#[tokio::test]
async fn a_turn_waits_for_its_executor_as_a_row_and_goes_on_when_it_returns() -> Result<()> {
    let world = World::new()?;
    let mut api = world.coordinator().config(json!({"calls": {"offline_wait": 600}})).start().await?;
    let mut home = world.executor("home").join(&api).await?;
    home.kill().await?;
    api.offline("home").await?;
    let conversation = api.conversation(json!({"executor": "home"})).await?;
    let turn = api.send(&conversation, "!echo ran >> runs").await?;
    let notice = api.events(&conversation, None).await?.until(|event| event.name == "notice").await?;
    assert!(text(&notice.data["text"]).contains("\"home\" is offline"));
    until("the turn to be only a row", async || Ok(api.get("/v1/status").await?["active_turns"] == 0))
        .await?;

    api.restart().await?;
    home.restart().await?;
    assert_eq!(api.turn(&turn).await?["status"], "done");
    assert_eq!(std::fs::read_to_string(home.workspace().join("runs"))?, "ran\n");
    world.finish()
}

#[tokio::test]
async fn a_call_for_an_offline_executor_fails_naming_it_and_runs_nowhere_else() -> Result<()> {
    let world = World::new()?;
    let api = world.coordinator().config(json!({"calls": {"offline_wait": 1}})).start().await?;
    world.executor("home").join(&api).await?.kill().await?;
    api.offline("home").await?;
    let direct = api.tool("bash", json!({"command": "touch ran", "executor": "home"})).await?;
    let turn = api.say(&api.conversation(json!({"executor": "home"})).await?, "!touch ran").await?;
    for result in [&direct, &turn] {
        let said = text(&result["text"]);
        assert!(said.contains("\"home\" is offline") && said.contains("nothing was run"), "{result}");
    }
    assert_eq!(direct["data"]["outcome"], "not_run");
    assert!(!api.workspace().join("ran").exists());

    let all = api.tool("bash", json!({"command": "echo here", "all": true})).await?;
    let results = &all["data"]["results"];
    assert_eq!(
        (&results[0]["data"]["outcome"], &results[1]["data"]["stdout"]),
        (&json!("not_run"), &json!("here\n"))
    );
    world.finish()
}

#[tokio::test]
async fn an_executor_that_stays_away_in_mid_call_leaves_the_outcome_unknown() -> Result<()> {
    let world = World::new()?;
    let api = world
        .coordinator()
        .no_local_executor()
        .config(json!({"calls": {"reattach_wait": 1}}))
        .start()
        .await?;
    let home = world.executor("home").join(&api).await?;
    let conversation = api.conversation(json!({})).await?;
    let turn = api.send(&conversation, "!echo $$ > pid; exec sleep 600").await?;
    pid_in(&home.workspace().join("pid")).await?;
    home.kill().await?;
    let said = api.turn(&turn).await?;
    assert!(
        text(&said["text"]).starts_with("outcome unknown")
            && text(&said["text"]).contains("calls.reattach_wait"),
        "{said}"
    );
    let mut events = api.events(&conversation, None).await?;
    events
        .until(|event| event.name == "notice" && text(&event.data["text"]).starts_with("outcome unknown"))
        .await?;
    world.finish()
}
