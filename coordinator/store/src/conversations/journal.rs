//! The append-only journal. Each append is one statement, so a frozen replica never holds a lock.

use tokio_postgres::types::ToSql;

use super::{
    Finished, Lease, NewCall, Owed, TurnStatus,
    faults::{crash_point, unfenced},
};
use crate::{
    CallId, ConversationId, MessageId, Settlement, Store, StoreError, TurnId,
    sql::{Params, Row},
};

#[derive(Clone, Debug)]
pub struct StoredEntry {
    /// From 1, with no gaps.
    pub seq: i64,
    pub turn: TurnId,
    pub entry: String,
}

/// Where reading a journal can begin.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    /// The number of the last entry that need not be read.
    pub after: i64,
    /// What still holds of the entries up to there.
    pub carried: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Appended {
    /// The inbox's signal as of the write. A repeat does not know it.
    pub signal: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Append<'a> {
    /// The number of the last entry that the writer knows.
    pub after: i64,
    pub turn: TurnId,
    /// At least one.
    pub entries: &'a [String],
    pub change: Change<'a>,
}

/// What is committed together with the entries.
#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    None,
    Read(&'a [MessageId]),
    Plan {
        calls: &'a [NewCall],
        /// The model request that asked for them. It is settled even if the lease is lost.
        settled: Option<&'a Settlement>,
    },
    Checkpoint(&'a Checkpoint),
    /// Adds a message from the assistant to the transcript.
    Say {
        id: MessageId,
        text: &'a str,
    },
    Finish {
        call: CallId,
        finished: Finished<'a>,
        owed: Option<Owed>,
    },
    /// Refused if anything arrived since the inbox showed `signal`, so no message joins a turn that has ended.
    End {
        signal: i64,
        status: TurnStatus,
        text: Option<&'a str>,
        error: Option<&'a str>,
    },
}

/// Updating the conversation's row is the fence: it waits for a claim in progress, and then sees its epoch.
macro_rules! fenced {
    ($condition:literal, $($change:literal),*) => {
        concat!(
            "WITH fence AS (
                UPDATE conversations SET last_seq = last_seq + cardinality($5::text[]), resumes = 0, active_at = now()
                WHERE id = $1 AND (epoch = $2 AND last_seq = $3 OR $6) ", $condition, " RETURNING last_seq, signal
            ), entries AS (
                INSERT INTO journal (conversation, seq, turn, entry)
                SELECT $1, last_seq - cardinality($5) + n, $4, entry FROM fence, unnest($5) WITH ORDINALITY e (entry, n))",
            $(", ", $change,)*
            " SELECT signal FROM fence"
        )
    };
    ($change:literal) => {
        fenced!(
            "",
            "running AS (
                UPDATE turns SET status = 'running' FROM fence WHERE id = $4 AND status IN ('queued', 'waiting'))",
            $change
        )
    };
}

const READ: &str = fenced!("read AS (UPDATE messages SET unread = false FROM fence WHERE id = ANY($7))");
const PLAN: &str = fenced!(
    "planned AS (
        INSERT INTO calls (id, conversation, turn, tool, request, user_name, agent, summary)
        SELECT id, $1, $4, tool, request, user_name, agent, summary
        FROM fence, unnest($7::uuid[], $8::text[], $9::text[], $10::text[], $11::text[], $12::text[])
            c (id, tool, request, user_name, agent, summary)
    ), settled AS (
        UPDATE model_requests
        SET outcome = $14, input_tokens = $15, cached_tokens = $16, output_tokens = $17, dollars = $18,
            estimated = $19, ended_at = coalesce(ended_at, now())
        WHERE id = $13)"
);
const CHECKPOINT: &str = fenced!(
    "marked AS (
        INSERT INTO checkpoints (conversation, after, carried) SELECT $1, $7, $8 FROM fence
        ON CONFLICT (conversation) DO UPDATE SET after = excluded.after, carried = excluded.carried)"
);
const SAY: &str = fenced!(
    "said AS (
        INSERT INTO messages (id, conversation, turn, role, text, unread)
        SELECT $7, $1, $4, 'assistant', $8, false FROM fence ON CONFLICT DO NOTHING)"
);
const FINISH: &str = fenced!(
    "finished AS (
        UPDATE calls SET result = $8, outcome = $11, finished_at = now(), waiting_for = NULL, owed = $9,
            due_at = now() + make_interval(secs => $10)
        FROM fence WHERE id = $7 AND result IS NULL)"
);
const END: &str = fenced!(
    "AND signal = $7",
    "ended AS (UPDATE turns SET status = $8, error = $10, ended_at = now() FROM fence WHERE id = $4)",
    "read AS (UPDATE messages SET unread = false FROM fence WHERE conversation = $1 AND unread AND turn = $4)",
    "replied AS (
        INSERT INTO messages (id, conversation, turn, role, text, unread)
        SELECT $4, $1, $4, 'assistant', $9, false FROM fence WHERE $9::bytea IS NOT NULL ON CONFLICT DO NOTHING)"
);

impl Store {
    /// Appends to the journal. A repeat writes nothing, and succeeds. Returns `None` for an `End` that was
    /// refused. Fails with `LeaseLost` once another replica owns the conversation.
    pub async fn append(&self, lease: Lease, append: Append<'_>) -> Result<Option<Appended>, StoreError> {
        let written = match append.change {
            Change::None => self.write(lease, append, READ, &[&Vec::<MessageId>::new()]).await?,
            Change::Read(messages) => self.write(lease, append, READ, &[&messages]).await?,
            Change::Plan { calls, settled } => {
                let ids: Vec<_> = calls.iter().map(|call| call.id).collect();
                let (tools, requests): (Vec<_>, Vec<_>) =
                    calls.iter().map(|call| (&call.tool, &call.request)).unzip();
                let (users, agents, summaries): (Vec<_>, Vec<_>, Vec<_>) =
                    calls.iter().map(|call| (call.user.as_str(), &call.agent, &call.summary)).collect();
                let Settlement { id, outcome, spent } = settled.copied().unwrap_or_default();
                let (id, [input, cached, output]) = (settled.map(|_| id), spent.counts());
                let planned: Params<'_> = &[&ids, &tools, &requests, &users, &agents, &summaries];
                let used: Params<'_> =
                    &[&id, &outcome, &input, &cached, &output, &spent.dollars, &spent.estimated];
                self.write(lease, append, PLAN, &[planned, used].concat()).await?
            }
            Change::Checkpoint(Checkpoint { after, carried }) => {
                self.write(lease, append, CHECKPOINT, &[after, carried]).await?
            }
            Change::Say { id, text } => self.write(lease, append, SAY, &[&id, &text.as_bytes()]).await?,
            Change::Finish { call, finished: Finished { result, outcome }, owed } => {
                let (due_in, owed) = (owed.map(Owed::due_in), owed.map(Owed::as_str));
                self.write(lease, append, FINISH, &[&call, &result, &owed, &due_in, &outcome]).await?
            }
            Change::End { signal, status, text, error } => {
                let (text, error) = (text.map(str::as_bytes), error.map(str::as_bytes));
                self.write(lease, append, END, &[&signal, &status.as_str(), &text, &error]).await?
            }
        };
        if let Some(row) = written {
            return Ok(Some(Appended { signal: Some(row.get(0)) }));
        }
        // Only this lease can have moved the journal on, so if it has moved, an earlier attempt committed.
        Ok((self.last_seq(lease).await? > append.after).then_some(Appended { signal: None }))
    }

    async fn write(
        &self,
        lease: Lease,
        append: Append<'_>,
        sql: &'static str,
        change: Params<'_>,
    ) -> Result<Option<Row>, StoreError> {
        let common: [&(dyn ToSql + Sync); 6] =
            [&lease.conversation, &lease.epoch, &append.after, &append.turn, &append.entries, &unfenced()];
        crash_point(self.query_opt("append to the journal", sql, &[&common[..], change].concat())).await
    }

    pub async fn checkpoint(&self, conversation: ConversationId) -> Result<Option<Checkpoint>, StoreError> {
        const SQL: &str = "SELECT after, carried FROM checkpoints WHERE conversation = $1";
        let row = self.query_opt("find where a journal begins", SQL, &[&conversation]).await?;
        Ok(row.map(|row| Checkpoint { after: row.get(0), carried: row.get(1) }))
    }

    /// Up to `limit` entries that follow number `after`.
    pub async fn journal(
        &self,
        conversation: ConversationId,
        after: i64,
        limit: u32,
    ) -> Result<Vec<StoredEntry>, StoreError> {
        const SQL: &str =
            "SELECT seq, turn, entry FROM journal WHERE conversation = $1 AND seq > $2 ORDER BY seq LIMIT $3";
        let rows = self.query("read the journal", SQL, &[&conversation, &after, &i64::from(limit)]).await?;
        Ok(rows
            .iter()
            .map(|row| StoredEntry { seq: row.get(0), turn: row.get(1), entry: row.get(2) })
            .collect())
    }
}
