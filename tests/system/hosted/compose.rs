//! `deploy/compose.yaml`, as the real Docker Compose reads it.

use std::fs;

use super::*;

#[tokio::test]
#[ignore = "downloads Docker Compose from conda-forge"]
async fn the_compose_file_is_valid_and_keeps_the_owners_secrets_from_executors() -> Result<()> {
    let world = World::new()?;
    let program = peers::conda(&["docker-compose=5"]).await?.join("bin/docker-compose");
    let file = world.write("deploy/compose.yaml", fs::read(repository().join("deploy/compose.yaml"))?)?;
    let config = world.command(program).arg("--file").arg(file).arg("config");
    config.clone().arg("--quiet").ok().await?;

    let secrets = format!(
        "POSTGRES_PASSWORD=password\nLONGARM_TOKEN={TOKEN}\nLONGARM_SECRET_KEY={SECRET_KEY}\n\
         LONGARM_POOL_SECRET={POOL_SECRET}\nOPENAI_API_KEY=key\n"
    );
    world.write("deploy/.env", secrets)?;
    let project = config.arg("--format=json").json().await?;
    let [coordinator, executor] = ["coordinator", "executor"].map(|name| &project["services"][name]);
    let given = &coordinator["environment"];
    assert_eq!([&given["LONGARM_SECRET_KEY"], &given["OPENAI_API_KEY"]], [SECRET_KEY, "key"]);
    assert_eq!(given["LONGARM_DATABASE_URL"], "postgres://longarm:password@postgres/longarm");
    assert_eq!(coordinator["ports"][0]["host_ip"], "127.0.0.1");
    assert_eq!(executor["environment"], json!({"LONGARM_POOL_SECRET": POOL_SECRET}));
    assert_eq!(executor["networks"], json!({"default": null}));
    assert_eq!(project["services"]["postgres"]["networks"], json!({"database": null}));

    // Any of these would stop `--scale`, or have members share a home.
    assert!(executor["container_name"].is_null() && executor["ports"].is_null());
    assert!(items(&executor["volumes"]).all(|it| it["source"].is_null() || it["read_only"] == true));
    let drain =
        drain_seconds(&fs::read_to_string(repository().join("deploy/compose/executor/executor.yaml"))?)?;
    let grace: jiff::SignedDuration = text(&executor["stop_grace_period"]).parse()?;
    assert!(grace.as_secs().unsigned_abs() >= drain + 30);
    world.finish()
}
