//! Approvals, with and without a terminal.

use longarm_tests::prelude::*;

use super::{UNLISTED, assert_has, run, terminal::Terminal, with_allowlist};

fn tally() -> String {
    format!("{UNLISTED} >> tally")
}

fn runs(coordinator: &Coordinator) -> usize {
    std::fs::read_to_string(coordinator.workspace().join("tally")).unwrap_or_default().lines().count()
}

#[tokio::test]
async fn with_no_terminal_only_what_allow_covers_is_run() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| match request.rounds() {
        0 => run(&tally()),
        _ => Answer::text("Finished."),
    });
    let model = model.await?;
    let coordinator = with_allowlist(&world, &model).await?;
    let (command, argument) = (tally(), format!("command={}", tally()));
    let ways = [&["ask", "go"][..], &["exec", &command], &["tool", "call", "run_command", &argument]];

    for (earlier, words) in ways.into_iter().enumerate() {
        let (last, first) = words.split_last().context("no words")?;
        let denied = coordinator.cli(first).args(["--allow", "other", last]).output().await?;
        assert_eq!((denied.code, runs(&coordinator)), (Some(1), earlier), "{denied:?}");
        assert_has(&denied.stderr, &[&command, "no terminal", &format!("--allow {UNLISTED}")]);
        coordinator.cli(first).args(["--allow", UNLISTED, last]).ok().await?;
        assert_eq!(runs(&coordinator), earlier + 1);
    }

    let wider = format!("{UNLISTED} > {}", world.path("outside").display());
    let refused = coordinator.cli(["exec", "--allow", UNLISTED, &wider]).output().await?;
    assert_has(&refused.stderr, &["no terminal"]);
    assert_eq!(coordinator.cli(["approvals", "--json"]).json().await?, json!({"approvals": []}));
    world.finish()
}

#[tokio::test]
async fn the_terminal_can_deny_approve_once_or_approve_for_the_conversation() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| match request.rounds() {
        0..4 => run(&tally()),
        _ => Answer::text("Finished."),
    });
    let model = model.await?;
    let coordinator = with_allowlist(&world, &model).await?;

    let mut terminal = Terminal::start(coordinator.cli(["ask", "go"]))?;
    terminal.press("y\n")?;
    for (answer, so_far) in [("n\n", 0), ("what?\n", 0), ("y\n", 0), ("c\n", 1)] {
        terminal.expect("[n] no: ").await?;
        assert_eq!(runs(&coordinator), so_far, "before {answer:?}");
        terminal.press(answer)?;
    }
    terminal.expect("Finished.").await?;
    assert_eq!((terminal.exit_code().await?, runs(&coordinator)), (Some(0), 3));
    world.finish()
}

#[tokio::test]
async fn an_approval_shows_hidden_characters_and_can_be_decided_from_elsewhere() -> Result<()> {
    let world = World::new()?;
    let coordinator = with_allowlist(&world, &ScriptedModel::start([]).await?).await?;
    let pending = async || {
        let listed = coordinator.cli(["approvals", "list", "--json"]).json().await?;
        Ok(listed["approvals"][0]["id"].as_str().map(str::to_owned))
    };

    let disguised = format!("{} # \r\x1b[Kls", tally());
    let mut terminal = Terminal::start(coordinator.cli(["exec", &disguised]))?;
    terminal.expect(r"# \r\u{1b}[Kls").await?;
    let id = until_some("an approval", pending).await?;
    assert_has(&coordinator.cli(["approvals"]).ok().await?, &[&id, r"# \r\u{1b}[Kls"]);
    coordinator.cli(["approvals", "approve", &id]).ok().await?;
    assert_eq!((terminal.exit_code().await?, runs(&coordinator)), (Some(0), 1));

    let waiting = coordinator.cli(["exec", "--wait-for-approval", &tally()]).spawn("exec")?;
    let id = until_some("an approval", pending).await?;
    coordinator.cli(["approvals", "deny", &id]).ok().await?;
    assert_eq!((waiting.wait().await?.code(), runs(&coordinator)), (Some(1), 1));
    assert_eq!(coordinator.cli(["approvals", "approve", &id]).output().await?.code, Some(1));

    let mut terminal = Terminal::start(coordinator.cli(["exec", &tally()]))?;
    terminal.expect("[n] no: ").await?;
    terminal.press("\x03")?;
    assert_eq!((terminal.exit_code().await?, pending().await?), (Some(130), None));
    world.finish()
}
