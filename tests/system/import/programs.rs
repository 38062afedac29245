//! What each program had works afterwards.

use longarm_tests::telegram::{BOT_TOKEN, Telegram};

use super::*;

fn import(coordinator: &Coordinator, path: &std::path::Path) -> Cmd {
    coordinator.cli(["import"]).arg(path).env("LONGARM_HOME", coordinator.home())
}

#[tokio::test]
async fn a_bumblebee_entity_answers_on_its_bot_with_its_character_tools_and_memory() -> Result<()> {
    let (world, telegram) = (World::new()?, Telegram::start().await?);
    let model = ScriptedModel::answering(|_| Answer::text("The lamp is lit.")).await?;
    let files = [
        ("configs/default.yaml", include_str!("fixtures/bumblebee-default.yaml")),
        ("configs/entities/wren.yaml", include_str!("fixtures/bumblebee-entity.yaml")),
        ("server.py", ODD_SERVER),
        (".env", "WREN_BOT_TOKEN=hunter2-in-dotenv\n"),
    ];
    let theirs = project(&world, Some(&model), &files)?;
    for (name, text) in [
        (
            "knowledge.md",
            "## [locked] Rules\nNever leave the lamp.\n\n## Keys\nThe spare is under the anchor.\n",
        ),
        ("journal.md", "## 2026-02-18 09:00\nFog.\n\n## 2026-02-19 09:00\nA petrel came by.\n"),
        ("skills/trim-wick.md", "# Trimming a wick\nCut it square.\n"),
        ("memory.db", "SQLite"),
    ] {
        world.write(format!("home/.bumblebee/entities/Wren/{name}"), text)?;
    }
    let api_url = telegram.config(&[])["channels"]["telegram"]["api_url"].take();
    let builder = world.coordinator().config(json!({"channels": {"telegram": {"api_url": api_url}}}));
    let coordinator = builder.env("WREN_BOT_TOKEN", BOT_TOKEN).start().await?;

    let done = report(import(&coordinator, &theirs)).await?;
    assert_left(
        &done,
        &[
            ("soma", "moods"),
            ("cognition.escalation_threshold", "no such setting"),
            ("presence.platforms[1].allowed_user_ids", "longarm pair"),
            ("memory.db", "database"),
        ],
    );
    assert_has(
        &done["warnings"],
        &["WREN_BOT_TOKEN is not set", ".env", "[1001] are owners", "`apply_patch` was off"],
    );
    assert_repeat_changes_nothing(import(&coordinator, &theirs), coordinator.home()).await?;

    telegram.exchange(1001, "Is all well?", "The lamp is lit.").await?;
    let request = model.request(0).await?;
    assert_eq!((&request.body["model"], &request.body["temperature"]), (&json!("large"), &json!(0.75)));
    assert_has(
        &request.body,
        &["Your name is Wren", "${PLACEHOLDERS}", "counts in dozens", "under the anchor", "trim-wick"],
    );

    assert_has(coordinator.tool("mcp_odd_env", json!({})).await?, &["ODD_TOKEN"]);
    assert_has(coordinator.tool("read_journal", json!({"n": 1})).await?, &["A petrel"]);
    let unlock = json!({"action": "remove", "section": "Rules"});
    assert_has(coordinator.tool("update_knowledge", unlock).await?, &["locked"]);
    assert_has(coordinator.run("git push").await?, &["\"ok\":false", "deny"]);
    let tools = coordinator.get("/v1/tools").await?;
    assert!(list(&tools, "tools").any(|tool| tool["name"] == "get_weather" && tool["enabled"] == false));
    world.finish()
}

#[tokio::test]
async fn babyclaw_moves_into_an_empty_home_with_no_server_running() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|_| Answer::text("Ahoy.")).await?;
    let files = [
        ("babyclaw.json", include_str!("fixtures/babyclaw.json")),
        ("workspace/SOUL.md", "Speak like a harbour pilot."),
        ("workspace/MEMORY.md", "\u{feff}The boat is called Heron.\r\n"),
        ("workspace/memory/2026-02-18.md", "Mended the halyard."),
        (
            "workspace/.babyclaw/state/boat/berth.json",
            r#"{"key": "boat/berth", "version": 3, "value": {"n": 14}}"#,
        ),
        ("workspace/skills/tides/SKILL.md", TIDES),
        ("workspace/skills/tides/read.py", "import os\nprint(len(os.environ['TIDES_KEY']))\n"),
        ("workspace/skills/retired/SKILL.md", RETIRED),
    ];
    let file = project(&world, Some(&model), &files)?.join("babyclaw.json");
    let (import, home) = (|| world.longarm(["import"]).arg(&file), world.path("longarm"));

    let planned = report(import().arg("--dry-run")).await?;
    assert!(!home.exists());
    let done = report(import()).await?;
    assert_eq!(changed(&done, "added"), changed(&planned, "added"));
    assert_left(
        &done,
        &[("ai.aliases.lost", "not known"), ("ai.providers.xai", "no model"), ("retired", "switched off")],
    );
    assert_has(&done["warnings"], &["without approval: ls, cat, id", "heartbeat is on", "now works in"]);
    assert_eq!(world.longarm(["status"]).output().await?.code, Some(1));
    let holders =
        world.command("grep").args(["-rl", "--exclude-dir=postgres", "hunter2"]).arg(&home).ok().await?;
    assert_eq!(holders.trim(), home.join("longarm.yaml").to_string_lossy());
    assert_eq!(world.command("stat").args(["-c", "%a"]).arg(holders.trim()).ok().await?, "600\n");

    assert_eq!(world.longarm(["ask", "hello"]).ok().await?, "Ahoy.\n");
    let request = model.request(0).await?;
    assert_eq!(request.headers["x-api-key"], "hunter2-${of}-the-model");
    assert_has(&request.body, &["harbour pilot", "called Heron", "Reads the tide tables"]);
    assert!(!request.body.to_string().contains("retired"));
    assert_has(world.longarm(["memory", "search", "halyard"]).ok().await?, &["Mended"]);
    assert_has(world.longarm(["tool", "call", "state_get", "key=boat/berth"]).ok().await?, &["14"]);
    assert_has(world.longarm(["secrets", "list"]).ok().await?, &["TIDES_KEY"]);
    assert_has(world.longarm(["schedule", "list"]).ok().await?.to_lowercase(), &["heartbeat"]);
    assert_has(world.longarm(["ask", "!id"]).ok().await?, &["uid="]);
    assert_eq!(world.longarm(["ask", "!date"]).output().await?.code, Some(1));
    assert_repeat_changes_nothing(import(), &home).await?;
    world.finish()
}

#[tokio::test]
async fn deerflows_models_tools_agents_and_facts_work_though_variables_are_missing() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|_| Answer::text("Counted.")).await?;
    let memory = r#"{"user": {"workContext": {"summary": "Charts the estuary"}},
        "facts": [{"content": "Prefers fathoms", "category": "preference"}]}"#;
    let files = [
        ("config.yaml", include_str!("fixtures/deerflow.yaml")),
        ("extensions_config.json", include_str!("fixtures/extensions_config.json")),
        ("server.py", ODD_SERVER),
        (
            "backend/my_tools/custom.py",
            "def shout(text: str) -> str:\n    \"\"\"Shout.\"\"\"\n    return text.upper()\n",
        ),
        ("backend/.deer-flow/memory.json", memory),
        (
            "backend/.deer-flow/agents/reader/config.yaml",
            "name: reader\ntool_groups: ['file:read']\nmood: calm",
        ),
        ("backend/.deer-flow/agents/reader/SOUL.md", "Only read."),
        ("skills/custom/tides/SKILL.md", TIDES),
        ("skills/public/retired/SKILL.md", RETIRED),
    ];
    let theirs = project(&world, Some(&model), &files)?;
    let mut coordinator =
        world.coordinator().env("LARGE_KEY", "from-the-environment").env("ODD_TOKEN", "x").start().await?;

    let done = report(import(&coordinator, &theirs.join("config.yaml"))).await?;
    assert_left(
        &done,
        &[
            ("models[1]", "only OpenAI's and Anthropic's"),
            ("models[2].base_url", "PRIVATE_URL is not set"),
            ("tools[4]", "no such tool"),
            ("mcpServers.blank", "`command` or a `url`"),
            ("mcpServers.remote.oauth.refresh_skew_seconds", "no such setting"),
            ("subagents.custom_agents.analyst.tools[3]", "nothing of this name"),
            ("mood", "no such setting"),
        ],
    );
    assert_has(
        &done["warnings"],
        &["SEARCH_KEY is not set", "kept commands off this machine", "outside any sandbox"],
    );
    assert_repeat_changes_nothing(import(&coordinator, &theirs), coordinator.home()).await?;

    // A custom tool with a built-in tool's name would keep the coordinator from starting.
    let tools = coordinator.get("/v1/tools").await?;
    let names = list(&tools, "tools").flat_map(|tool| list(tool, "aliases").chain([&tool["name"]]));
    let names = names.filter_map(Value::as_str).filter(|name| !name.starts_with("mcp_") && *name != "shout");
    let rivals = Vec::from_iter(names.map(|name| json!({"use": format!("mine:{name}")})));
    let file = world.write("rivals/config.yaml", json!({"tools": rivals}).to_string())?;
    let planned = report(import(&coordinator, &file).arg("--dry-run")).await?;
    let added = changed(&planned, "added");
    assert!(
        added.len() > 100 && added.iter().all(|name| name.starts_with("custom_tools.custom_")),
        "{added:?}"
    );

    coordinator.restart().await?;
    let conversation = coordinator.conversation(json!({"agent": "analyst"})).await?;
    assert_eq!(coordinator.say(&conversation, "How many?").await?["text"], "Counted.");
    let request = model.request(0).await?;
    assert_eq!(request.headers["authorization"], "Bearer from-the-environment");
    assert_eq!(request.body["seed"], 7);
    assert_has(&request.body, &["Count twice."]);
    assert!(request.tools.contains(&"read_file".into()) && !request.tools.contains(&"run_command".into()));

    assert_has(coordinator.tool("shout", json!({"text": "ahoy"})).await?, &["AHOY"]);
    assert_has(coordinator.tool("mcp_odd_echo", json!({})).await?, &["\"ok\":true"]);
    assert_has(coordinator.run("echo $GREETING").await?, &["hello"]);
    assert_has(coordinator.get("/v1/memory/search?query=fathoms").await?, &["Prefers fathoms"]);
    assert_has(coordinator.get("/v1/agents/reader").await?, &["Only read.", "file-read"]);
    assert_has(coordinator.get("/v1/skills/tides").await?, &["/mnt/skills/tides/read.py"]);
    assert_eq!(list(&coordinator.get("/v1/skills").await?, "skills").count(), 1);
    world.finish()
}
