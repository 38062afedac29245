//! Commands through the real binaries: what they see, and what they cost the executor.

use std::fs;

use longarm_tests::prelude::*;

#[tokio::test]
async fn a_command_sees_no_key_of_either_process_but_what_is_passed_on() -> Result<()> {
    let world = World::new()?;
    let pass_env = json!({"shell": {"pass_env": ["WANTED"]}});
    let coordinator = world.coordinator().config(json!({"local_executor": pass_env}));
    let coordinator = coordinator.env("SERVICE_KEY", "hush").env("WANTED", "yes").start().await?;
    let remote = world.executor("far").config(pass_env).env("SERVICE_KEY", "hush").env("WANTED", "yes");
    let _remote = remote.join(&coordinator).await?;
    for executor in ["local", "far"] {
        let result = coordinator.tool("run_command", json!({"command": "env", "executor": executor})).await?;
        let seen = result["text"].as_str().unwrap_or_default();
        assert!(
            seen.contains("WANTED=yes") && !seen.contains("hush") && !seen.contains("LONGARM_"),
            "{seen}"
        );
    }
    world.finish()
}

#[tokio::test]
async fn a_service_with_a_bare_path_finds_the_users_programs() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let home = world.dir("user")?;
    fs::write(home.join(".profile"), "PATH=$HOME/tools:$PATH\n")?;
    for (folder, name) in [("user/tools", "from-profile"), ("user/.local/bin", "from-pipx")] {
        std::os::unix::fs::symlink("/bin/sh", world.dir(folder)?.join(name))?;
    }
    let service = world.executor("service").env("HOME", &home).env("PATH", "/usr/bin:/bin");
    let _service = service.join(&coordinator).await?;
    let result = coordinator.run("from-profile -c 'echo one' && from-pipx -c 'echo two'").await?;
    assert_eq!(result["data"]["stdout"], "one\ntwo\n", "{result}");
    world.finish()
}

#[tokio::test]
async fn other_agents_spellings_time_out_and_end_the_whole_tree() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let command = "trap '' TERM; setsid sleep 300 & echo $!; wait";
    let result = coordinator.tool("shell_exec", json!({"command": command, "timeout_ms": 2000})).await?;
    assert!(result["ok"] == false && result["data"]["timed_out"] == true, "{result}");
    assert!(!is_alive(result["data"]["stdout"].as_str().unwrap_or_default().trim().parse()?));
    let result = coordinator.tool("bash", json!({"description": "greet", "command": "echo hi"})).await?;
    assert_eq!(result["data"]["stdout"], "hi\n");
    world.finish()
}

#[tokio::test]
async fn output_that_is_not_text_is_stored_and_streamed() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let command = r"printf 'a\0b\377\342\202'";
    let result = coordinator.run(command).await?;
    assert_eq!(result["data"]["stdout"], "a\0b\u{fffd}\u{fffd}");
    let stored =
        coordinator.get(&format!("/v1/calls/{}", result["call_id"].as_str().unwrap_or_default())).await?;
    assert_eq!(stored["data"], result["data"]);
    let output = coordinator.cli(["exec", "--", command]).output().await?;
    assert_eq!(output.bytes, b"a\0b\xff\xe2\x82", "{}", output.stderr);
    world.finish()
}

#[tokio::test]
async fn two_gigabytes_of_output_leave_the_executor_and_its_runner_under_fifty_megabytes() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let executor = world.executor("far").join(&coordinator).await?;
    let command = "echo $PPID; yes | head -c 2000000000; echo end";
    let result = coordinator.tool("run_command", json!({"command": command, "timeout": 600})).await?;
    let shown = result["data"]["stdout"].as_str().unwrap_or_default();
    assert!(result["data"]["truncated"] == true && shown.ends_with("y\nend\n"));

    let runner = shown.lines().next().unwrap_or_default().parse()?;
    let peaks = [peak_kibibytes(executor.process().pid())?, peak_kibibytes(runner)?];
    println!("peak memory of the executor and the runner: {peaks:?} KiB");
    assert!(peaks.iter().all(|peak| peak * 1024 < 50_000_000), "{peaks:?} KiB");
    world.finish()
}

fn peak_kibibytes(pid: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
    Ok(peak.trim_end_matches("kB").trim().parse()?)
}

#[tokio::test]
async fn a_slow_command_wakes_its_conversation_when_it_ends() -> Result<()> {
    let world = World::new()?;
    let command = "until [ -e gate ]; do sleep 0.02; done; echo built-$((6 * 7))";
    let answers = [
        Answer::call("run_command", json!({"command": command})),
        Answer::text("building"),
        Answer::text("built"),
    ];
    let model = ScriptedModel::start(answers).await?;
    let impatient = json!({"local_executor": {"shell": {"timeout": 0.2}}});
    let coordinator = world.coordinator().model(&model).config(impatient).start().await?;
    assert_eq!(coordinator.ask("build it").await?["text"], "building");
    fs::write(coordinator.workspace().join("gate"), "")?;
    assert!(model.request(2).await?.body.to_string().contains("built-42"));
    world.finish()
}
