//! What every release stored still opens. Each one's data is kept in `tests/releases/VERSION`, where
//! `RECORD_RELEASE=$PWD/tests/releases tests/run backup::releases::every_table` puts the current one's.

use longarm_tests::telegram::Telegram;
use ring::digest::{SHA256, digest};

use super::*;

const MIGRATIONS: &str = "coordinator/store/migrations";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    entries.sort();
    ensure!(!entries.is_empty(), "{} is empty", folder.display());
    Ok(entries)
}

/// As `sha256sum` prints them.
fn migration_checksums() -> Result<String> {
    let line = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().display();
        Ok(format!("{}  {name}\n", hex::encode(digest(&SHA256, &fs::read(path)?))))
    };
    entries(&repository().join(MIGRATIONS))?.iter().map(line).collect()
}

/// A coordinator that keeps what it is given, however old.
fn keeper(world: &World, database: &Database, model: &ScriptedModel) -> CoordinatorBuilder {
    let retention = json!({"retention": {"conversations": 0, "calls": 0, "files": 0, "audit": 0}});
    world.coordinator().database(database).no_local_executor().model(model).config(retention)
}

async fn embedder() -> Result<ScriptedEmbedder> {
    ScriptedEmbedder::start(|_, text| vec![1.0, text.len() as f32 / 7.0, 1e-20]).await
}

/// Builds a rich installation, and leaves its dump, its backup and its executor's home in `folder`.
async fn record(world: &World, database: &Database, folder: &Path) -> Result<()> {
    let (model, embedder, telegram) = (careful_model().await?, embedder().await?, Telegram::start().await?);
    let api =
        keeper(world, database, &model).config(embedder.config("tiny")).config(telegram.config(&[1001]));
    let api = api.start().await?;
    // Its PATH is recorded, and should say nothing of the machine.
    let home = world.executor("home").env("PATH", "/usr/bin:/bin").join(&api).await?;
    telegram.exchange(1001, "Hello", "Heard").await?;
    let content = rich::fill(&api).await?;
    rich::fill_the_rest(world, &api, database, &content).await?;
    home.kill().await?;
    api.kill().await?;

    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder)?;
    let summary = backup(world, &api, &folder.join("longarm.backup")).arg("--json").json().await?;
    let rows = summary["rows"].as_object().context("no rows")?;
    let empty = Vec::from_iter(rows.iter().filter(|(_, count)| **count == 0).map(|(table, _)| table));
    ensure!(empty.is_empty(), "give these tables a row in rich.rs: {empty:?}");
    let dump = world.command("pg_dump").args(["--no-owner", "--no-privileges", &database.url()]).ok().await?;
    // Older versions of psql do not know these lines.
    let portable =
        dump.lines().filter(|line| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict"));
    fs::write(folder.join("database.sql"), String::from_iter(portable.flat_map(|line| [line, "\n"])))?;
    fs::write(folder.join("content.json"), format!("{content:#}\n"))?;
    fs::write(folder.join("migrations.sha256"), migration_checksums()?)?;
    let archive = world.command("tar").args(["--owner=0", "--group=0", "--numeric-owner", "-czf"]);
    archive.arg(folder.join("executor-home.tar.gz")).arg("-C").arg(home.home()).arg(".").ok().await.map(drop)
}

/// Starts a coordinator on a release's data, and that release's executor home against it.
async fn open(world: &World, release: &Path, database: &Database, more: Value) -> Result<Coordinator> {
    let model = careful_model().await?;
    let api = keeper(world, database, &model).config(more).start().await?;
    let folder = tempfile::tempdir_in(world.path("work"))?.keep();
    let (home, workspace) = (world.dir(folder.join("home"))?, world.dir(folder.join("workspace"))?);
    let unpack =
        world.command("tar").args(["--no-same-owner", "-xzf"]).arg(release.join("executor-home.tar.gz"));
    unpack.arg("-C").arg(&home).ok().await?;
    repoint(world, &home, &api).await?;
    let run =
        world.longarm_executor(["run", "--workspace"]).arg(workspace).env("LONGARM_EXECUTOR_HOME", home);
    let _executor = run.spawn("home")?;
    let content = serde_json::from_slice(&fs::read(release.join("content.json"))?)?;
    rich::check(&api, &content).await.with_context(|| format!("with {}", release.display()))?;
    Ok(api)
}

/// Every table's rows, apart from those that a restore changes.
async fn rows(database: &Database) -> Result<String> {
    let digests = "SELECT tablename, md5(query_to_xml(
            format('SELECT t::text FROM %I t ORDER BY t::text COLLATE \"C\"', tablename), true, false, '')::text)
        FROM pg_tables WHERE schemaname = 'public' AND tablename NOT IN ('longarm_migrations', 'restores', 'replicas',
            'replica_addresses', 'executors', 'invites', 'pairing_codes', 'workspaces', 'chat_bots', 'conversations',
            'calls', 'automation_runs')
        ORDER BY 1";
    database.sql(digests).await
}

#[tokio::test]
async fn every_table_comes_back_as_it_was() -> Result<()> {
    let world = World::new()?;
    let (source, target) = (world.database().await?, world.database().await?);
    let releases = std::env::var_os("RECORD_RELEASE").map_or_else(|| world.path("work"), PathBuf::from);
    let folder = releases.join(env!("CARGO_PKG_VERSION"));
    record(&world, &source, &folder).await?;
    restore_into(&world, &target, &folder.join("longarm.backup")).await?;
    assert_eq!(rows(&target).await?, rows(&source).await?);
    let schema = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND indexdef NOT LIKE '%hnsw%'
        UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1";
    assert_eq!(target.sql(schema).await?, source.sql(schema).await?);
    world.finish()
}

#[tokio::test]
async fn the_dump_the_backup_and_the_executor_home_of_every_release_open() -> Result<()> {
    let world = World::new()?;
    for release in entries(&repository().join("tests/releases"))? {
        let (dumped, restored) = (world.database().await?, world.database().await?);
        let psql = world.command("psql").args(["-Xq", "-v", "ON_ERROR_STOP=1", &dumped.url(), "-f"]);
        psql.arg(release.join("database.sql")).ok().await?;
        // The coordinator that was dumped is otherwise waited for, until its silence is noticed.
        dumped.sql("DELETE FROM replicas").await?;
        restore_into(&world, &restored, &release.join("longarm.backup")).await?;
        tokio::try_join!(
            open(&world, &release, &dumped, json!({})),
            open(&world, &release, &restored, json!({}))
        )?;
    }
    world.finish()
}

#[tokio::test]
async fn a_backup_of_an_older_schema_is_loaded_as_it_was_and_then_migrated() -> Result<()> {
    let world = World::new()?;
    let (old, new) = (world.database().await?, world.database().await?);
    let migrations = entries(&repository().join(MIGRATIONS))?;
    for migration in &migrations[..7] {
        old.sql(&format!("SELECT;\n{}", fs::read_to_string(migration)?)).await?;
    }
    let rows = r#"CREATE TABLE longarm_migrations AS SELECT generate_series(1, 7) AS version;
        INSERT INTO conversations (id, settings) VALUES (gen_random_uuid(), '{"user": "dev"}');
        INSERT INTO turns (id, conversation, command) SELECT gen_random_uuid(), id, false FROM conversations;
        INSERT INTO calls (id, tool, request, question) VALUES (gen_random_uuid(), 'tool', '{}', '{}')"#;
    old.sql(rows).await?;
    let file = world.path("work/old");
    let backup = world.longarm(["backup", "--json"]).arg(&file).env("LONGARM_DATABASE_URL", old.url());
    assert_eq!(backup.json().await?["schema"], 7);
    assert_eq!(restore_into(&world, &new, &file).await?["held_turns"], 1);

    let version = "SELECT max(version) FROM longarm_migrations";
    assert_eq!(
        (old.sql(version).await?, new.sql(version).await?),
        ("7".into(), migrations.len().to_string())
    );
    // Later migrations fill these in from the rows that they find.
    assert_eq!(
        new.sql("SELECT c.user_name, approval = calls.id FROM conversations c, calls").await?,
        "dev|t"
    );
    world.finish()
}

#[test]
fn no_released_migration_has_been_edited() -> Result<()> {
    let now = migration_checksums()?;
    for release in entries(&repository().join("tests/releases"))? {
        let released = fs::read_to_string(release.join("migrations.sha256"))?;
        for (was, is) in released.lines().zip(now.lines().chain(std::iter::repeat(""))) {
            assert_eq!(
                was,
                is,
                "a migration of {} has changed. Add a new one in its place",
                release.display()
            );
        }
    }
    Ok(())
}

#[tokio::test]
#[ignore = "installs PostgreSQL 18 and pgvector from conda-forge"]
async fn a_backup_moves_to_a_later_major_with_pgvector_and_back() -> Result<()> {
    let (world, embedder) = (World::new()?, embedder().await?);
    let release = entries(&repository().join("tests/releases"))?.pop().context("no release")?;
    let postgres = world.postgres_with_pgvector().await?;
    let (later, earlier) = (postgres.database().await?, world.database().await?);
    restore_into(&world, &later, &release.join("longarm.backup")).await?;
    let api = open(&world, &release, &later, embedder.config("tiny")).await?;
    let indexed = "SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%USING hnsw%'";
    until("the vector index", async || Ok(later.sql(indexed).await? == "1")).await?;
    api.kill().await?;

    let file = world.path("work/from-18");
    assert!(text(&backup(&world, &api, &file).arg("--json").json().await?["postgres"]).starts_with("18"));
    restore_into(&world, &earlier, &file).await?;
    let vectors = "SELECT passage, embedding FROM passage_vectors ORDER BY 1";
    assert_eq!(earlier.sql(vectors).await?, later.sql(vectors).await?);
    open(&world, &release, &earlier, embedder.config("tiny")).await?;
    world.finish()
}
