//! Messages: accepting them, handing them to a turn, and listing them.

use std::time::{Duration, SystemTime};

use super::{Change, faults::crash_point, text, words};
use crate::{ConversationId, MessageId, Store, StoreError, TurnId, sql::Row};

words!(Role {
    User = "user",
    Assistant = "assistant",
    /// News from longarm itself, such as a process that ended.
    System = "system",
});

#[derive(Clone, Copy, Debug)]
pub struct NewMessage<'a> {
    pub id: MessageId,
    pub conversation: ConversationId,
    pub role: Role,
    pub text: &'a str,
    /// A command has a turn to itself. Any other message joins the turn whose question it answers, or else
    /// the last turn, if that is still open.
    pub command: bool,
    /// The span that it came in under. A turn keeps its first message's.
    pub trace: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Posted {
    /// Stored, now or by an earlier attempt, for this turn to read.
    For(TurnId),
    /// The id belongs to a message with other text.
    Conflict,
    NoConversation,
    TooManyUnread,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredMessage {
    pub id: MessageId,
    pub turn: TurnId,
    pub ordinal: i64,
    pub role: Role,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenTurn {
    pub id: TurnId,
    pub command: bool,
    pub cancel_requested: bool,
    /// It was unfinished in a backup that has been restored.
    pub held: bool,
    pub unread: Vec<StoredMessage>,
    /// When its first message was stored, on this machine's clock.
    pub began: SystemTime,
    pub trace: Option<String>,
}

/// What awaits a conversation's owner, all as of one moment.
#[derive(Clone, Debug, Default)]
pub struct Inbox {
    /// Differs as soon as there is anything new.
    pub signal: i64,
    /// In the order in which they run.
    pub turns: Vec<OpenTurn>,
}

impl Inbox {
    /// Follows a change that its reader has committed itself, which leaves the signal as it is.
    pub fn apply(&mut self, turn: TurnId, change: Change<'_>) {
        match change {
            Change::Read(read) => {
                self.turns.iter_mut().for_each(|open| open.unread.retain(|it| !read.contains(&it.id)));
            }
            Change::End { .. } => self.turns.retain(|open| open.id != turn),
            _ => {}
        }
    }
}

fn message(row: &Row) -> StoredMessage {
    StoredMessage {
        id: row.get("id"),
        turn: row.get("turn"),
        ordinal: row.get("ordinal"),
        role: row.get("role"),
        text: text(row, "text").unwrap_or_default(),
    }
}

impl Store {
    /// Stores a message and makes its conversation due. A repeat names the same turn.
    ///
    /// One from the assistant is the reply of a turn of its own, and so has that turn's id. Such turns never come
    /// between a question and its answer, and their messages are counted apart.
    pub async fn post_message(&self, new: NewMessage<'_>, max_unread: u32) -> Result<Posted, StoreError> {
        // The row lock orders this against the end of a turn, which is refused once the signal has moved.
        const WAKE: &str = "UPDATE conversations
            SET signal = signal + 1, due_at = least(due_at, now()), active_at = now() WHERE id = $1";
        // A question is the message that has its call's id.
        const LOOK: &str = "SELECT m.turn AS earlier, m.text = $3 AS same,
                (SELECT count(*) FROM messages WHERE conversation = $1 AND unread AND (role = 'assistant') = $4) AS unread,
                (SELECT CASE WHEN NOT command AND NOT cancel_requested THEN id END FROM turns t
                 WHERE conversation = $1 AND ended_at IS NULL AND NOT EXISTS (SELECT FROM messages WHERE id = t.id)
                 ORDER BY NOT cancel_requested AND EXISTS (
                     SELECT FROM calls c JOIN messages question USING (id)
                     WHERE c.conversation = $1 AND c.turn = t.id AND c.result IS NULL) DESC, ordinal DESC
                 LIMIT 1) AS open
            FROM (SELECT) one LEFT JOIN messages m ON m.id = $2";
        const INSERT: &str = "WITH turn AS (
                INSERT INTO turns (id, conversation, command, trace) VALUES ($3, $1, $6, $7)
                ON CONFLICT (id) DO UPDATE SET status = 'running' WHERE turns.status = 'waiting')
            INSERT INTO messages (id, conversation, turn, role, text, unread) VALUES ($2, $1, $3, $4, $5, true)";

        let NewMessage { id, conversation, role, text, command, trace } = new;
        let announced = role == Role::Assistant;
        let tx = self.begin("store a message").await?;
        if tx.execute(WAKE, &[&conversation]).await? == 0 {
            return Ok(Posted::NoConversation);
        }
        let found = tx.query_one(LOOK, &[&conversation, &id, &text.as_bytes(), &announced]).await?;
        if let Some(turn) = found.get("earlier") {
            return Ok(if found.get("same") { Posted::For(turn) } else { Posted::Conflict });
        }
        if found.get::<_, i64>("unread") >= i64::from(max_unread) {
            return Ok(Posted::TooManyUnread);
        }
        let open = found.get::<_, Option<TurnId>>("open").filter(|_| !command);
        let turn = if announced { id.uuid().into() } else { open.unwrap_or_else(TurnId::new) };
        tx.execute(INSERT, &[&conversation, &id, &turn, &role.as_str(), &text.as_bytes(), &command, &trace])
            .await?;
        crash_point(tx.commit()).await?;
        Ok(Posted::For(turn))
    }

    /// The turn that a message was stored for, if it was.
    pub async fn turn_of_message(&self, id: MessageId) -> Result<Option<TurnId>, StoreError> {
        const SQL: &str = "SELECT turn FROM messages WHERE id = $1";
        Ok(self.query_opt("find a message", SQL, &[&id]).await?.map(|row| row.get(0)))
    }

    pub async fn inbox(&self, conversation: ConversationId) -> Result<Inbox, StoreError> {
        const SQL: &str =
            "SELECT c.signal, t.id AS turn, t.command, t.cancel_requested, m.id, m.ordinal, m.role, m.text,
                t.held_since IS NOT NULL AS held,
                t.trace, extract(epoch FROM now() - t.created_at)::float8 AS age
            FROM conversations c
            LEFT JOIN turns t ON t.conversation = c.id AND t.ended_at IS NULL
            LEFT JOIN messages m ON m.conversation = c.id AND m.unread AND m.turn = t.id
            WHERE c.id = $1 ORDER BY t.ordinal, m.ordinal";
        let mut inbox = Inbox::default();
        for row in self.query("read an inbox", SQL, &[&conversation]).await? {
            inbox.signal = row.get("signal");
            let Some(id) = row.get("turn") else { continue };
            let unread = row.get::<_, Option<MessageId>>("id").map(|_| message(&row));
            match inbox.turns.last_mut() {
                Some(turn) if turn.id == id => turn.unread.extend(unread),
                _ => inbox.turns.push(OpenTurn {
                    id,
                    command: row.get("command"),
                    cancel_requested: row.get("cancel_requested"),
                    held: row.get("held"),
                    unread: unread.into_iter().collect(),
                    began: SystemTime::now()
                        - Duration::try_from_secs_f64(row.get("age")).unwrap_or_default(),
                    trace: row.get("trace"),
                }),
            }
        }
        Ok(inbox)
    }

    /// Messages and replies whose ordinal is over `after`, oldest first.
    pub async fn messages(
        &self,
        conversation: ConversationId,
        after: i64,
        limit: u32,
    ) -> Result<Vec<StoredMessage>, StoreError> {
        const SQL: &str = "SELECT id, turn, ordinal, role, text FROM messages
            WHERE conversation = $1 AND ordinal > $2 ORDER BY ordinal LIMIT $3";
        let rows = self.query("list messages", SQL, &[&conversation, &after, &i64::from(limit)]).await?;
        Ok(rows.iter().map(message).collect())
    }

    /// Those whose ordinal is under `before`, newest first.
    pub async fn latest_messages(
        &self,
        conversation: ConversationId,
        before: i64,
        limit: u32,
    ) -> Result<Vec<StoredMessage>, StoreError> {
        const SQL: &str = "SELECT id, turn, ordinal, role, text FROM messages
            WHERE conversation = $1 AND ordinal < $2 ORDER BY ordinal DESC LIMIT $3";
        let rows = self.query("list messages", SQL, &[&conversation, &before, &i64::from(limit)]).await?;
        Ok(rows.iter().map(message).collect())
    }
}
