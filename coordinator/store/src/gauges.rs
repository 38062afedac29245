//! What a scrape of the metrics reads. No count goes through the history of turns or calls.

use crate::{Store, StoreError};

/// The same on every replica. An age is in seconds, and 0 where nothing waits.
#[derive(Clone, Copy, Debug)]
pub struct Backlog {
    pub replicas: f64,
    /// Conversations that have work to do, and no live replica that does it.
    pub queued_turns: f64,
    pub oldest_queued_turn: f64,
    /// Those that [`Store::held_turns`] lists.
    pub held_turns: f64,
    pub approvals: f64,
    pub oldest_approval: f64,
    pub calls_awaiting_executors: f64,
    pub chat_updates: f64,
    pub active_automations: f64,
    pub disabled_automations: f64,
    pub open_runs: f64,
    /// How long ago an automation that has no open run should have fired.
    pub schedule_lag: f64,
}

/// This replica's pool of connections.
#[derive(Clone, Copy, Debug)]
pub struct Connections {
    pub idle: usize,
    pub busy: usize,
    pub limit: usize,
    /// Operations that wait for one.
    pub waiting: usize,
}

impl Store {
    pub async fn backlog(&self) -> Result<Backlog, StoreError> {
        const SQL: &str = "SELECT queued.*, asking.*,
                (SELECT count(*) FROM live_replicas) AS replicas,
                (SELECT count(*) FROM turns t JOIN conversations c ON c.id = t.conversation
                 WHERE held_since IS NOT NULL AND ended_at IS NULL AND NOT released AND NOT cancel_requested
                    AND NOT EXISTS (
                        SELECT FROM calls WHERE id = c.parent_call AND turn IS NOT NULL AND result IS NULL)) AS held,
                (SELECT count(*) FROM calls WHERE waiting_for IS NOT NULL AND result IS NULL) AS parked,
                (SELECT count(*) FROM chat_updates WHERE body IS NOT NULL) AS updates,
                (SELECT count(*) FROM automations WHERE state = 'active') AS active,
                (SELECT count(*) FROM automations WHERE state = 'disabled') AS disabled,
                (SELECT count(*) FROM automation_runs WHERE check_at IS NOT NULL) AS runs,
                (SELECT extract(epoch FROM now() - min(next_at))::float8 FROM automations a
                 WHERE state = 'active' AND next_at <= now() AND NOT EXISTS (
                     SELECT FROM automation_runs r WHERE r.automation = a.id AND r.check_at IS NOT NULL)) AS lag
            FROM (SELECT count(*) AS turns, extract(epoch FROM now() - min(due_at))::float8 AS oldest_turn
                  FROM conversations c
                  WHERE due_at <= now() AND NOT EXISTS (SELECT FROM live_replicas r WHERE r.id = c.owner)) queued,
                (SELECT count(*) AS approvals, extract(epoch FROM now() - min(created_at))::float8 AS oldest_approval
                 FROM calls WHERE question IS NOT NULL AND decision IS NULL AND result IS NULL
                    AND expires_at > now() AND NOT cancel_requested) asking";
        let row = self.query_one("measure the backlog", SQL, &[]).await?;
        let count = |column| row.get::<_, i64>(column) as f64;
        let age = |column| row.get::<_, Option<f64>>(column).unwrap_or_default().max(0.0);
        Ok(Backlog {
            replicas: count("replicas"),
            queued_turns: count("turns"),
            oldest_queued_turn: age("oldest_turn"),
            held_turns: count("held"),
            approvals: count("approvals"),
            oldest_approval: age("oldest_approval"),
            calls_awaiting_executors: count("parked"),
            chat_updates: count("updates"),
            active_automations: count("active"),
            disabled_automations: count("disabled"),
            open_runs: count("runs"),
            schedule_lag: age("lag"),
        })
    }

    pub fn connections(&self) -> Connections {
        let status = self.database().status();
        let (idle, limit, waiting) = (status.available, status.max_size, status.waiting);
        Connections { idle, busy: status.size.saturating_sub(idle), limit, waiting }
    }
}
