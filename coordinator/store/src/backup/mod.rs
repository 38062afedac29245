//! The database's side of a backup: every table in PostgreSQL's COPY text format, which all major versions
//! read and write alike.

mod catalogue;
mod held;
mod restoration;
mod snapshot;
mod standstill;

use std::{collections::BTreeMap, time::Duration};

pub use held::{HeldTurn, Hold};
use jiff::Timestamp;
pub use restoration::{Loader, Restoration, RestoreError};
use serde::{Deserialize, Serialize};
pub use snapshot::Snapshot;
pub use standstill::Standstill;
use uuid::Uuid;

use crate::{
    DatabaseSettings, DatabaseUrl, StoreError,
    connect::{Connection, Database, Limit},
};

/// How long the server may be silent. Building an index on a large table is the slowest step.
const SILENCE: Duration = Duration::from_secs(3600);

/// Values are written one way whatever the server's defaults, and no timeout of the server's cuts the work short.
/// Nothing here takes a snapshot.
const SETTINGS: &str = "
    SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres'; SET LOCAL TimeZone = 'UTC';
    SET LOCAL bytea_output = 'hex'; SET LOCAL extra_float_digits = 3; SET LOCAL row_security = off;
    SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;
    SET LOCAL idle_in_transaction_session_timeout = '1h'";

/// What a snapshot holds besides rows. This is a stored format: fields are only ever added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub id: Uuid,
    /// By the database's clock.
    pub taken_at: Timestamp,
    /// The number of the last migration.
    pub schema: i32,
    /// The version of the server that it came from.
    pub postgres: String,
    pub tables: Vec<Table>,
    pub sequences: BTreeMap<String, i64>,
    /// In hex, for [`SecretKey::passing`](crate::SecretKey::passing). Absent if nothing was ever sealed.
    pub key_check: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    /// Without the generated ones.
    pub columns: Vec<String>,
}

impl Table {
    /// Its name and columns, as COPY takes them.
    fn for_copy(&self) -> String {
        let columns = Vec::from_iter(self.columns.iter().map(|column| quoted(column)));
        format!("{} ({})", quoted(&self.name), columns.join(", "))
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The tables' names, as a statement lists them.
fn listed(tables: &[Table]) -> String {
    Vec::from_iter(tables.iter().map(|table| quoted(&table.name))).join(", ")
}

/// A connection that has changed nothing, the schema included.
async fn connect(
    url: &DatabaseUrl,
    settings: &DatabaseSettings,
    operation: &'static str,
) -> Result<Connection, StoreError> {
    Ok(Database::open(url, settings).await?.connection(operation).await?.with_limit(Limit::fixed(SILENCE)))
}
