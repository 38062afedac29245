//! What `service install --print` gives.

use longarm_tests::prelude::*;

use super::{KEY, ODD, assert_has, complaint};

const PLIST_TO_JSON: &str =
    "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";

#[tokio::test]
async fn a_launchd_job_holds_odd_paths_as_text_and_no_secret() -> Result<()> {
    let world = World::new()?;
    let (home, workspace) = (world.path(ODD), world.path("work").join(ODD));
    let print = world.longarm_executor(["service", "install", "--print", "launchd", "--workspace", ODD]);
    let print = print.env("LONGARM_EXECUTOR_HOME", &home).env("PATH", format!("/{ODD}:.:/bin"));
    let text = print.env("LONGARM_JOIN", KEY).env("OTEL_EXPORTER_OTLP_HEADERS", KEY).ok().await?;
    let job = world.command("python3").args(["-c", PLIST_TO_JSON]).stdin(text.as_str()).json().await?;

    let program = &binaries()?.executor;
    assert_eq!(job["ProgramArguments"], json!([program, "service", "exec", "run", "--workspace", workspace]));
    let variables = json!({"LONGARM_EXECUTOR_HOME": home, "PATH": format!("/{ODD}:/bin")});
    assert_eq!((&job["EnvironmentVariables"], &job["AbandonProcessGroup"]), (&variables, &json!(true)));
    assert!(!text.contains(KEY) && !home.exists(), "{text}");

    let text = world.longarm(["service", "install", "--print", "launchd"]).ok().await?;
    let job = world.command("python3").args(["-c", PLIST_TO_JSON]).stdin(text).json().await?;
    assert_eq!(job["KeepAlive"], json!({"SuccessfulExit": false}), "`longarm down` must last");
    world.finish()
}

#[tokio::test]
async fn a_unit_leads_back_to_an_embedded_executor_and_takes_no_line_from_a_path() -> Result<()> {
    let world = World::new()?;
    let print = world.longarm(["executor", "service", "install", "--print"]);
    assert_has(&print.ok().await?, &["longarm executor service exec run\n", "\nKillMode=process\n"]);
    let print = print.env("LONGARM_EXECUTOR_HOME", world.path("a\nExecStartPre=/bin/false"));
    assert_has(&complaint(print).await?, &["control characters"]);
    world.finish()
}
