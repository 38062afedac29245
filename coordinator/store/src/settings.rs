//! The `database` block of `longarm.yaml`.

use std::{
    num::{NonZeroU16, NonZeroU32},
    path::PathBuf,
    time::Duration,
};

use longarm_config::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the coordinator uses PostgreSQL.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DatabaseSettings {
    /// The most connections that one replica uses for queries. It opens two more, for its heartbeat and for `LISTEN`.
    pub pool_size: NonZeroU16,
    /// Seconds to wait for a connection or for the answer to a statement.
    pub timeout: NonZeroU32,
    /// A direct connection for `LISTEN`, where `database_url` is a pooler in transaction mode.
    pub listen_url: Option<Secret>,
    /// The folder that holds `postgres` and `initdb`, for the embedded database. Absent: the system's, else downloaded ones.
    #[schemars(extend("format" = "path"))]
    pub programs: Option<PathBuf>,
    /// The conda-forge channel, or a mirror of it, from which PostgreSQL is downloaded where the system has none.
    pub download_url: String,
}

impl DatabaseSettings {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.get().into())
    }
}

impl Default for DatabaseSettings {
    fn default() -> Self {
        Self {
            pool_size: const { NonZeroU16::new(16).expect("not zero") },
            timeout: const { NonZeroU32::new(10).expect("not zero") },
            listen_url: None,
            programs: None,
            download_url: "https://conda.anaconda.org/conda-forge".into(),
        }
    }
}
