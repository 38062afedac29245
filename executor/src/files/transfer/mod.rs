//! Moving bytes to and from a workspace: single files, and whole private workspaces.

pub(super) mod archive;
pub(super) mod download;
#[cfg(test)]
mod tests;
pub(super) mod upload;

/// Of one message. Small enough that a transfer shares its link fairly with calls.
const CHUNK_BYTES: usize = 256 << 10;
