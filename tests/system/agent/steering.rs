//! What reaches a turn from outside: a message, a cancel, a process that ends.

use longarm_tests::prelude::*;

use super::{pid_in, text};

async fn cancel(api: &Client, turn: &str) -> Result<()> {
    assert_eq!(
        api.post(&format!("/v1/turns/{turn}/cancel?wait=60"), json!({})).await?["status"],
        "cancelled"
    );
    Ok(())
}

#[tokio::test]
async fn a_message_sent_to_another_replica_during_a_turn_steers_its_next_step() -> Result<()> {
    let world = World::new()?;
    let command = "echo $$ > pid; until [ -e go ]; do sleep 0.05; done";
    let model =
        ScriptedModel::start([Answer::call("bash", json!({"command": command})), Answer::text("ok")]).await?;
    let database = world.database().await?;
    let api = world.coordinator().database(&database).model(&model).start().await?;
    let peer = world.coordinator().database(&database).model(&model).no_local_executor().start().await?;
    let conversation = api.conversation(json!({"executor": "local"})).await?;
    let turn = api.send(&conversation, "build it").await?;
    pid_in(&api.workspace().join("pid")).await?;
    assert_eq!(peer.send(&conversation, "in release mode").await?, turn);
    std::fs::write(api.workspace().join("go"), "")?;
    assert_eq!(peer.turn(&turn).await?["text"], "ok");
    let requests = model.requests();
    assert_eq!(
        (requests.len(), requests[1].last_user(), requests[1].results().len()),
        (2, "in release mode", 1)
    );
    world.finish()
}

#[tokio::test]
async fn cancelling_a_turn_ends_its_commands_in_the_background_too() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::call("run_background", json!({"command": "echo $$ > back; exec sleep 600"})),
        Answer::call(
            "bash",
            json!({"command": "echo so far; echo $$ > front; exec sleep 600", "timeout": 600}),
        ),
        Answer::text("still here"),
    ])
    .await?;
    let api = world
        .coordinator()
        .model(&model)
        .config(json!({"local_executor": {"sandbox": {"enabled": false}}}))
        .start()
        .await?;
    let conversation = api.conversation(json!({})).await?;
    let turn = api.send(&conversation, "go").await?;
    let pids = [pid_in(&api.workspace().join("back")).await?, pid_in(&api.workspace().join("front")).await?];
    assert!(pids.iter().all(|pid| is_alive(*pid)));

    cancel(&api, &api.send(&conversation, "!touch queued").await?).await?;
    assert_eq!(api.get(&format!("/v1/turns/{turn}")).await?["status"], "running");
    cancel(&api, &turn).await?;
    until("both commands to end", async || Ok(!pids.iter().any(|pid| is_alive(*pid)))).await?;

    assert_eq!(api.say(&conversation, "and now?").await?["text"], "still here");
    assert!(model.requests()[2].results()[1].contains("so far"));
    assert!(!api.workspace().join("queued").exists());
    world.finish()
}

#[tokio::test]
async fn a_cancel_reaches_an_executor_that_was_offline() -> Result<()> {
    let world = World::new()?;
    let api = world.coordinator().no_local_executor().start().await?;
    let mut home = world.executor("home").config(json!({"sandbox": {"enabled": false}})).join(&api).await?;
    let turn = api.send(&api.conversation(json!({})).await?, "!echo $$ > pid; exec sleep 600").await?;
    let pid = pid_in(&home.workspace().join("pid")).await?;
    home.kill().await?;
    cancel(&api, &turn).await?;
    assert!(is_alive(pid));
    home.restart().await?;
    until("the command to end", async || Ok(!is_alive(pid))).await?;
    world.finish()
}

#[tokio::test]
async fn a_process_that_ends_while_the_coordinator_is_down_wakes_its_conversation_once() -> Result<()> {
    let world = World::new()?;
    let command = "until [ -e go ]; do sleep 0.05; done; echo $((6 * 7)); touch ended";
    let answers = [
        Answer::call("run_background", json!({"command": command})),
        Answer::text("started"),
        Answer::text("built"),
    ];
    let model = ScriptedModel::start(answers).await?;
    let mut api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    assert_eq!(api.say(&conversation, "build").await?["text"], "started");
    api.kill().await?;
    std::fs::write(api.workspace().join("go"), "")?;
    until("the process to end", async || Ok(api.workspace().join("ended").exists())).await?;
    api.restart().await?;

    api.events(&conversation, None)
        .await?
        .until(|event| event.name == "turn_ended" && event.data["text"] == "built")
        .await?;
    assert!(model.requests()[2].last_user().contains("\n42"), "{}", model.requests()[2].last_user());
    api.restart().await?;
    api.say(&conversation, "!true").await?;
    let transcript = api.get(&format!("/v1/conversations/{conversation}")).await?;
    let roles: Vec<_> =
        transcript["messages"].as_array().unwrap().iter().map(|it| text(&it["role"])).collect();
    assert_eq!(roles, ["user", "assistant", "system", "assistant", "user", "assistant"]);
    world.finish()
}

#[tokio::test]
async fn an_agent_that_starts_a_process_whenever_one_ends_is_stopped_until_the_user_writes() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| match request.rounds() {
        0 if request.last_user() != "enough" => {
            Answer::call("run_background", json!({"command": "until rm go; do sleep 0.05; done"}))
        }
        _ => Answer::text("Started."),
    })
    .await?;
    let config = json!({"cognition": {"max_unattended_turns": 2}});
    let api = world.coordinator().model(&model).config(config).start().await?;
    let conversation = api.conversation(json!({})).await?;
    let mut events = api.events(&conversation, None).await?;
    api.send(&conversation, "go").await?;
    for _ in 0..3 {
        assert_eq!(events.until(|event| event.name == "turn_ended").await?.data["text"], "Started.");
        std::fs::write(api.workspace().join("go"), "")?;
    }
    let stopped = events.until(|event| event.name == "turn_ended").await?;
    assert!(text(&stopped.data["text"]).contains("cognition.max_unattended_turns"), "{stopped:?}");
    assert_eq!(model.requests().len(), 6);
    assert_eq!(api.say(&conversation, "enough").await?["text"], "Started.");
    world.finish()
}
