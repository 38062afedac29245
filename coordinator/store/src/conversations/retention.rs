//! Deletes what is past its time, in batches small enough to hold no lock for long.

use std::time::Duration;

use crate::{Store, StoreError};

impl Store {
    /// Deletes some of the conversations that have been idle for `age`, with all that they hold, and
    /// returns how many. One with work left, or that an automation uses, is kept.
    pub async fn expire_conversations(&self, age: Duration) -> Result<u64, StoreError> {
        const SQL: &str = "DELETE FROM conversations WHERE id IN (
            SELECT id FROM conversations c
            WHERE parent IS NULL AND due_at IS NULL AND active_at < now() - make_interval(secs => $1) AND NOT EXISTS (
                SELECT FROM calls WHERE conversation = c.id
                    AND (due_at IS NOT NULL OR created_at >= now() - make_interval(secs => $1)))
                AND id NOT IN (SELECT unnest(ARRAY[home, deliver_to]) FROM automations WHERE state IN ('active', 'disabled'))
            LIMIT 20 FOR UPDATE SKIP LOCKED)";
        self.execute("expire conversations", SQL, &[&age.as_secs_f64()]).await
    }

    /// Deletes some of the calls outside conversations that finished over `age` ago, and returns how many.
    pub async fn expire_calls(&self, age: Duration) -> Result<u64, StoreError> {
        const SQL: &str = "DELETE FROM calls WHERE id IN (
            SELECT id FROM calls
            WHERE conversation IS NULL AND due_at IS NULL AND created_at < now() - make_interval(secs => $1)
                AND finished_at < now() - make_interval(secs => $1)
            LIMIT 1000 FOR UPDATE SKIP LOCKED)";
        self.execute("expire calls", SQL, &[&age.as_secs_f64()]).await
    }

    /// Deletes the replies that were kept over a day ago.
    pub async fn expire_replies(&self) -> Result<u64, StoreError> {
        const SQL: &str = "DELETE FROM kept_replies WHERE created_at < now() - interval '1 day'";
        self.execute("expire kept replies", SQL, &[]).await
    }
}
