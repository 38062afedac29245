//! The `pools` settings.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How calls wait for executors, and how long what they leave behind is kept.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PoolsConfig {
    /// How many commands may wait for a free executor on each replica. More are refused as overload.
    pub queue_limit: usize,
    /// Seconds that a command may wait for a free executor.
    pub queue_timeout: u32,
    /// Seconds that an executor chosen by a selector may be offline before its conversations go on in
    /// a fresh workspace on another executor that matches.
    pub failover_after: u32,
    /// Seconds after its last use at which a conversation's private workspace is deleted.
    pub workspace_expiry: u32,
    /// Seconds that a pool's member may be offline before it is removed from the list of executors.
    pub member_expiry: u32,
}

impl Default for PoolsConfig {
    fn default() -> Self {
        Self {
            queue_limit: 1000,
            queue_timeout: 600,
            failover_after: 30,
            workspace_expiry: 7 * 24 * 3600,
            member_expiry: 3600,
        }
    }
}

pub(super) fn seconds(setting: u32) -> Duration {
    Duration::from_secs(setting.into())
}
