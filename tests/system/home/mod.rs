//! Running at home: the tarballs, the Debian packages, and both programs as services.

mod debian;
mod machine;
mod tarball;
mod units;

use std::{fs, os::unix::fs::chown, path::Path};

use longarm_tests::prelude::*;

use crate::main_job::{BROKEN, FIXED, TEST};

/// A name with every character that systemd, XML or a shell gives a meaning to.
const ODD: &str = r#"it's 100%h "$HOME" <a&b> \n;é"#;
const KEY: &str = "sk-not-for-a-unit-file";

/// Packages the programs under test into `out`.
fn package(world: &World, out: &Path, kind: &str) -> Result<Cmd> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy/package");
    let built = binaries()?.longarm.parent().context("a program has a folder")?;
    Ok(world.command(script).args(["--fast", "--only", kind, "--binaries"]).arg(built).arg("--out").arg(out))
}

/// Has `ask`, which runs in `project` as `owner`, fix a broken project there.
async fn do_the_main_job(ask: Cmd, project: &Path, owner: u32) -> Result<()> {
    for (name, text) in [("calc.py", BROKEN), ("test_calc.py", TEST)] {
        fs::write(project.join(name), text)?;
        chown(project.join(name), Some(owner), None)?;
    }
    let reply = ask.arg("Make the test pass.").ok().await?;
    assert!(reply.ends_with("I fixed the sign, and the test passes.\n"), "{reply}");
    assert_eq!(fs::read_to_string(project.join("calc.py"))?, FIXED);
    Ok(fs::remove_file(project.join("passed"))?)
}

/// What a command that succeeds says on standard error.
async fn notes(command: Cmd) -> Result<String> {
    let output = command.output().await?;
    ensure!(output.code == Some(0), "`{command}` failed: {output:#?}");
    Ok(output.stderr)
}

/// What a command that fails with status 1 says on standard error.
async fn complaint(command: Cmd) -> Result<String> {
    let output = command.output().await?;
    ensure!(output.code == Some(1), "`{command}` did not fail: {output:#?}");
    Ok(output.stderr)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
