//! Fills an empty database in one transaction: migrate to the backup's version, load, and migrate on.
//!
//! Nothing from the backup is run as SQL. Its tables must be the very ones that this release's own migrations
//! make, and its rows reach the server only as COPY data.

use std::pin::Pin;

use bytes::Bytes;
use futures_util::SinkExt;
use tokio_postgres::CopyInSink;

use super::{Contents, SETTINGS, Standstill, Table, catalogue::Catalogue, connect, listed, standstill};
use crate::{DatabaseSettings, DatabaseUrl, StoreError, connect::Connection, migrations};

/// Foreign keys and then indexes, each with the statement that removes it and the one that makes it again.
/// Without them, tables load in any order, and much faster.
const DEFERRED: &str = "
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
        format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(c.oid)), 1
    FROM pg_constraint c JOIN pg_namespace n ON n.oid = connamespace
    WHERE nspname = current_schema() AND contype = 'f' AND conrelid = ANY($1::text[]::regclass[])
    UNION ALL
    SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid), 2 FROM pg_index
    WHERE indrelid = ANY($1::text[]::regclass[]) AND NOT indisunique
    ORDER BY 3";

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("it is not empty: it has {0}")]
    NotEmpty(String),
    #[error("this very backup has been restored into it")]
    AlreadyRestored,
    #[error(
        "the backup has schema version {found}, and this longarm knows only up to {known}\n  \
         A newer longarm made it. Upgrade this one."
    )]
    TooNew { found: i32, known: i32 },
    #[error("the backup does not hold a valid database: {0}")]
    Invalid(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Dropping it, or the death of the process, leaves the database as empty as it was.
pub struct Restoration<'a> {
    connection: Connection,
    contents: &'a Contents,
    /// The statements that make the indexes and foreign keys again.
    deferred: Vec<String>,
}

impl Contents {
    /// Fails if it comes from a later release.
    pub fn require_known(&self) -> Result<(), RestoreError> {
        match migrations::require_known(self.schema) {
            Err(StoreError::SchemaTooNew { found, known }) => Err(RestoreError::TooNew { found, known }),
            other => Ok(other?),
        }
    }
}

impl<'a> Restoration<'a> {
    pub async fn begin(
        url: &DatabaseUrl,
        settings: &DatabaseSettings,
        contents: &'a Contents,
    ) -> Result<Self, RestoreError> {
        contents.require_known()?;
        let connection = connect(url, settings, "restore the backup").await?;
        connection.begin().await?;
        connection.script(SETTINGS).await?;
        // A coordinator that starts now waits, and so does a second restore.
        migrations::lock(&connection).await?;
        require_empty(&connection, contents).await?;
        migrations::migrate_to(&connection, contents.schema).await?;
        if contents.tables.is_empty() || Catalogue::read(&connection).await?.own != contents.tables {
            return Err(RestoreError::Invalid(format!(
                "its tables are not those of schema {}",
                contents.schema
            )));
        }

        let names = Vec::from_iter(contents.tables.iter().map(|table| &table.name));
        let deferred = connection.query(DEFERRED, &[&names]).await?;
        let removals = Vec::from_iter(deferred.iter().map(|row| row.get::<_, &str>(0))).join(";");
        // The migrations have added rows that the backup has too.
        connection.script(&format!("{removals}; TRUNCATE {}", listed(&contents.tables))).await?;
        let deferred = deferred.iter().rev().map(|row| row.get(1)).collect();
        Ok(Self { connection, contents, deferred })
    }

    /// Starts on one of the tables in the contents.
    pub async fn load(&self, table: &Table) -> Result<Loader<'_>, RestoreError> {
        let (connection, sql) = (&self.connection, format!("COPY {} FROM STDIN", table.for_copy()));
        let sink = Box::pin(connection.bounded(connection.client().copy_in(&sql)).await?);
        Ok(Loader { connection, sink, table: table.name.clone() })
    }

    /// Checks what was loaded, brings it to this release's schema, and stops all that could act a second time.
    /// `unknown` is the result for a call that may have run since the backup.
    pub async fn finish(&self, unknown: &str) -> Result<Standstill, RestoreError> {
        const SEQUENCES: &str = "SELECT setval(c.oid::regclass, value)
            FROM unnest($1::text[], $2::int8[]) given (name, value)
            JOIN pg_class c ON relname = name AND relkind = 'S' JOIN pg_namespace n ON n.oid = relnamespace
            WHERE nspname = current_schema()";
        const KEY_CHECK: &str = "SELECT (SELECT encode(sealed, 'hex') FROM key_check)";
        let (connection, contents) = (&self.connection, self.contents);
        for statement in &self.deferred {
            connection.script(statement).await.map_err(|error| invalid("its rows", error))?;
        }
        let (names, values): (Vec<_>, Vec<i64>) =
            contents.sequences.iter().map(|(name, at)| (name, *at)).unzip();
        connection
            .query(SEQUENCES, &[&names, &values])
            .await
            .map_err(|error| invalid("its sequences", error))?;
        if connection.query_one(KEY_CHECK, &[]).await?.get::<_, Option<String>>(0) != contents.key_check {
            return Err(RestoreError::Invalid("its rows are sealed under another key than it says".into()));
        }
        connection.script(&format!("ANALYZE {}", listed(&contents.tables))).await?;
        migrations::migrate_to(connection, i32::MAX).await?;
        Ok(standstill::impose(connection, contents, unknown).await?)
    }

    pub async fn commit(self) -> Result<(), StoreError> {
        self.connection.commit().await
    }
}

async fn require_empty(connection: &Connection, contents: &Contents) -> Result<(), RestoreError> {
    let Catalogue { own, foreign, migrated } = Catalogue::read(connection).await?;
    if migrated && own.iter().any(|table| table.name == "restores") {
        let sql = "SELECT FROM restores WHERE backup = $1";
        if connection.query_opt(sql, &[&contents.id]).await?.is_some() {
            return Err(RestoreError::AlreadyRestored);
        }
    }
    match foreign.first().or(own.first().map(|table| &table.name)) {
        _ if migrated => Err(RestoreError::NotEmpty("longarm's tables".into())),
        Some(name) => Err(RestoreError::NotEmpty(format!("the table {name:?}"))),
        None => Ok(()),
    }
}

/// Takes one table's rows.
pub struct Loader<'a> {
    connection: &'a Connection,
    sink: Pin<Box<CopyInSink<Bytes>>>,
    table: String,
}

impl Loader<'_> {
    /// A piece may end in the middle of a row.
    pub async fn send(&mut self, piece: Bytes) -> Result<(), RestoreError> {
        self.connection.bounded(self.sink.send(piece)).await.map_err(|error| invalid(&self.table, error))
    }

    /// Fails unless the server read this many rows.
    pub async fn finish(mut self, expected: u64) -> Result<(), RestoreError> {
        match self.connection.bounded(self.sink.as_mut().finish()).await {
            Ok(rows) if rows == expected => Ok(()),
            Ok(rows) => Err(RestoreError::Invalid(format!("{} has {rows} of {expected} rows", self.table))),
            Err(error) => Err(invalid(&self.table, error)),
        }
    }
}

/// What the server refuses is the backup's fault. An outage or a full disk is not.
fn invalid(what: &str, error: StoreError) -> RestoreError {
    match error {
        StoreError::Query { .. } => RestoreError::Invalid(format!("{what}: {error}")),
        other => other.into(),
    }
}
