//! Sub-agents, the to-do list, and the coordinator's own tools.

use longarm_tests::prelude::*;

use super::{pid_in, text};

/// A parent makes `calls` and repeats their results. A sub-agent runs its objective as a command, and
/// reports that result.
async fn model(calls: Vec<(&'static str, Value)>) -> Result<ScriptedModel> {
    ScriptedModel::answering(move |request| match (request.rounds(), is_child(request)) {
        (0, true) => Answer::call("bash", json!({"command": request.last_user().lines().next()})),
        (0, false) => Answer::calls(calls.clone()),
        _ => Answer::text(request.last_results().join("|")),
    })
    .await
}

fn is_child(request: &ModelRequest) -> bool {
    request.system.contains("You are a sub-agent")
}

fn delegate(command: &str) -> (&'static str, Value) {
    ("delegate_task", json!({"objective": command}))
}

#[tokio::test]
async fn a_sub_agent_has_its_own_context_and_its_parents_private_workspace_and_survives_a_crash() -> Result<()>
{
    let world = World::new()?;
    let model = model(vec![delegate(
        "echo $$ > pid; echo once >> runs; until [ -e go ]; do sleep 0.05; done; cat note",
    )])
    .await?;
    let mut api = world
        .coordinator()
        .model(&model)
        .config(json!({"local_executor": {"private_workspaces": true}}))
        .start()
        .await?;
    let conversation = api.conversation(json!({})).await?;
    let folder = api.say(&conversation, "!echo shared > note; pwd").await?;
    let folder = std::path::PathBuf::from(text(&folder["text"]).lines().next().unwrap());
    let turn = api.send(&conversation, "a private word").await?;
    pid_in(&folder.join("pid")).await?;

    api.restart().await?;
    std::fs::write(folder.join("go"), "")?;
    assert!(text(&api.turn(&turn).await?["text"]).starts_with("shared"));
    assert_eq!(std::fs::read_to_string(folder.join("runs"))?, "once\n");
    let requests = model.requests();
    assert_eq!(requests.iter().map(is_child).collect::<Vec<_>>(), [false, true, true, false]);
    assert!(!requests[1].body.to_string().contains("a private word"));

    api.post(&format!("/v1/turns/{turn}/undo"), json!({})).await?;
    assert!(!folder.join("runs").exists() && folder.join("note").exists());
    world.finish()
}

#[tokio::test]
async fn three_sub_agents_run_at_once_and_the_rest_wait() -> Result<()> {
    let world = World::new()?;
    let command =
        |number| format!("mkdir -p on; touch on/{number}; until [ -e go ]; do sleep 0.05; done; echo done");
    let model = model((0..5).map(|number| delegate(&command(number))).collect()).await?;
    let api = world.coordinator().model(&model).start().await?;
    let turn = api.send(&api.conversation(json!({})).await?, "go").await?;
    let running = || std::fs::read_dir(api.workspace().join("on")).map_or(0, Iterator::count);
    until("three, with their parent at rest", async || {
        Ok(running() >= 3 && api.get("/v1/status").await?["active_turns"] == 3)
    })
    .await?;
    assert_eq!(running(), 3);
    std::fs::write(api.workspace().join("go"), "")?;
    assert_eq!(text(&api.turn(&turn).await?["text"]).matches("done").count(), 5);
    world.finish()
}

#[tokio::test]
async fn a_sub_agent_ends_with_its_parent_or_at_its_timeout() -> Result<()> {
    let world = World::new()?;
    let model = model(vec![delegate("echo $$ > pid; exec sleep 600")]).await?;
    for timeout in [900, 5] {
        let config = json!({"local_executor": {"sandbox": {"enabled": false}}, "cognition": {"subagents": {"timeout": timeout}}});
        let api = world.coordinator().model(&model).config(config).start().await?;
        let turn = api.send(&api.conversation(json!({})).await?, "go").await?;
        let pid = pid_in(&api.workspace().join("pid")).await?;
        match timeout {
            900 => assert_eq!(
                api.post(&format!("/v1/turns/{turn}/cancel?wait=60"), json!({})).await?["status"],
                "cancelled"
            ),
            _ => assert!(text(&api.turn(&turn).await?["text"]).contains("cognition.subagents.timeout")),
        }
        until("its command to end", async || Ok(!is_alive(pid))).await?;
    }
    world.finish()
}

#[tokio::test]
async fn a_sub_agents_grants_only_narrow_and_it_cannot_nest() -> Result<()> {
    let world = World::new()?;
    let tries = [
        ("bash", json!({"command": "touch ran"})),
        delegate("more"),
        ("ask_user", json!({"question": "?"})),
        ("ls", json!({})),
    ];
    let model = ScriptedModel::answering(move |request| match request.rounds() {
        0 => Answer::calls(tries.clone()),
        _ => Answer::text(
            request
                .results()
                .iter()
                .map(|it| if it.contains("not granted") { "no " } else { "yes " })
                .collect::<String>(),
        ),
    })
    .await?;
    let api = world.coordinator().model(&model).start().await?;
    let narrowed = api.tool("task", json!({"prompt": "try", "tool_allowlist": ["files", "task"]})).await?;
    assert_eq!(text(&narrowed["text"]).trim(), "no no no yes");

    let conversation = api.conversation(json!({"groups": ["subagents", "files"]})).await?;
    let call =
        |arguments| api.post("/v1/tools/task", json!({"conversation": conversation, "arguments": arguments}));
    assert_eq!(
        text(&call(json!({"prompt": "try", "subagent_type": "general-purpose"})).await?["text"]).trim(),
        "no no no yes"
    );
    assert!(
        text(&call(json!({"prompt": "try", "tool_allowlist": "bash"})).await?["text"])
            .contains("not granted")
    );
    assert!(!api.workspace().join("ran").exists());
    world.finish()
}

#[tokio::test]
async fn a_sub_agent_on_another_executor_asks_for_approval_through_its_parent() -> Result<()> {
    let world = World::new()?;
    let model =
        model(vec![("delegate_task", json!({"objective": "hostname > name", "executor": "home"}))]).await?;
    let api = world.coordinator().model(&model).start().await?;
    let home = world.executor("home").config(json!({"shell": {"mode": "allowlist"}})).join(&api).await?;
    let conversation = api.conversation(json!({})).await?;
    let turn = api.say(&conversation, "go").await?;
    assert_eq!(turn["status"], "waiting");
    let asked = api.events(&conversation, None).await?.until(|event| event.name == "approval").await?;
    api.post(
        &format!("/v1/approvals/{}", text(&asked.data["approval"]["id"])),
        json!({"decision": "approve"}),
    )
    .await?;
    assert_eq!(api.turn(text(&turn["id"])).await?["status"], "done");
    assert!(home.workspace().join("name").exists());
    world.finish()
}

#[tokio::test]
async fn a_code_task_works_in_phases_and_leaves_a_record() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::text("The parser is written."),
        Answer::text("Tested.\n**TASK COMPLETE**"),
    ])
    .await?;
    let api = world.coordinator().model(&model).start().await?;
    let result = api
        .tool("code_task_session", json!({"objective": "Write a parser.", "task_record_path": "task.md"}))
        .await?;
    assert_eq!(result["data"], json!({"complete": true, "phases": 2, "record": "task.md"}));
    assert!(model.requests()[1].last_user().contains("The parser is written."));
    assert_eq!(
        std::fs::read_to_string(api.workspace().join("task.md"))?,
        "# Task\n\nWrite a parser.\n\n## Phase 1\n\nThe parser is written.\n\n## Phase 2\n\nTested.\n**TASK COMPLETE**\n"
    );
    world.finish()
}

#[tokio::test]
async fn the_to_do_list_belongs_to_its_conversation_and_reaches_the_prompt() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([Answer::text("ok")]).await?;
    let api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    let call = async |tool: &str, arguments| {
        api.post(
            &format!("/v1/tools/todo_{tool}"),
            json!({"conversation": conversation, "arguments": arguments}),
        )
        .await
    };
    for item in ["wash", "dry", "fold"] {
        call("add", json!({"text": item})).await?;
    }
    call("complete", json!({"item_id": "1"})).await?;
    call("remove", json!({"item_id": 3})).await?;
    assert_eq!(call("remove", json!({"item_id": 3})).await?["ok"], false);
    assert_eq!(call("add", json!({"text": "iron"})).await?["data"]["item_id"], 4);
    assert_eq!(
        call("list", json!({"include_done": true})).await?["text"],
        "1. [x] wash\n2. [ ] dry\n4. [ ] iron"
    );
    assert_eq!(api.tool("todo_list", json!({})).await?["data"]["items"], json!([]));
    api.say(&conversation, "go").await?;
    assert!(model.requests()[0].system.ends_with("# To do\n2. [ ] dry\n4. [ ] iron"));
    world.finish()
}

#[tokio::test]
async fn a_restart_that_the_agent_asks_for_loses_nothing_and_cannot_loop() -> Result<()> {
    let world = World::new()?;
    let restart = || Answer::call("self_restart", json!({"confirm": true}));
    let slow = json!({"command": "echo once >> runs; until [ -e go ]; do sleep 0.05; done; echo whole"});
    let model =
        ScriptedModel::start([restart().and_call("bash", slow), restart(), Answer::text("Back.")]).await?;
    let api = world.coordinator().model(&model).config(json!({"timezone": "Asia/Tokyo"})).start().await?;

    let file = api.home().join("longarm.yaml");
    let config = std::fs::read_to_string(&file)?;
    std::fs::write(&file, "timezon: UTC")?;
    assert!(text(&api.tool("self_restart", json!({"confirm": true})).await?["text"]).contains("timezon"));
    std::fs::write(&file, config.replace("Asia/Tokyo", "Asia/Kolkata"))?;

    let turn = api.send(&api.conversation(json!({})).await?, "restart").await?;
    let starts = || api.process().log().matches("is ready at").count();
    until("a second start", async || Ok(starts() == 2)).await?;
    std::fs::write(api.workspace().join("go"), "")?;
    assert_eq!(api.turn(&turn).await?["text"], "Back.");
    let last = model.requests().pop().unwrap();
    assert!(
        last.results()[1].contains("whole") && last.results()[2].starts_with("not restarted"),
        "{:?}",
        last.results()
    );
    assert_eq!((starts(), std::fs::read_to_string(api.workspace().join("runs"))?), (2, "once\n".into()));
    assert!(text(&api.tool("get_current_time", json!({})).await?["data"]["time"]).ends_with("+05:30"));
    assert_eq!(api.tool("self_status", json!({})).await?["data"]["executors"]["online"], 1);
    world.finish()
}

#[tokio::test]
async fn cancelling_a_turn_ends_a_process_that_a_finished_sub_agent_left() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::calls([delegate("serve")]),
        Answer::call("run_background", json!({"command": "echo $$ > pid; exec sleep 600"})),
        Answer::text("It runs."),
        Answer::call("ask_user", json!({"question": "And now?"})),
    ])
    .await?;
    let config = json!({"local_executor": {"sandbox": {"enabled": false}}});
    let api = world.coordinator().model(&model).config(config).start().await?;
    let turn = api.ask("go").await?;
    let pid = pid_in(&api.workspace().join("pid")).await?;
    assert!(turn["status"] == "waiting" && is_alive(pid));
    api.post(&format!("/v1/turns/{}/cancel", text(&turn["id"])), json!({})).await?;
    until("the process to end", async || Ok(!is_alive(pid))).await?;
    world.finish()
}
