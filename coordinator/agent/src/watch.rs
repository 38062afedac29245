//! Follows a conversation: its journal in order, with previews in between.

use std::{collections::VecDeque, sync::Arc};

use longarm_store::{ConversationId, Store, StoreError, TurnId};

use crate::{Entry, Preview, error::decode, news::Listener};

const PAGE: u32 = 100;

#[derive(Debug)]
pub enum Seen {
    Entry { seq: i64, turn: TurnId, entry: Box<Entry> },
    Preview(Arc<Preview>),
}

pub struct Watch {
    store: Store,
    conversation: ConversationId,
    listener: Listener,
    /// The last entry that was queued.
    seq: i64,
    behind: bool,
    /// A preview that was made after entries that are still to be read.
    held: Option<Arc<Preview>>,
    queue: VecDeque<Seen>,
}

impl Watch {
    pub(crate) fn new(store: Store, conversation: ConversationId, listener: Listener, after: i64) -> Self {
        Self { store, conversation, listener, seq: after, behind: true, held: None, queue: VecDeque::new() }
    }

    /// Rides out a database outage. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Seen, StoreError> {
        loop {
            if let Some(seen) = self.queue.pop_front() {
                return Ok(seen);
            }
            if self.behind {
                self.read().await?;
            } else if let Some(preview) = self.held.take() {
                if !matches!(*preview, Preview::Reply { after, .. } if after != self.seq) {
                    return Ok(Seen::Preview(preview));
                }
            } else {
                self.held = self.listener.next().await;
                self.behind = match self.held.as_deref() {
                    Some(Preview::Reply { after, .. }) => *after > self.seq,
                    Some(Preview::Output { .. }) => false,
                    None => true,
                };
            }
        }
    }

    async fn read(&mut self) -> Result<(), StoreError> {
        let page =
            crate::agent::persist(&self.store, || self.store.journal(self.conversation, self.seq, PAGE))
                .await?;
        self.behind = page.len() == PAGE as usize;
        for stored in page {
            let entry = decode("a journal entry", &stored.entry)?;
            self.queue.push_back(Seen::Entry { seq: stored.seq, turn: stored.turn, entry });
            self.seq = stored.seq;
        }
        Ok(())
    }
}
