//! The `fleet` block of `longarm.yaml`.

use std::{collections::BTreeMap, net::SocketAddr};

use longarm_config::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

/// How executors reach the coordinator.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FleetConfig {
    /// The addresses that executors dial: `HOST:PORT` of `listen.executors`, or the `https://` URL of a proxy
    /// in front of `listen.http`. Empty: the addresses that this machine listens on.
    pub advertise: Vec<String>,
    /// The addresses at which other replicas reach this one, and no other, written as in `advertise`.
    /// Empty: the addresses that this machine listens on.
    pub peer_addresses: Vec<String>,
    /// By pool, a secret of 32 characters or more. An executor whose `connect.pool_secret` is the same joins
    /// that pool with no invite.
    pub pool_secrets: BTreeMap<String, Secret>,
    /// Seconds for which an executor's certificate is valid. It is renewed halfway through.
    #[schemars(range(min = 1))]
    pub certificate_lifetime: u32,
    /// Seconds after a call is assigned to an executor within which it may still start. The executor
    /// remembers the call's id at least that long.
    #[schemars(range(min = 1))]
    pub start_within: u32,
}

impl Default for FleetConfig {
    fn default() -> Self {
        Self {
            advertise: Vec::new(),
            peer_addresses: Vec::new(),
            pool_secrets: BTreeMap::new(),
            certificate_lifetime: 24 * 3600,
            start_within: 3600,
        }
    }
}

/// The ports on which links arrive.
#[derive(Debug)]
pub struct Listen {
    /// `listen.executors`.
    pub executors: TcpListener,
    /// Where the HTTP server is bound, if it passes WebSockets to [`Fleet::upgrade`](crate::Fleet::upgrade).
    pub http: Option<SocketAddr>,
}
