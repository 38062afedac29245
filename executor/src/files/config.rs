//! The `files` block of `executor.yaml`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Limits of the file tools, transfers and undo.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FilesConfig {
    /// The most text that a read, search or listing returns. A call's own `max_bytes` may go up to 1 MiB.
    pub max_read_bytes: usize,
    /// The largest file that `str_replace` and `apply_patch` edit.
    pub max_edit_bytes: u64,
    /// The largest image that `view_image` shows.
    pub max_image_bytes: u64,
    /// Seconds that a search, or reading a PDF, may take.
    pub timeout: u64,
    /// Seconds for which an interrupted upload can be resumed.
    pub upload_retention: u64,
    /// The snapshots behind `longarm undo`.
    pub undo: UndoConfig,
}

impl Default for FilesConfig {
    fn default() -> Self {
        Self {
            max_read_bytes: 48 << 10,
            max_edit_bytes: 16 << 20,
            max_image_bytes: 5 << 20,
            timeout: 30,
            upload_retention: 24 * 3600,
            undo: UndoConfig::default(),
        }
    }
}

/// Bounds on the snapshots behind `longarm undo`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UndoConfig {
    /// Take a snapshot before a turn's first change.
    pub enabled: bool,
    /// Larger files are left out of snapshots.
    pub max_file_bytes: u64,
    /// A workspace with more files and folders, not counting ignored ones, gets no snapshots.
    pub max_files: usize,
    /// The disk space for all snapshots. The oldest go first, and one workspace may take half.
    pub max_disk_bytes: u64,
    /// Seconds that one snapshot may take.
    pub timeout: u64,
    /// Seconds for which a turn can be undone.
    pub retention: u64,
}

impl Default for UndoConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            max_file_bytes: 8 << 20,
            max_files: 50_000,
            max_disk_bytes: 1 << 30,
            timeout: 5,
            retention: 7 * 24 * 3600,
        }
    }
}
