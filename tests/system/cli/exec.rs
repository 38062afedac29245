//! `exec`.

use std::fs;

use longarm_tests::prelude::*;

use super::{SLEEPER, assert_has, sleeper_pid, terminal::Terminal};

#[tokio::test]
async fn bytes_and_the_exit_status_come_through_unchanged() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let mut random = fastrand::Rng::with_seed(1);
    let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(3 << 20).collect();
    world.write(coordinator.workspace().join("sub/data"), &bytes)?;

    let words = ["exec", "-C", "sub", "--", "cat", "data;", "printf", r"'\033[1mwarn'", ">&2;", "exit", "42"];
    let ran = coordinator.cli(words).output().await?;
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(42), "\x1b[1mwarn"));
    assert!(ran.bytes == bytes);

    assert_eq!(coordinator.cli(["exec", "echo", "-n", "--all"]).ok().await?, "--all");
    assert_eq!(coordinator.cli(["exec", "kill -9 $$"]).output().await?.code, Some(137));
    let slow = coordinator.cli(["exec", "--timeout", "1", "echo so far; sleep 600"]).output().await?;
    assert_eq!((slow.code, slow.stdout.as_str()), (Some(124), "so far\n"));
    let nowhere = coordinator.cli(["exec", "--on", "nowhere", "true"]).output().await?;
    assert_eq!((nowhere.code, nowhere.stdout.as_str()), (Some(1), ""));
    assert_has(&nowhere.stderr, &["error: ", "nowhere"]);
    world.finish()
}

#[tokio::test]
async fn ctrl_c_sigterm_and_a_closed_pipe_each_end_the_command() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let ended = async |pid| {
        until("the command to end", async || Ok(!is_alive(pid))).await?;
        anyhow::Ok(fs::remove_file(coordinator.workspace().join("pid"))?)
    };

    let mut terminal = Terminal::start(coordinator.cli(["exec", SLEEPER]))?;
    let pid = sleeper_pid(&coordinator).await?;
    terminal.press("\x03")?;
    assert_eq!(terminal.exit_code().await?, Some(130));
    ended(pid).await?;

    let call =
        coordinator.cli(["tool", "call", "run_command", &format!("command={SLEEPER}")]).spawn("call")?;
    let pid = sleeper_pid(&coordinator).await?;
    call.signal(Signal::TERM)?;
    assert_eq!(call.wait().await?.code(), Some(143));
    ended(pid).await?;

    let endless = coordinator.cli(["exec", "echo $$ > pid; exec yes"]);
    let piped = endless.under(["bash", "-o", "pipefail", "-c", "\"$@\" | head -1", "bash"]).output().await?;
    assert_eq!((piped.code, piped.stdout.as_str(), piped.stderr.as_str()), (Some(141), "y\n", ""));
    ended(sleeper_pid(&coordinator).await?).await?;
    world.finish()
}

#[tokio::test]
async fn a_cut_connection_and_a_restart_lose_and_repeat_nothing() -> Result<()> {
    let world = World::new()?;
    let mut coordinator = world.coordinator().start().await?;
    let relay = Relay::start(coordinator.http_port()).await?;
    let script = "echo ran >> count; for part in a b; do seq -f $part%g 50000; \
                  until [ -e $part ]; do sleep 0.05; done; done; echo end; exit 7";
    let exec =
        coordinator.cli(["exec", script]).env("LONGARM_URL", format!("http://127.0.0.1:{}", relay.port()));
    let exec = exec.under(["sh", "-c", "exec \"$@\" 2>stderr", "sh"]).spawn("exec")?;

    exec.logged("a1\n").await?;
    relay.cut();
    fs::write(coordinator.workspace().join("a"), "")?;
    exec.logged("b1\n").await?;
    coordinator.kill().await?;
    fs::write(coordinator.workspace().join("b"), "")?;
    coordinator.restart().await?;

    assert_eq!(exec.wait().await?.code(), Some(7));
    let lines = |part: char| (1..=50_000).map(move |number| format!("{part}{number}\n"));
    assert!(exec.log() == lines('a').chain(lines('b')).collect::<String>() + "end\n");
    assert_eq!(fs::read_to_string(coordinator.workspace().join("count"))?, "ran\n");
    world.finish()
}

#[tokio::test]
async fn with_all_each_line_names_its_executor_and_the_worst_status_wins() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let mut members = Vec::new();
    for (name, status) in [("one", "0"), ("two", "5")] {
        let member =
            world.executor(name).config(json!({"labels": {"kind": "test"}})).join(&coordinator).await?;
        fs::write(member.workspace().join("status"), status)?;
        members.push(member);
    }
    let command = "printf 'a\\nb'; exit $(cat status)";
    let ran = coordinator.cli(["exec", "--on", "kind=test", "--all", command]).output().await?;
    let mut lines: Vec<_> = ran.stdout.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["one: a", "one: b", "two: a", "two: b"]);
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(5), "two: exit status 5\n"));

    // This shell's toolchain is for the local executor alone.
    let toolchain = |on| coordinator.cli(["exec", "--on", on, "echo -n $GOPATH"]).env("GOPATH", "/mine");
    assert!(!toolchain("one").ok().await?.contains("/mine"));
    world.finish()
}
