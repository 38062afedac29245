//! The coordinator and a PostgreSQL that it does not run: outages, replicas, TLS and PgBouncer.

use std::fs;

use futures_util::future::try_join_all;
use longarm_tests::prelude::*;
use rustix::process::getuid;

const NOBODY: u32 = 65534;

async fn until_not_ready(coordinator: &Coordinator) -> Result<()> {
    until("/readyz to fail", async || Ok(!coordinator.is_ready().await)).await?;
    assert_eq!(coordinator.anonymous(Method::GET, "/healthz").send().await?.status(), StatusCode::OK);
    Ok(())
}

#[tokio::test]
async fn a_turn_rides_out_a_crash_of_postgresql_and_its_command_runs_once() -> Result<()> {
    let world = World::new()?;
    let mut postgres = world.postgres().await?;
    let database = postgres.database().await?;
    let command = "echo ran >> runs; until [ -e go ]; do sleep 0.05; done; echo finished; touch ended";
    let call = Answer::call("run_command", json!({"command": command, "timeout": 300}));
    let model = ScriptedModel::start([call, Answer::text("done")]).await?;
    let coordinator = world.coordinator().database(&database).model(&model).start().await?;
    let conversation = coordinator.conversation(json!({})).await?;
    let turn = coordinator.send(&conversation, "work").await?;
    let file = |name| coordinator.workspace().join(name);
    until("the command to start", async || Ok(file("runs").exists())).await?;

    postgres.kill().await?;
    until_not_ready(&coordinator).await?;
    let refused = coordinator.request(Method::POST, "/v1/conversations").json(&json!({})).send().await?;
    assert_eq!(refused.status(), StatusCode::SERVICE_UNAVAILABLE);
    assert!(refused.headers().contains_key("retry-after"));
    fs::write(file("go"), "")?;
    until("the command to end", async || Ok(file("ended").exists())).await?;

    postgres.start().await?;
    coordinator.ready().await?;
    assert_eq!(coordinator.turn(&turn).await?["text"], "done");
    assert_eq!(fs::read_to_string(file("runs"))?, "ran\n");
    assert!(model.request(1).await?.results()[0].contains("finished"));
    assert_eq!(model.requests().len(), 2);
    world.finish()
}

#[tokio::test]
async fn a_silent_database_gives_errors_not_hangs_and_its_return_declares_nobody_dead() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let relay = Relay::start(database.port()).await?;
    let config = json!({"database_url": database.url_through(relay.port())});
    let replica = || world.coordinator().config(config.clone()).no_local_executor().start();
    let replicas = try_join_all([replica(), replica()]).await?;

    relay.freeze();
    until_not_ready(&replicas[0]).await?;
    let request = replicas[0].request(Method::GET, "/v1/secrets").send();
    assert_eq!(within("an answer", request).await??.status(), StatusCode::SERVICE_UNAVAILABLE);
    let overdue = "SELECT count(*) FROM replicas WHERE heartbeat_at < now() - interval '9 s'";
    until("both to be overdue", async || Ok(database.sql(overdue).await? == "2")).await?;

    relay.cut();
    relay.thaw();
    for replica in &replicas {
        replica.ready().await?;
        assert_eq!(replica.get("/v1/status").await?["replicas"], 2);
        assert!(!replica.process().log().contains("silent for"));
    }
    world.finish()
}

#[tokio::test]
async fn with_several_hosts_it_moves_to_the_next_when_one_goes_away() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let (first, second) = (Relay::start(database.port()).await?, Relay::start(database.port()).await?);
    let url = database.url_through(second.port()).replace('@', &format!("@127.0.0.1:{},", first.port()));
    let config = json!({"database_url": format!("{url}?target_session_attrs=read-write")});
    let coordinator = world.coordinator().config(config).start().await?;
    assert_eq!(second.carried(), 0);

    drop(first);
    assert_eq!(coordinator.cli(["exec", "--", "echo", "moved"]).ok().await?, "moved\n");
    assert_ne!(second.carried(), 0);
    world.finish()
}

#[tokio::test]
async fn replicas_may_share_a_home_folder_or_have_none_to_write_to() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let mut replicas = Vec::new();
    for home in [world.path("shared"), world.path("shared"), "/proc/self/nowhere".into()] {
        let serve = world.longarm(["serve"]).env("LONGARM_HOME", home).envs([
            ("LONGARM_DATABASE_URL", &*database.url()),
            ("LONGARM_TOKEN", TOKEN),
            ("LONGARM_SECRET_KEY", SECRET_KEY),
            ("LONGARM_LISTEN__HTTP", "127.0.0.1:0"),
            ("LONGARM_LISTEN__EXECUTORS", "127.0.0.1:0"),
        ]);
        let replica = serve.spawn("replica")?;
        replica.logged("is ready").await?;
        replicas.push(replica);
    }
    assert_eq!(database.sql("SELECT count(DISTINCT seat) FROM replicas").await?, "3");
    world.finish()
}

#[tokio::test]
async fn a_server_that_starts_before_its_database_waits_for_it() -> Result<()> {
    let world = World::new()?;
    let mut postgres = world.postgres().await?;
    let database = postgres.database().await?;
    postgres.stop().await?;
    let patient = json!({"database": {"timeout": 90}});
    let coordinator =
        world.coordinator().database(&database).config(patient).no_local_executor().spawn().await?;
    coordinator.process().logged("waiting for the database").await?;
    postgres.start().await?;
    coordinator.ready().await?;
    world.finish()
}

#[tokio::test]
async fn replicas_that_start_together_migrate_once_and_share_one_authority() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let replicas = (0..4).map(|_| world.coordinator().database(&database).no_local_executor().start());
    let replicas = try_join_all(replicas).await?;
    assert_eq!(replicas.iter().filter(|it| it.process().log().contains("migrated the schema")).count(), 1);

    // Each forwards to the one that holds the link, which takes certificates from one authority.
    let _executor = world.executor("home").join(&replicas[0]).await?;
    for replica in &replicas {
        replica.online("home").await?;
        assert_eq!(replica.run("echo hello").await?["data"]["stdout"], "hello\n");
    }
    world.finish()
}

#[tokio::test]
async fn a_replica_with_another_secret_key_or_an_older_schema_refuses_to_start() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let replica = || world.coordinator().database(&database).no_local_executor();
    let first = replica().start().await?;
    let refuses = async |builder: CoordinatorBuilder, reason: &str| {
        let replica = builder.spawn().await?;
        assert_eq!(replica.process().wait().await?.code(), Some(1));
        replica.process().logged(reason).await
    };
    refuses(replica().env("LONGARM_SECRET_KEY", "ab".repeat(32)), "LONGARM_SECRET_KEY to the same value")
        .await?;
    database.sql("INSERT INTO longarm_migrations VALUES (9000)").await?;
    refuses(replica(), "A newer longarm has used it").await?;
    assert_eq!(first.get("/v1/status").await?["replicas"], 1);
    world.finish()
}

#[tokio::test]
async fn sslmode_and_sslrootcert_mean_what_they_mean_to_libpq() -> Result<()> {
    const CERTIFICATES: &str = "
        key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        for ca in ca other; do openssl req -x509 $key -subj /CN=$ca -keyout $ca.key -out $ca.crt; done
        for name in server longarm; do
            openssl req -new $key -subj /CN=$name -keyout $name.key | openssl x509 -req -CA ca.crt -CAkey ca.key \
                -extfile <(echo subjectAltName=DNS:localhost) -out $name.crt
        done
        chown --reference=\"$0\" server.key";
    let world = World::new()?;
    let mut postgres = world.postgres().await?;
    let (database, folder) = (postgres.database().await?, world.dir("certificates")?);
    let connects = async |host: &str, query: &str| {
        let url = format!("{}?{query}", database.url().replace("127.0.0.1", host));
        let doctor = world.longarm(["doctor", "--json"]).env("LONGARM_DATABASE_URL", url).dir(&folder);
        let report: Value = serde_json::from_str(&doctor.output().await?.stdout)?;
        let checks = report["checks"].as_array().context("no checks")?;
        anyhow::Ok(checks.iter().any(|check| check["name"] == "database" && check["level"] == "ok"))
    };
    assert!(connects("localhost", "").await? && !connects("localhost", "sslmode=require").await?);

    world.command("bash").args(["-ec", CERTIFICATES]).arg(postgres.data()).dir(&folder).ok().await?;
    for (setting, file) in [("cert", "server.crt"), ("key", "server.key"), ("ca", "ca.crt")] {
        database
            .sql(&format!("ALTER SYSTEM SET ssl_{setting}_file = '{}'", folder.join(file).display()))
            .await?;
    }
    database.sql("ALTER SYSTEM SET ssl = on").await?;
    let mut restart_with = async |rule: &str| {
        postgres.stop().await?;
        fs::write(postgres.data().join("pg_hba.conf"), format!("hostssl all all all {rule}\n"))?;
        postgres.start().await
    };
    restart_with("scram-sha-256").await?;
    for (host, query, expected) in [
        ("localhost", "sslmode=disable", false),
        ("localhost", "", true),
        ("localhost", "sslmode=require&channel_binding=require", true),
        ("localhost", "sslmode=require&sslrootcert=other.crt", false),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.crt", true),
        ("localhost", "sslmode=verify-ca&sslrootcert=other.crt", false),
        ("localhost", "sslmode=verify-full&sslrootcert=ca.crt", true),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=ca.crt", false),
        ("localhost", "sslrootcert=system", false),
    ] {
        assert_eq!(connects(host, query).await?, expected, "{host}?{query}");
    }

    restart_with("cert").await?;
    assert!(!connects("localhost", "sslmode=require").await?);
    let file = |name| folder.join(name).display().to_string();
    let url = format!("{}?sslcert={}&sslkey={}", database.url(), file("longarm.crt"), file("longarm.key"));
    let coordinator = world.coordinator().config(json!({"database_url": url})).start().await?;
    assert_eq!(coordinator.run("echo hello").await?["data"]["stdout"], "hello\n");
    world.finish()
}

/// Starts PgBouncer in front of `database`, and returns the URL that leads through it.
async fn pgbouncer(world: &World, database: &Database, mode: &str, size: u32) -> Result<(Process, String)> {
    let port = world.free_port()?;
    let url = reqwest::Url::parse(&database.url())?;
    let users = format!("\"{}\" \"{}\"\n", url.username(), url.password().unwrap_or_default());
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
         unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {}\npool_mode = {mode}\n\
         default_pool_size = {size}\nserver_round_robin = 1\n",
        database.port(),
        world.write("pgbouncer/users.txt", users)?.display(),
    );
    let command = world.command("pgbouncer").arg(world.write("pgbouncer/pgbouncer.ini", settings)?);
    let process = if getuid().is_root() { command.user(NOBODY) } else { command }.spawn("pgbouncer")?;
    process.logged("process up").await?;
    Ok((process, database.url_through(port)))
}

/// Two replicas run turns at once on an executor that one of them holds, and each answers for the other's.
async fn replicas_work_together(world: &World, config: Value) -> Result<Vec<Coordinator>> {
    let model = ScriptedModel::answering(|request: &ModelRequest| match request.last_results().first() {
        Some(result) => Answer::text(*result),
        None => Answer::call("run_command", json!({"command": "echo pooled"})),
    })
    .await?;
    let replica = || world.coordinator().config(config.clone()).model(&model).no_local_executor().start();
    let replicas = try_join_all([replica(), replica()]).await?;
    let _executor = world.executor("home").join(&replicas[0]).await?;
    replicas[1].online("home").await?;
    let both = &replicas;
    let turns = (0..8).map(|number| async move {
        let (one, other) = (&both[number % 2], &both[1 - number % 2]);
        let turn = one.send(&other.conversation(json!({})).await?, "work").await?;
        other.turn(&turn).await
    });
    for turn in try_join_all(turns).await? {
        assert!(turn["text"].as_str().is_some_and(|text| text.contains("pooled")), "{turn}");
    }
    let log = replicas.iter().map(|replica| replica.process().log()).collect::<String>();
    assert!(!log.contains("prepared statement"), "{log}");
    Ok(replicas)
}

#[tokio::test]
async fn everything_works_through_pgbouncer_in_session_mode() -> Result<()> {
    let world = World::new()?;
    let (_pooler, url) = pgbouncer(&world, &world.database().await?, "session", 40).await?;
    replicas_work_together(&world, json!({"database_url": url})).await?;
    world.finish()
}

#[tokio::test]
async fn pgbouncer_in_transaction_mode_is_detected_and_needs_no_setting() -> Result<()> {
    let world = World::new()?;
    let (_pooler, url) = pgbouncer(&world, &world.database().await?, "transaction", 3).await?;
    for replica in replicas_work_together(&world, json!({"database_url": url})).await? {
        assert!(replica.process().log().contains("pooler in transaction mode"));
    }
    world.finish()
}

#[tokio::test]
async fn behind_pgbouncer_in_transaction_mode_a_direct_url_carries_the_wake_ups() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let (_pooler, url) = pgbouncer(&world, &database, "transaction", 3).await?;
    let direct = format!("{}?application_name=direct", database.url());
    let config = json!({"database_url": url, "database": {"listen_url": direct}});
    let _replicas = replicas_work_together(&world, config).await?;
    let listeners = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'direct'";
    assert_eq!(database.sql(listeners).await?, "2");
    world.finish()
}
