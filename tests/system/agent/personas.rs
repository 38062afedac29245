//! Named agents, projects, groups and tasks.

use longarm_tests::prelude::*;
use reqwest::Method;

use super::text;

/// Whether each tool can be called in a conversation.
async fn granted<const N: usize>(api: &Client, conversation: &str, tools: [&str; N]) -> Result<[bool; N]> {
    let mut granted = [false; N];
    for (granted, tool) in granted.iter_mut().zip(tools) {
        let call = api
            .request(Method::POST, &format!("/v1/tools/{tool}"))
            .json(&json!({"conversation": conversation}));
        *granted = call.send().await?.status() != 403;
    }
    Ok(granted)
}

#[tokio::test]
async fn a_project_and_its_agent_give_a_conversation_its_folder_prompt_model_and_tools() -> Result<()> {
    let world = World::new()?;
    let (usual, own) =
        (ScriptedModel::start([]).await?, ScriptedModel::answering(|_| Answer::text("ok")).await?);
    let site = world.dir("roots/site")?;
    std::fs::write(site.join("AGENTS.md"), "\u{feff}Use tabs.\r\nBe kind.")?;
    std::fs::write(site.join("SOUL.md"), [&[0xff, 0xfe][..], b"C\0a\0l\0m\0"].concat())?;
    let config = json!({
        "models": {"own": own.config(Api::Chat)},
        "projects": {
            "firm": {"instructions": "Mind the budget.", "executor": "home", "groups": ["sandbox"]},
            "site": {"parent": "firm", "folder": site, "documents": {"docs/style.md": "the house style"}},
            "other": {},
        },
        "agents": {"editor": {"project": "firm", "instructions": "Edit gently.", "model": "own", "groups": ["research"], "core": ["tail_file"]}},
    });
    let api = world.coordinator().model(&usual).config(config).start().await?;
    let _home =
        world.executor("home").config(json!({"workspace_roots": [world.path("roots")]})).join(&api).await?;
    let conversation = api.conversation(json!({"project": "site", "agent": "editor"})).await?;
    api.say(&conversation, "hello").await?;
    let first = own.requests().remove(0);
    for part in [
        "Mind the budget.",
        "Edit gently.",
        "docs/style.md",
        "# AGENTS.md\nUse tabs.\nBe kind.",
        "# SOUL.md\nCalm",
        "research: Find",
    ] {
        assert!(first.system.contains(part), "{part:?} is not in {}", first.system);
    }
    assert!(first.tools.contains(&"tail_file".into()));
    assert_eq!(
        granted(&api, &conversation, ["read_file", "write_file", "get_current_time"]).await?,
        [true, false, false]
    );

    std::fs::write(site.join("AGENTS.md"), "Use spaces.")?;
    api.say(&conversation, "again").await?;
    let second = &own.requests()[1];
    assert!(second.system == first.system && second.users()[1].contains("# AGENTS.md\nUse spaces."));

    let elsewhere = api.conversation(json!({"project": "other", "agent": "editor"})).await.unwrap_err();
    assert!(elsewhere.to_string().contains("no agent"), "{elsewhere}");
    let in_site = api.conversation(json!({"project": "site"})).await?;
    let on_local = json!({"conversation": in_site, "arguments": {"command": "true", "executor": "local"}});
    assert_eq!(api.post("/v1/tools/bash", on_local).await?["ok"], true);
    world.finish()
}

#[tokio::test]
async fn definitions_from_the_cli_are_checked_and_hold_from_the_next_call() -> Result<()> {
    let world = World::new()?;
    let api = world.coordinator().config(json!({"agents": {"fixed": {}}})).start().await?;
    let file = world.path("definition.yaml");
    let set = async |kind: &str, name: &str, yaml: &str| {
        std::fs::write(&file, yaml)?;
        api.cli([kind, "set", name]).arg(&file).output().await
    };
    assert_eq!(set("projects", "shop", "description: The shop").await?.code, Some(0));
    assert_eq!(set("agents", "clerk", "project: shop\ngroups: ['*']").await?.code, Some(0));
    for (kind, name, yaml, cause) in [
        ("agents", "clerk", "grups: []", "groups"),
        ("agents", "clerk", "groups: [sandbx]", "\"sandbox\""),
        ("agents", "clerk", "model: nope", "no model"),
        ("agents", "a b", "{}", "a name has"),
        ("agents", "fixed", "{}", "longarm.yaml"),
        ("projects", "shop", "parent: shop", "above itself"),
    ] {
        let output = set(kind, name, yaml).await?;
        assert!(output.code == Some(1) && output.stderr.contains(cause), "{output:?}");
    }
    assert!(api.cli(["projects", "delete", "shop"]).output().await?.stderr.contains("agents.clerk"));

    let conversation = api.conversation(json!({"agent": "clerk"})).await?;
    assert_eq!(granted(&api, &conversation, ["ls", "self_status"]).await?, [true, true]);
    std::fs::write(
        &file,
        api.cli(["agents", "show", "clerk"]).ok().await?.replace("\"minimal\": false", "\"minimal\": true"),
    )?;
    api.cli(["agents", "set", "clerk"]).arg(&file).ok().await?;
    assert_eq!(granted(&api, &conversation, ["ls", "self_status"]).await?, [false, true]);
    api.cli(["agents", "delete", "clerk"]).ok().await?;
    assert_eq!(granted(&api, &conversation, ["ls", "self_status"]).await?, [false, false]);
    assert!(text(&api.say(&conversation, "hello").await?["error"]).contains("no agent \"clerk\""));
    assert_eq!(api.cli(["agents", "--json"]).json().await?["agents"].as_array().unwrap().len(), 2);

    let mistaken =
        world.coordinator().config(json!({"groups": {"mine": {"tools": ["raed_file"]}}})).spawn().await?;
    mistaken.process().logged("groups.mine: there is no group, family or tool \"raed_file\"").await?;
    world.finish()
}

#[tokio::test]
async fn an_agent_can_be_stricter_than_the_executor_but_never_looser() -> Result<()> {
    let world = World::new()?;
    let tools = json!({"shell": {"deny": ["touch"], "timeout": 1}, "git": {"enabled": true}, "pdf": {"enabled": false}});
    let config = json!({"tools": {"git": {"enabled": false}}, "agents": {"careful": {"tools": tools}}});
    let api = world.coordinator().config(config).start().await?;
    let conversation = api.conversation(json!({"agent": "careful"})).await?;
    let run =
        |arguments| api.post("/v1/tools/bash", json!({"conversation": conversation, "arguments": arguments}));
    assert!(text(&run(json!({"command": "true && env touch made"})).await?["text"]).contains("Denied"));
    let slow = run(json!({"command": "sleep 600", "timeout": 900})).await?;
    assert!(
        slow["data"]["timed_out"] == true && text(&slow["text"]).contains("tools.shell.timeout"),
        "{slow}"
    );
    assert_eq!(granted(&api, &conversation, ["git_status", "read_pdf"]).await?, [false, false]);
    assert!(!api.workspace().join("made").exists());
    assert_eq!(api.run("touch made").await?["ok"], true);
    world.finish()
}

#[tokio::test]
async fn switching_and_consulting_change_the_instructions_but_never_widen_a_grant() -> Result<()> {
    let world = World::new()?;
    let write = || Answer::call("write_file", json!({"path": "made", "content": ""}));
    let model = ScriptedModel::start([
        Answer::call("list_directory", json!({})),
        Answer::call("switch_activity", json!({"activity": "act"})),
        Answer::call("consult_agent", json!({"agent": "free", "question": "Can you write?"})),
        write(),
        Answer::text("I cannot."),
        Answer::call("switch_agent", json!({"agent": "free"})),
        write(),
        Answer::text("Nor I."),
        Answer::text("Still free."),
    ])
    .await?;
    let activities =
        json!({"plan": {"instructions": "Only plan.", "groups": []}, "act": {"instructions": "Now act."}});
    let agents = json!({
        "reader": {"groups": ["research", "agents"], "activities": activities, "activity": "plan"},
        "free": {"description": "Does anything", "instructions": "Be bold."},
    });
    let mut api = world.coordinator().model(&model).config(json!({"agents": agents})).start().await?;
    let conversation = api.conversation(json!({"agent": "reader"})).await?;
    assert_eq!(api.say(&conversation, "go").await?["text"], "Nor I.");
    let requests = model.requests();
    assert!(requests[0].system.contains("Only plan.") && requests[2].last_user().contains("Now act."));
    assert!(
        requests[2].last_user().contains("free: Does anything") && requests[3].system.contains("Be bold.")
    );
    assert!(requests[5].last_results() == ["I cannot."] && requests[6].last_user().contains("Be bold."));
    assert!([1, 4, 7].iter().all(|refused| requests[*refused].last_results()[0].contains("not granted")));
    let is_declared = requests[2].tools.iter().any(|name| name == "list_directory");
    assert!(!is_declared && requests[2].last_user().contains("list_directory"));
    assert!(requests[7].system == requests[0].system && requests[7].tools == requests[0].tools);

    api.restart().await?;
    api.say(&conversation, "and now?").await?;
    assert_eq!(model.requests()[8].users().len(), requests[7].users().len() + 1);
    world.finish()
}

#[tokio::test]
async fn a_task_returns_json_that_fits_its_schema_or_fails() -> Result<()> {
    let world = World::new()?;
    let replies = ["It is {\"count\": \"two\"}", "```json\n{\"count\": 2}\n```", "no", "no", "no"];
    let model = ScriptedModel::start(replies.map(Answer::text)).await?;
    let object = |key: &str, kind: &str| json!({"type": "object", "required": [key], "properties": {key: {"type": kind}}});
    let task = json!({"instructions": "Count the words.", "input_schema": object("text", "string"), "output_schema": object("count", "integer")});
    let api = world.coordinator().model(&model).config(json!({"tasks": {"count": task}})).start().await?;
    let run = |input| api.tool("run_task", json!({"task": "count", "input": input}));

    assert!(text(&run(json!({"txt": "a"})).await?["text"]).contains("missing properties 'text'"));
    assert_eq!(run(json!({"text": "two words"})).await?["data"]["result"], json!({"count": 2}));
    let repair = &model.requests()[1];
    assert!(repair.last_user().contains("/count") && !repair.tools.contains(&"run_command".into()));
    assert!(text(&run(json!(r#"{"text": ""}"#)).await?["text"]).contains("does not fit its schema"));
    world.finish()
}
