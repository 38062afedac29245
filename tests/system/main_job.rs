//! The main job: the agent reads, fixes and tests a project on a machine that nothing can connect to.

use std::{fs, path::Path};

use longarm_tests::prelude::*;

pub const BROKEN: &str = "def add(a, b):\n    return a - b\n";
pub const FIXED: &str = "def add(a, b):\n    return a + b\n";
/// It leaves behind the name of the network namespace in which it passed.
pub const TEST: &str = "\
import os
from calc import add

assert add(2, 3) == 5, f'add(2, 3) gave {add(2, 3)}'
with open('passed', 'w') as passed:
    passed.write(os.readlink('/proc/self/ns/net'))
print('1 test passed')
";

/// An executor called `home` with the default policy, on a host of its own, holding a broken project.
pub async fn home_machine(world: &World, coordinator: &Coordinator) -> Result<(Host, Executor)> {
    let host = world.host().await?;
    let policy = json!({"shell": {"mode": "allowlist"}});
    let home = world.executor("home").config(policy).on(&host).join(coordinator).await?;
    fs::write(home.workspace().join("calc.py"), BROKEN)?;
    fs::write(home.workspace().join("test_calc.py"), TEST)?;
    Ok((host, home))
}

/// Checks that the project's test passed, and did so on the host.
pub fn assert_passed_on(host: &Host, workspace: &Path) -> Result<()> {
    let ran_in = fs::read_to_string(workspace.join("passed")).context("the project's test never passed")?;
    assert_eq!(Path::new(&ran_in), fs::read_link(format!("/proc/{}/ns/net", host.pid()))?);
    assert_ne!(Path::new(&ran_in), fs::read_link("/proc/self/ns/net")?);
    Ok(())
}

/// Takes each step only once it has seen what the last one should have returned.
pub fn programmer(request: &ModelRequest) -> Answer {
    let run_test = json!({"command": "python3 -B test_calc.py"});
    match (request.rounds(), &request.last_results()[..]) {
        (0, []) => Answer::text("I will look around.").and_call("list_directory", json!({})),
        (1, [listing]) if listing.contains("test_calc.py") => {
            Answer::calls([("read_file", json!({"path": "calc.py"})), ("run_command", run_test)])
        }
        (2, [source, failure]) if source.contains("a - b") && failure.contains("add(2, 3) gave -1") => {
            Answer::call("write_file", json!({"path": "calc.py", "content": FIXED}))
                .thinking("The sign is wrong.")
        }
        (3, [_]) => Answer::call("run_command", run_test),
        (4, [outcome]) if outcome.contains("1 test passed") => {
            Answer::text("I fixed the sign, and the test passes.")
        }
        unexpected => Answer::status(400, format!("the script did not expect {unexpected:?}")),
    }
}

async fn fixes_the_project(api: Api) -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(programmer).await?;
    let coordinator = world.coordinator().model_on(&model, api).no_local_executor().start().await?;
    let (host, home) = home_machine(&world, &coordinator).await?;

    let asked = coordinator.cli(["ask", "Make the test pass."]).output().await?;
    assert_eq!(asked.code, Some(0), "{asked:#?}");
    assert!(asked.stdout.ends_with("I fixed the sign, and the test passes.\n"), "{asked:#?}");
    for tool in ["list_directory", "read_file", "write_file", "run_command"] {
        assert!(asked.stderr.lines().any(|line| line.contains(tool) && line.contains("home")), "{asked:#?}");
    }
    assert_eq!(fs::read_to_string(home.workspace().join("calc.py"))?, FIXED);
    assert_passed_on(&host, home.workspace())?;
    assert!(model.requests().iter().all(|request| request.api == api));

    // The host has no interface but loopback, where only the way out to the coordinator listens.
    assert_eq!(host.command("ip").args(["-brief", "link"]).ok().await?.lines().count(), 1);
    let listening = host.command("ss").arg("-Hltn").ok().await?;
    let way_out = format!(":{} ", coordinator.executors_port());
    assert!(listening.lines().all(|socket| socket.contains(&way_out)), "{listening}");
    world.finish()
}

#[tokio::test]
async fn a_project_on_another_machine_is_fixed_through_chat_completions() -> Result<()> {
    fixes_the_project(Api::Chat).await
}

#[tokio::test]
async fn a_project_on_another_machine_is_fixed_through_responses() -> Result<()> {
    fixes_the_project(Api::Responses).await
}

#[tokio::test]
async fn a_project_on_another_machine_is_fixed_through_anthropic_messages() -> Result<()> {
    fixes_the_project(Api::Anthropic).await
}
