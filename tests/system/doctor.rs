//! `longarm doctor`.

use longarm_tests::prelude::*;

#[tokio::test]
async fn doctor_shows_each_executors_sandbox_and_path_and_goes_on_past_a_failure() -> Result<()> {
    let world = World::new()?;
    let model = json!({"base_url": format!("http://127.0.0.1:{}/v1", world.free_port()?), "model": "absent"});
    world.write("longarm/longarm.yaml", json!({"models": {"default": model}}).to_string())?;
    world.longarm(["up"]).ok().await?;

    let report = world.longarm(["doctor"]).output().await?;
    assert_eq!(report.code, Some(1));
    for expected in ["embedded PostgreSQL", "executor local", "sandbox ", "PATH: ", "FAIL  model", "refused"]
    {
        assert!(report.stdout.contains(expected), "{expected}: {report:?}");
    }

    world.write("longarm/longarm.yaml", "modles: {}")?;
    let report = world.longarm(["doctor"]).output().await?;
    for expected in ["FAIL  config", "`models`", "has changed", "executor local"] {
        assert!(report.stdout.contains(expected), "{expected}: {report:?}");
    }
    world.finish()
}

#[tokio::test]
async fn doctor_names_the_programs_that_an_executors_tools_lack() -> Result<()> {
    let world = World::new()?;
    let config = json!({"local_executor": {"workspace": world.path("work")}});
    world.write("longarm/longarm.yaml", config.to_string())?;
    std::os::unix::fs::symlink("/bin/bash", world.dir("programs")?.join("bash"))?;
    world.longarm(["up"]).env("PATH", world.path("programs")).ok().await?;
    let report = world.longarm(["doctor"]).ok().await?;
    assert!(report.contains("lacks python3, so it does not offer execute_python"), "{report}");
    world.finish()
}
