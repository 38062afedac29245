//! A call's output while it runs, and who reads it.

use std::collections::BTreeMap;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug)]
pub struct Chunk {
    pub executor: String,
    pub stream: Stream,
    pub data: Bytes,
    pub next_offset: u64,
}

/// Who reads a call's output while it runs.
pub enum Watcher {
    Nobody,
    /// Whoever follows the conversation, who may miss some.
    Conversation,
    /// A client that needs every byte after these offsets, by executor.
    Client {
        offsets: Mutex<BTreeMap<String, u64>>,
        chunks: mpsc::Sender<Chunk>,
    },
}

impl Watcher {
    pub fn client(offsets: BTreeMap<String, u64>, chunks: mpsc::Sender<Chunk>) -> Self {
        Self::Client { offsets: offsets.into(), chunks }
    }
}
