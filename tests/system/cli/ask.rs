//! `ask` and `chat`.

use std::{fs, os::unix::fs::PermissionsExt};

use longarm_tests::prelude::*;

use super::{SLEEPER, assert_has, run, sleeper_pid, terminal::Terminal};

#[tokio::test]
async fn the_reply_is_all_of_standard_output_and_each_tool_gets_a_line_on_standard_error() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([run("echo hi; exit 3"), Answer::text("It failed.")]).await?;
    let coordinator = world.coordinator().model(&model).start().await?;

    let asked = coordinator.cli(["ask", "look", "at", "-"]).stdin("this log\n").output().await?;
    assert_eq!((asked.code, asked.stdout.as_str()), (Some(0), "It failed.\n"), "{asked:?}");
    assert_has(&asked.stderr, &["✗ run_command echo hi; exit 3 (local, ", "s, exit 3)\n", "longarm undo "]);
    assert_has(model.request(0).await?.last_user(), &["look at\n\nthis log"]);

    model.push(Answer::text("Again."));
    let turn = coordinator.cli(["ask", "--json", "once more"]).json().await?;
    assert_eq!((&turn["status"], &turn["text"]), (&json!("done"), &json!("Again.")));

    model.push(Answer::text("Still here."));
    let id = turn["conversation"].as_str().context("no conversation")?;
    assert_eq!(coordinator.cli(["ask", "--conversation", id, "and now?"]).ok().await?, "Still here.\n");

    model.push(Answer::status(401, "bad key"));
    let failed = coordinator.cli(["ask", "hello"]).output().await?;
    assert_eq!((failed.code, failed.stdout.as_str()), (Some(1), ""));
    assert_has(&failed.stderr, &["error: ", "bad key"]);
    world.finish()
}

#[tokio::test]
async fn each_ask_works_in_its_own_folder_with_its_own_path_and_a_missing_key_is_pointed_out() -> Result<()> {
    let world = World::new()?;
    world.write("longarm/longarm.yaml", "local_executor: {shell: {mode: full-access}}")?;
    let first = world.longarm(["ask", "!pwd"]).ok().await?;
    assert_eq!(first.trim_end(), world.path("work").to_string_lossy());

    let tool = world.write("other/bin/mine", "#!/bin/sh\necho \"$PWD $VIRTUAL_ENV [$PRIVATE]\"\n")?;
    fs::set_permissions(&tool, fs::Permissions::from_mode(0o755))?;
    let other = world.path("other");
    let elsewhere =
        world.longarm(["ask", "!mine"]).dir(&other).env("VIRTUAL_ENV", "/venv").env("PRIVATE", "x");
    let printed = elsewhere.env("PATH", format!("{}/bin:/usr/bin:/bin", other.display())).ok().await?;
    assert_eq!(printed.trim_end(), format!("{} /venv []", other.display()));
    assert_eq!(world.longarm(["ask", "!false"]).output().await?.code, Some(1));

    let keyed = world.longarm(["ask", "hello"]).env("OPENAI_API_KEY", "sk-hunter2").output().await?;
    assert_eq!(keyed.code, Some(1));
    assert_has(&keyed.stderr, &["this shell has OPENAI_API_KEY", "longarm down", "error: ", "models"]);
    assert!(!keyed.stderr.contains("hunter2"));
    world.finish()
}

#[tokio::test]
async fn a_reply_that_a_restart_cuts_off_is_finished_with_nothing_printed_twice() -> Result<()> {
    let world = World::new()?;
    let (text, gate) = ("one two three four five six seven eight nine ten eleven twelve", Gate::new());
    let answers = [run("echo ran >> count"), Answer::text(text).held_after(4, &gate), Answer::text(text)];
    let model = ScriptedModel::start(answers).await?;
    let mut coordinator = world.coordinator().model(&model).start().await?;

    let ask =
        coordinator.cli(["ask", "count"]).under(["sh", "-c", "exec \"$@\" 2>stderr", "sh"]).spawn("ask")?;
    ask.logged("one").await?;
    assert!(!ask.log().contains("twelve"));
    coordinator.restart().await?;

    assert!(ask.wait().await?.success());
    assert_eq!(ask.log(), format!("{text}\n"));
    assert_eq!(fs::read_to_string(world.path("work/stderr"))?.matches("run_command").count(), 1);
    assert_eq!(fs::read_to_string(coordinator.workspace().join("count"))?, "ran\n");
    world.finish()
}

#[tokio::test]
async fn no_escape_sequence_from_a_model_or_a_tool_reaches_the_terminal() -> Result<()> {
    let world = World::new()?;
    let hostile = "a\x1b]52;c;ZXZpbA==\x07\x1b[2J\u{9b}\rb";
    let command = format!("echo '{hostile}'");
    let model = ScriptedModel::start([run(&command), Answer::text(hostile)]).await?;
    let coordinator = world.coordinator().model(&model).start().await?;

    let (bang, argument) = (format!("!{command}"), format!("command={command}"));
    for words in [&["ask", "hi"][..], &["ask", &bang], &["tool", "call", "run_command", &argument]] {
        let printed = coordinator.cli(words).output().await?;
        assert!(printed.stdout.lines().next().is_some_and(|line| line.ends_with('b')), "{printed:?}");
        assert!(
            !(printed.stdout.clone() + &printed.stderr)
                .contains(|letter: char| letter.is_control() && letter != '\n'),
            "{printed:?}"
        );
    }
    let json = coordinator.cli(["tool", "call", "run_command", &argument, "--json"]).ok().await?;
    assert!(!json.contains(['\x1b', '\u{9b}']));
    assert_eq!(serde_json::from_str::<Value>(&json)?["data"]["stdout"], format!("{hostile}\n"));
    world.finish()
}

#[tokio::test]
async fn ctrl_c_cancels_the_turn_and_ends_its_command() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([run(SLEEPER)]).await?;
    let coordinator = world.coordinator().model(&model).start().await?;

    let mut terminal = Terminal::start(coordinator.cli(["ask", "wait"]))?;
    let pid = sleeper_pid(&coordinator).await?;
    terminal.press("\x03")?;
    terminal.expect("cancelled").await?;
    assert_eq!(terminal.exit_code().await?, Some(130));
    until("the command to end", async || Ok(!is_alive(pid))).await?;
    assert_eq!(model.requests().len(), 1);
    world.finish()
}

#[tokio::test]
async fn chat_keeps_one_conversation_through_a_cancel_and_can_be_taken_up_again() -> Result<()> {
    let world = World::new()?;
    let answers = [Answer::text("Hello, Ada."), run(SLEEPER), Answer::text("You are Ada.")];
    let model = ScriptedModel::start(answers).await?;
    let coordinator = world.coordinator().model(&model).start().await?;

    let mut terminal = Terminal::start(coordinator.cli(["chat"]))?;
    terminal.expect("> ").await?;
    terminal.press("I am Ada\r")?;
    terminal.expect("Hello, Ada.").await?;
    terminal.expect("> ").await?;
    terminal.press("wait\r")?;
    sleeper_pid(&coordinator).await?;
    terminal.press("\x03")?;
    terminal.expect("The turn was cancelled.").await?;
    terminal.expect("> ").await?;
    terminal.press("who am I?\r")?;
    terminal.expect("You are Ada.").await?;
    terminal.expect("> ").await?;
    terminal.press("\x04")?;
    assert_eq!(terminal.exit_code().await?, Some(0));
    assert!(terminal.echoes()?);
    assert_has(&model.request(2).await?.users().concat(), &["I am Ada", "who am I?"]);

    let shown = terminal.shown();
    let id = &shown.rsplit_once("--conversation ").context("no way to go on was shown")?.1[..36];
    let resumed = coordinator.cli(["chat", "--conversation", id]).stdin("!echo piped\r\n\n").ok().await?;
    assert!(
        resumed.starts_with("> I am Ada\nHello, Ada.\n") && resumed.ends_with("Ada.\npiped\n"),
        "{resumed}"
    );
    world.finish()
}

#[tokio::test]
async fn chat_announces_a_turn_that_a_background_process_woke() -> Result<()> {
    let world = World::new()?;
    let waiter = Answer::call("run_background", json!({"command": "until [ -e go ]; do sleep 0.05; done"}));
    let model = ScriptedModel::start([waiter, Answer::text("Started."), Answer::text("It ended.")]).await?;
    let coordinator = world.coordinator().model(&model).start().await?;

    let mut terminal = Terminal::start(coordinator.cli(["chat"]))?;
    terminal.expect("> ").await?;
    terminal.press("build\r")?;
    terminal.expect("Started.").await?;
    terminal.expect("> ").await?;
    fs::write(coordinator.workspace().join("go"), "")?;
    terminal.expect("Press Enter").await?;
    terminal.press("\r")?;
    terminal.expect("It ended.").await?;
    world.finish()
}
