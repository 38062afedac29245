//! Reads the whole database as of one moment, without holding up anyone who writes to it.

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt, stream};
use uuid::Uuid;

use super::{Contents, SETTINGS, Table, catalogue::Catalogue, connect, listed};
use crate::{DatabaseSettings, DatabaseUrl, StoreError, connect::Connection, migrations, sql::time};

pub struct Snapshot {
    connection: Connection,
    pub contents: Contents,
    /// Tables that are not longarm's, and are left out.
    pub foreign: Vec<String>,
}

impl Snapshot {
    /// `None` if longarm has never used the database. Its schema may be older than this release's, and stays so.
    pub async fn take(url: &DatabaseUrl, settings: &DatabaseSettings) -> Result<Option<Self>, StoreError> {
        const ABOUT: &str = "SELECT clock_timestamp(), current_setting('server_version'),
            (SELECT coalesce(max(version), 0) FROM longarm_migrations), (SELECT encode(sealed, 'hex') FROM key_check)";
        const SEQUENCES: &str = "SELECT sequencename::text, last_value FROM pg_sequences
            WHERE schemaname = current_schema() AND last_value IS NOT NULL";
        let connection = connect(url, settings, "take a backup").await?;
        let before = Catalogue::read(&connection).await?;
        if !before.migrated || before.own.is_empty() {
            return Ok(None);
        }
        // A table that a migration rewrites looks empty to an earlier snapshot, so the locks come first.
        connection.begin().await?;
        let isolate = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY";
        let lock = format!("LOCK {} IN ACCESS SHARE MODE", listed(&before.own));
        connection.script(&format!("{isolate}; {SETTINGS}; {lock}")).await?;

        let about = connection.query_one(ABOUT, &[]).await?;
        migrations::require_known(about.get(2))?;
        let Catalogue { own, foreign, .. } = Catalogue::read(&connection).await?;
        let sequences = connection.query(SEQUENCES, &[]).await?;
        let contents = Contents {
            id: Uuid::now_v7(),
            taken_at: time(about.get(0)),
            postgres: about.get(1),
            schema: about.get(2),
            key_check: about.get(3),
            tables: own,
            sequences: sequences.iter().map(|row| (row.get(0), row.get(1))).collect(),
        };
        Ok(Some(Self { connection, contents, foreign }))
    }

    /// A table's rows, one line each.
    pub async fn rows(
        &self,
        table: &Table,
    ) -> Result<impl Stream<Item = Result<Bytes, StoreError>>, StoreError> {
        let (connection, sql) = (&self.connection, format!("COPY {} TO STDOUT", table.for_copy()));
        let rows = Box::pin(connection.bounded(connection.client().copy_out(&sql)).await?);
        Ok(stream::try_unfold(rows, move |mut rows| async move {
            let row = connection.bounded(rows.try_next()).await?;
            Ok(row.map(|row| (row, rows)))
        }))
    }
}
