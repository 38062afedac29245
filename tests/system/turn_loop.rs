//! The agent's loop: rounds, parallel calls, failed tools, and the history that the model is sent.
//!
//! The scripted model refuses an unpaired history, so a turn that is `done` was always sent a paired one.

use std::fs;

use longarm_tests::prelude::*;

fn run(command: &str) -> Answer {
    Answer::call("run_command", json!({"command": command}))
}

#[tokio::test]
async fn the_calls_of_one_reply_run_at_the_same_time_and_their_results_keep_their_order() -> Result<()> {
    let world = World::new()?;
    // Each waits for the one after it, so they can only end together, and in reverse.
    let call = |n: u32| {
        let command = format!("until [ -e {} ]; do sleep 0.02; done; echo call-{n}; touch {n}", n + 1);
        ("run_command", json!({"command": command, "timeout": 60}))
    };
    let model = ScriptedModel::start([Answer::calls((1..=4).map(call)), Answer::text("Done.")]).await?;
    let coordinator = world.coordinator().model(&model).start().await?;
    fs::write(coordinator.workspace().join("5"), "")?;

    assert_eq!(coordinator.ask("Go.").await?["text"], "Done.");
    let request = model.request(1).await?;
    assert_eq!(request.results().len(), 4);
    for (result, n) in request.results().iter().zip(1..) {
        assert!(result.contains(&format!("call-{n}")), "{result}");
    }
    world.finish()
}

#[tokio::test]
async fn a_model_that_never_stops_is_stopped_after_21_rounds_and_the_conversation_goes_on() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| match request.last_user() {
        "Enough." => Answer::text("Stopped."),
        _ => run(&format!("echo {} >> rounds", request.rounds())),
    })
    .await?;
    let coordinator = world.coordinator().model(&model).start().await?;
    let conversation = coordinator.conversation(json!({})).await?;

    let turn = coordinator.say(&conversation, "Go.").await?;
    assert!(turn["text"].to_string().contains("cognition.tool_continuation_rounds"), "{turn}");
    assert_eq!(fs::read_to_string(coordinator.workspace().join("rounds"))?.lines().count(), 21);
    assert_eq!(coordinator.say(&conversation, "Enough.").await?["text"], "Stopped.");
    world.finish()
}

#[tokio::test]
async fn a_failed_call_is_a_helpful_message_to_the_model_and_not_a_failed_turn() -> Result<()> {
    let world = World::new()?;
    let cases = [
        ("read_file", json!({"path": "absent.txt"}), "absent.txt"),
        ("run_command", json!({"command": "echo oops >&2; exit 3"}), "oops"),
        ("run_comand", json!({"command": "true"}), "run_command"),
        ("run_command", json!({}), "command"),
        ("run_command", json!("{'command': 'true'}"), "valid JSON"),
        ("run_command", json!({"command": "true", "executor": "nowhere"}), "nowhere"),
    ];
    let calls = Answer::calls(cases.iter().map(|(name, arguments, _)| (*name, arguments.clone())));
    let model = ScriptedModel::start([calls, Answer::text("None of that worked.")]).await?;
    let coordinator = world.coordinator().model_on(&model, Api::Anthropic).start().await?;

    assert_eq!(coordinator.ask("Go.").await?["text"], "None of that worked.");
    let request = model.request(1).await?;
    assert_eq!(request.body.to_string().matches(r#""is_error":true"#).count(), cases.len());
    for (result, (.., hint)) in request.results().iter().zip(cases) {
        assert!(result.contains(hint), "{hint:?} is not in {result:?}");
    }
    world.finish()
}

#[tokio::test]
async fn calls_with_the_same_provider_id_each_run() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| match request.rounds() {
        0 | 1 => run("echo a >> ran")
            .and_call("run_command", json!({"command": "echo b >> ran"}))
            .call_id("call_0"),
        _ => Answer::text("Done."),
    })
    .await?;
    let coordinator = on_every_api(&world, &model).await?;
    for api in Api::ALL {
        let conversation = coordinator.conversation(json!({"model": api.name()})).await?;
        assert_eq!(coordinator.say(&conversation, "Go.").await?["text"], "Done.");
    }
    assert_eq!(fs::read_to_string(coordinator.workspace().join("ran"))?.lines().count(), 3 * 4);
    world.finish()
}

#[tokio::test]
async fn a_call_that_the_token_limit_cut_off_is_not_run() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| match request.last_results()[..] {
        [] => Answer::call("run_command", json!(r#"{"command": "touch half"#)).out_of_tokens(),
        [result, ..] => Answer::text(result),
    })
    .await?;
    let coordinator = on_every_api(&world, &model).await?;
    for api in Api::ALL {
        let conversation = coordinator.conversation(json!({"model": api.name()})).await?;
        let turn = coordinator.say(&conversation, "Go.").await?;
        assert!(turn["text"].to_string().contains("cut off"), "{turn}");
    }
    assert!(!coordinator.workspace().join("half").exists());
    world.finish()
}

#[tokio::test]
async fn after_a_cancel_every_call_still_has_its_result() -> Result<()> {
    let world = World::new()?;
    let calls = run("echo quick").and_call("run_command", json!({"command": "touch started; sleep 600"}));
    let model = ScriptedModel::start([calls, Answer::text("Still here.")]).await?;
    let coordinator = world.coordinator().model_on(&model, Api::Anthropic).start().await?;
    let conversation = coordinator.conversation(json!({})).await?;

    let turn = coordinator.send(&conversation, "Go.").await?;
    until("the command to start", async || Ok(coordinator.workspace().join("started").exists())).await?;
    coordinator.post(&format!("/v1/turns/{turn}/cancel"), json!({})).await?;
    assert_eq!(coordinator.turn(&turn).await?["status"], "cancelled");

    assert_eq!(coordinator.say(&conversation, "Hello?").await?["text"], "Still here.");
    let request = model.request(1).await?;
    assert!(matches!(request.results()[..], [_, slow] if slow.contains("killed")), "{request:#?}");
    world.finish()
}

#[tokio::test]
async fn text_is_streamed_while_the_model_writes_and_a_cancel_hangs_up_on_it() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([Answer::text("First and last.").held_after(2, &Gate::new())]).await?;
    let coordinator = world.coordinator().model(&model).start().await?;
    let conversation = coordinator.conversation(json!({})).await?;
    let mut events = coordinator.events(&conversation, None).await?;

    let turn = coordinator.send(&conversation, "Go.").await?;
    assert_eq!(events.until(|event| event.name == "delta").await?.data["text"], "First ");
    coordinator.post(&format!("/v1/turns/{turn}/cancel"), json!({})).await?;
    assert_eq!(coordinator.turn(&turn).await?["status"], "cancelled");
    model.idle().await?;
    world.finish()
}

#[tokio::test]
async fn a_request_only_grows_at_its_end_even_across_a_restart() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| match request.rounds() {
        0 => run("date +%N").thinking("private"),
        _ => Answer::text("Done."),
    })
    .await?;
    let mut coordinator = on_every_api(&world, &model).await?;
    let mut conversations = Vec::new();
    for api in Api::ALL {
        conversations.push(coordinator.conversation(json!({"model": api.name()})).await?);
    }
    for message in ["One.", "Two."] {
        for conversation in &conversations {
            assert_eq!(coordinator.say(conversation, message).await?["text"], "Done.");
        }
        coordinator.restart().await?;
    }

    for api in Api::ALL {
        let bodies: Vec<_> =
            model.requests().iter().filter(|it| it.api == api).map(|it| it.body.to_string()).collect();
        assert_eq!(bodies.len(), 4);
        for pair in bodies.windows(2) {
            let open_ended = pair[0].strip_suffix("]}").context("the history is not last in the body")?;
            assert!(pair[1].starts_with(open_ended), "{pair:#?}");
        }
        let thinking = if api == Api::Chat { r#""reasoning_content":"private""# } else { "signed:private" };
        assert_eq!(bodies[3].matches(thinking).count(), 2, "{}", bodies[3]);
    }
    let transcript = coordinator.get(&format!("/v1/conversations/{}", conversations[0])).await?;
    assert!(!transcript.to_string().contains("private"), "{transcript}");
    world.finish()
}

/// A coordinator with one model for each API, under the API's name.
async fn on_every_api(world: &World, model: &ScriptedModel) -> Result<Coordinator> {
    let models: Value = Api::ALL.iter().map(|&api| (api.name(), model.config(api))).collect();
    world.coordinator().config(json!({"models": models})).start().await
}

#[tokio::test]
async fn arguments_nested_too_deeply_are_refused_and_the_conversation_goes_on() -> Result<()> {
    let world = World::new()?;
    let nested = |levels| json!({"thought": (0..levels).fold(json!(1), |inner, _| json!([inner]))});
    let wrapped = json!({"name": "think", "arguments": nested(125).to_string()});
    let calls = Answer::calls([("think", nested(125)), ("use_tool", wrapped)]);
    let model = ScriptedModel::start([calls, Answer::text("first"), Answer::text("second")]).await?;
    let api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    assert_eq!(api.say(&conversation, "go").await?["text"], "first");
    assert_eq!(api.say(&conversation, "again").await?["text"], "second");
    let refusals = model.requests()[1].results().iter().filter(|it| it.contains("levels deep")).count();
    assert_eq!(refusals, 2);
    world.finish()
}
