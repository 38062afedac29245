//! What the binaries do where Railway's variables are set.

use super::*;

#[tokio::test]
async fn data_is_refused_a_disk_that_will_vanish() -> Result<()> {
    let world = World::new()?;
    let serve = world.longarm(["serve"]);
    for marker in
        ["RAILWAY_ENVIRONMENT", "RAILWAY_ENVIRONMENT_NAME", "RAILWAY_ENVIRONMENT_ID", "RAILWAY_PROJECT_ID"]
    {
        let refused = serve.clone().env(marker, "production").output().await?;
        assert_fails(&refused, &["the database", "Attach a volume", "DATABASE_URL", marker]);
    }
    let serve = serve.env("RAILWAY_ENVIRONMENT_NAME", "production");
    let volume = world.dir("volume")?;
    let beside = serve.clone().env("RAILWAY_VOLUME_MOUNT_PATH", &volume).output().await?;
    assert_fails(&beside, &["Set LONGARM_HOME", &volume.to_string_lossy()]);
    let keyless = serve.env("DATABASE_URL", world.database().await?.url()).output().await?;
    assert_fails(&keyless, &["the secret key", "set LONGARM_SECRET_KEY"]);
    assert!(!world.path("longarm").exists());

    let unset = world.longarm(["config"]).env_remove("LONGARM_HOME").env("RAILWAY_PROJECT_ID", "1");
    let named = unset.env("RAILWAY_VOLUME_MOUNT_PATH", &volume).output().await?;
    assert!(named.stderr.contains(&*volume.join("longarm/longarm.yaml").to_string_lossy()), "{named:?}");
    world.finish()
}

/// A deployment with a PostgreSQL service and no volume, which has a new disk each time.
async fn deploy(
    world: &World,
    database: &Database,
    port: u16,
    more: &[(&str, String)],
) -> Result<(Process, Client)> {
    let serve = world.longarm(["serve"]).env_remove("LONGARM_LISTEN__HTTP").envs([
        ("LONGARM_HOME", world.path(format!("disk-{port}")).display().to_string()),
        ("LONGARM_TOKEN", TOKEN.into()),
        ("LONGARM_SECRET_KEY", SECRET_KEY.into()),
        ("RAILWAY_ENVIRONMENT", "production".into()),
        ("DATABASE_URL", database.url()),
        ("PORT", port.to_string()),
    ]);
    let process = serve.envs(more.iter().cloned()).spawn("deployment")?;
    let api = Client::new(format!("http://127.0.0.1:{port}"), TOKEN)?;
    process.until("be ready", || api.is_ready()).await?;
    Ok((process, api))
}

#[tokio::test]
async fn the_container_runs_commands_and_invites_carry_the_platforms_addresses() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let (port, target) = (world.free_port()?, world.free_port()?);
    let platform = [
        ("LONGARM_LISTEN__EXECUTORS", String::new()),
        ("LONGARM_LISTEN__ALLOWED_HOSTS", "own.test".into()),
        ("RAILWAY_PRIVATE_DOMAIN", "private.test".into()),
        ("RAILWAY_PUBLIC_DOMAIN", "public.test".into()),
        ("RAILWAY_TCP_PROXY_DOMAIN", "proxy.test".into()),
        ("RAILWAY_TCP_PROXY_PORT", "15140".into()),
        ("RAILWAY_TCP_APPLICATION_PORT", target.to_string()),
    ];
    let invite = |api: &Client| {
        let command = world.longarm(["executors", "invite", "home", "--json"]);
        command.env("LONGARM_URL", api.url()).env("LONGARM_TOKEN", TOKEN)
    };
    let (first, api) = deploy(&world, &database, port, &platform).await?;
    assert_eq!(api.run("echo here").await?["executors"], json!(["local"]));
    let expected = json!([format!("private.test:{target}"), "proxy.test:15140", "https://public.test"]);
    assert_eq!(invite(&api).json().await?["addresses"], expected);
    tokio::net::TcpStream::connect(("127.0.0.1", target)).await?;
    for (host, status) in
        [("healthcheck.railway.app", 200), ("public.test", 200), ("own.test", 200), ("other.test", 403)]
    {
        let response = api.request(Method::GET, "/v1/status").header("host", host).send().await?;
        assert_eq!(response.status(), status, "{host}");
    }
    first.signal(Signal::TERM)?;
    first.wait().await?;

    // With only a TCP proxy, PORT is its target.
    let port = world.free_port()?;
    let platform = [
        ("RAILWAY_TCP_PROXY_DOMAIN", "127.0.0.1".to_owned()),
        ("RAILWAY_TCP_PROXY_PORT", port.to_string()),
        ("RAILWAY_TCP_APPLICATION_PORT", port.to_string()),
    ];
    let (_second, api) = deploy(&world, &database, port, &platform).await?;
    assert_eq!(api.run("echo here").await?["executors"], json!(["local"]));
    let invitation = invite(&api).json().await?;
    assert_eq!(invitation["addresses"], json!([api.url()]));
    let join = world.longarm_executor(["run"]).env("LONGARM_JOIN", text(&invitation["invite"]));
    let join = join.env("RAILWAY_ENVIRONMENT", "production");
    assert_fails(&join.output().await?, &["the invite works once", "Attach a volume"]);
    let _home = join.env("RAILWAY_VOLUME_MOUNT_PATH", world.path("longarm-executor")).spawn("home")?;
    api.online("home").await?;
    world.finish()
}
