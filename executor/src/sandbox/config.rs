//! The `sandbox:` settings.

use std::num::NonZeroU64;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What commands may read, write and reach.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    /// Turn it off only on a machine that the agent is meant to administer: commands can then read
    /// this executor's key and change its settings.
    pub enabled: bool,
    /// Refuse to start where the kernel cannot enforce the whole sandbox, instead of warning.
    pub required: bool,
    /// Paths to show read-only although they are hidden by default, such as `~/.ssh` for `git push`.
    pub readable: Vec<PathBuf>,
    /// Folders, devices and sockets that commands may write to besides the workspace.
    pub writable: Vec<PathBuf>,
    /// More paths to hide from commands and file tools.
    pub hidden: Vec<PathBuf>,
    /// With `false`, commands reach no other host and none of this machine's servers.
    pub network: bool,
    /// With `false`, only Landlock is used, for systems that forbid or audit namespaces.
    pub namespaces: bool,
    /// The most memory that commands may use, in MiB.
    pub max_memory_mb: Option<NonZeroU64>,
    /// The most processes and threads that commands may have.
    pub max_processes: Option<NonZeroU64>,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            required: false,
            readable: Vec::new(),
            writable: Vec::new(),
            hidden: Vec::new(),
            network: true,
            namespaces: true,
            max_memory_mb: None,
            max_processes: None,
        }
    }
}

impl SandboxConfig {
    pub(super) fn max_memory_bytes(&self) -> Option<u64> {
        self.max_memory_mb.map(|mebibytes| mebibytes.get().saturating_mul(1 << 20))
    }
}
