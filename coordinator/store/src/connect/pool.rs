//! The pool, and statements with a deadline: a dead or partitioned server gives an error, never a hang.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use deadpool_postgres::{Manager, Object, Pool, PoolError, QueueMode};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio_postgres::{
    Row,
    types::{ToSql, Type},
};

use super::{DatabaseUrl, Limit};
use crate::{DatabaseSettings, StoreError};

pub(crate) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// The server ends a transaction that is left idle, or a frozen replica's row locks would block its successor.
const BEGIN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'";

/// A bare `COMMIT` reports success on a transaction that has failed. The `SELECT` makes that an error.
const COMMIT: &str = "SELECT; COMMIT";

type ParamTypes = Mutex<HashMap<&'static str, Arc<[Type]>>>;

#[derive(Clone)]
pub(crate) struct Database {
    url: Arc<DatabaseUrl>,
    pool: Pool,
    limit: Limit,
    /// Present behind a pooler in transaction mode, where a prepared statement's name may mean another
    /// client's statement. Each is then sent whole, with the parameter types that are remembered here.
    unprepared: Option<Arc<ParamTypes>>,
}

impl Database {
    pub(crate) async fn open(url: &DatabaseUrl, settings: &DatabaseSettings) -> Result<Self, StoreError> {
        let limit = Limit::configured(settings.timeout());
        let unprepared = (!url.keeps_sessions(limit).await?).then(Arc::default);
        if unprepared.is_some() {
            tracing::info!("{url} acts as a pooler in transaction mode, so statements are not prepared");
        }
        let pool = pool(url, settings.pool_size.get().into())?;
        Ok(Self { url: Arc::new(url.clone()), pool, limit, unprepared })
    }

    /// One more connection with a limit of its own, for work that must not queue behind the rest.
    pub(crate) fn reserved(&self, limit: Limit) -> Result<Self, StoreError> {
        Ok(Self { pool: pool(&self.url, 1)?, limit, ..self.clone() })
    }

    pub(crate) fn keeps_sessions(&self) -> bool {
        self.unprepared.is_none()
    }

    pub(crate) fn limit(&self) -> Limit {
        self.limit
    }

    pub(crate) fn status(&self) -> deadpool_postgres::Status {
        self.pool.status()
    }

    /// Closes the idle connections. When one has gone silent, the others most likely have too.
    pub(crate) fn close_idle(&self) {
        self.pool.retain(|_, _| false);
    }

    pub(crate) async fn connection(&self, operation: &'static str) -> Result<Connection, StoreError> {
        let client = match self.limit.on(operation, self.pool.get()).await {
            Ok(Ok(client)) => client,
            Ok(Err(PoolError::Backend(error))) => return Err(StoreError::of_connecting(operation, &error)),
            Ok(Err(error)) => return Err(StoreError::Unavailable { operation, cause: error.to_string() }),
            Err(silence) if self.pool.status().size < self.pool.status().max_size => return Err(silence),
            Err(_) => {
                let cause =
                    format!("all {} connections are busy: `database.pool_size`", self.pool.status().size);
                return Err(StoreError::Unavailable { operation, cause });
            }
        };
        let (in_transaction, broken) = (AtomicBool::new(false), AtomicBool::new(false));
        Ok(Connection { client: Some(client), database: self.clone(), operation, in_transaction, broken })
    }
}

fn pool(url: &DatabaseUrl, size: usize) -> Result<Pool, StoreError> {
    let manager = Manager::new(url.config.clone(), url.tls.clone());
    // The connection that was used last has its statements prepared and its server's caches warm.
    let builder = Pool::builder(manager).max_size(size).queue_mode(QueueMode::Lifo);
    builder.build().map_err(|error| StoreError::BadUrl(error.to_string()))
}

/// A connection borrowed for one operation. It may be dropped at any point.
pub(crate) struct Connection {
    client: Option<Object>,
    database: Database,
    operation: &'static str,
    in_transaction: AtomicBool,
    broken: AtomicBool,
}

impl Connection {
    /// Replaces the time that each statement may take.
    pub(crate) fn with_limit(mut self, limit: Limit) -> Self {
        self.database.limit = limit;
        self
    }

    pub(crate) async fn query(&self, sql: &'static str, params: Params<'_>) -> Result<Vec<Row>, StoreError> {
        let client = self.client();
        match self.typed(sql, params).await? {
            Some(params) => self.bounded(client.query_typed(sql, &params)).await,
            None => {
                self.bounded(async { client.query(&client.prepare_cached(sql).await?, params).await }).await
            }
        }
    }

    /// The first row, if any.
    pub(crate) async fn query_opt(
        &self,
        sql: &'static str,
        params: Params<'_>,
    ) -> Result<Option<Row>, StoreError> {
        Ok(self.query(sql, params).await?.into_iter().next())
    }

    pub(crate) async fn query_one(&self, sql: &'static str, params: Params<'_>) -> Result<Row, StoreError> {
        self.query_opt(sql, params).await?.ok_or_else(|| StoreError::Corrupt {
            what: "a record",
            detail: format!("the row needed to {} is missing", self.operation),
        })
    }

    /// Returns the number of rows that the statement changed.
    pub(crate) async fn execute(&self, sql: &'static str, params: Params<'_>) -> Result<u64, StoreError> {
        let client = self.client();
        match self.typed(sql, params).await? {
            Some(params) => self.bounded(client.execute_typed(sql, &params)).await,
            None => {
                self.bounded(async { client.execute(&client.prepare_cached(sql).await?, params).await }).await
            }
        }
    }

    /// Runs any number of statements that take no parameters.
    pub(crate) async fn script(&self, sql: &str) -> Result<(), StoreError> {
        self.bounded(self.client().batch_execute(sql)).await
    }

    pub(crate) async fn begin(&self) -> Result<(), StoreError> {
        self.in_transaction.store(true, Relaxed);
        self.script(BEGIN).await
    }

    pub(crate) async fn commit(&self) -> Result<(), StoreError> {
        self.script(COMMIT).await?;
        self.in_transaction.store(false, Relaxed);
        Ok(())
    }

    pub(crate) fn client(&self) -> &Object {
        self.client.as_ref().expect("only `drop` takes the client")
    }

    /// The parameters with their types, where statements cannot be prepared.
    async fn typed<'a>(
        &self,
        sql: &'static str,
        params: Params<'a>,
    ) -> Result<Option<Vec<(&'a (dyn ToSql + Sync), Type)>>, StoreError> {
        let Some(known) = &self.database.unprepared else { return Ok(None) };
        let known = || known.lock();
        let remembered = known().get(sql).cloned();
        let types = match remembered {
            Some(types) => types,
            None => self.describe(sql).await?,
        };
        known().entry(sql).or_insert_with(|| types.clone());
        Ok(Some(params.iter().copied().zip(types.iter().cloned()).collect()))
    }

    /// Prepares and closes a statement within a transaction, during which a pooler keeps to one server.
    async fn describe(&self, sql: &'static str) -> Result<Arc<[Type]>, StoreError> {
        let own_transaction = !self.in_transaction.load(Relaxed);
        if own_transaction {
            self.begin().await?;
        }
        let types = self.bounded(self.client().prepare(sql)).await?.params().into();
        if own_transaction {
            self.commit().await?;
        }
        Ok(types)
    }

    pub(crate) async fn bounded<T>(
        &self,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, StoreError> {
        let result = match self.database.limit.on(self.operation, work).await {
            Ok(result) => result.map_err(|error| StoreError::of_statement(self.operation, error)),
            Err(silence) => {
                self.database.close_idle();
                Err(silence)
            }
        };
        if result.as_ref().is_err_and(StoreError::is_unavailable) {
            self.broken.store(true, Relaxed);
        }
        result
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Some(client) = self.client.take() else { return };
        if *self.broken.get_mut() {
            drop(Object::take(client));
        } else if *self.in_transaction.get_mut() {
            // The first poll queues the statement, ahead of whatever the next borrower sends.
            let _ = client.batch_execute("ROLLBACK").now_or_never();
        }
    }
}
