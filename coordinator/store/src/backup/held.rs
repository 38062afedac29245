//! Turns that were unfinished in a backup, from the restore until an owner lets them go on.

use jiff::Timestamp;

use crate::{
    CallId, ConversationId, Store, StoreError, TurnId, UserName,
    conversations::text,
    sql::{Row, time},
};

#[derive(Clone, Debug)]
pub struct HeldTurn {
    pub id: TurnId,
    pub conversation: ConversationId,
    pub user: UserName,
    /// When the backup was taken.
    pub since: Timestamp,
    /// The start of its first message.
    pub message: String,
    /// Its unfinished calls, each as its tool and main argument.
    pub calls: Vec<String>,
}

/// Where a held turn stands.
#[derive(Clone, Debug)]
pub struct Hold {
    pub since: Timestamp,
    pub released: bool,
    /// Whether one of its approvals has been decided since the restore.
    pub decided: bool,
    /// The last message that its conversation's user has written since the turn said that it is held.
    pub written: Option<i64>,
    /// Whether any of those is meant for the model, rather than a command.
    pub spoken: bool,
    /// Its unfinished calls that may have run since the backup.
    pub doubtful: Vec<CallId>,
}

fn held_turn(row: &Row) -> HeldTurn {
    HeldTurn {
        id: row.get("id"),
        conversation: row.get("conversation"),
        user: UserName::read(row, "user_name"),
        since: time(row.get("held_since")),
        message: text(row, "message").unwrap_or_default(),
        calls: row.get("calls"),
    }
}

impl Store {
    /// The turns that wait for an owner's word, oldest first: all, or only one. A sub-agent's goes with its parent's.
    pub async fn held_turns(&self, only: Option<TurnId>, limit: u32) -> Result<Vec<HeldTurn>, StoreError> {
        const SQL: &str = "SELECT t.id, t.conversation, c.user_name, held_since,
                (SELECT substring(text FOR 1000) FROM messages
                 WHERE conversation = c.id AND turn = t.id ORDER BY ordinal LIMIT 1) AS message,
                ARRAY(SELECT trim(tool || ' ' || summary) FROM calls
                    WHERE conversation = c.id AND turn = t.id AND result IS NULL ORDER BY id) AS calls
            FROM turns t JOIN conversations c ON c.id = t.conversation
            WHERE held_since IS NOT NULL AND ended_at IS NULL AND NOT released AND NOT cancel_requested
                AND t.id = coalesce($1, t.id)
                AND NOT EXISTS (SELECT FROM calls WHERE id = c.parent_call AND turn IS NOT NULL AND result IS NULL)
            ORDER BY t.ordinal LIMIT $2";
        Ok(self
            .query("list held turns", SQL, &[&only, &i64::from(limit)])
            .await?
            .iter()
            .map(held_turn)
            .collect())
    }

    /// `None` once it is no longer held. An approval that has lapsed meanwhile no longer vouches for its call.
    pub async fn hold(&self, turn: TurnId) -> Result<Option<Hold>, StoreError> {
        const SQL: &str = "SELECT held_since, released, news.written, coalesce(news.spoken, false) AS spoken,
                EXISTS (SELECT FROM calls WHERE conversation = t.conversation AND turn = t.id AND result IS NULL
                    AND NOT doubtful AND decision IN ('once', 'conversation', 'denied')) AS decided,
                ARRAY(SELECT id FROM calls WHERE conversation = t.conversation AND turn = t.id AND result IS NULL
                    AND (doubtful OR coalesce(decision, 'expired') = 'expired' AND expires_at <= now())) AS doubtful
            FROM turns t, LATERAL (
                SELECT max(m.ordinal) AS written, bool_or(NOT reader.command) AS spoken
                FROM messages m JOIN turns reader ON reader.id = m.turn
                WHERE m.conversation = t.conversation AND m.role = 'user' AND m.ordinal > t.held_after) news
            WHERE t.id = $1 AND held_since IS NOT NULL";
        Ok(self.query_opt("read a held turn", SQL, &[&turn]).await?.map(|row| Hold {
            since: time(row.get("held_since")),
            released: row.get("released"),
            decided: row.get("decided"),
            written: row.get("written"),
            spoken: row.get("spoken"),
            doubtful: row.get("doubtful"),
        }))
    }

    /// Notes that the messages up to this one have been told of the hold.
    pub async fn note_hold_told(&self, turn: TurnId, written: i64) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE turns SET held_after = greatest(held_after, $2) WHERE id = $1";
        self.execute("note a held turn's notice", SQL, &[&turn, &written]).await.map(drop)
    }

    /// Lets a turn go on, together with its sub-agents and the turn whose sub-agent it is. Each that has a model
    /// gets `warning` as news. Returns their conversations, which are now due. A repeat changes nothing.
    pub async fn release_held(&self, turn: TurnId, warning: &str) -> Result<Vec<ConversationId>, StoreError> {
        const FAMILY: &str = "WITH root AS (
                SELECT coalesce(calls.turn, t.id) AS id FROM turns t JOIN conversations c ON c.id = t.conversation
                LEFT JOIN calls ON calls.id = c.parent_call WHERE t.id = $1)
            SELECT t.id FROM turns t JOIN conversations c ON c.id = t.conversation
            LEFT JOIN calls ON calls.id = c.parent_call, root
            WHERE held_since IS NOT NULL AND NOT released AND root.id IN (t.id, calls.turn)";
        // The conversation is locked before its turn, as in every write by its owner. A sub-agent's time starts again.
        const WAKE: &str = "UPDATE conversations SET signal = signal + 1, due_at = least(due_at, now()),
                created_at = CASE WHEN parent_call IS NULL THEN created_at ELSE now() END
            WHERE id IN (SELECT conversation FROM turns WHERE id = ANY($1)) RETURNING id";
        const RELEASE: &str = "WITH released AS (
                UPDATE turns SET released = true, status = 'running'
                WHERE id = ANY($1) AND NOT released AND ended_at IS NULL RETURNING id, conversation, command)
            INSERT INTO messages (id, conversation, turn, role, text, unread)
            SELECT gen_random_uuid(), conversation, id, 'system', $2, true FROM released WHERE NOT command";
        let tx = self.begin("resume a held turn").await?;
        let family: Vec<TurnId> = tx.query(FAMILY, &[&turn]).await?.iter().map(|row| row.get(0)).collect();
        let woken = tx.query(WAKE, &[&family]).await?;
        tx.execute(RELEASE, &[&family, &warning.as_bytes()]).await?;
        tx.commit().await?;
        Ok(woken.iter().map(|row| row.get(0)).collect())
    }

    /// Makes it an ordinary turn again. A repeat changes nothing.
    pub async fn end_hold(&self, turn: TurnId) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE turns SET held_since = NULL, held_after = NULL WHERE id = $1";
        self.execute("end a turn's hold", SQL, &[&turn]).await.map(drop)
    }
}
