//! How much room a disk has left. Blocks.

use std::{io, path::Path};

/// With less than this left, commands' output gives way.
const NEARLY_FULL: u64 = 16 << 20;

/// A disk that cannot say counts as having room, so that the write decides.
pub fn has_less_than(folder: &Path, bytes: u64) -> bool {
    // Some network and FUSE file systems report no blocks at all.
    crate::platform::disk_space(folder).is_some_and(|disk| disk.total > 0 && disk.available < bytes)
}

pub fn is_nearly_full(folder: &Path) -> bool {
    has_less_than(folder, NEARLY_FULL)
}

pub fn is_out_of_space(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}
