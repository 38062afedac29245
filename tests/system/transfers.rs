//! Uploads, downloads, `longarm cp`, and the tools that move files.

use std::{fs, os::unix::fs::PermissionsExt};

use longarm_tests::prelude::*;

use crate::files::{assert_says, peak_memory, tree};

const SIZE: u64 = 24 << 20;

fn noise(size: u64) -> Vec<u8> {
    let mut block = vec![0; 1_000_003];
    fastrand::Rng::with_seed(1).fill(&mut block);
    let mut bytes = block.repeat(size as usize / block.len() + 1);
    bytes.truncate(size as usize);
    bytes
}

/// Lets most of a file pass, and returns with the relay frozen.
async fn most_of_it(relay: &Relay) -> Result<()> {
    relay.freeze_after(SIZE * 3 / 4);
    until("most of the file to pass", async || Ok(relay.is_frozen())).await
}

/// What was in flight is sent twice, but not what had arrived.
#[track_caller]
fn assert_resumed(carried: u64) {
    assert!(carried < SIZE * 7 / 4, "{carried} bytes for a file of {SIZE}");
}

#[tokio::test]
async fn cp_copies_folders_to_between_and_from_executors() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let _far = world.executor("far").join(&coordinator).await?;
    world.write("here/project/empty", "")?;
    world.write("here/project/a b/ünï&=?.bin", noise(700_000))?;
    fs::set_permissions(world.write("here/project/run", "echo hi")?, fs::Permissions::from_mode(0o755))?;
    let cp = |args: &[&str]| coordinator.cli(["cp"]).args(args).dir(world.path("here"));

    cp(&["-r", "project", "local:"]).ok().await?;
    cp(&["-r", "local:project", "far:copy"]).ok().await?;
    cp(&["-r", "far:copy", "back"]).ok().await?;
    assert_eq!(tree(&world.path("here/back"))?, tree(&world.path("here/project"))?);
    cp(&["-r", "project/.", "far:copy"]).ok().await?;
    cp(&["-r", "far:copy/.", "back"]).ok().await?;
    assert_eq!(tree(&world.path("here/back"))?, tree(&world.path("here/project"))?);
    let from_offset = coordinator.request(Method::GET, "/v1/workspace/file?path=project/run&offset=1");
    assert_eq!(from_offset.send().await?.status(), StatusCode::BAD_REQUEST);
    cp(&["far:copy/run", "."]).ok().await?;
    assert_eq!(fs::read_to_string(world.path("here/run"))?, "echo hi");

    for (args, code, reason) in [
        (["project", "far:"], 1, "Add -r"),
        (["far:nothing", "."], 1, "does not exist"),
        (["run", "far:../run"], 1, "outside the workspace"),
        (["run", "nobody:"], 1, "nobody"),
        (["run", "walk"], 2, "NAME:PATH"),
    ] {
        let output = cp(&args).output().await?;
        assert!(output.code == Some(code) && output.stderr.contains(reason), "{args:?}: {}", output.stderr);
    }
    world.finish()
}

#[tokio::test]
async fn cp_goes_on_after_it_is_killed_or_its_connection_is_cut() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let relay = Relay::start(coordinator.http_port()).await?;
    let url = format!("http://127.0.0.1:{}", relay.port());
    let cp = |from, to| coordinator.cli(["cp", from, to]).env("LONGARM_URL", &url).dir(world.path("here"));
    let content = noise(SIZE);
    world.write("here/big", &content)?;

    for (from, to, arrives) in [
        ("big", "local:big", coordinator.workspace().join("big")),
        ("local:big", "back", world.path("here/back")),
    ] {
        for kill in [true, false] {
            let before = relay.carried();
            let mut copying = cp(from, to).spawn("cp")?;
            most_of_it(&relay).await?;
            assert!(!arrives.exists());
            if kill {
                copying.kill().await?;
            }
            relay.cut();
            relay.thaw();
            if kill {
                copying = cp(from, to).spawn("cp")?;
            }
            assert!(copying.wait().await?.success(), "{}", copying.log());
            assert!(fs::read(&arrives)? == content);
            assert_resumed(relay.carried() - before);
            fs::remove_file(&arrives)?;
        }
        fs::write(&arrives, &content)?;
    }
    assert_eq!(tree(&world.path("here"))?.len() + tree(coordinator.workspace())?.len(), 3);
    world.finish()
}

#[tokio::test]
async fn cp_starts_over_where_the_source_has_changed_since_it_was_killed() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let relay = Relay::start(coordinator.http_port()).await?;
    let url = format!("http://127.0.0.1:{}", relay.port());
    let (here, there) = (world.dir("here")?, coordinator.workspace().to_owned());
    let mut content = noise(SIZE);

    // The second new content is also shorter than the part that had arrived.
    for (from, to, source, arrives, length) in [
        ("big", "local:up", here.join("big"), there.join("up"), SIZE),
        ("local:big", "down", there.join("big"), here.join("down"), 1000),
    ] {
        let cp = coordinator.cli(["cp", from, to]).env("LONGARM_URL", &url).dir(&here);
        fs::write(&source, &content)?;
        let copying = cp.spawn("cp")?;
        most_of_it(&relay).await?;
        copying.kill().await?;
        relay.cut();
        relay.thaw();
        content[0] ^= 1;
        fs::write(&source, &content[..length as usize])?;
        cp.ok().await?;
        assert!(fs::read(&arrives)? == fs::read(&source)?);
    }
    assert_eq!(tree(&here)?.len() + tree(&there)?.len(), 4);
    world.finish()
}

#[tokio::test]
async fn an_upload_is_verified_and_lands_in_uploads() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let conversation = coordinator.conversation(json!({})).await?;
    let put = |name: &str| {
        coordinator
            .request(Method::PUT, &format!("/v1/conversations/{conversation}/uploads/{name}"))
            .body("abc")
            .send()
    };

    assert_eq!(
        put(&format!("a.txt?sha256={}", "0".repeat(64))).await?.status(),
        StatusCode::UNPROCESSABLE_ENTITY
    );
    assert_eq!(put("a.txt?checksum_follows=sha256").await?.status(), StatusCode::UNPROCESSABLE_ENTITY);
    assert_eq!(put("a.txt?checksum_follows=xxh128").await?.status(), StatusCode::UNPROCESSABLE_ENTITY);
    assert_eq!(put("a.txt?checksum_follows=md5").await?.status(), StatusCode::BAD_REQUEST);
    assert_eq!(put("a.txt?upload_id=mine").await?.status(), StatusCode::BAD_REQUEST);
    assert_eq!(put("..%2Fa.txt").await?.status(), StatusCode::BAD_REQUEST);
    assert!(tree(coordinator.workspace())?.is_empty());
    let uploaded: Value = put("a.txt").await?.json().await?;
    assert_eq!(uploaded["sha256"], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!(
        coordinator.tool("read_file", json!({"path": "/mnt/user-data/uploads/a.txt"})).await?["text"],
        "abc"
    );
    assert_eq!(
        coordinator.anonymous(Method::GET, "/v1/workspace/file?path=uploads/a.txt").send().await?.status(),
        StatusCode::UNAUTHORIZED
    );
    world.finish()
}

#[tokio::test]
async fn transfer_file_resumes_after_a_cut_link_and_a_killed_coordinator() -> Result<()> {
    let world = World::new()?;
    let call = |to| Answer::call("transfer_file", json!({"from": "near:big", "to": to}));
    let model = ScriptedModel::start([
        call("far:cut/"),
        Answer::text("done"),
        call("far:killed/"),
        Answer::text("done"),
    ])
    .await?;
    let mut coordinator = world.coordinator().model(&model).no_local_executor().start().await?;
    let near = world.executor("near").join(&coordinator).await?;
    let far = world.executor("far").on(&world.host().await?).join(&coordinator).await?;
    let (relay, content) = (far.relay().context("no relay")?, noise(SIZE));
    world.write(near.workspace().join("big"), &content)?;

    for (folder, request) in [("cut", 1), ("killed", 3)] {
        let before = relay.carried();
        let turn = coordinator.send(&coordinator.conversation(json!({})).await?, "copy").await?;
        most_of_it(relay).await?;
        if folder == "killed" {
            coordinator.restart().await?;
        }
        relay.cut();
        relay.thaw();
        assert_eq!(coordinator.turn(&turn).await?["status"], "done");
        let result = model.request(request).await?.last_results().concat();
        assert!(result.contains("checksum verified"), "{result}");
        assert!(fs::read(far.workspace().join(folder).join("big"))? == content);
        assert_resumed(relay.carried() - before);
    }
    assert_eq!(tree(far.workspace())?.len(), 2);
    world.finish()
}

#[tokio::test]
async fn a_large_file_on_a_remote_host_is_streamed_to_the_user_through_any_replica() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::call("send_file", json!({"path": "big.mp4", "message": "the film"})),
        Answer::text("sent"),
    ])
    .await?;
    let database = world.database().await?;
    let replica = || world.coordinator().database(&database).model(&model).no_local_executor().start();
    let (holder, other) = (replica().await?, replica().await?);
    let far = world.executor("far").on(&world.host().await?).join(&holder).await?;
    let (relay, content) = (far.relay().context("no relay")?, noise(SIZE));
    world.write(far.workspace().join("big.mp4"), &content)?;

    other.online("far").await?;
    let memory = peak_memory(far.process())?;
    let conversation = other.conversation(json!({})).await?;
    let turn = other.send(&conversation, "send it").await?;
    most_of_it(relay).await?;
    relay.cut();
    relay.thaw();
    assert_eq!(other.turn(&turn).await?["text"], "sent");
    assert!(peak_memory(far.process())? - memory < SIZE * 2 / 3);
    other.cli(["cp", "far:big.mp4", "far:twin.mp4"]).ok().await?;
    assert!(fs::read(far.workspace().join("twin.mp4"))? == content);
    far.kill().await?;

    let files = holder.get(&format!("/v1/conversations/{conversation}/files")).await?;
    let [file] = &files["files"].as_array().context("no files")?[..] else { bail!("{files}") };
    assert_eq!((&file["caption"], &file["media_type"]), (&json!("the film"), &json!("video/mp4")));
    let part = holder
        .request(Method::GET, file["url"].as_str().context("no url")?)
        .header("Range", "bytes=262140-262149");
    assert_eq!(part.send().await?.bytes().await?, content[262_140..262_150]);
    holder
        .cli(["cp", "--sent", file["id"].as_str().context("no id")?, "."])
        .dir(world.dir("saved")?)
        .ok()
        .await?;
    assert!(fs::read(world.path("saved/big.mp4"))? == content);
    world.finish()
}

#[tokio::test]
async fn present_files_takes_only_what_is_really_in_outputs_and_within_the_limit() -> Result<()> {
    let world = World::new()?;
    let coordinator =
        world.coordinator().config(json!({"calls": {"max_sent_file_bytes": 100}})).start().await?;
    coordinator.run("mkdir outputs; echo '<p>' > outputs/a.html; seq 99 > outputs/long; echo x > notes; ln -s ../notes outputs/link").await?;
    let present = |path| {
        coordinator.tool("present_files", json!({"filepaths": ["/mnt/user-data/outputs/a.html", path]}))
    };
    for (path, reason) in [
        ("notes", "not in outputs/"),
        ("outputs/../notes", "not in outputs/"),
        ("outputs/link", "not in outputs/"),
        ("outputs/none", "does not exist"),
        ("outputs/long", "calls.max_sent_file_bytes"),
    ] {
        assert_says(&present(path).await?, false, reason);
    }
    let sent = present("outputs/a.html").await?;
    let page = coordinator
        .request(Method::GET, sent["data"]["files"][0]["url"].as_str().context("no url")?)
        .send()
        .await?;
    assert!(page.headers()["content-disposition"].to_str()?.starts_with("attachment; filename=\"a.html\""));
    assert_eq!(page.text().await?, "<p>\n");
    world.finish()
}

#[tokio::test]
async fn a_path_that_is_too_long_is_named_as_such_and_not_taken_for_a_broken_link() -> Result<()> {
    let world = World::new()?;
    let api = world.coordinator().start().await?;
    let sent = api.tool("send_file", json!({"path": "é".repeat(4000)})).await?;
    assert!(sent["text"].as_str().is_some_and(|text| text.contains("too long")), "{sent}");
    world.finish()
}
