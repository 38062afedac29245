//! Tool calls: what was asked, how far it got, who works on it, and its result.

use std::time::Duration;

use super::{
    Decision, Lease,
    faults::{crash_point, unfenced},
    words,
};
use crate::{ApprovalId, CallId, ConversationId, Store, StoreError, TurnId, UserName, sql::Row};

words!(
    /// What remains to be done for a call that has its result.
    Owed {
        /// Its command may still be running, and must be ended.
        Stop = "stop",
        /// Its output is kept for a client that may resume, and must then be freed.
        Release = "release",
    }
);

impl Owed {
    pub(super) fn due_in(self) -> f64 {
        match self {
            Self::Stop => 0.0,
            Self::Release => 120.0,
        }
    }
}

#[derive(Clone, Debug)]
pub struct NewCall {
    pub id: CallId,
    pub tool: String,
    pub request: String,
    pub user: UserName,
    pub agent: Option<String>,
    /// What the audit shows of its arguments.
    pub summary: String,
    /// The span that it was made under. Only a direct call's is stored.
    pub trace: Option<String>,
}

/// A call's result, and the word for it in the audit.
#[derive(Clone, Copy, Debug)]
pub struct Finished<'a> {
    pub result: &'a str,
    pub outcome: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredCall {
    pub id: CallId,
    pub conversation: Option<ConversationId>,
    pub turn: Option<TurnId>,
    pub user: UserName,
    pub tool: String,
    pub request: String,
    pub progress: Option<String>,
    pub executors: Vec<String>,
    pub result: Option<String>,
    pub cancel_requested: bool,
    pub owed: Option<Owed>,
    /// What a person was asked about it, if anything.
    pub question: Option<String>,
    pub decision: Option<Decision>,
    /// The question's id.
    pub approval: Option<ApprovalId>,
    /// The approval that a rule asked for and got, before anything in `question`.
    pub rule_approval: Option<ApprovalId>,
    /// How long the question has left.
    pub expires_in: Duration,
    /// Time spent waiting for an executor. A long gap between attempts, when no replica ran, counts little.
    pub waited: Duration,
    pub age: Duration,
    pub trace: Option<String>,
}

impl NewCall {
    /// Its row as planning it in a turn leaves it, which saves reading that back.
    pub fn planned(self, conversation: ConversationId, turn: TurnId) -> StoredCall {
        StoredCall { conversation: Some(conversation), turn: Some(turn), trace: None, ..self.untouched() }
    }

    pub(super) fn untouched(self) -> StoredCall {
        StoredCall {
            id: self.id,
            conversation: None,
            turn: None,
            user: self.user,
            tool: self.tool,
            request: self.request,
            progress: None,
            executors: Vec::new(),
            result: None,
            cancel_requested: false,
            owed: None,
            question: None,
            decision: None,
            approval: None,
            rule_approval: None,
            expires_in: Duration::ZERO,
            waited: Duration::ZERO,
            age: Duration::ZERO,
            trace: self.trace,
        }
    }
}

macro_rules! with_columns {
    ($before:literal $(, $after:literal)?) => {
        concat!(
            $before,
            " c.id, c.conversation, c.turn, c.tool, c.request, c.progress, c.executors, c.result,
              c.cancel_requested, c.owed, c.question, c.decision, c.user_name, c.approval, c.rule_approval, c.trace,
              extract(epoch FROM c.expires_at - now())::float8 AS expires_in,
              c.waited + least(extract(epoch FROM now() - coalesce(c.parked_at, now()))::float8, 10) AS waited,
              extract(epoch FROM now() - c.created_at)::float8 AS age ",
            $($after)?
        )
    };
}
pub(super) use with_columns;

pub(super) fn call(row: &Row) -> StoredCall {
    let seconds = |column| {
        row.get::<_, Option<f64>>(column)
            .and_then(|s| Duration::try_from_secs_f64(s).ok())
            .unwrap_or_default()
    };
    StoredCall {
        id: row.get("id"),
        conversation: row.get("conversation"),
        turn: row.get("turn"),
        user: UserName::read(row, "user_name"),
        tool: row.get("tool"),
        request: row.get("request"),
        progress: row.get("progress"),
        executors: row.get("executors"),
        result: row.get("result"),
        cancel_requested: row.get("cancel_requested"),
        owed: row.get("owed"),
        question: row.get("question"),
        decision: row.get("decision"),
        approval: row.get("approval"),
        rule_approval: row.get("rule_approval"),
        expires_in: seconds("expires_in"),
        waited: seconds("waited"),
        age: seconds("age"),
        trace: row.get("trace"),
    }
}

impl Store {
    pub async fn call(&self, id: CallId) -> Result<Option<StoredCall>, StoreError> {
        const SQL: &str = with_columns!("SELECT", "FROM calls c WHERE id = $1");
        Ok(self.query_opt("read a call", SQL, &[&id]).await?.as_ref().map(call))
    }

    /// Takes an unfinished direct call over, because its client is connected to this replica.
    pub async fn attend_call(&self, id: CallId) -> Result<(), StoreError> {
        const SQL: &str =
            "UPDATE calls SET owner = $2, due_at = now(), waiting_for = NULL, waited = 0, parked_at = NULL
            WHERE id = $1 AND result IS NULL";
        self.execute("take a call over", SQL, &[&id, &self.replica()]).await.map(drop)
    }

    /// Replaces a call's progress if it is still `from` and the call has no result. Either way it returns
    /// what is stored, so everyone who works on a call acts on the same progress. A turn's call needs its
    /// lease, and fails with `LeaseLost` once another replica owns the conversation.
    pub async fn advance_call(
        &self,
        id: CallId,
        lease: Option<Lease>,
        from: Option<&str>,
        to: &str,
        executors: &[String],
    ) -> Result<StoredCall, StoreError> {
        const SQL: &str = with_columns!(
            "WITH fence AS (SELECT FROM conversations WHERE id = $2 AND epoch = $3 FOR SHARE)
             UPDATE calls c SET progress = $5, executors = $6, waiting_for = NULL, waited = 0, parked_at = NULL
             WHERE id = $1 AND result IS NULL AND progress IS NOT DISTINCT FROM $4
                AND ($2 IS NULL OR EXISTS (SELECT FROM fence))
             RETURNING"
        );
        let lease = lease.filter(|_| !unfenced());
        let (conversation, epoch) = lease.map(|lease| (lease.conversation, lease.epoch)).unzip();
        let advanced = crash_point(async {
            self.query_opt(
                "record a call's progress",
                SQL,
                &[&id, &conversation, &epoch, &from, &to, &executors],
            )
            .await
        });
        if let Some(row) = advanced.await? {
            return Ok(call(&row));
        }
        if let Some(lease) = lease {
            self.last_seq(lease).await?;
        }
        self.call(id).await?.ok_or(StoreError::LeaseLost)
    }

    /// Puts a call aside until `waiting_for` comes online, or for `retry_in`. A turn's unfinished call is
    /// taken up again by its conversation, and any other by `claim_calls`.
    pub async fn park_call(
        &self,
        id: CallId,
        waiting_for: Option<&str>,
        waited: Duration,
        retry_in: Duration,
    ) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE calls SET owner = NULL, waiting_for = $2, waited = $3, parked_at = now(),
                due_at = CASE WHEN cancel_requested AND result IS NULL THEN now()
                    WHEN turn IS NULL OR owed IS NOT NULL THEN now() + make_interval(secs => $4) END
            WHERE id = $1 AND (result IS NULL OR owed IS NOT NULL)";
        self.execute(
            "put a call aside",
            SQL,
            &[&id, &waiting_for, &waited.as_secs_f64(), &retry_in.as_secs_f64()],
        )
        .await
        .map(drop)
    }

    /// Makes whatever waits for this executor due, and returns the conversations among that.
    pub async fn wake_calls_for(&self, executor: &str) -> Result<Vec<ConversationId>, StoreError> {
        const CALLS: &str = "UPDATE calls SET due_at = now() WHERE id IN (
            SELECT id FROM calls WHERE waiting_for IN ($1, '*') AND due_at > now() FOR NO KEY UPDATE SKIP LOCKED)";
        const CONVERSATIONS: &str = "UPDATE conversations SET signal = signal + 1, due_at = least(due_at, now())
            WHERE id IN (
                SELECT id FROM conversations WHERE id IN (
                    SELECT conversation FROM calls WHERE waiting_for IN ($1, '*') AND turn IS NOT NULL AND result IS NULL)
                ORDER BY id FOR NO KEY UPDATE)
            RETURNING id";
        self.execute("wake calls", CALLS, &[&executor]).await?;
        Ok(self
            .query("wake turns", CONVERSATIONS, &[&executor])
            .await?
            .iter()
            .map(|row| row.get(0))
            .collect())
    }

    /// Claims calls that are due and that no live replica works on, and this replica's `running` calls that
    /// should be cancelled.
    pub async fn claim_calls(&self, running: &[CallId], limit: u32) -> Result<Vec<StoredCall>, StoreError> {
        const SQL: &str = with_columns!(
            "WITH due AS (
                SELECT id FROM calls c
                WHERE due_at <= now() AND CASE WHEN owner = $1 THEN id <> ALL($2) OR cancel_requested
                    ELSE NOT EXISTS (SELECT FROM live_replicas r WHERE r.id = c.owner) END
                ORDER BY due_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED)
             UPDATE calls c SET owner = $1 FROM due WHERE c.id = due.id RETURNING"
        );
        let rows = self.query("claim calls", SQL, &[&self.replica(), &running, &i64::from(limit)]).await?;
        Ok(rows.iter().map(call).collect())
    }

    /// Asks a direct call to stop. It does nothing to one that has its result.
    pub async fn request_call_cancel(&self, id: CallId) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE calls SET cancel_requested = true, due_at = now() WHERE id = $1 AND turn IS NULL AND result IS NULL";
        self.execute("cancel a call", SQL, &[&id]).await.map(drop)
    }

    /// Sets what is owed for calls that have their results. `None` marks it done.
    pub async fn owe(&self, calls: &[CallId], owed: Option<Owed>) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE calls
            SET owed = $2, due_at = now() + make_interval(secs => $3), owner = NULL, waiting_for = NULL
            WHERE id = ANY($1) AND result IS NOT NULL";
        let (due_in, owed) = (owed.map(Owed::due_in), owed.map(Owed::as_str));
        self.execute("record what a call is owed", SQL, &[&calls, &owed, &due_in]).await.map(drop)
    }
}
