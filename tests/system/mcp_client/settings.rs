//! Where servers are defined, when they start and stop, and who gets their tools.

use super::*;

#[tokio::test]
async fn servers_start_when_needed_follow_their_settings_and_leave_no_process() -> Result<()> {
    let world = World::new()?;
    let (one, two) = (Odd::new(&world, "one")?, Odd::new(&world, "two")?);
    let model = ScriptedModel::start([Answer::text("Nothing to do.")]).await?;
    let config = json!({"mcp_servers": {"one": one.config("stubborn")}});
    let builder = world.coordinator().no_local_executor().model(&model).config(config);
    let mut api = builder.env("GREETING", "hello").env("OTHER_KEY", "not-for-servers").start().await?;
    assert!(one.lines("pids").is_empty());

    api.tool("mcp_one_grow", json!({})).await?;
    until("the new tool", async || Ok(mcp_tools(&api).await?.contains(&"mcp_one_grown".into()))).await?;
    assert_eq!(one.alive(), 2);
    api.restart().await?;
    one.until_gone().await?;
    api.ask("hello").await?;
    assert_says(&model.request(0).await?.body, &["mcp_one_echo"]);
    assert_eq!(one.lines("pids").len(), 2, "a turn starts no server whose tools are known");
    api.tool("mcp_one_echo", json!({})).await?;
    world.write(one.0.join("upgraded"), "")?;
    api.cli(["mcp", "restart", "one"]).ok().await?;
    assert!(mcp_tools(&api).await?.contains(&"mcp_one_new".into()));
    until("the old processes to end", async || Ok(one.alive() == 2)).await?;

    let mut theirs = two.config("stubborn");
    theirs["env"] = json!({"A": "$GREETING", "B": "${GREETING}!", "C": "${NONE:-3}", "MY_TOKEN": "${env:GREETING}-12345"});
    theirs["alwaysAllow"] = json!(["echo"]);
    theirs["disabledTools"] = json!(["die"]);
    let file = api.home().join("mcp.json");
    world.write(
        &file,
        json!({"mcpServers": {"two": theirs, "off": {"command": "x", "disabled": true}}}).to_string(),
    )?;
    let env = api.tool("mcp_two_env", json!({})).await?;
    assert_says(
        text(&env),
        &[r#""A": "hello""#, r#""B": "hello!""#, r#""C": "3""#, r#""MY_TOKEN": "[secret]""#],
    );
    assert!(!["LONGARM", "OTHER_KEY", "GREETING"].iter().any(|name| text(&env).contains(name)), "{env}");
    assert!(!mcp_tools(&api).await?.contains(&"mcp_two_die".into()));
    assert_says(api.cli(["mcp", "list"]).ok().await?, &["two", "connected", "off", "disabled"]);

    world.write(&file, "{ half a file")?;
    assert_says(&api.get("/v1/mcp/servers").await?["problems"], &["mcp.json", "line 1"]);
    assert_eq!((api.tool("mcp_two_echo", json!({})).await?["ok"].as_bool(), two.alive()), (Some(true), 2));

    let yaml = api.home().join("longarm.yaml");
    let mut settings: Value = serde_json::from_slice(&std::fs::read(&yaml)?)?;
    settings["mcp_servers"] = json!({});
    settings["mcpServers"] = json!({"pasted": one.config("")});
    settings["mcpServers"]["pasted"]["autoApprove"] = json!([]);
    world.write(&yaml, settings.to_string())?;
    std::fs::remove_file(&file)?;
    api.cli(["reload"]).ok().await?;
    assert_eq!(api.tool("mcp_pasted_echo", json!({})).await?["ok"], true);
    assert!(mcp_tools(&api).await?.iter().all(|name| name.starts_with("mcp_pasted_")));
    two.until_gone().await?;
    api.process().signal(Signal::TERM)?;
    one.until_gone().await?;
    world.finish()
}

#[tokio::test]
async fn tools_obey_projects_grants_and_approvals_and_an_idle_server_is_stopped() -> Result<()> {
    let world = World::new()?;
    let (open, own, model) = (Odd::new(&world, "open")?, Odd::new(&world, "own")?, obedient_model().await?);
    let mut scoped = own.config("");
    scoped["project"] = json!("top");
    let config = json!({
        "mcp": {"list_wait": 15, "idle_timeout": 1},
        "mcp_servers": {"open": open.config(""), "own": scoped},
        "projects": {"top": {}, "below": {"parent": "top"}, "beside": {}},
        "approvals": [{"tools": ["mcp_open_grow"]}],
    });
    let api = world.coordinator().no_local_executor().model(&model).config(config).start().await?;
    let ask = async |settings: Value, tool: &str| api.say(&api.conversation(settings).await?, tool).await;

    assert_says(text(&ask(json!({"project": "beside"}), "mcp_own_echo").await?), &["there is no tool"]);
    assert!(own.lines("pids").is_empty());
    assert_says(text(&ask(json!({"project": "below"}), "mcp_own_echo").await?), &["echo {}"]);
    assert_says(text(&ask(json!({"groups": ["mcp_open"]}), "mcp_open_echo").await?), &["echo {}"]);
    assert_says(text(&ask(json!({"groups": ["todo"]}), "mcp_open_echo").await?), &["not granted"]);

    let held = api.tool("mcp_open_grow", json!({})).await?;
    let id = |key: &str| held[key].as_str().with_context(|| format!("no {key} in {held}"));
    assert_eq!(open.seen("grow"), 0);
    api.post(&format!("/v1/approvals/{}", id("approval_id")?), json!({"decision": "approve"})).await?;
    assert_eq!(api.get(&format!("/v1/calls/{}?wait=60", id("call_id")?)).await?["ok"], true);
    assert_eq!((open.seen("grow"), open.seen("echo")), (1, 1));
    open.until_gone().await?;
    world.finish()
}
