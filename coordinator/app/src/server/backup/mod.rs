//! `longarm backup` and `longarm restore`. Both go straight to the database, and need no PostgreSQL client.
//!
//! Files are read and written without leaving the runtime's one thread. Nothing else runs in these processes, and
//! a slow disk then holds the database's stream back, which keeps memory flat.

mod archive;
mod destination;
mod home_files;
pub mod restore;
mod settings;
mod staging;
pub mod take;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use jiff::Timestamp;
use longarm_store::backup::{Contents, Standstill};
use serde::{Deserialize, Serialize};

use crate::terminal::Interrupts;

/// The first record of a backup. This is a stored format: fields are only ever added.
#[derive(Serialize, Deserialize)]
struct Manifest {
    /// The release that made it.
    longarm: String,
    database: Contents,
    secret_key: Option<String>,
    token: Option<String>,
    /// Whether the coordinator ran a local executor.
    local_executor: bool,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Summary {
    taken_at: Timestamp,
    longarm: String,
    postgres: String,
    schema: i32,
    holds_key: bool,
    /// From the home folder.
    files: usize,
    /// By table.
    rows: BTreeMap<String, u64>,
    #[serde(flatten)]
    standstill: Option<Standstill>,
}

impl Summary {
    fn of(Manifest { longarm, database, secret_key, .. }: &Manifest) -> Self {
        Self {
            taken_at: database.taken_at,
            longarm: longarm.clone(),
            postgres: database.postgres.clone(),
            schema: database.schema,
            holds_key: secret_key.is_some(),
            files: 0,
            rows: BTreeMap::new(),
            standstill: None,
        }
    }

    fn counts(&self) -> String {
        let rows = |table: &str| self.rows.get(table).copied().unwrap_or_default();
        let counts = [
            (rows("conversations"), "conversation", "conversations"),
            (rows("memories"), "memory", "memories"),
            (rows("automations"), "schedule", "schedules"),
            (rows("executors"), "executor", "executors"),
            (rows("secrets"), "secret", "secrets"),
            (self.files as u64, "file of the home folder", "files of the home folder"),
        ];
        counts.map(|(count, one, many)| format!("{count} {}", if count == 1 { one } else { many })).join(", ")
    }

    fn taken(&self) -> String {
        self.taken_at.strftime("%F %T UTC").to_string()
    }
}

/// Drops `work` at Ctrl-C or SIGTERM, so that the caller can still clear up.
async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut interrupts = Interrupts::catch()?;
    tokio::select! {
        done = work => done,
        _ = interrupts.next() => bail!("interrupted"),
    }
}
