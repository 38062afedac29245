//! The append-only journal. Each append is one statement, so a frozen replica never holds a lock.

use tokio_postgres::types::ToSql;

use super::{
    Finished, Lease, NewCall, Owed, TurnStatus,
    faults::{crash_point, unfenced},
};
use crate::{CallId, ConversationId, MessageId, Store, StoreError, TurnId, sql::Row};

#[derive(Clone, Debug)]
pub struct StoredEntry {
    /// From 1, with no gaps.
    pub seq: i64,
    pub turn: TurnId,
    pub entry: String,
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
    Plan(&'a [NewCall]),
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
                WHERE id = $1 AND (epoch = $2 AND last_seq = $3 OR $6) ", $condition, " RETURNING last_seq
            ), entries AS (
                INSERT INTO journal (conversation, seq, turn, entry)
                SELECT $1, last_seq - cardinality($5) + n, $4, entry FROM fence, unnest($5) WITH ORDINALITY e (entry, n))",
            $(", ", $change,)*
            " SELECT FROM fence"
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
            c (id, tool, request, user_name, agent, summary))"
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
    /// Appends to the journal. A repeat writes nothing, and succeeds. Returns false for an `End` that was
    /// refused. Fails with `LeaseLost` once another replica owns the conversation.
    pub async fn append(&self, lease: Lease, append: Append<'_>) -> Result<bool, StoreError> {
        let written = match append.change {
            Change::None => self.write(lease, append, READ, &[&Vec::<MessageId>::new()]).await?,
            Change::Read(messages) => self.write(lease, append, READ, &[&messages]).await?,
            Change::Plan(calls) => {
                let ids: Vec<_> = calls.iter().map(|call| call.id).collect();
                let (tools, requests): (Vec<_>, Vec<_>) =
                    calls.iter().map(|call| (&call.tool, &call.request)).unzip();
                let (users, agents, summaries): (Vec<_>, Vec<_>, Vec<_>) =
                    calls.iter().map(|call| (call.user.as_str(), &call.agent, &call.summary)).collect();
                self.write(lease, append, PLAN, &[&ids, &tools, &requests, &users, &agents, &summaries])
                    .await?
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
        // Only this lease can have moved the journal on, so if it has moved, an earlier attempt committed.
        Ok(written.is_some() || self.last_seq(lease).await? > append.after)
    }

    async fn write(
        &self,
        lease: Lease,
        append: Append<'_>,
        sql: &'static str,
        change: &[&(dyn ToSql + Sync)],
    ) -> Result<Option<Row>, StoreError> {
        let common: [&(dyn ToSql + Sync); 6] =
            [&lease.conversation, &lease.epoch, &append.after, &append.turn, &append.entries, &unfenced()];
        crash_point(self.query_opt("append to the journal", sql, &[&common[..], change].concat())).await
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
