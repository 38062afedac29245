//! The executor's policy, through `check` and through calls.

use longarm_tests::prelude::*;

async fn check(world: &World, command: &str) -> Result<String> {
    world.longarm_executor(["check", command]).ok().await
}

/// Calls `run_command`, approves it, and gives the result.
pub async fn run_approved(coordinator: &Coordinator, command: &str) -> Result<Value> {
    let asked = coordinator.run(command).await?;
    let (Some(approval), Some(call)) = (asked["approval_id"].as_str(), asked["call_id"].as_str()) else {
        anyhow::bail!("`{command}` needed no approval: {asked}");
    };
    coordinator.post(&format!("/v1/approvals/{approval}"), json!({"decision": "approve"})).await?;
    until_some("the approved call's result", async || {
        let result = coordinator.get(&format!("/v1/calls/{call}?wait=30")).await?;
        Ok(result["ok"].is_boolean().then_some(result))
    })
    .await
}

fn refused(result: &Value, setting: &str) -> bool {
    result["ok"] == false && result["text"].as_str().is_some_and(|text| text.contains(setting))
}

#[tokio::test]
async fn check_prints_the_right_verdict_for_every_case() -> Result<()> {
    let world = World::new()?;
    let cases: Vec<Value> = serde_json::from_str(include_str!("../cases/policy.json"))?;
    for case in cases {
        let printed = check(&world, case["command"].as_str().unwrap_or_default()).await?;
        let (verdict, reason) = printed.split_once('\n').unwrap_or_default();
        assert_eq!(verdict, case["verdict"], "{case}: {printed}");
        assert!(!reason.trim().is_empty(), "{case}");
    }
    world.finish()
}

#[tokio::test]
async fn check_follows_the_settings_and_runs_nothing() -> Result<()> {
    let world = World::new()?;
    let settings = "shell: {also_allow: [docker], deny: [git push], approvals: false}";
    world.write("longarm-executor/executor.yaml", settings)?;
    assert!(check(&world, "docker ps; touch ran").await?.starts_with("allow\n"));
    assert!(check(&world, "git -C . push").await?.starts_with("deny\n"));
    assert!(check(&world, "hostname").await?.contains("shell.approvals"));
    assert!(!world.path("work/ran").exists());

    world.write("longarm-executor/executor.yaml", "shell: {mode: full-access}")?;
    assert!(check(&world, "hostname").await?.starts_with("allow\n"));
    assert!(check(&world, "sudo rm x").await?.starts_with("deny\n"));
    world.finish()
}

#[tokio::test]
async fn an_approval_runs_its_one_call_and_never_lifts_the_sandbox() -> Result<()> {
    let world = World::new()?;
    let shell = json!({"local_executor": {"shell": {"mode": "allowlist"}}});
    let coordinator = world.coordinator().config(shell).start().await?;
    assert_eq!(coordinator.run("echo listed").await?["data"]["stdout"], "listed\n");

    assert_eq!(run_approved(&coordinator, "seq 1 >> count").await?["ok"], true);
    assert!(coordinator.run("seq 1 >> count").await?["approval_id"].is_string());
    assert_eq!(std::fs::read_to_string(coordinator.workspace().join("count"))?, "1\n");

    let outside = world.write("outside", "before")?;
    let result = run_approved(&coordinator, &format!("echo after > {}", outside.display())).await?;
    assert!(refused(&result, "sandbox.writable"), "{result}");
    assert_eq!(std::fs::read_to_string(outside)?, "before");
    world.finish()
}

#[tokio::test]
async fn an_approval_given_before_the_owner_denied_a_command_does_not_run_it() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let allowlist = json!({"shell": {"mode": "allowlist"}});
    let mut executor = world.executor("home").config(allowlist).join(&coordinator).await?;
    let asked = coordinator.run("seq 1 > count").await?;

    let settings = json!({"workspace": executor.workspace(), "shell": {"deny": ["seq"]}});
    world.write(executor.home().join("executor.yaml"), settings.to_string())?;
    executor.kill().await?;
    coordinator.offline("home").await?;
    executor.restart().await?;
    coordinator.online("home").await?;

    let id = |name: &str| asked[name].as_str().unwrap_or_default().to_owned();
    coordinator.post(&format!("/v1/approvals/{}", id("approval_id")), json!({"decision": "approve"})).await?;
    let result = coordinator.get(&format!("/v1/calls/{}?wait=60", id("call_id"))).await?;
    assert!(refused(&result, "shell.deny"), "{result}");
    assert!(!executor.workspace().join("count").exists());
    world.finish()
}

#[tokio::test]
async fn without_approvals_unlisted_commands_and_code_tools_are_denied() -> Result<()> {
    let world = World::new()?;
    let shell = json!({"mode": "allowlist", "allow": ["echo"], "approvals": false});
    let coordinator = world.coordinator().config(json!({"local_executor": {"shell": shell}})).start().await?;
    for (tool, arguments) in [
        ("run_command", json!({"command": "echo x > ran; ls"})),
        ("run_background", json!({"command": "touch ran"})),
        ("execute_python", json!({"code": "open('ran', 'w')"})),
        ("execute_javascript", json!({"code": "require('fs').writeFileSync('ran', '')"})),
        ("git_status", json!({})),
    ] {
        let result = coordinator.tool(tool, arguments).await?;
        assert!(refused(&result, "shell.approvals"), "{tool}: {result}");
    }
    assert!(!coordinator.workspace().join("ran").exists());
    assert_eq!(coordinator.get("/v1/approvals").await?["approvals"], json!([]));
    world.finish()
}

#[tokio::test]
async fn full_access_warns_at_start_and_keeps_the_deny_list() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let shell = json!({"shell": {"mode": "full-access", "deny": ["git commit"]}});
    let executor = world.executor("home").config(shell).join(&coordinator).await?;
    executor.process().logged("full-access").await?;
    assert_eq!(coordinator.run("seq 1").await?["ok"], true);
    assert!(refused(&coordinator.run("git commit -m x").await?, "shell.deny"));
    assert!(refused(&coordinator.tool("git_commit", json!({"message": "x"})).await?, "shell.deny"));
    world.finish()
}
