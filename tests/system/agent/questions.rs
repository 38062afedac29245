//! Turns that wait for an answer or for time to pass.

use longarm_tests::prelude::*;

use super::text;

async fn until_only_a_row(api: &Client) -> Result<()> {
    until("the turn to be only a row", async || Ok(api.get("/v1/status").await?["active_turns"] == 0)).await
}

#[tokio::test]
async fn a_question_costs_nothing_while_it_waits_and_survives_a_crash() -> Result<()> {
    let world = World::new()?;
    let question = json!({"question": "Which one?", "options": ["red", "blue"], "context": "There are two."});
    let model =
        ScriptedModel::start([Answer::call("ask_clarification", question), Answer::text("Painted.")]).await?;
    let mut api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    let turn = api.say(&conversation, "paint it").await?;
    assert_eq!(
        (text(&turn["status"]), text(&turn["text"])),
        ("waiting", "There are two.\n\nWhich one?\n1. red\n2. blue")
    );
    until_only_a_row(&api).await?;

    api.restart().await?;
    let answered = api.say(&conversation, "2").await?;
    assert_eq!((&answered["id"], text(&answered["text"])), (&turn["id"], "Painted."));
    let requests = model.requests();
    assert_eq!(
        (requests.len(), requests[1].results(), requests[1].last_user()),
        (2, vec!["The user answered: blue"], "paint it")
    );
    let transcript = api.get(&format!("/v1/conversations/{conversation}")).await?;
    let roles: Vec<_> =
        transcript["messages"].as_array().unwrap().iter().map(|it| text(&it["role"])).collect();
    assert_eq!(roles, ["user", "assistant", "user", "assistant"]);
    world.finish()
}

#[tokio::test]
async fn a_question_times_out() -> Result<()> {
    let world = World::new()?;
    let question = json!({"question": "Anyone?", "timeout_minutes": 0.02});
    let model = ScriptedModel::start([Answer::call("ask_user", question), Answer::text("Alone.")]).await?;
    let api = world.coordinator().model(&model).start().await?;
    api.ask("go").await?;
    assert!(model.request(1).await?.results()[0].starts_with("No answer came"));
    world.finish()
}

#[tokio::test]
async fn with_no_terminal_ask_leaves_the_question_for_a_later_command() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::call("ask_user", json!({"question": "Which?"})),
        Answer::text("Done."),
    ])
    .await?;
    let api = world.coordinator().model(&model).start().await?;
    let asked = api.cli(["ask", "go"]).output().await?;
    assert!(asked.code == Some(1) && asked.stderr.contains("Which?"), "{asked:?}");
    let conversation =
        asked.stderr.split_whitespace().skip_while(|word| *word != "--conversation").nth(1).unwrap();
    assert_eq!(api.cli(["ask", "--conversation", conversation, "that"]).ok().await?, "Done.\n");
    world.finish()
}

#[tokio::test]
async fn a_wait_is_a_row_that_time_or_a_message_ends() -> Result<()> {
    let world = World::new()?;
    let waits = [3, 3600].map(|seconds| Answer::call("wait", json!({"seconds": seconds})));
    let model = ScriptedModel::start(waits.into_iter().chain([Answer::text("Awake.")])).await?;
    let api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    api.send(&conversation, "wait").await?;
    assert_eq!(model.request(1).await?.results(), ["Waited 3 s."]);
    until_only_a_row(&api).await?;
    assert_eq!(api.say(&conversation, "wake up").await?["text"], "Awake.");
    assert_eq!(model.requests()[2].last_user(), "wake up");
    world.finish()
}

#[tokio::test]
async fn an_answer_passes_a_command_that_is_queued_behind_its_question() -> Result<()> {
    let world = World::new()?;
    let question = Answer::call("ask_user", json!({"question": "Which file?"}));
    let model = ScriptedModel::start([question, Answer::text("Done.")]).await?;
    let api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    let asking = api.say(&conversation, "go").await?;
    let command = api.send(&conversation, "!echo queued").await?;
    let answering = api.send(&conversation, "the first").await?;
    assert_eq!(answering, text(&asking["id"]));
    assert_eq!(api.turn(&answering).await?["text"], "Done.");
    assert!(text(&api.turn(&command).await?["text"]).starts_with("queued"));
    world.finish()
}

#[tokio::test]
async fn one_answer_is_not_taken_for_two_questions() -> Result<()> {
    let world = World::new()?;
    let questions = ["Keep it?", "Delete it?"].map(|question| ("ask_user", json!({"question": question})));
    let model = ScriptedModel::start([Answer::calls(questions), Answer::text("Done.")]).await?;
    let api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    let shown = usize::from(api.say(&conversation, "go").await?["text"] == "Delete it?");
    api.say(&conversation, "yes").await?;
    let request = model.request(1).await?;
    assert_eq!(request.results()[shown], "The user answered: yes");
    assert!(request.results()[1 - shown].starts_with("Not asked"));
    world.finish()
}
