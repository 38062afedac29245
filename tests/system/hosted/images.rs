//! The images, under Podman. docs/hosted.md says how to run this on a real Debian base.

use std::fs;

use super::{podman::Podman, *};
use crate::main_job::{BROKEN, FIXED, TEST, programmer};

/// What `deploy/compose.yaml` and the manifests ask for.
const CONFINED: &str = "--read-only --tmpfs=/tmp --cap-drop=all --security-opt=no-new-privileges";
const USER: &str = "Uid:\t10001\t10001\t10001\t10001";

#[tokio::test]
#[ignore = "needs podman, runc, tini, and Debian's PostgreSQL and Python"]
async fn the_images_build_and_do_the_main_job() -> Result<()> {
    let world = World::new()?;
    let podman = Podman::start(&world).await?;
    podman.build("longarm-executor", Some("executor"), false).await?;
    the_compiler_got_the_sources_and_no_secret(&world)?;
    podman.build("longarm", Some("coordinator"), true).await?;
    podman.build("longarm-standalone", None, true).await?;
    tokio::try_join!(
        two_containers_fix_a_project(&world, &podman),
        one_keeps_a_volume_of_roots(&world, &podman)
    )?;
    world.finish()
}

fn the_compiler_got_the_sources_and_no_secret(world: &World) -> Result<()> {
    let files = fs::read_to_string(world.path("podman/report/files"))?;
    let files: Vec<_> = files.lines().collect();
    assert!(!files.iter().any(|file| file.ends_with(".env")));
    let mut wanted: Vec<PathBuf> =
        ["Cargo.toml", "Cargo.lock", "common", "coordinator", "executor", "proto", "tests"]
            .map(Into::into)
            .into();
    while let Some(path) = wanted.pop() {
        assert!(files.contains(&&*path.to_string_lossy()), ".dockerignore leaves out {path:?}");
        let inside = fs::read_dir(world.path("podman/context").join(&path)).into_iter().flatten().flatten();
        wanted.extend(inside.map(|entry| path.join(entry.file_name())));
    }
    Ok(())
}

/// Like Docker's and containerd's default profiles, and unlike Podman's, it allows no namespaces.
fn seccomp_profile(world: &World) -> Result<PathBuf> {
    let new_user =
        json!({"index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": 0x1000_0000, "valueTwo": 0x1000_0000});
    let profile = json!({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
        {"action": "SCMP_ACT_ERRNO", "names": ["unshare", "setns", "mount"]},
        {"action": "SCMP_ACT_ERRNO", "names": ["clone"], "args": [new_user]},
        {"action": "SCMP_ACT_ERRNO", "names": ["clone3"], "errnoRet": 38},
    ]});
    world.write("seccomp.json", profile.to_string())
}

/// With the Compose file's settings, and loopback ports in place of its network.
async fn two_containers_fix_a_project(world: &World, podman: &Podman) -> Result<()> {
    let model = ScriptedModel::answering(programmer).await?;
    let [http, executors] = [world.free_port()?, world.free_port()?].map(|port| format!("127.0.0.1:{port}"));
    let run = |name: &str, home: &str| {
        let settings = world.path("podman/context/deploy/compose").join(name);
        podman
            .command(["run", "--network=host", "--name", name, "--volume", home])
            .args(CONFINED.split(' '))
            .arg(format!("--volume={}:/etc/longarm:ro", settings.display()))
            .arg(format!("--env=LONGARM_POOL_SECRET={POOL_SECRET}"))
    };
    let executor = run("executor", "/var/lib/longarm-executor")
        .arg(format!("--security-opt=seccomp={}", seccomp_profile(world)?.display()))
        .arg(format!("--env=LONGARM_EXECUTOR_CONNECT__ADDRESSES={executors}"))
        .arg("longarm-executor")
        .spawn("executor")?;
    let variables = [
        format!("LONGARM_DATABASE_URL={}", world.database().await?.url()),
        format!("LONGARM_LISTEN__HTTP={http}"),
        format!("LONGARM_LISTEN__EXECUTORS={executors}"),
        format!("LONGARM_MODELS__DEFAULT={}", model.config(Api::Chat)),
        format!("LONGARM_TOKEN={TOKEN}"),
        "LONGARM_TIMEZONE=Europe/Berlin".into(),
        "HF_HUB_OFFLINE=1".into(),
    ];
    let coordinator = run("coordinator", "/var/lib/longarm")
        .args(variables.map(|variable| format!("--env={variable}")))
        .arg("longarm")
        .spawn("coordinator")?;
    let api = Client::new(format!("http://{http}"), TOKEN)?;
    coordinator.until("be ready", || api.is_ready()).await?;
    executor.logged("connected to the coordinator").await?;
    for name in ["coordinator", "executor"] {
        podman.healthy(name).await?;
        let init = podman.command(["exec", name, "cat", "/proc/1/status"]).ok().await?;
        assert!(init.contains("Name:\ttini") && init.contains(USER), "{init}");
    }
    assert_eq!(api.get("/v1/executors").await?["executors"][0]["sandbox"], "landlock");

    let ask = podman.command(["exec", "coordinator", "longarm", "ask"]);
    let said = ask.arg("!echo shared > /tmp/note; cat /tmp/note; echo $PWD").ok().await?;
    assert!(said.contains("shared\n/var/lib/longarm-executor/workspace/"), "{said}");
    for hidden in ["/proc/1/environ", "/var/lib/longarm-executor/identity.json"] {
        let result = api.run(&format!("cat {hidden}")).await?;
        assert!(text(&result["data"]["stderr"]).contains("Permission denied"), "{result}");
    }

    let conversation = api.conversation(json!({})).await?;
    for (path, content) in [("calc.py", BROKEN), ("test_calc.py", TEST)] {
        let call = json!({"arguments": {"path": path, "content": content}, "conversation": conversation});
        api.post("/v1/tools/write_file", call).await?;
    }
    let turn = api.say(&conversation, "Make the test pass.").await?;
    assert!(text(&turn["text"]).ends_with("the test passes."), "{turn}");
    let file = format!("/var/lib/longarm-executor/workspace/{conversation}/calc.py");
    assert_eq!(podman.command(["exec", "executor", "cat", &file]).ok().await?, FIXED);

    for (name, process) in [("executor", &executor), ("coordinator", &coordinator)] {
        podman.command(["stop", "--time=80", name]).ok().await?;
        assert_eq!(process.wait().await?.code(), Some(0), "{name}");
    }
    assert!(executor.log().contains("draining"));
    Ok(())
}

/// As on Railway, with the embedded database.
async fn one_keeps_a_volume_of_roots(world: &World, podman: &Podman) -> Result<()> {
    let run = podman
        .command(["run", "--network=none", "--env=RAILWAY_ENVIRONMENT_NAME=production", "--env=PORT=8080"])
        .args(["--env=RAILWAY_VOLUME_MOUNT_PATH=/data", "--env=HF_HUB_OFFLINE=1"])
        .arg(format!("--volume={}:/data", world.dir("volume")?.display()));
    assert_fails(&run.clone().arg("longarm-standalone").output().await?, &["RAILWAY_RUN_UID=0"]);

    for (name, expected) in [("first", "1\n"), ("second", "2\n")] {
        let deployment = run.clone().args(["--user=0", "--name", name, "longarm-standalone"]).spawn(name)?;
        deployment.logged("is ready at").await?;
        podman.healthy(name).await?;
        let line =
            "echo >> deployments; python3 -c 'print(len(open(\"deployments\").read()))'; cat /proc/1/status";
        let said = podman
            .command(["exec", "--env=LONGARM_URL=http://127.0.0.1:8080", name, "longarm", "exec", "--", line])
            .ok()
            .await?;
        assert!(said.starts_with(expected) && said.contains(USER), "{said}");
        // Railway's default is to give no warning.
        podman.command(["rm", "--force", "--time=0", name]).ok().await?;
    }
    assert!(world.path("volume/longarm").is_dir());
    Ok(())
}
