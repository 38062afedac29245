//! What a command can and cannot reach, with the policy out of the way.

use longarm_tests::prelude::*;

/// The standard output of a command that must succeed.
pub async fn works(coordinator: &Coordinator, command: &str) -> Result<String> {
    let result = coordinator.tool("run_command", json!({"command": command, "timeout": 300})).await?;
    anyhow::ensure!(result["ok"] == true, "`{command}` failed: {}", result["text"]);
    Ok(result["data"]["stdout"].as_str().unwrap_or_default().to_owned())
}

/// The text of a command that must start and then fail.
pub async fn fails(coordinator: &Coordinator, command: &str) -> Result<String> {
    let result = coordinator.tool("run_command", json!({"command": command, "timeout": 300})).await?;
    let failed = result["data"]["exit_code"].as_i64().is_some_and(|code| code != 0);
    anyhow::ensure!(failed, "`{command}` should have failed: {result}");
    Ok(result["text"].as_str().unwrap_or_default().to_owned())
}

async fn level(coordinator: &Coordinator, executor: &str) -> Result<Value> {
    Ok(coordinator.executor(executor).await?.unwrap_or_default()["sandbox"].clone())
}

#[tokio::test]
async fn a_command_reads_neither_home_nor_either_process_at_either_level() -> Result<()> {
    for (namespaces, expected) in [(true, "landlock+mounts"), (false, "landlock")] {
        let world = World::new()?;
        let coordinator = world.coordinator().no_local_executor().start().await?;
        let executor = (world.executor("home").config(json!({"sandbox": {"namespaces": namespaces}})))
            .env("LONGARM_HOME", coordinator.home())
            .env("PRIVATE", "in the executor's environment");
        let executor = executor.join(&coordinator).await?;
        assert_eq!(level(&coordinator, "home").await?, expected);

        world.write("home/.ssh/id_ed25519", "PRIVATE KEY")?;
        let readable = world.write("readable", "PRIVATE KEY")?;
        world.write(coordinator.home().join("key"), "PRIVATE KEY")?;
        let found = works(&coordinator, "grep -rlsI 'PRIVATE KEY' \"$(dirname \"$PWD\")\" || true").await?;
        assert_eq!(found.trim(), readable.display().to_string());

        for pid in [executor.process().pid(), coordinator.process().pid()] {
            fails(&coordinator, &format!("cat /proc/{pid}/environ")).await?;
            fails(&coordinator, &format!("kill -0 {pid}")).await?;
        }
        fails(&coordinator, "cat /proc/$PPID/environ").await?;
        let env = works(&coordinator, "env").await?;
        assert!(!env.contains("PRIVATE") && !env.contains(TOKEN) && !env.contains(SECRET_KEY), "{env}");
        world.finish()?;
    }
    Ok(())
}

#[tokio::test]
async fn a_command_cannot_read_the_invite_from_the_executors_command_line() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let invite = coordinator.invite("home").await?;
    let executor = world.executor("home").start(&invite)?;
    coordinator.online("home").await?;
    let line =
        works(&coordinator, &format!("tr '\\0' ' ' < /proc/{}/cmdline", executor.process().pid())).await?;
    assert!(line.contains("--join") && !line.contains(&invite), "{line}");
    world.finish()
}

#[tokio::test]
async fn a_workspace_that_holds_the_homes_hides_them_from_commands_code_and_file_tools() -> Result<()> {
    let world = World::new()?;
    let everything = json!({"local_executor": {"workspace": world.path("")}});
    let coordinator = world.coordinator().config(everything).start().await?;
    let secrets = [
        world.write("home/.aws/credentials", "SECRET")?,
        world.write(coordinator.home().join("key"), "SECRET")?,
    ];
    works(&coordinator, "echo x > file && echo x > home/file").await?;

    for secret in secrets {
        let folder = secret.parent().map(|folder| folder.display().to_string());
        fails(&coordinator, &format!("cat {}", secret.display())).await?;
        fails(&coordinator, &format!("mv {} moved", folder.clone().unwrap_or_default())).await?;
        works(&coordinator, &format!("ln -sf {} link", secret.display())).await?;
        for (tool, arguments) in [
            ("execute_python", json!({"code": format!("print(open({secret:?}).read())")})),
            ("read_file", json!({"path": secret})),
            ("read_file", json!({"path": "link"})),
            ("write_file", json!({"path": secret, "content": "changed"})),
            ("workspace_move", json!({"from_path": folder, "to_path": "moved"})),
        ] {
            let result = coordinator.tool(tool, arguments).await?;
            assert!(result["ok"] == false && !result.to_string().contains("SECRET"), "{tool}: {result}");
        }
        assert_eq!(std::fs::read_to_string(secret)?, "SECRET");
    }
    let search = coordinator.tool("search_files", json!({"pattern": "*", "content": "^SECRET"})).await?;
    assert!(!search.to_string().contains("credentials") && !search.to_string().contains("/key"), "{search}");
    world.finish()
}

#[tokio::test]
async fn conversations_see_nothing_of_each_others_workspace_or_temporary_files() -> Result<()> {
    let world = World::new()?;
    let private = json!({"local_executor": {"private_workspaces": true}});
    let coordinator = world.coordinator().config(private).start().await?;
    let run = async |conversation: &str, command: &str| {
        let call = json!({"arguments": {"command": command}, "conversation": conversation});
        coordinator.post("/v1/tools/run_command", call).await
    };
    let (first, second) =
        (coordinator.conversation(json!({})).await?, coordinator.conversation(json!({})).await?);
    let made =
        run(&first, "echo mine | tee note /tmp/note /dev/shm/note > /dev/null; echo $PWD/note").await?;
    for file in [made["data"]["stdout"].as_str().unwrap_or_default(), "/tmp/note", "/dev/shm/note"] {
        assert_eq!(run(&first, &format!("cat {file}")).await?["data"]["stdout"], "mine\n");
        assert_eq!(run(&second, &format!("cat {file}")).await?["data"]["exit_code"], 1, "{file}");
    }
    assert_eq!(coordinator.run("true").await?["ok"], true);
    world.finish()
}

#[tokio::test]
async fn with_no_network_a_command_cannot_reach_the_coordinator() -> Result<()> {
    let world = World::new()?;
    let offline = json!({"local_executor": {"sandbox": {"network": false}}});
    let coordinator = world.coordinator().config(offline).start().await?;
    fails(&coordinator, &format!(": < /dev/tcp/127.0.0.1/{}", coordinator.http_port())).await?;
    world.finish()
}

#[tokio::test]
async fn with_the_sandbox_off_commands_write_anywhere_and_the_level_says_so() -> Result<()> {
    let world = World::new()?;
    let off = json!({"local_executor": {"sandbox": {"enabled": false}}});
    let coordinator = world.coordinator().config(off).start().await?;
    works(&coordinator, &format!("touch {}", world.path("outside").display())).await?;
    assert!(world.path("outside").exists());
    assert_eq!(level(&coordinator, "local").await?, "none");
    coordinator.process().logged("sandbox.enabled").await?;
    world.finish()
}

#[tokio::test]
async fn without_mounts_a_workspace_that_holds_a_hidden_path_is_refused() -> Result<()> {
    let world = World::new()?;
    world.write("home/.ssh/id_ed25519", "")?;
    let settings = json!({"workspace": world.path("home"), "sandbox": {"namespaces": false}});
    let coordinator = world.coordinator().config(json!({"local_executor": settings})).start().await?;
    let result = coordinator.run("touch ran").await?;
    assert!(result["ok"] == false && result["text"].to_string().contains(".ssh"), "{result}");
    assert!(!world.path("home/ran").exists());
    world.finish()
}
