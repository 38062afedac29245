//! The file tools, through the API.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{Seek, SeekFrom, Write},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use longarm_tests::prelude::*;

type Tree = BTreeMap<String, (Vec<u8>, bool)>;

/// Every file below `root`, with its bytes and whether it can be run.
pub fn tree(root: &Path) -> Result<Tree> {
    let (mut found, mut folders) = (Tree::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
                continue;
            }
            let runs = path.metadata()?.permissions().mode() & 0o100 != 0;
            found.insert(path.strip_prefix(root)?.display().to_string(), (fs::read(&path)?, runs));
        }
    }
    Ok(found)
}

/// The most memory that a process has had, in bytes.
pub fn peak_memory(process: &Process) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.pid()))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<u64>()? << 10)
}

#[track_caller]
pub fn assert_says(result: &Value, ok: bool, text: &str) {
    assert!(
        result["ok"] == ok && result["text"].as_str().is_some_and(|said| said.contains(text)),
        "{result}"
    );
}

fn described(files: &Value) -> Result<Tree> {
    let file = |(name, file): (&String, &Value)| {
        let text = file["text"].as_str().context("no text")?;
        let bytes = match file["encoding"].as_str() {
            Some("utf-8") => text.into(),
            Some("utf-8-sig") => format!("\u{feff}{text}").into(),
            Some("latin-1") => text.chars().map(|character| character as u8).collect(),
            Some("utf-16") => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            other => bail!("unknown encoding {other:?}"),
        };
        Ok((name.clone(), (bytes, file["mode"] == "755")))
    };
    files.as_object().context("no files")?.iter().map(file).collect()
}

#[tokio::test]
async fn the_edit_cases_hold_byte_for_byte() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let cases: Vec<Value> = serde_json::from_str(include_str!("../cases/edits.json"))?;
    for (number, case) in cases.iter().enumerate() {
        let folder = world.dir(coordinator.workspace().join(number.to_string()))?;
        for (name, (bytes, runs)) in described(&case["before"])? {
            let path = world.write(folder.join(name), bytes)?;
            fs::set_permissions(path, fs::Permissions::from_mode(if runs { 0o755 } else { 0o644 }))?;
        }
        let conversation = coordinator.conversation(json!({"folder": folder})).await?;
        let route = format!("/v1/tools/{}", case["tool"].as_str().context("no tool")?);
        let result = coordinator
            .post(&route, json!({"arguments": case["arguments"], "conversation": conversation}))
            .await?;
        assert_eq!(
            (&result["ok"], tree(&folder)?),
            (&case["ok"], described(&case["after"])?),
            "{}: {result}",
            case["name"]
        );
    }
    world.finish()
}

#[tokio::test]
async fn aliases_and_virtual_paths_reach_the_workspace_that_commands_see() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let create = json!({"path": "/mnt/user-data/outputs/a.json", "mode": "create", "format": "json", "value": {"n": 1}});
    assert_says(&coordinator.tool("workspace_write", create.clone()).await?, true, "outputs/a.json");
    assert_says(&coordinator.tool("workspace_write", create).await?, false, "already exists");
    assert_says(&coordinator.run("cat outputs/a.json").await?, true, r#""n": 1"#);
    assert_says(
        &coordinator.tool("workspace_read", json!({"path": "outputs/a.json", "format": "json"})).await?,
        true,
        r#""n": 1"#,
    );
    assert_says(
        &coordinator.tool("ls", json!({"path": "/mnt/user-data/workspace"})).await?,
        true,
        "outputs/a.json",
    );
    world.finish()
}

#[tokio::test]
async fn paths_that_lead_out_or_into_the_executors_home_are_refused() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let home = world.dir("machine/executor")?;
    let config = json!({"workspace": world.path("machine"), "shell": {"mode": "full-access"}});
    world.write(home.join("executor.yaml"), config.to_string())?;
    let outside = world.write("outside.txt", "private")?;
    symlink(&outside, world.path("machine/link"))?;
    let run = world.longarm_executor(["run", "--join", &coordinator.invite("box").await?]);
    let _executor = run.env("LONGARM_EXECUTOR_HOME", &home).spawn("box")?;
    coordinator.online("box").await?;

    let outside = outside.display().to_string();
    for (path, reason) in [
        ("../outside.txt", "outside"),
        (&outside, "outside"),
        ("link", "outside"),
        ("executor/executor.yaml", "hidden"),
    ] {
        assert_says(&coordinator.tool("read_file", json!({"path": path})).await?, false, reason);
        assert_says(
            &coordinator.tool("write_file", json!({"path": path, "content": ""})).await?,
            false,
            reason,
        );
        let download = coordinator.request(Method::GET, "/v1/workspace/file").query(&[("path", path)]);
        assert_eq!(download.send().await?.status(), StatusCode::FORBIDDEN);
    }
    assert_says(&coordinator.tool("search_files", json!({"pattern": "*.yaml"})).await?, true, "No matches");
    assert_eq!(fs::read_to_string(outside)?, "private");
    world.finish()
}

#[tokio::test]
async fn two_edits_in_one_step_both_land_and_a_persons_edit_is_not_overwritten() -> Result<()> {
    let world = World::new()?;
    let edit = |old, new| ("str_replace", json!({"path": "link", "old_str": old, "new_str": new}));
    let model = ScriptedModel::start([
        Answer::calls([edit("one", "1"), edit("two", "2")]),
        Answer::text("edited"),
        Answer::call("write_file", json!({"path": "file", "content": "mine"})),
        Answer::text("stopped"),
    ])
    .await?;
    let coordinator = world.coordinator().model(&model).start().await?;
    let file = world.write(coordinator.workspace().join("file"), "one two")?;
    symlink("file", coordinator.workspace().join("link"))?;
    let conversation = coordinator.conversation(json!({})).await?;
    coordinator.say(&conversation, "edit").await?;
    assert_eq!(fs::read_to_string(&file)?, "1 2");

    fs::write(&file, "hers")?;
    coordinator.say(&conversation, "overwrite").await?;
    assert!(model.request(3).await?.last_results()[0].contains("changed since you last read it"));
    assert_eq!(fs::read_to_string(&file)?, "hers");
    world.finish()
}

#[tokio::test]
async fn a_five_gigabyte_log_is_read_and_tailed_in_flat_memory() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let executor = world.executor("box").join(&coordinator).await?;
    let mut log = File::create(executor.workspace().join("log"))?;
    log.write_all("early\n".repeat(20_000).as_bytes())?;
    log.seek(SeekFrom::Start(5 << 30))?;
    log.write_all(b"\nlate\nlast\n")?;

    let before = peak_memory(executor.process())?;
    assert_says(&coordinator.tool("read_file", json!({"path": "log"})).await?, true, "files.max_read_bytes");
    assert_eq!(
        coordinator.tool("read_file", json!({"path": "log", "start_line": 20_003})).await?["text"],
        "last\n"
    );
    assert_eq!(
        coordinator.tool("tail_file", json!({"path": "log", "lines": 2})).await?["text"],
        "late\nlast\n"
    );
    assert!(peak_memory(executor.process())? - before < 20 << 20);
    world.finish()
}

/// Only `command` and its descendants see a disk of this size at `folder`.
pub fn on_small_disk(command: Cmd, folder: &str, size: &str) -> Cmd {
    let mount = format!(r#"mount -t tmpfs -o size={size} none "$0" && exec "$@""#);
    command.under(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", &mount, folder])
}

#[tokio::test]
async fn a_full_disk_fails_the_call_and_leaves_the_old_file_whole() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let disk = world.dir("disk")?.display().to_string();
    let small = |command| on_small_disk(command, &disk, "256k");
    let _executor =
        world.executor("box").config(json!({"workspace": disk})).command(small).join(&coordinator).await?;
    assert_says(
        &coordinator.tool("write_file", json!({"path": "f", "content": "old\n"})).await?,
        true,
        "Created",
    );

    let big = "x".repeat(400_000);
    let diff = format!("--- a/f\n+++ b/f\n@@\n-old\n+new\n--- /dev/null\n+++ b/sub/g\n@@\n+{big}\n");
    for (tool, arguments) in [
        ("write_file", json!({"path": "f", "content": big})),
        ("append_file", json!({"path": "f", "content": big})),
        ("str_replace", json!({"path": "f", "old_str": "old", "new_str": big})),
        ("apply_patch", json!({"unified_diff": diff})),
    ] {
        assert_says(&coordinator.tool(tool, arguments).await?, false, "The disk is full");
    }
    let upload = coordinator.request(Method::PUT, "/v1/workspace/file?path=f").body(big).send().await?;
    assert_eq!(upload.status(), StatusCode::INSUFFICIENT_STORAGE);
    assert_eq!(coordinator.run("ls -A; cat f").await?["data"]["stdout"], "f\nold\n");
    world.finish()
}

#[tokio::test]
async fn a_patch_killed_partway_changes_every_file_or_none() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let mut executor = world.executor("box").join(&coordinator).await?;
    let mut diff = String::new();
    for number in 100..290 {
        world.write(executor.workspace().join(number.to_string()), "old\n")?;
        diff += &format!("--- a/{number}\n+++ b/{number}\n@@\n-old\n+new\n");
    }
    let (client, first) = (coordinator.client(), executor.workspace().join("100"));
    let call = tokio::spawn(async move { client.tool("apply_patch", json!({"unified_diff": diff})).await });
    within("the first file to change", async {
        while fs::read(&first).is_ok_and(|content| content == b"old\n") {
            tokio::task::yield_now().await;
        }
    })
    .await?;
    executor.restart().await?;
    let result = call.await??;

    let files = tree(executor.workspace())?;
    assert!(files.len() == 190 && files.values().all(|file| *file == files["100"]), "{result}");
    assert!(
        result["data"]["outcome"] == "unknown" || result["ok"] == true && files["100"].0 == b"new\n",
        "{result}"
    );
    world.finish()
}
