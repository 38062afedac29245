//! Reads as little of the journal as the next step needs, so that a step costs the same however old its
//! conversation is. A `!` command needs none of it, and a model needs what follows the last checkpoint.

use longarm_store::{Change, Checkpoint, OpenTurn, StoreError, TurnId};

use super::{Entry, journal::Journal, worker::Worker};
use crate::{
    agent::persist,
    error::{decode, encode},
};

const PAGE: u32 = 500;

impl Worker {
    /// Whether the turn that runs next has entries, or needs any, from before this worker began.
    pub fn needs_history(&self) -> bool {
        let looks_back = |turn: &OpenTurn| {
            !turn.command || turn.unread.is_empty() && self.journal.of(turn.id).next().is_none()
        };
        self.inbox.turns.first().is_some_and(looks_back)
    }

    /// Reads the journal from its checkpoint, once.
    pub async fn recall(&mut self) -> Result<(), StoreError> {
        if self.recalled {
            return Ok(());
        }
        let (store, conversation) = (&self.shared.store, self.lease.conversation);
        let mut journal = match persist(store, || store.checkpoint(conversation)).await? {
            Some(Checkpoint { after, carried }) => {
                Journal::after(after, Some(decode("a checkpoint", &carried)?))
            }
            None => Journal::default(),
        };
        loop {
            let page = persist(store, || store.journal(conversation, journal.last_seq(), PAGE)).await?;
            for stored in &page {
                journal.extend([(stored.turn, decode("a journal entry", &stored.entry)?)]);
            }
            if page.len() < PAGE as usize {
                break;
            }
        }
        // Only the lease's holder writes, so whatever else was read came from its successor.
        if journal.last_seq() != self.journal.last_seq() {
            return Err(StoreError::LeaseLost);
        }
        (self.journal, self.recalled) = (journal, true);
        Ok(())
    }

    /// Journals a compaction, together with the place from which the journal is read from now on.
    pub async fn append_compaction(&mut self, turn: TurnId, entries: Vec<Entry>) -> Result<(), StoreError> {
        let (after, carried) = self.journal.checkpoint(turn);
        self.append(turn, entries, Change::Checkpoint(&Checkpoint { after, carried: encode(&carried) }))
            .await?;
        self.journal.skip_to(after, carried);
        Ok(())
    }
}
