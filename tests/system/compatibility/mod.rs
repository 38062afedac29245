//! What a program written against a release relies on is still there. Each release's interface is kept in
//! `tests/interfaces/VERSION`, where `RECORD_INTERFACE=1 tests/run compatibility` puts the current one.

mod names;
mod routes;
mod schema;

use std::{
    fs,
    path::{Path, PathBuf},
};

use longarm_tests::prelude::*;
use schema::{Comparison, Flow};

const BUF: &[&str] = &["@bufbuild/buf@1.76.0"];
/// Everything that changes the bytes on the wire, their JSON form, or generated code.
const RULES: &str = r#"{"version": "v2", "breaking": {"use": ["FILE"]}}"#;
const PACKAGE: &str = "proto/longarm/v1";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Every release's folder. While recording, `record` first fills its part of the current version's.
fn releases(record: impl FnOnce(&Path) -> Result<()>) -> Result<Vec<PathBuf>> {
    let all = repository().join("tests/interfaces");
    if std::env::var_os("RECORD_INTERFACE").is_some() {
        let current = all.join(env!("CARGO_PKG_VERSION"));
        fs::create_dir_all(&current)?;
        record(&current)?;
    }
    let folders = fs::read_dir(&all)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    ensure!(!folders.is_empty(), "{} holds no release", all.display());
    Ok(folders)
}

fn ensure_none(release: &Path, breaks: &[String]) -> Result<()> {
    let version = release.file_name().unwrap_or_default().display();
    ensure!(breaks.is_empty(), "this breaks programs written against {version}:\n{}", breaks.join("\n"));
    Ok(())
}

/// Writes a document without its prose, which may change.
fn save(path: &Path, document: &Value) -> Result<()> {
    fn bare(value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                let is_prose =
                    |key: &str, it: &Value| matches!(key, "description" | "summary") && it.is_string();
                let kept = fields.iter().filter(|(key, it)| !is_prose(key, it));
                kept.map(|(key, it)| (key.clone(), bare(it))).collect()
            }
            Value::Array(items) => items.iter().map(bare).collect(),
            _ => value.clone(),
        }
    }
    Ok(fs::write(path, format!("{}\n", bare(document)))?)
}

fn load(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path).with_context(|| format!("cannot read {}", path.display()))?)?)
}

#[tokio::test]
async fn the_routes_and_tools_of_every_release_still_work() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let (description, catalogue) =
        (coordinator.get("/openapi.json").await?, coordinator.get("/v1/tools").await?);
    let tools = catalogue["tools"].as_array().context("no tools")?.iter().map(|tool| {
        let name = tool["name"].as_str().unwrap_or_default().to_owned();
        (name, json!({"aliases": tool["aliases"], "input_schema": tool["input_schema"]}))
    });
    let tools: Value = tools.collect();
    let record = |folder: &Path| {
        save(&folder.join("openapi.json"), &description)?;
        save(&folder.join("tools.json"), &tools)
    };
    for release in releases(record)? {
        ensure_none(&release, &routes::breaks(&load(&release.join("openapi.json"))?, &description))?;
        ensure_none(&release, &tool_breaks(&load(&release.join("tools.json"))?, &tools))?;
    }
    world.finish()
}

fn tool_breaks(old: &Value, new: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for (name, was) in old.as_object().into_iter().flatten() {
        let Some(is) = new.get(name) else {
            found.push(format!("the tool {name} is gone"));
            continue;
        };
        let kept = is["aliases"].as_array().cloned().unwrap_or_default();
        let lost = was["aliases"].as_array().into_iter().flatten().filter(|alias| !kept.contains(alias));
        found.extend(lost.map(|alias| format!("{name} no longer answers to {alias}")));
        let (was, is) = (&was["input_schema"], &is["input_schema"]);
        found.extend(Comparison::new(was, is, Flow::Sent).breaks(name, was, is));
    }
    found
}

#[test]
fn a_tool_that_loses_its_name_an_alias_or_an_argument_is_a_break() {
    let old = json!({"a": {}, "b": {"aliases": ["c"], "input_schema": {"properties": {"d": {}}}}});
    let found = tool_breaks(&old, &json!({"b": {"aliases": [], "input_schema": {}}}));
    assert_eq!(found, ["the tool a is gone", "b no longer answers to \"c\"", "b.d is gone"]);
}

#[tokio::test]
async fn the_commands_flags_and_settings_of_every_release_are_still_there() -> Result<()> {
    let world = World::new()?;
    let page = fs::read_to_string(repository().join("docs/configuration.md"))?;
    let names = [names::of_commands(&world).await?, names::of_settings(&page)].concat();
    for known in ["longarm executors invite", "longarm-executor run --join", "executor.yaml shell.mode"] {
        ensure!(names.iter().any(|name| name == known), "{known:?} was not read");
    }
    for release in releases(|folder| Ok(fs::write(folder.join("names.txt"), names.join("\n") + "\n")?))? {
        let released = fs::read_to_string(release.join("names.txt"))?;
        let gone = released.lines().filter(|old| names.iter().all(|name| name != old));
        ensure_none(&release, &Vec::from_iter(gone.map(|name| format!("`{name}` is gone"))))?;
    }
    world.finish()
}

#[tokio::test]
async fn the_protobuf_of_every_release_still_works() -> Result<()> {
    let (world, buf) = (World::new()?, peers::npm(BUF).await?.join(".bin/buf"));
    let breaks = async |new: &Path, old: &Path| {
        let check = world.command(&buf).args(["breaking", "--config", RULES]).arg(new.join("proto"));
        let output = check.arg("--against").arg(old.join("proto")).output().await?;
        ensure!(matches!(output.code, Some(0 | 100)), "buf failed: {}", output.stderr);
        Ok(Vec::from_iter(output.stdout.lines().map(str::to_owned)))
    };
    for release in releases(|folder| copy_protobuf(folder, str::to_owned))? {
        ensure_none(&release, &breaks(&repository(), &release).await?)?;
    }

    let changed = world.dir("changed")?;
    copy_protobuf(&changed, |line| line.replace("string call_id = 1;", "string call_id = 1000;"))?;
    let found = breaks(&changed, &repository()).await?;
    ensure!(found.iter().any(|it| it.contains("call_id")), "a renumbered field gave {found:?}");
    world.finish()
}

/// Copies the definitions without their comments, and with `edit` applied to each line.
fn copy_protobuf(to: &Path, edit: fn(&str) -> String) -> Result<()> {
    fs::create_dir_all(to.join(PACKAGE))?;
    for file in fs::read_dir(repository().join(PACKAGE))? {
        let file = file?;
        let text = fs::read_to_string(file.path())?;
        let lines = text.lines().filter(|line| !line.is_empty() && !line.trim_start().starts_with("//"));
        fs::write(
            to.join(PACKAGE).join(file.file_name()),
            String::from_iter(lines.map(|it| edit(it) + "\n")),
        )?;
    }
    Ok(())
}
