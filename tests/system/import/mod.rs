//! `longarm import`, on samples in the other programs' shapes. Every credential in them starts with `hunter2`.

mod merging;
mod programs;

use std::{fs, path::PathBuf};

use longarm_tests::prelude::*;

const ODD_SERVER: &str = include_str!("../fixtures/odd_mcp_server.py");
const TIDES: &str = "---\nname: tides\ndescription: Reads the tide tables\n\
    metadata: {openclaw: {requires: {env: [TIDES_KEY]}}}\n---\nRun /mnt/skills/custom/tides/read.py.\n";
const RETIRED: &str = "---\nname: retired\ndescription: Is switched off\n---\nNothing.\n";

/// A folder with these files, in which `model.invalid` is the scripted model.
fn project(world: &World, model: Option<&ScriptedModel>, files: &[(&str, &str)]) -> Result<PathBuf> {
    let address = model.map_or("model.invalid".into(), |model| format!("127.0.0.1:{}", model.port()));
    for (name, text) in files {
        world.write(format!("theirs/{name}"), text.replace("model.invalid", &address))?;
    }
    Ok(world.path("theirs"))
}

/// Runs an import that must succeed, and print no credential.
async fn report(command: Cmd) -> Result<Value> {
    let output = command.arg("--json").output().await?;
    ensure!(output.code == Some(0) && !format!("{output:?}").contains("hunter2"), "{output:?}");
    Ok(serde_json::from_str(&output.stdout)?)
}

fn list<'a>(report: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    report[key].as_array().into_iter().flatten()
}

/// The names of what had this change.
fn changed<'a>(report: &'a Value, change: &str) -> Vec<&'a str> {
    list(report, "carried").filter(|it| it["change"] == change).filter_map(|it| it["name"].as_str()).collect()
}

/// Each key, or each file whose path ends so, must be listed with a reason that has these words.
fn assert_left(report: &Value, expected: &[(&str, &str)]) {
    for (what, why) in expected {
        let is_it =
            |it: &&Value| it["key"] == *what || it["file"].as_str().is_some_and(|it| it.ends_with(what));
        let mut reasons = list(report, "not_carried").filter(is_it).filter_map(|it| it["reason"].as_str());
        assert!(reasons.any(|reason| reason.contains(why)), "{what}: {:#}", report["not_carried"]);
    }
}

fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in {text}"));
}

/// A second run must find everything in place, and leave longarm.yaml as it is.
async fn assert_repeat_changes_nothing(command: Cmd, home: &std::path::Path) -> Result<()> {
    let file = home.join("longarm.yaml");
    let before = fs::metadata(&file)?.modified()?;
    let again = report(command).await?;
    assert!(changed(&again, "added").is_empty() && changed(&again, "replaced").is_empty(), "{again:#}");
    assert_eq!(fs::metadata(&file)?.modified()?, before);
    Ok(())
}
