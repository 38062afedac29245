//! `tool`, `executors`, `secrets` and `completions`.

use std::{fs, process::Stdio};

use longarm_tests::prelude::*;

use super::{assert_has, terminal::Terminal};

#[tokio::test]
async fn tools_are_listed_described_and_called_with_json_or_pairs() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    assert_has(&coordinator.cli(["tool", "list"]).ok().await?, &["\nread_file ", "\nrun_command "]);
    assert_eq!(
        coordinator.cli(["tool", "list", "--json"]).json().await?,
        coordinator.get("/v1/tools").await?
    );
    let described = coordinator.cli(["tool", "describe", "bash"]).ok().await?;
    assert_has(&described, &["run_command\n", "command (string, required)", "timeout (number)"]);

    let write = coordinator.cli(["tool", "call", "write_file", "-"]);
    write.stdin("\u{feff}{\"path\": \"a.txt\", \"content\": \"one\\ntwo\\n\"}\r\n").ok().await?;
    let by_json = coordinator.cli(["tool", "call", "read_file", r#"{"path": "a.txt", "start_line": 2}"#]);
    let by_pairs = coordinator.cli(["tool", "call", "read_file", "path=a.txt", "start_line=2"]).ok().await?;
    assert!(by_pairs.contains("two") && !by_pairs.contains("one\n"), "{by_pairs}");
    assert_eq!(by_json.ok().await?, by_pairs);

    for (words, code, part) in [
        (["read_file", "path=missing"], 1, "missing"),
        (["read_file", "pth=a.txt"], 1, "path"),
        (["read_fil", "path=a.txt"], 1, "read_file"),
        (["read_file", "{path: a.txt}"], 2, "single quotes"),
    ] {
        let failed = coordinator.cli(["tool", "call"]).args(words).output().await?;
        assert_eq!((failed.code, failed.stdout.as_str()), (Some(code), ""), "{failed:?}");
        assert_has(&failed.stderr, &["error: ", part]);
    }
    world.finish()
}

#[tokio::test]
async fn an_invite_is_all_of_standard_output_and_its_executor_is_listed_until_revoked() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    assert_eq!(coordinator.cli(["executors", "list"]).ok().await?, "");

    let invited = coordinator.cli(["executors", "invite", "home"]).output().await?;
    assert_has(&invited.stderr, &["longarm-executor run --join", "works only on this machine"]);
    let _home =
        world.executor("home").config(json!({"labels": {"room": "attic"}})).start(invited.stdout.trim())?;
    coordinator.online("home").await?;
    let listed = coordinator.cli(["executors", "list"]).ok().await?;
    assert_has(&listed, &["SANDBOX", "\nhome  online", "full-access", "room=attic"]);

    coordinator.cli(["executors", "revoke", "home"]).ok().await?;
    assert_eq!(coordinator.cli(["executors", "list", "--json"]).json().await?, json!({"executors": []}));
    assert_eq!(coordinator.cli(["executors", "revoke", "no/such"]).output().await?.code, Some(1));
    world.finish()
}

#[tokio::test]
async fn a_secret_is_typed_unseen_or_piped_and_reaches_only_a_command_that_names_it() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let mut terminal = Terminal::start(coordinator.cli(["secrets", "set", "TYPED"]))?;
    terminal.expect("(hidden): ").await?;
    terminal.press("hunter2-typed\n")?;
    assert_eq!(terminal.exit_code().await?, Some(0));
    assert!(!terminal.shown().contains("hunter2") && terminal.echoes()?);

    let mut terminal = Terminal::start(coordinator.cli(["secrets", "set", "ABANDONED"]))?;
    terminal.expect("(hidden): ").await?;
    terminal.press("half\x03")?;
    assert!(terminal.exit_code().await? != Some(0) && terminal.echoes()?);

    coordinator.cli(["secrets", "set", "PIPED"]).stdin("hunter2\npiped\r\n").ok().await?;
    let listed = coordinator.cli(["secrets", "list"]).ok().await?;
    assert!(listed.contains("PIPED") && !listed.contains("ABANDONED") && !listed.contains("hunter2"));

    let command = r#"printf %s "$TYPED|$PIPED" > seen; echo "$TYPED""#;
    for (names, seen) in [("TYPED,PIPED", "hunter2-typed|hunter2\npiped"), ("TYPED", "hunter2-typed|")] {
        assert!(!coordinator.cli(["exec", "--secret", names, command]).ok().await?.contains("hunter2"));
        assert_eq!(fs::read_to_string(coordinator.workspace().join("seen"))?, seen);
    }

    coordinator.cli(["secrets", "delete", "TYPED"]).ok().await?;
    let gone = coordinator.cli(["exec", "--secret", "TYPED", "true"]).output().await?;
    assert_eq!(gone.code, Some(1));
    assert_has(&gone.stderr, &["TYPED", "longarm secrets set"]);
    world.finish()
}

#[tokio::test]
async fn completions_need_no_server_and_a_closed_pipe_is_not_an_error() -> Result<()> {
    let world = World::new()?;
    let script = world.longarm(["completions", "bash"]).ok().await?;
    assert_has(&script, &["executors", "--allow"]);
    world.command("bash").arg("-n").stdin(script).ok().await?;

    let (reader, writer) = std::io::pipe()?;
    drop(reader);
    let closed =
        world.longarm(["completions", "zsh"]).into_std().stdout(writer).stderr(Stdio::piped()).output()?;
    assert!(closed.status.success() && closed.stderr.is_empty(), "{closed:?}");

    let full =
        world.longarm(["completions", "zsh"]).into_std().stdout(fs::File::create("/dev/full")?).output()?;
    assert_eq!(full.status.code(), Some(1));
    assert!(!world.path("longarm").exists());
    world.finish()
}
