//! A turn as others see it: its status, and asking it to stop.

use super::{text, words};
use crate::{ConversationId, Store, StoreError, TurnId};

words!(TurnStatus {
    Queued = "queued",
    Running = "running",
    /// For a person.
    Waiting = "waiting",
    Done = "done",
    Failed = "failed",
    Cancelled = "cancelled",
});

impl TurnStatus {
    /// Whether the turn is moving, or will, with no help from a person.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Clone, Debug)]
pub struct StoredTurn {
    pub id: TurnId,
    pub conversation: ConversationId,
    pub status: TurnStatus,
    /// Its reply, or the question that it waits on.
    pub text: Option<String>,
    pub error: Option<String>,
}

impl Store {
    pub async fn turn(&self, id: TurnId) -> Result<Option<StoredTurn>, StoreError> {
        const SQL: &str = "SELECT t.conversation, t.status, t.error, m.text
            FROM turns t LEFT JOIN messages m ON m.id = CASE t.status WHEN 'waiting' THEN t.question ELSE t.id END
            WHERE t.id = $1";
        Ok(self.query_opt("read a turn", SQL, &[&id]).await?.map(|row| StoredTurn {
            id,
            conversation: row.get("conversation"),
            status: row.get("status"),
            text: text(&row, "text"),
            error: text(&row, "error"),
        }))
    }

    /// Gives this result to each of a turn's calls that has none, and has their commands stopped.
    pub async fn abandon_calls(
        &self,
        conversation: ConversationId,
        turn: TurnId,
        result: &str,
    ) -> Result<(), StoreError> {
        const SQL: &str =
            "UPDATE calls SET result = $3, outcome = 'unknown', finished_at = now(), waiting_for = NULL,
                owed = 'stop', due_at = now()
            WHERE conversation = $1 AND turn = $2 AND result IS NULL";
        self.execute("abandon a turn's calls", SQL, &[&conversation, &turn, &result]).await.map(drop)
    }

    /// Asks a turn to stop, and returns its conversation if it had not ended. A repeat changes nothing more.
    pub async fn request_turn_cancel(&self, id: TurnId) -> Result<Option<ConversationId>, StoreError> {
        const SQL: &str = "WITH woken AS (
                UPDATE conversations SET signal = signal + 1, due_at = least(due_at, now())
                WHERE id = (SELECT conversation FROM turns WHERE id = $1 AND ended_at IS NULL) RETURNING id)
            UPDATE turns t
            SET cancel_requested = true, status = CASE status WHEN 'waiting' THEN 'running' ELSE status END
            FROM woken WHERE t.id = $1 AND ended_at IS NULL RETURNING t.conversation";
        Ok(self.query_opt("cancel a turn", SQL, &[&id]).await?.map(|row| row.get(0)))
    }
}
