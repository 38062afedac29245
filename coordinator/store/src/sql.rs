//! What the subject modules write their SQL with. Each call names its operation, for its errors.

use std::time::SystemTime;

use jiff::Timestamp;
pub(crate) use tokio_postgres::Row;

pub(crate) use crate::connect::Params;
use crate::{Store, StoreError, connect::Connection};

impl Store {
    pub(crate) async fn query(
        &self,
        operation: &'static str,
        sql: &'static str,
        params: Params<'_>,
    ) -> Result<Vec<Row>, StoreError> {
        self.database().connection(operation).await?.query(sql, params).await
    }

    pub(crate) async fn query_opt(
        &self,
        operation: &'static str,
        sql: &'static str,
        params: Params<'_>,
    ) -> Result<Option<Row>, StoreError> {
        self.database().connection(operation).await?.query_opt(sql, params).await
    }

    pub(crate) async fn query_one(
        &self,
        operation: &'static str,
        sql: &'static str,
        params: Params<'_>,
    ) -> Result<Row, StoreError> {
        self.database().connection(operation).await?.query_one(sql, params).await
    }

    /// Returns the number of rows that the statement changed.
    pub(crate) async fn execute(
        &self,
        operation: &'static str,
        sql: &'static str,
        params: Params<'_>,
    ) -> Result<u64, StoreError> {
        self.database().connection(operation).await?.execute(sql, params).await
    }

    pub(crate) async fn begin(&self, operation: &'static str) -> Result<Tx, StoreError> {
        let connection = self.database().connection(operation).await?;
        connection.begin().await?;
        Ok(Tx(connection))
    }
}

/// A transaction, with [`Connection`]'s statement methods. Dropping it rolls it back.
pub(crate) struct Tx(Connection);

impl Tx {
    pub(crate) async fn commit(self) -> Result<(), StoreError> {
        self.0.commit().await
    }
}

impl std::ops::Deref for Tx {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0
    }
}

/// Reads a `timestamptz`: `time(row.get("created_at"))`.
pub(crate) fn time(time: SystemTime) -> Timestamp {
    Timestamp::try_from(time).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use crate::{
        DatabaseSettings, Store,
        testing::{TestDb, empty_database},
    };

    const INSERT: &str = "INSERT INTO secrets (name, sealed) VALUES ('a', '')";

    #[tokio::test]
    async fn a_dropped_transaction_is_rolled_back_and_frees_its_locks() {
        let db = TestDb::new().await;
        let tx = db.store.begin("insert").await.unwrap();
        tx.execute(INSERT, &[]).await.unwrap();
        drop(tx);
        assert_eq!(db.peer().await.store.execute("insert", INSERT, &[]).await.unwrap(), 1);
    }

    #[tokio::test]
    async fn a_transaction_with_a_failed_statement_cannot_report_a_commit() {
        let db = TestDb::new().await;
        let tx = db.store.begin("insert").await.unwrap();
        tx.execute(INSERT, &[]).await.unwrap();
        assert!(tx.execute(INSERT, &[]).await.unwrap_err().is_unique_violation());
        tx.commit().await.unwrap_err();
        assert!(db.store.secrets().await.unwrap().is_empty());
    }

    #[tokio::test]
    async fn the_transaction_of_a_frozen_replica_does_not_block_its_successor() {
        let db = TestDb::new().await;
        let frozen = db.store.begin("insert").await.unwrap();
        frozen.execute(INSERT, &[]).await.unwrap();
        assert_eq!(db.store.execute("insert", INSERT, &[]).await.unwrap(), 1);
        assert!(frozen.commit().await.unwrap_err().is_unavailable());
    }

    #[tokio::test]
    async fn a_statement_with_no_answer_fails_naming_the_operation_and_the_setting() {
        let settings =
            DatabaseSettings { timeout: NonZeroU32::new(5).unwrap(), ..DatabaseSettings::default() };
        let store = Store::connect(&empty_database().await, &settings).await.unwrap();
        let error = store.query("take a nap", "SELECT pg_sleep(600)", &[]).await.unwrap_err();
        let message = error.to_string();
        assert!(
            error.is_unavailable() && message.contains("take a nap") && message.contains("database.timeout")
        );
        assert!(store.secrets().await.unwrap().is_empty(), "the stuck connection is not lent again");
    }
}
