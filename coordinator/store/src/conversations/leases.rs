//! Which replica works on a conversation.

use std::time::Duration;

use super::faults::unfenced;
use crate::{ConversationId, MessageId, Store, StoreError, TurnId};

/// The right to write a conversation's journal, until another claim raises the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease {
    pub conversation: ConversationId,
    pub(crate) epoch: i64,
}

impl Lease {
    /// Held by nobody, for a model request that belongs to no conversation.
    pub const NONE: Self = Self { conversation: ConversationId::NIL, epoch: 0 };
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub lease: Lease,
    pub settings: String,
    /// The number of the journal's last entry.
    pub last_seq: i64,
    /// How often the conversation was taken from an owner that had not let go, since its journal last grew.
    pub resumes: u32,
}

/// Why an owner lets go.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rest {
    /// When to look again, if nothing wakes the conversation sooner.
    pub due_in: Option<Duration>,
    /// The turn that waits for a person.
    pub waiting: Option<TurnId>,
    /// The message that it wants answered.
    pub question: Option<MessageId>,
}

impl Store {
    /// Claims conversations that are due and that no live replica works on. `running` are the ones that this
    /// replica does work on, so a claim whose reply was lost is made again.
    pub async fn claim_conversations(
        &self,
        running: &[ConversationId],
        limit: u32,
    ) -> Result<Vec<Claim>, StoreError> {
        const SQL: &str = "WITH due AS (
                SELECT id, owner AS lost_by FROM conversations c
                WHERE due_at <= now() AND CASE WHEN owner = $1 THEN id <> ALL($2)
                    ELSE NOT EXISTS (SELECT FROM live_replicas r WHERE r.id = c.owner) END
                ORDER BY due_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED
            ), noted AS (INSERT INTO recoveries (conversation) SELECT id FROM due WHERE lost_by IS NOT NULL)
            UPDATE conversations c
            SET owner = $1, epoch = epoch + 1, resumes = resumes + (owner IS NOT NULL)::int
            FROM due WHERE c.id = due.id RETURNING c.id, epoch, settings, last_seq, resumes";
        let rows =
            self.query("claim conversations", SQL, &[&self.replica(), &running, &i64::from(limit)]).await?;
        let claims = rows.iter().map(|row| Claim {
            lease: Lease { conversation: row.get("id"), epoch: row.get("epoch") },
            settings: row.get("settings"),
            last_seq: row.get("last_seq"),
            resumes: row.get::<_, i32>("resumes").unsigned_abs(),
        });
        Ok(claims.collect())
    }

    /// Lets go of a conversation, unless something arrived since the inbox showed `signal`: then the lease
    /// is kept, and this returns false. A repeat fails with `LeaseLost`.
    pub async fn release(&self, lease: Lease, signal: i64, rest: Rest) -> Result<bool, StoreError> {
        const SQL: &str = "WITH released AS (
                UPDATE conversations
                SET owner = NULL, epoch = epoch + 1, resumes = 0, due_at = now() + make_interval(secs => $4)
                WHERE id = $1 AND epoch = $2 AND signal = $3 RETURNING id
            ), waiting AS (UPDATE turns t SET status = 'waiting', question = $6 FROM released WHERE t.id = $5)
            SELECT FROM released";
        let due_in = rest.due_in.map(|due| due.as_secs_f64());
        let released = self
            .query_opt(
                "release a lease",
                SQL,
                &[&lease.conversation, &lease.epoch, &signal, &due_in, &rest.waiting, &rest.question],
            )
            .await?;
        if released.is_none() && unfenced() {
            return Err(StoreError::LeaseLost);
        }
        if released.is_none() {
            self.last_seq(lease).await?;
        }
        Ok(released.is_some())
    }

    /// The number of the journal's last entry. Fails with `LeaseLost` once another replica has claimed it.
    pub async fn last_seq(&self, lease: Lease) -> Result<i64, StoreError> {
        const SQL: &str = "SELECT last_seq FROM conversations WHERE id = $1 AND (epoch = $2 OR $3)";
        let row =
            self.query_opt("check a lease", SQL, &[&lease.conversation, &lease.epoch, &unfenced()]).await?;
        row.map(|row| row.get(0)).ok_or(StoreError::LeaseLost)
    }

    /// The signal of each conversation that this replica holds: the poll behind notifications that were lost.
    pub async fn held_signals(&self) -> Result<Vec<(ConversationId, i64)>, StoreError> {
        const SQL: &str = "SELECT id, signal FROM conversations WHERE due_at IS NOT NULL AND owner = $1";
        let rows = self.query("poll conversations", SQL, &[&self.replica()]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// How many conversations are due with no owner, counting no further than `limit`.
    pub async fn queued_conversations(&self, limit: u32) -> Result<u32, StoreError> {
        const SQL: &str = "SELECT count(*)::int
            FROM (SELECT FROM conversations WHERE due_at <= now() AND owner IS NULL LIMIT $1) queued";
        Ok(self
            .query_one("measure the queue", SQL, &[&i64::from(limit)])
            .await?
            .get::<_, i32>(0)
            .unsigned_abs())
    }

    /// Lets go of every conversation that this replica holds, leaving it due for another.
    pub async fn hand_over_conversations(&self) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE conversations SET owner = NULL, epoch = epoch + 1 WHERE due_at IS NOT NULL AND owner = $1";
        self.execute("hand over conversations", SQL, &[&self.replica()]).await.map(drop)
    }
}
