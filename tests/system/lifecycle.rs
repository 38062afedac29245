//! Starting and stopping the coordinator, its embedded PostgreSQL and its local executor.

use std::{fs, net::TcpListener, os::unix::fs::MetadataExt, path::Path};

use futures_util::future::try_join_all;
use longarm_tests::prelude::*;
use rustix::process::{Pid, getuid, kill_process};

fn server_pid(home: &Path) -> Result<u32> {
    let owner: Value = serde_json::from_slice(&fs::read(home.join("server.lock"))?)?;
    Ok(owner["pid"].as_u64().context("no process id")?.try_into()?)
}

fn postgres_pid(home: &Path) -> Result<u32> {
    let text = fs::read_to_string(home.join("postgres/data/postmaster.pid"))?;
    Ok(text.lines().next().unwrap_or_default().parse()?)
}

/// The server's child that runs commands.
fn local_executor_pid(server: u32) -> Option<u32> {
    fs::read_dir("/proc").ok()?.flatten().find_map(|entry| {
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        let words = fs::read_to_string(entry.path().join("cmdline")).ok()?;
        (status.contains(&format!("\nPPid:\t{server}\n")) && words.contains("\0executor\0"))
            .then(|| entry.file_name().to_str()?.parse().ok())?
    })
}

async fn kill(pid: u32) -> Result<()> {
    kill_process(Pid::from_raw(pid.try_into()?).context("no process")?, Signal::KILL)?;
    until("a killed process to end", async || Ok(!is_alive(pid))).await
}

async fn store_a_secret(world: &World) -> Result<()> {
    world.longarm(["secrets", "set", "KEPT"]).stdin("some value").ok().await.map(drop)
}

async fn has_the_secret(world: &World) -> Result<bool> {
    Ok(world.longarm(["secrets", "list"]).ok().await?.contains("KEPT"))
}

#[tokio::test]
async fn the_first_command_starts_everything_and_down_stops_everything() -> Result<()> {
    let world = World::new()?;
    let home = world.path("longarm");
    assert_eq!(world.longarm(["status"]).output().await?.code, Some(1));
    assert!(!home.exists(), "asking for the status starts nothing");

    // These belong to some other application.
    let ask = world.longarm(["ask", "!uname -s"]).env("DATABASE_URL", "mysql://other").env("PORT", "web");
    assert!(ask.ok().await?.contains("Linux"));
    for (name, mode) in [("", 0o700), ("token", 0o600), ("secret_key", 0o600), ("postgres/data", 0o700)] {
        assert_eq!(home.join(name).metadata()?.mode() & 0o777, mode, "{name}");
    }
    assert_ne!(home.join("postgres/data").metadata()?.uid(), 0);
    let status = world.longarm(["status", "--json"]).json().await?;
    let server = server_pid(&home)?;
    assert_eq!((&status["ready"], &status["pid"]), (&json!(true), &json!(server)));

    let processes = [server, postgres_pid(&home)?, local_executor_pid(server).context("no local executor")?];
    store_a_secret(&world).await?;
    world.longarm(["down"]).ok().await?;
    assert_eq!(processes.map(is_alive), [false; 3]);
    assert!(world.longarm(["down"]).output().await?.stderr.contains("not running"));
    assert!(has_the_secret(&world).await?);
    world.finish()
}

#[tokio::test]
async fn first_commands_that_arrive_together_share_one_server() -> Result<()> {
    let world = World::new()?;
    let command = world.longarm(["exec", "--", "echo", "hello"]);
    let outputs = try_join_all((0..5).map(|_| command.output())).await?;
    assert!(outputs.iter().all(|output| output.stdout == "hello\n"), "{outputs:?}");
    assert_eq!(outputs.iter().filter(|output| output.stderr.contains("Started longarm")).count(), 1);
    world.finish()
}

#[tokio::test]
async fn after_kill_9_the_database_is_adopted_or_else_stopped_by_down() -> Result<()> {
    let world = World::new()?;
    let home = world.path("longarm");
    store_a_secret(&world).await?;
    let (server, postgres) = (server_pid(&home)?, postgres_pid(&home)?);
    let executor = local_executor_pid(server).context("no local executor")?;
    kill(server).await?;
    until("the local executor to follow its parent", async || Ok(!is_alive(executor))).await?;

    assert!(has_the_secret(&world).await?);
    assert_eq!(postgres_pid(&home)?, postgres);
    assert_eq!(world.longarm(["status", "--json"]).json().await?["replicas"], 1);

    kill(server_pid(&home)?).await?;
    world.longarm(["down"]).ok().await?;
    assert!(!is_alive(postgres));
    world.finish()
}

#[tokio::test]
async fn a_killed_database_and_a_killed_local_executor_are_started_again() -> Result<()> {
    let world = World::new()?;
    let home = world.path("longarm");
    store_a_secret(&world).await?;
    let (server, postgres) = (server_pid(&home)?, postgres_pid(&home)?);
    kill(postgres).await?;
    kill(local_executor_pid(server).context("no local executor")?).await?;

    assert_eq!(world.longarm(["exec", "--", "echo", "back"]).ok().await?, "back\n");
    assert!(has_the_secret(&world).await?);
    assert_eq!(server_pid(&home)?, server);
    assert_ne!(postgres_pid(&home)?, postgres);
    world.finish()
}

#[tokio::test]
async fn after_a_reboot_old_process_ids_are_neither_believed_nor_signalled() -> Result<()> {
    let world = World::new()?;
    let home = world.path("longarm");
    store_a_secret(&world).await?;
    let (server, postgres) = (server_pid(&home)?, postgres_pid(&home)?);
    kill(server).await?;
    kill(postgres).await?;

    let owner = home.join("postgres/data").metadata()?.uid();
    let sleep = world.command("sleep").arg("600").dir("/");
    let stranger = if getuid().is_root() { sleep.user(owner) } else { sleep }.spawn("stranger")?;
    for (file, pid) in [("server.lock", server), ("postgres/data/postmaster.pid", postgres)] {
        let text = fs::read_to_string(home.join(file))?;
        fs::write(home.join(file), text.replacen(&pid.to_string(), &stranger.pid().to_string(), 1))?;
    }
    world.longarm(["down"]).ok().await?;
    assert!(has_the_secret(&world).await?);
    assert!(stranger.is_running());
    world.finish()
}

#[tokio::test]
async fn a_home_may_be_long_oddly_named_and_inside_a_private_folder() -> Result<()> {
    let world = World::new()?;
    let private = tempfile::tempdir_in(world.path(""))?;
    fs::set_permissions(&private, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    let home = private.path().join(format!("it's \"$odd\", é/{}", "long".repeat(40)));
    let exec = world.longarm(["exec", "--", "echo", "hello"]).env("LONGARM_HOME", &home);
    assert_eq!(exec.ok().await?, "hello\n");
    world.longarm(["down"]).env("LONGARM_HOME", &home).ok().await?;
    world.finish()
}

#[tokio::test]
async fn two_homes_that_both_want_the_default_ports_stay_apart() -> Result<()> {
    let world = World::new()?;
    let host = world.host().await?;
    let databases = [world.database().await?, world.database().await?];
    let longarm = |home: usize, words: &[&str]| {
        let command =
            world.longarm(words).env_remove("LONGARM_LISTEN__HTTP").env_remove("LONGARM_LISTEN__EXECUTORS");
        let command = command.env("LONGARM_DATABASE_URL", databases[home].url());
        command.env("LONGARM_HOME", world.path(format!("home-{home}"))).on(&host)
    };
    let _way_out = host.reach(databases[0].port()).await?;
    longarm(0, &["secrets", "set", "FIRST"]).stdin("some value").ok().await?;

    let refused = longarm(1, &["up"]).output().await?;
    assert!(refused.code == Some(1) && refused.stderr.contains("127.0.0.1:7420"), "{refused:?}");
    assert!(!longarm(1, &["secrets", "list"]).ok().await?.contains("FIRST"));
    let url = longarm(1, &["status", "--json"]).json().await?["url"].clone();
    assert_ne!(url, "http://127.0.0.1:7420");

    longarm(1, &["down"]).ok().await?;
    assert!(longarm(0, &["secrets", "list"]).ok().await?.contains("FIRST"));
    longarm(1, &["secrets", "list"]).ok().await?;
    assert_eq!(longarm(1, &["status", "--json"]).json().await?["url"], url, "the spare port is stable");
    world.finish()
}

#[tokio::test]
async fn serve_honours_the_hosting_variables_and_stops_cleanly_on_sigterm() -> Result<()> {
    let world = World::new()?;
    let (host, database) = (world.host().await?, world.database().await?);
    let _way_out = host.reach(database.port()).await?;
    let serve = world.longarm(["serve"]).env_remove("LONGARM_LISTEN__HTTP").env("PORT", "8080");
    let server = serve.env("DATABASE_URL", database.url()).on(&host).spawn("server")?;
    server.logged("ready at http://127.0.0.1:8080").await?;
    assert_eq!(database.sql("SELECT count(*) FROM live_replicas").await?, "1");
    assert_eq!(
        local_executor_pid(server.pid()),
        None,
        "a server with a database of its own runs no commands"
    );

    server.signal(Signal::TERM)?;
    assert!(server.wait().await?.success());
    assert_eq!(database.sql("SELECT count(*) FROM live_replicas").await?, "0");
    assert!(!world.path("longarm/postgres").exists());
    world.finish()
}

#[tokio::test]
async fn a_start_that_cannot_work_names_the_cause_and_the_fix() -> Result<()> {
    let world = World::new()?;
    let taken = TcpListener::bind("127.0.0.1:0")?;
    let address = taken.local_addr()?.to_string();
    let closed = format!("postgres://me:hunter2@127.0.0.1:{}/app", world.free_port()?);
    let database = world.database().await?.url();
    let wrong_password = database.replacen("longarm:", "longarm:hunter2", 1);
    let file = world.write("a-file", "")?.display().to_string();
    let cases: [(&str, &str, [&str; 2]); 11] = [
        ("LONGARM_LISTEN__HTTP", &address, ["already in use", "listen.http"]),
        ("LONGARM_LISTEN__EXECUTORS", &address, ["already in use", "listen.executors"]),
        ("LONGARM_LISTEN__HTTP", "7420", ["cannot listen on 7420", "such as 127.0.0.1:7420"]),
        ("LONGARM_SECRET_KEY", "hunter2", ["64 hex digits", "openssl rand"]),
        ("LONGARM_TOKEN", "hunter2 hunter2", ["spaces", "LONGARM_TOKEN"]),
        ("LONGARM_TIMEZONE", "Mars/Olympus", ["Mars/Olympus", "Europe/Berlin"]),
        ("LONGARM_DATABASE_URL", "mysql://me:hunter2@db", ["not valid", "postgres://USER"]),
        ("LONGARM_DATABASE_URL", &closed, ["Connection refused", "database_url"]),
        ("LONGARM_DATABASE_URL", &wrong_password, ["password authentication failed", "database_url"]),
        ("LONGARM_DATABASE__PROGRAMS", "/nowhere", ["/nowhere", "database.programs"]),
        ("LONGARM_HOME", &file, ["a-file", "LONGARM_HOME"]),
    ];
    for (name, value, expected) in cases {
        for command in ["serve", "up"] {
            let timeout = if value == closed { "1" } else { "30" };
            let command = world.longarm([command]).env("LONGARM_DATABASE__TIMEOUT", timeout);
            let output = command.env(name, value).output().await?;
            let error = output.stderr.split_once("error: ").unwrap_or_default().1;
            assert!(
                output.code == Some(1) && expected.iter().all(|it| error.contains(it)),
                "{name}: {output:?}"
            );
            assert!(!output.stderr.contains("hunter2"), "{output:?}");
        }
    }
    world.finish()
}

#[tokio::test]
async fn a_home_has_one_server_and_the_command_after_an_edit_runs_under_it() -> Result<()> {
    let world = World::new()?;
    world.longarm(["up"]).env("LONGARM_LISTEN__HTTP", "127.0.0.1:0").ok().await?;
    let second = world.longarm(["serve"]).output().await?;
    assert!(second.code == Some(1) && second.stderr.contains("longarm down"), "{second:?}");
    assert_eq!(world.longarm(["exec", "--", "true"]).output().await?.stderr, "");

    world.write("longarm/longarm.yaml", "timezone: Asia/Tokyo")?;
    assert!(world.longarm(["tool", "call", "get_current_time"]).ok().await?.contains("Asia/Tokyo"));
    world.write("longarm/longarm.yaml", "timezone: Asia/Nowhere")?;
    let refused = world.longarm(["exec", "--", "true"]).output().await?;
    assert!(refused.code == Some(0) && refused.stderr.contains("Asia/Nowhere"), "{refused:?}");
    world.finish()
}

#[tokio::test]
async fn a_local_executor_with_wrong_settings_fails_the_start_with_its_own_reason() -> Result<()> {
    let world = World::new()?;
    let file = world.write("a-file", "")?;
    world.write("longarm/longarm.yaml", json!({"local_executor": {"workspace": file}}).to_string())?;
    let output = world.longarm(["up"]).output().await?;
    assert_eq!(output.code, Some(1));
    assert!(output.stderr.contains("a-file") && output.stderr.contains("`local_executor`"), "{output:?}");
    assert!(postgres_pid(&world.path("longarm")).is_err(), "the database is not left running");
    world.finish()
}

#[tokio::test]
async fn the_local_executor_enrols_again_when_the_database_is_new() -> Result<()> {
    let world = World::new()?;
    world.longarm(["up"]).ok().await?;
    world.longarm(["down"]).ok().await?;
    let exec = world.longarm(["exec", "--on", "local", "--", "echo", "hello"]);
    let exec =
        exec.env("LONGARM_DATABASE_URL", world.database().await?.url()).env("LONGARM_LOCAL_EXECUTOR", "true");
    assert_eq!(exec.ok().await?, "hello\n");
    world.finish()
}

#[tokio::test]
async fn a_background_server_ends_when_its_home_is_deleted() -> Result<()> {
    let world = World::new()?;
    let home = world.path("longarm");
    world.longarm(["up"]).ok().await?;
    let processes = [server_pid(&home)?, postgres_pid(&home)?];
    world.command("rm").arg("-rf").arg(&home).ok().await?;
    until("both to end", async || Ok(processes.map(is_alive) == [false; 2])).await?;
    world.finish()
}

#[tokio::test]
async fn data_from_another_major_version_is_left_untouched() -> Result<()> {
    let world = World::new()?;
    let version = world.write("longarm/postgres/data/PG_VERSION", "11\n")?;
    let output = world.longarm(["up"]).output().await?;
    assert!(output.code == Some(1) && output.stderr.contains("Install PostgreSQL 11"), "{output:?}");
    assert_eq!(fs::read_dir(version.with_file_name(""))?.count(), 1);
    world.finish()
}

#[tokio::test]
#[ignore = "downloads 41 MB from conda-forge, and needs root to hide the system's PostgreSQL"]
async fn a_system_with_no_postgresql_gets_one_as_root_and_as_an_ordinary_user() -> Result<()> {
    const NOBODY: u32 = 65534;
    let world = World::new()?;
    let program = world.path("longarm-copy");
    fs::copy(&binaries()?.longarm, &program)?;
    for user in [0, NOBODY] {
        let folder = world.dir(format!("user-{user}"))?;
        std::os::unix::fs::chown(&folder, Some(user), Some(user))?;
        let script = format!(
            "mount -t tmpfs none /usr/lib/postgresql && mount -t tmpfs -o mode=755 none /var/cache && umask 077 && \
             exec setpriv --reuid {user} --regid {user} --clear-groups \
             sh -ec '$0 ask \"!uname -s\"; $0 down; $0 doctor || true' {}",
            program.display()
        );
        let first_start = world.command("unshare").args(["--mount", "sh", "-c", &script]).dir(&folder);
        let first_start =
            first_start.env("LONGARM_HOME", folder.join("home/longarm")).env("PATH", "/usr/bin:/bin");
        let output = first_start.output().await?;
        assert!(
            output.stderr.contains("Installing PostgreSQL") && output.stdout.contains("Linux"),
            "{output:?}"
        );
        assert!(output.stdout.contains("postgresql-18/bin"), "{output:?}");
    }
    world.finish()
}
