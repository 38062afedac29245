//! What a restore changes in the rows that it loaded.
//!
//! The installation that a backup came from went on after it, so whatever was unfinished or due in the backup may
//! since have been done. None of that starts again by itself. These statements run on this release's schema.

use serde::Serialize;

use super::Contents;
use crate::{StoreError, connect::Connection};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Standstill {
    /// Turns that wait for an owner, without their sub-agents'.
    pub held_turns: i64,
    /// Calls outside any turn whose outcome is now unknown.
    pub unknown_calls: u64,
}

/// The greater of the two covers a clock that is behind the old server's.
const RECORD: &str =
    "INSERT INTO restores VALUES ($1, $2::text::timestamptz, greatest(now(), $2::text::timestamptz))";

/// No process of the old installation is part of this one.
const FORGET_PROCESSES: &str = "
    DELETE FROM replicas;
    DELETE FROM replica_addresses;
    -- A local executor belongs to its home, and the new home's takes its name.
    DELETE FROM executors WHERE seat IS NOT NULL;
    DELETE FROM invites WHERE local;
    UPDATE executors SET link = NULL, replica = NULL, instance = NULL;
    UPDATE conversations SET owner = NULL, epoch = epoch + 1, resumes = 0 WHERE owner IS NOT NULL;
    UPDATE calls SET owner = NULL WHERE owner IS NOT NULL;
    UPDATE automation_runs SET replica = NULL WHERE replica IS NOT NULL;
    -- From its old place, a bot would catch up on messages that have been acted on.
    UPDATE chat_bots SET holder = NULL, connected = false, cursor = NULL";

const FORGET_WHAT_MAY_BE_STALE: &str = "
    -- These work once, and may have been used.
    UPDATE invites SET expires_at = now() WHERE NOT pool AND used_at IS NULL AND expires_at > now();
    DELETE FROM pairing_codes WHERE used_by IS NULL;
    -- A workspace may have been used since, and must not be deleted as idle.
    UPDATE workspaces SET last_used = now()";

/// A call is safe to take up if it is bound to an executor, whose ledger knows it, or if it only waits: for a
/// sub-agent, an answer or an approval. One that was approved may be bound anew, and is not.
const DOUBT_CALLS: &str = r#"
    UPDATE calls c SET doubtful = true WHERE result IS NULL AND NOT CASE
        WHEN question IS NOT NULL THEN decision IS NULL AND expires_at > (SELECT max(taken_at) FROM restores)
        ELSE progress IS NOT NULL AND executors <> '{}'
            OR EXISTS (SELECT FROM conversations WHERE parent_call = c.id)
            OR EXISTS (SELECT FROM messages WHERE id = c.id) END;
    UPDATE caller_calls SET expires_at = now() WHERE result IS NULL AND expires_at > now();
    -- An approval keeps the time that it had left, and says what the person who decides it should know.
    UPDATE calls SET expires_at = expires_at + (SELECT max(restored_at) - max(taken_at) FROM restores),
        question = regexp_replace(question, '"reason":"(restored from a backup, and may have run since; )?',
            '"reason":"restored from a backup, and may have run since; ')
    WHERE result IS NULL AND question IS NOT NULL AND NOT doubtful"#;

const END_DIRECT_CALLS: &str = "
    UPDATE calls SET result = $1, outcome = 'unknown', finished_at = now(), due_at = NULL, waiting_for = NULL
    WHERE doubtful AND turn IS NULL AND result IS NULL";

/// A turn that only says something, and whose message therefore has its id, goes on.
const HOLD_TURNS: &str = "
    UPDATE turns t SET status = 'waiting', question = NULL, released = false,
        held_since = coalesce(held_since, (SELECT max(taken_at) FROM restores)),
        held_after = (SELECT coalesce(max(ordinal), 0) FROM messages)
    WHERE ended_at IS NULL AND NOT EXISTS (SELECT FROM messages WHERE id = t.id);
    UPDATE conversations SET due_at = now() WHERE id IN (SELECT conversation FROM turns WHERE ended_at IS NULL)";

const COUNT_HELD: &str = "
    SELECT count(*) FROM turns t JOIN conversations c ON c.id = t.conversation
    WHERE held_since IS NOT NULL AND ended_at IS NULL AND NOT cancel_requested
        AND NOT EXISTS (SELECT FROM calls WHERE id = c.parent_call AND turn IS NOT NULL AND result IS NULL)";

pub(super) async fn impose(
    connection: &Connection,
    contents: &Contents,
    unknown: &str,
) -> Result<Standstill, StoreError> {
    connection.execute(RECORD, &[&contents.id, &contents.taken_at.to_string()]).await?;
    for statements in [FORGET_PROCESSES, FORGET_WHAT_MAY_BE_STALE, DOUBT_CALLS, HOLD_TURNS] {
        connection.script(statements).await?;
    }
    let unknown_calls = connection.execute(END_DIRECT_CALLS, &[&unknown]).await?;
    Ok(Standstill { held_turns: connection.query_one(COUNT_HELD, &[]).await?.get(0), unknown_calls })
}
