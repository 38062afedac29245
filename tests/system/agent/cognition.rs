//! The loop's own behaviour: nudges, the gate, limits, profiles, discovery and the flow tools.

use longarm_tests::prelude::*;

use super::text;

fn echo(word: impl std::fmt::Display) -> Answer {
    Answer::call("run_command", json!({"command": format!("echo {word} | tee -a runs")}))
}

#[tokio::test]
async fn a_nudge_says_what_ran_against_the_users_question() -> Result<()> {
    let world = World::new()?;
    let calls = [("bash", json!({"command": "sleep 0.2"})), ("read_file", json!({"path": "missing"}))];
    let model = ScriptedModel::start([Answer::calls(calls), Answer::text("no")]).await?;
    world.coordinator().model(&model).start().await?.ask("Is the disk full?").await?;
    let nudge = r#"[longarm: run_command worked, read_file failed. Reply if that settles "Is the disk full?", or else go on.]"#;
    assert_eq!(model.requests()[1].nudge(), Some(nudge));
    world.finish()
}

#[tokio::test]
async fn a_thin_reply_is_sent_back_a_bounded_number_of_times_and_a_short_answer_never() -> Result<()> {
    let world = World::new()?;
    let replies = ["I'll look into it.", "42", "Yes.", "On it.", "On it!", "One moment."];
    let model = ScriptedModel::start(replies.map(Answer::text)).await?;
    let api = world.coordinator().model(&model).start().await?;
    for (answer, requests) in [("42", 2), ("Yes.", 3), ("One moment.", 6)] {
        assert_eq!(
            (api.ask("Well?").await?["text"].as_str(), model.requests().len()),
            (Some(answer), requests)
        );
    }
    world.finish()
}

#[tokio::test]
async fn an_identical_call_is_warned_of_at_three_and_stopped_at_five() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|_| echo("again")).await?;
    let api = world.coordinator().model(&model).start().await?;
    let turn = api.ask("poll").await?;
    let warned: Vec<_> =
        model.requests().iter().map(|it| it.nudge().is_some_and(|it| it.contains("Warning"))).collect();
    assert_eq!(warned, [false, false, false, true, true, true]);
    assert_eq!(std::fs::read_to_string(api.workspace().join("runs"))?.lines().count(), 4);
    let said = text(&turn["text"]);
    assert!(
        said.contains("not finished") && said.contains("echo again") && said.contains("repeated 5 times"),
        "{turn}"
    );
    world.finish()
}

#[tokio::test]
async fn at_the_round_limit_the_model_accounts_for_its_work() -> Result<()> {
    let world = World::new()?;
    let model =
        ScriptedModel::start([echo(1), echo(2), Answer::text("Two are done, and one is not.")]).await?;
    let api = world
        .coordinator()
        .model(&model)
        .config(json!({"cognition": {"tool_continuation_rounds": 2}}))
        .start()
        .await?;
    let turn = api.ask("do three").await?;
    assert!(model.requests()[2].last_user().contains("what is done and what is not"));
    let said = text(&turn["text"]);
    assert!(
        said.starts_with("Two are done") && said.contains("cognition.tool_continuation_rounds"),
        "{turn}"
    );
    world.finish()
}

#[tokio::test]
async fn reflex_takes_light_messages_and_hands_over_when_the_work_grows() -> Result<()> {
    let world = World::new()?;
    let reflex =
        ScriptedModel::start([Answer::text("Hello."), echo(1), echo(2), Answer::status(401, "no")]).await?;
    let deliberate = ScriptedModel::answering(|_| Answer::text("Thought through.")).await?;
    let models = json!({"models": {"reflex": reflex.config(Api::Anthropic)}});
    let api = world.coordinator().model(&deliberate).config(models).start().await?;
    for (message, answer, asked) in [
        ("hi", "Hello.", (1, 0)),
        ("Refactor the parser.", "Thought through.", (1, 1)),
        ("what is in here?", "Thought through.", (3, 2)),
        ("hello again", "Thought through.", (4, 3)),
    ] {
        assert_eq!(api.ask(message).await?["text"], answer);
        assert_eq!((reflex.requests().len(), deliberate.requests().len()), asked, "{message}");
    }
    let (light, heavy) = (&reflex.requests()[0], &deliberate.requests()[1]);
    assert_eq!((&light.body["max_tokens"], &light.body["thinking"]), (&json!(1024), &Value::Null));
    assert_eq!((&light.tools, heavy.results().len()), (&heavy.tools, 2));
    world.finish()
}

#[tokio::test]
async fn a_fallback_model_takes_over_and_the_user_is_told() -> Result<()> {
    let world = World::new()?;
    let (broken, spare) = (
        ScriptedModel::answering(|_| Answer::status(402, "pay")).await?,
        ScriptedModel::start([echo(1), Answer::text("ok")]).await?,
    );
    let config = json!({"models": {"spare": spare.config(Api::Anthropic)}, "cognition": {"deliberate": {"fallback": ["spare"]}}});
    let api = world.coordinator().model(&broken).config(config).start().await?;
    let output = api.cli(["ask", "go"]).output().await?;
    assert!(output.stdout == "ok\n" && output.stderr.contains("models.spare"), "{output:?}");
    assert_eq!(broken.requests().len(), 1);
    world.finish()
}

#[tokio::test]
async fn the_first_request_is_small_and_every_tool_is_named_and_can_be_reached() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::calls([
            ("search_tools", json!({"query": "last lines of a log", "limit": "1"})),
            ("describe_tool", json!({"tool_name": "tail_file"})),
            ("use_tool", json!({"name": "tail_file", "arguments": {"path": "log", "lines": "1"}})),
            ("use_tool", json!({"name": "tail_file", "arguments": r#"{"path": "log", "lines": 1}"#})),
            ("tail_file", json!({"path": "log", "line": 1})),
            ("tail_files", json!({})),
            ("use_tool", json!({"name": "git_status"})),
        ]),
        Answer::text("ok"),
    ])
    .await?;
    let api = world.coordinator().model(&model).start().await?;
    std::fs::write(api.workspace().join("log"), "first\nlast\n")?;
    api.say(&api.conversation(json!({"groups": ["files", "observation"]})).await?, "go").await?;
    let second = &model.requests()[1];
    let wanted = [
        "tail_file(path: string",
        "\"lines\"",
        "last",
        "last",
        "did you mean \"lines\"",
        "did you mean \"tail_file\"",
        "not granted",
    ];
    for (result, wanted) in second.results().iter().zip(wanted) {
        assert!(result.contains(wanted), "{wanted:?} is not in {result:?}");
    }
    assert!(!second.system.contains("git_status") && !second.tools.contains(&"run_command".into()));

    model.push(Answer::text("ok"));
    api.ask("go").await?;
    let first = &model.requests()[2];
    assert!(first.body.to_string().len() <= 16_000 && first.tools.len() <= 12);
    for tool in
        api.get("/v1/tools").await?["tools"].as_array().unwrap().iter().filter(|tool| tool["enabled"] == true)
    {
        let name = text(&tool["name"]);
        assert!(
            first.tools.iter().any(|it| it == name) || first.system.split_whitespace().any(|it| it == name),
            "{name}"
        );
    }
    world.finish()
}

#[tokio::test]
async fn thoughts_stay_private_and_status_lines_can_be_switched_off() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| match request.rounds() {
        0 => Answer::call("think", json!({"thought": "in private"}))
            .and_call("say", json!({"message": "Starting."})),
        1 => echo("work"),
        _ => Answer::text("Bye.").and_call("end_turn", json!({"mood": "fine", "thought": "in private"})),
    })
    .await?;
    for activity in [true, false] {
        let api = world
            .coordinator()
            .model(&model)
            .config(json!({"presence": {"tool_activity": activity}}))
            .start()
            .await?;
        let conversation = api.conversation(json!({})).await?;
        let output = api.cli(["ask", "--conversation", &conversation, "go"]).output().await?;
        assert_eq!(
            (&*output.stdout, output.stderr.contains("run_command")),
            ("Starting.\nBye.\n", activity),
            "{output:?}"
        );
        let events =
            api.events(&conversation, None).await?.through(|event| event.name == "turn_ended").await?;
        assert!(!format!("{events:?}{}", output.stderr).contains("in private"));
        assert_eq!(events.last().unwrap().data["text"], "Starting.\n\nBye.");
    }
    assert_eq!(model.requests().len(), 6);
    world.finish()
}
