//! A home that has settings, skills and memory of its own.

use super::*;

#[tokio::test]
async fn the_users_settings_comments_and_skills_stay_unless_forced() -> Result<()> {
    let world = World::new()?;
    let mine = "# Mine.\ntools:\n  shell:\n    deny:\n      - docker # too strong\n    timeout: 5\n\
                mcp_servers: { own: { command: mine } } # in one line\n# The end.\n";
    let file = world.write("longarm/longarm.yaml", mine)?;
    let skill = world.write("longarm/skills/tides/SKILL.md", RETIRED)?;
    world.write("longarm/mcp.json", r#"{"mcpServers": {"filed": {"command": "mine"}}}"#)?;
    let settings = "tools: {shell: {deny: [docker, git push], timeout: 30}}\n\
                    mcp_servers: {new: {command: a}, filed: {command: b}}\nschedule_things: {token: hunter2}";
    let theirs = project(&world, None, &[("bee.yaml", settings), ("skills/tides/SKILL.md", TIDES)])?;
    let import = || world.longarm(["import"]).arg(theirs.join("bee.yaml"));

    let shown = import().arg("--dry-run").ok().await?;
    assert_has(
        &shown,
        &["To add:\n  tools.shell.deny\n  mcp_servers.new\n", "schedule_things: longarm has no such"],
    );
    assert!(!shown.contains("hunter2") && fs::read_to_string(&file)? == mine);

    let done = report(import()).await?;
    assert_left(
        &done,
        &[("tools.shell.timeout", "--force"), ("mcp_servers.filed.command", "--force"), ("tides", "--force")],
    );
    let merged = mine
        .replace("strong\n", "strong\n      - \"git push\"\n")
        .replace("mine } }", "mine }, \"new\": {\"command\": \"a\"} }");
    assert_eq!((fs::read_to_string(&file)?, fs::read_to_string(&skill)?), (merged.clone(), RETIRED.into()));

    let forced = report(import().arg("--force")).await?;
    assert_eq!(changed(&forced, "replaced"), ["tools.shell.timeout", "mcp_servers.filed", "tides"]);
    assert_eq!(world.longarm(["config"]).json().await?["tools"]["shell"]["timeout"], 30);
    assert_eq!(fs::read_to_string(world.path("longarm/longarm.yaml.old"))?, merged);
    assert_eq!(fs::read_to_string(world.path("longarm/skills/.tides.old/SKILL.md"))?, RETIRED);
    assert_repeat_changes_nothing(import().arg("--force"), &world.path("longarm")).await?;
    world.finish()
}

#[tokio::test]
async fn what_the_loader_refuses_is_left_out_and_no_local_executor_is_switched_on() -> Result<()> {
    let world = World::new()?;
    world.write("longarm/longarm.yaml", "database_url: postgres://db.invalid/longarm\n")?;
    let settings = json!({
        "telegram": {"botToken": "hunter2 with spaces"},
        "scheduler": {"timezone": "Atlantis/Harbour"},
        "heartbeat": {"intervalMinutes": 10},
        "tools": {"shell": {"mode": "full-access"}},
    });
    let file = world.write("theirs/config.json", settings.to_string())?;
    let done = report(world.longarm(["import"]).arg(&file)).await?;
    assert_eq!(changed(&done, "added"), ["heartbeat.every", "heartbeat.max_per_day"]);
    assert_left(
        &done,
        &[
            ("telegram.botToken", "not a bot's token"),
            ("scheduler.timezone", "not a known time zone"),
            ("tools.shell.mode", "no local executor"),
        ],
    );
    assert_eq!(world.longarm(["config"]).json().await?["local_executor"], Value::Null);

    for (path, why) in [
        (world.path("absent"), "cannot read"),
        (world.dir("empty")?, "nothing to import"),
        (world.write("package.json", r#"{"name": "x"}"#)?, "is not the settings of"),
        (world.write("cut.json", r#"{"ai": {"providers": "hunter2"#)?, "not valid JSON"),
        ("/dev/null".into(), "not a regular file"),
    ] {
        let output = world.longarm(["import"]).arg(path).output().await?;
        assert!(output.code == Some(1) && output.stderr.contains(why), "{output:?}");
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
    let elsewhere = world.longarm(["import"]).arg(&file).env("LONGARM_URL", "https://longarm.invalid");
    assert_has(elsewhere.env("LONGARM_TOKEN", TOKEN).output().await?.stderr, &["Run this there"]);
    world.finish()
}

#[tokio::test]
async fn a_running_coordinator_takes_up_mcp_servers_and_keeps_its_own_memory() -> Result<()> {
    let world = World::new()?;
    let files = [
        (".mcp.json", include_str!("fixtures/mcp.json")),
        ("server.py", ODD_SERVER),
        ("MEMORY.md", "Theirs."),
    ];
    let theirs = project(&world, None, &files)?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    coordinator.cli(["memory", "set", "memory"]).stdin("Mine.").ok().await?;
    let import = || coordinator.cli(["import"]).arg(&theirs).env("LONGARM_HOME", coordinator.home());

    let done = report(import()).await?;
    assert_eq!(changed(&done, "added"), ["mcp_servers.odd", "mcp_servers.keyless"]);
    assert_left(
        &done,
        &[
            ("MEMORY.md", "--force"),
            ("mcpServers.odd.autoApprove", "approvals"),
            ("mcpServers.prompted", "input"),
        ],
    );
    assert_has(&done["warnings"], &["NO_SUCH_KEY is not set"]);
    assert_has(coordinator.tool("mcp_odd_env", json!({})).await?, &["ODD_MODE", "plain", "PORT"]);
    assert_eq!(coordinator.get("/v1/memory/memory/profile").await?["markdown"], "Mine.");

    assert_eq!(changed(&report(import().arg("--force")).await?, "replaced"), ["memory/profile"]);
    assert_has(coordinator.get("/v1/memory/memory/profile/history").await?, &["Theirs.", "Mine."]);
    world.finish()
}
