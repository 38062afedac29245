//! Updates from a platform, from when they are stored until they are handled.

use std::time::Duration;

use uuid::Uuid;

use crate::{Store, StoreError};

#[derive(Clone, Debug)]
pub struct NewUpdate {
    pub id: Uuid,
    pub lane: String,
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct StoredUpdate {
    pub id: Uuid,
    pub body: String,
    pub age: Duration,
    /// It came with a backup, and may have been handled since that was taken.
    pub doubtful: bool,
}

impl Store {
    /// Stores the updates that are new, and the cursor if this replica holds the bot. Returns false, and does
    /// neither, while `max_pending` wait.
    pub async fn store_updates(
        &self,
        platform: &str,
        updates: &[NewUpdate],
        cursor: Option<&str>,
        max_pending: u32,
    ) -> Result<bool, StoreError> {
        const SQL: &str = "WITH room AS (
                SELECT WHERE (SELECT count(*) FROM chat_updates WHERE platform = $1 AND body IS NOT NULL) < $7
            ), stored AS (
                INSERT INTO chat_updates (id, platform, lane, body)
                SELECT id, $1, lane, body
                FROM room, unnest($2::uuid[], $3::text[], $4::text[]) WITH ORDINALITY u (id, lane, body, n)
                ORDER BY n ON CONFLICT DO NOTHING
            ), moved AS (
                UPDATE chat_bots SET cursor = $5 FROM room WHERE platform = $1 AND holder = $6 AND $5::text IS NOT NULL)
            SELECT FROM room";
        let (ids, lanes, bodies): (Vec<_>, Vec<_>, Vec<_>) =
            updates.iter().map(|it| (it.id, super::clean(&it.lane), &it.body)).collect();
        let params: crate::sql::Params =
            &[&platform, &ids, &lanes, &bodies, &cursor, &self.replica(), &i64::from(max_pending)];
        Ok(self.query_opt("store updates", SQL, params).await?.is_some())
    }

    /// The first of a lane's updates that wait, oldest first. None unless this replica holds the bot.
    pub async fn pending_updates(&self, platform: &str, lane: &str) -> Result<Vec<StoredUpdate>, StoreError> {
        const SQL: &str = "SELECT id, body, extract(epoch FROM now() - received_at)::float8,
                EXISTS (SELECT FROM restores WHERE restored_at >= received_at)
            FROM chat_updates JOIN chat_bots USING (platform)
            WHERE platform = $1 AND lane = $2 AND body IS NOT NULL AND holder = $3 ORDER BY ordinal LIMIT 30";
        let rows = self.query("read updates", SQL, &[&platform, &lane, &self.replica()]).await?;
        let updates = rows.iter().map(|row| StoredUpdate {
            id: row.get(0),
            body: row.get(1),
            age: Duration::try_from_secs_f64(row.get(2)).unwrap_or_default(),
            doubtful: row.get(3),
        });
        Ok(updates.collect())
    }

    /// A repeat changes nothing.
    pub async fn finish_updates(&self, ids: &[Uuid]) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE chat_updates SET body = NULL WHERE id = ANY($1)";
        self.execute("finish updates", SQL, &[&ids]).await.map(drop)
    }
}
