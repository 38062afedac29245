//! What a restore refuses, and that it leaves nothing half done.

use std::io::{Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use ring::digest::{SHA256, digest};

use super::*;

const FIRST_LINE: &[u8] = b"longarm backup 1\n";
const TABLES: &str = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'";

/// A backup in which the first `old` is `new`, which is as long, and whose checksum is right.
fn edited(backup: &[u8], old: &str, new: &str) -> Result<Vec<u8>> {
    let mut records = Vec::new();
    GzDecoder::new(&backup[FIRST_LINE.len()..]).read_to_end(&mut records)?;
    let at = records.windows(old.len()).position(|it| it == old.as_bytes()).context(format!("no {old}"))?;
    records[at..at + old.len()].copy_from_slice(new.as_bytes());
    let mut encoder = GzEncoder::new(FIRST_LINE.to_vec(), Compression::fast());
    encoder.write_all(&records)?;
    let body = encoder.finish()?;
    Ok([&body, digest(&SHA256, &body).as_ref()].concat())
}

#[tokio::test]
async fn a_restore_that_is_refused_or_killed_leaves_nothing_and_then_works() -> Result<()> {
    let world = World::new()?;
    let (source, target) = (world.database().await?, world.database().await?);
    let old = world.coordinator().database(&source).no_local_executor().start().await?;
    put(&old, "/v1/secrets/DEPLOY_KEY", json!({"value": "the-first-value"})).await?;
    world.write(old.home().join("skills/abc/SKILL.md"), "Do.")?;
    source.sql("CREATE TABLE of_another_application (n int)").await?;
    let (file, keyless, home) = (world.path("work/good"), world.path("work/keyless"), world.path("new"));
    let schema = backup(&world, &old, &file).arg("--json").json().await?["schema"].take();
    backup(&world, &old, &keyless).arg("--no-key").ok().await?;
    let good = fs::read(&file)?;
    for credential in [SECRET_KEY, TOKEN] {
        assert!(edited(&good, credential, credential).is_ok());
        assert!(edited(&fs::read(&keyless)?, credential, credential).is_err());
    }
    let restore = |file: &Path| {
        in_home(&world, &home, &["restore"]).arg(file).env("LONGARM_DATABASE_URL", target.url())
    };

    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    for (bytes, reason) in [
        (Vec::new(), "not a longarm backup"),
        (good[..good.len() - 1].to_vec(), "cut short or damaged"),
        (flipped, "cut short or damaged"),
        ([b"longarm backup 2\n", &good[FIRST_LINE.len()..]].concat(), "A newer longarm made it"),
        (edited(&good, &format!("\"schema\":{schema}"), "\"schema\":99")?, "A newer longarm made it"),
        (edited(&good, "skills/abc/", "skills/../x")?, "it has a file at"),
        (edited(&good, "skills/abc/", "postgres/a/")?, "it has a file at"),
        (edited(&good, "\"sealed_key\"", "\"a);DROP --\"")?, "its tables are not those"),
        (edited(&good, "owner\towner\t", "owner\tthief\t")?, "does not hold a valid database"),
        (edited(&good, SECRET_KEY, &"0".repeat(64))?, "its secret key is not its database's"),
    ] {
        let said = refusal(restore(&world.write("work/bad", bytes)?)).await?;
        assert!(said.contains(reason), "{reason}: {said}");
    }
    assert!(refusal(restore(&keyless)).await?.contains("Set LONGARM_SECRET_KEY"));
    assert!(
        refusal(restore(&file).env("LONGARM_SECRET_KEY", "ab".repeat(32)))
            .await?
            .contains("is not the backup's")
    );
    assert!(
        refusal(restore(&file).env("LONGARM_DATABASE_URL", source.url())).await?.contains("is not empty")
    );
    assert!(refusal(restore(&file).env("LONGARM_HOME", old.home())).await?.contains("longarm is running"));

    // The server stalls the restore once its rows are loaded, as it makes the first foreign key again.
    let stall = "CREATE FUNCTION stall() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
            IF current_query() LIKE 'ALTER TABLE % ADD CONSTRAINT %' THEN
                WHILE (SELECT NOT is_called FROM gate) LOOP PERFORM pg_sleep(0.05); END LOOP;
            END IF; END$$;
        CREATE SEQUENCE gate; CREATE EVENT TRIGGER stall ON ddl_command_start EXECUTE FUNCTION stall()";
    target.sql(stall).await?;
    let doomed = restore(&file).spawn("restore")?;
    let stalled =
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    doomed.until("stall", || async { target.sql(stalled).await.is_ok_and(|count| count == "1") }).await?;
    doomed.kill().await?;
    target.sql("SELECT nextval('gate')").await?;
    assert_eq!(target.sql(TABLES).await?, "0");
    assert!(["longarm.yaml", "secret_key", "token", "skills"].iter().all(|name| !home.join(name).exists()));

    restore(&keyless).env("LONGARM_SECRET_KEY", SECRET_KEY).ok().await?;
    assert_eq!(target.sql("SELECT name FROM secrets").await?, "DEPLOY_KEY");
    assert!(home.join("skills/abc/SKILL.md").exists() && !home.join("restore.partial").exists());
    assert!(!fs::read_to_string(home.join("longarm.yaml"))?.contains("database_url"));

    // A database from a newer release is not backed up, and the last backup stays.
    source.sql("INSERT INTO longarm_migrations VALUES (9000)").await?;
    assert!(refusal(backup(&world, &old, &file)).await?.contains("A newer longarm has used it"));
    assert!(fs::read(&file)? == good);
    world.finish()
}
