//! The error that a server ends with, where logs are JSON.

use super::*;

#[tokio::test]
async fn the_error_that_a_server_ends_with_is_a_json_line_which_up_reads_back() -> Result<()> {
    let world = World::new()?;
    let as_json = |command: Cmd| command.env("LONGARM_LOG_FORMAT", "json").env("LONGARM_LOG", "off");
    let settings = world.write("longarm/longarm.yaml", "mistake: 1")?;
    world.write("longarm-executor/executor.yaml", "mistake: 1")?;
    for server in [world.longarm(["serve"]), world.longarm_executor(["run"])] {
        let ended = as_json(server).output().await?;
        let line: Value = serde_json::from_str(&ended.stderr).context(ended.stderr.clone())?;
        assert_eq!((ended.code, text(&line["level"])), (Some(1), "ERROR"));
        assert!(text(&line["message"]).contains("unknown key `mistake`"), "{line}");
    }

    // Only the server finds this mistake, so the command has it from the log.
    let fallback = json!({"deliberate": {"fallback": ["absent"]}});
    let database_url = format!("postgres://127.0.0.1:{}/unused", world.free_port()?);
    world.write(settings, json!({"cognition": fallback, "database_url": database_url}).to_string())?;
    let said = as_json(world.longarm(["up"])).output().await?.stderr;
    assert!(said.contains("error: the server did not start: a `fallback` under `cognition`"), "{said}");
    world.finish()
}
