//! Sub-agents: conversations that a call starts and waits for. Each has one turn, with the conversation's id.

use std::time::Duration;

use super::faults::crash_point;
use crate::{CallId, ConversationId, Store, StoreError, TurnId};

#[derive(Clone, Copy, Debug)]
pub struct NewChild<'a> {
    pub id: ConversationId,
    pub parent: Option<ConversationId>,
    pub call: CallId,
    pub settings: &'a str,
    pub objective: &'a str,
    /// The span of the call.
    pub trace: Option<&'a str>,
}

impl Store {
    /// Starts a sub-agent and returns its age. It returns `None` while `max_running` of its siblings run,
    /// or once its call has a result. A repeat starts nothing.
    pub async fn start_child(
        &self,
        child: NewChild<'_>,
        max_running: u32,
    ) -> Result<Option<Duration>, StoreError> {
        const AGE: &str =
            "SELECT extract(epoch FROM now() - created_at)::float8 FROM conversations WHERE id = $1";
        const LOCK: &str = "SELECT FROM conversations WHERE id = $1 FOR NO KEY UPDATE";
        const START: &str = "WITH child AS (
                INSERT INTO conversations (id, settings, parent, parent_call, due_at)
                SELECT $1, $2, $3, id, now() FROM calls WHERE id = $4 AND result IS NULL AND $6 > (
                    SELECT count(*) FROM conversations c JOIN turns t ON t.id = c.id
                    WHERE c.parent = $3 AND t.ended_at IS NULL)
                ON CONFLICT DO NOTHING RETURNING id
            ), turn AS (INSERT INTO turns (id, conversation, command, trace) SELECT id, id, false, $7 FROM child)
            INSERT INTO messages (id, conversation, turn, role, text, unread)
            SELECT gen_random_uuid(), id, id, 'user', $5, true FROM child";

        let NewChild { id, parent, call, settings, objective, trace } = child;
        if let Some(row) = self.query_opt("find a sub-agent", AGE, &[&id]).await? {
            return Ok(Some(Duration::try_from_secs_f64(row.get(0)).unwrap_or_default()));
        }
        let tx = self.begin("start a sub-agent").await?;
        tx.execute(LOCK, &[&parent]).await?;
        let limit = i64::from(max_running);
        let started = tx
            .execute(START, &[&id, &settings, &parent, &call, &objective.as_bytes(), &limit, &trace])
            .await?;
        crash_point(tx.commit()).await?;
        Ok((started > 0).then_some(Duration::ZERO))
    }

    /// The sub-agents that a call started and that have not ended.
    pub async fn running_children(&self, call: CallId) -> Result<Vec<ConversationId>, StoreError> {
        const SQL: &str = "SELECT c.id FROM conversations c JOIN turns t ON t.id = c.id WHERE parent_call = $1 AND t.ended_at IS NULL";
        Ok(self.query("list sub-agents", SQL, &[&call]).await?.iter().map(|row| row.get(0)).collect())
    }

    /// The finished calls of the sub-agents that a turn started, with their results.
    pub async fn delegated_results(
        &self,
        conversation: ConversationId,
        turn: TurnId,
    ) -> Result<Vec<(CallId, String)>, StoreError> {
        const SQL: &str = "SELECT made.id, made.result FROM calls delegating
            JOIN conversations child ON child.parent_call = delegating.id
            JOIN calls made ON made.conversation = child.id
            WHERE delegating.conversation = $1 AND delegating.turn = $2 AND made.result IS NOT NULL
            ORDER BY made.finished_at";
        let rows = self.query("read sub-agents' results", SQL, &[&conversation, &turn]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// Has the call that started a conversation look at it again. Returns the conversation to wake for that,
    /// if the call belongs to a turn.
    pub async fn wake_parent(&self, child: ConversationId) -> Result<Option<ConversationId>, StoreError> {
        const SQL: &str = "WITH call AS (
                SELECT calls.id, turn, conversation FROM calls JOIN conversations c ON calls.id = c.parent_call
                WHERE c.id = $1 AND result IS NULL
            ), direct AS (UPDATE calls SET due_at = now() FROM call WHERE calls.id = call.id AND call.turn IS NULL
            ), woken AS (
                UPDATE conversations c SET signal = signal + 1, due_at = least(due_at, now())
                FROM call WHERE c.id = call.conversation AND call.turn IS NOT NULL RETURNING c.id, call.turn
            ), running AS (UPDATE turns t SET status = 'running' FROM woken WHERE t.id = woken.turn AND status = 'waiting')
            SELECT id FROM woken";
        Ok(self.query_opt("wake a sub-agent's parent", SQL, &[&child]).await?.map(|row| row.get(0)))
    }
}
