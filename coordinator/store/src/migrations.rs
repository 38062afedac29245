//! Numbered migrations, applied in one transaction under a lock, so replicas that start together migrate once.

use std::time::Duration;

use crate::{
    StoreError,
    connect::{Connection, Database, Limit},
};

/// In order. A released migration is never edited.
const MIGRATIONS: &[(i32, &str)] = &[
    (1, include_str!("../migrations/0001_base.sql")),
    (2, include_str!("../migrations/0002_fleet.sql")),
    (3, include_str!("../migrations/0003_workspaces.sql")),
    (4, include_str!("../migrations/0004_conversations.sql")),
    (5, include_str!("../migrations/0005_files.sql")),
    (6, include_str!("../migrations/0006_subagents.sql")),
    (7, include_str!("../migrations/0007_definitions.sql")),
    (8, include_str!("../migrations/0008_people.sql")),
    (9, include_str!("../migrations/0009_automations.sql")),
    (10, include_str!("../migrations/0010_memory.sql")),
    (11, include_str!("../migrations/0011_skills.sql")),
    (12, include_str!("../migrations/0012_custom_tools.sql")),
    (13, include_str!("../migrations/0013_mcp.sql")),
    (14, include_str!("../migrations/0014_chat.sql")),
    (15, include_str!("../migrations/0015_mcp_calls.sql")),
    (16, include_str!("../migrations/0016_voices.sql")),
    (17, include_str!("../migrations/0017_timelines.sql")),
    (18, include_str!("../migrations/0018_chat_uploads.sql")),
    (19, include_str!("../migrations/0019_departures.sql")),
    (20, include_str!("../migrations/0020_traces.sql")),
    (21, include_str!("../migrations/0021_keeping.sql")),
    // The next one goes here.
];

/// A migration may rewrite a large table, and the other replicas wait for it.
const LIMIT: Duration = Duration::from_secs(600);

/// The lock's number is "longarm" in ASCII.
const LOCK: &str = "SELECT pg_advisory_xact_lock(30521817456276077)";

const RECORD: &str = "
    CREATE TABLE IF NOT EXISTS longarm_migrations (
        version    integer PRIMARY KEY,
        applied_at timestamptz NOT NULL DEFAULT now()
    )";

pub(crate) async fn run(database: &Database) -> Result<(), StoreError> {
    apply(database, MIGRATIONS).await
}

async fn apply(database: &Database, migrations: &[(i32, &str)]) -> Result<(), StoreError> {
    let connection = database.connection("migrate the schema").await?.with_limit(Limit::fixed(LIMIT));
    connection.begin().await?;
    lock(&connection).await?;
    let reached = apply_missing(&connection, migrations).await?;
    connection.commit().await?;
    if let Some(version) = reached {
        tracing::info!("migrated the schema to version {version}");
    }
    Ok(())
}

/// Keeps every other migration and restore waiting until the transaction ends.
pub(crate) async fn lock(connection: &Connection) -> Result<(), StoreError> {
    let encoding: String =
        connection.query_one("SELECT current_setting('server_encoding')", &[]).await?.get(0);
    if !matches!(&*encoding, "UTF8" | "SQL_ASCII") {
        return Err(StoreError::WrongEncoding(encoding));
    }
    connection.script(LOCK).await
}

/// Migrates no further than `version`, in a transaction that holds the lock.
pub(crate) async fn migrate_to(connection: &Connection, version: i32) -> Result<(), StoreError> {
    let wanted = &MIGRATIONS[..MIGRATIONS.partition_point(|(number, _)| *number <= version)];
    apply_missing(connection, wanted).await.map(drop)
}

/// Returns the last one that it ran.
async fn apply_missing(
    connection: &Connection,
    migrations: &[(i32, &str)],
) -> Result<Option<i32>, StoreError> {
    connection.script(RECORD).await?;
    let rows = connection.query("SELECT version FROM longarm_migrations", &[]).await?;
    let applied: Vec<i32> = rows.iter().map(|row| row.get(0)).collect();
    require_among(migrations, applied.iter().copied().max().unwrap_or(0))?;
    let missing: Vec<_> = migrations.iter().filter(|(version, _)| !applied.contains(version)).collect();
    for (version, sql) in &missing {
        connection.script(sql).await?;
        connection.execute("INSERT INTO longarm_migrations (version) VALUES ($1)", &[version]).await?;
    }
    Ok(missing.last().map(|(version, _)| *version))
}

/// Fails with `SchemaTooNew` for a version that only a later release has.
pub(crate) fn require_known(found: i32) -> Result<(), StoreError> {
    require_among(MIGRATIONS, found)
}

fn require_among(migrations: &[(i32, &str)], found: i32) -> Result<(), StoreError> {
    let known = migrations.last().map_or(0, |(version, _)| *version);
    if found > known { Err(StoreError::SchemaTooNew { found, known }) } else { Ok(()) }
}

/// Whether a table is longarm's, rather than that of another application in the same database.
pub(crate) fn mention_table(name: &str) -> bool {
    let phrases = [format!("CREATE TABLE {name} ("), format!("RENAME TO {name};")];
    MIGRATIONS.iter().any(|(_, sql)| phrases.iter().any(|phrase| sql.contains(phrase)))
}

#[cfg(test)]
mod tests {
    use futures_util::future::try_join_all;

    use super::*;
    use crate::{
        DatabaseSettings, Store,
        testing::{TestDb, empty_database},
    };

    #[test]
    fn migrations_are_in_order() {
        assert!(MIGRATIONS.is_sorted_by(|a, b| a.0 < b.0));
    }

    #[tokio::test]
    async fn replicas_that_start_together_migrate_once() {
        let (url, settings) = (empty_database().await, DatabaseSettings::default());
        let stores = try_join_all((0..6).map(|_| Store::connect(&url, &settings))).await.unwrap();
        let sql = "SELECT count(*), count(DISTINCT applied_at) FROM longarm_migrations";
        let row = stores[0].query_one("count", sql, &[]).await.unwrap();
        assert_eq!((row.get::<_, i64>(0), row.get::<_, i64>(1)), (MIGRATIONS.len() as i64, 1));
    }

    #[tokio::test]
    async fn a_schema_from_a_newer_release_is_refused() {
        let db = TestDb::new().await;
        apply(db.store.database(), &[(9000, "SELECT")]).await.unwrap();
        let error = run(db.store.database()).await.unwrap_err();
        assert!(matches!(error, StoreError::SchemaTooNew { found: 9000, .. }), "{error}");
    }

    #[tokio::test]
    async fn a_failed_migration_leaves_nothing_behind() {
        let db = TestDb::new().await;
        let steps = [(9000, "CREATE TABLE half (n int)"), (9001, "SELECT 1 / 0")];
        apply(db.store.database(), &steps).await.unwrap_err();
        apply(db.store.database(), &steps[..1]).await.unwrap();
    }
}
