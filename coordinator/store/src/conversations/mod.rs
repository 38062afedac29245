//! Conversations: their inbox, leases, journal, calls and approvals.

mod approvals;
mod caller;
mod calls;
mod children;
mod direct;
mod faults;
mod inbox;
mod journal;
mod leases;
mod overview;
mod replies;
mod retention;
#[cfg(test)]
mod tests;
mod turns;

pub use approvals::{Decision, NewApproval, StoredApproval};
pub use caller::{Answered, HandedCall};
pub use calls::{Finished, NewCall, Owed, StoredCall};
pub use children::NewChild;
pub(crate) use direct::DirectWrites;
pub use inbox::{Inbox, NewMessage, OpenTurn, Posted, Role, StoredMessage};
pub use journal::{Append, Appended, Change, Checkpoint, StoredEntry};
pub use leases::{Claim, Lease, Rest};
pub use overview::{ListedConversation, Span, SpanKind, Timeline};
pub use turns::{StoredTurn, TurnStatus};

use crate::{ConversationId, Store, StoreError, sql::Row};

impl Store {
    /// Creates a conversation and returns its settings. A repeat keeps, and returns, the first settings.
    pub async fn create_conversation(
        &self,
        id: ConversationId,
        settings: &str,
    ) -> Result<String, StoreError> {
        const SQL: &str = "INSERT INTO conversations (id, settings) VALUES ($1, $2)
            ON CONFLICT (id) DO UPDATE SET settings = conversations.settings RETURNING settings";
        Ok(self.query_one("create a conversation", SQL, &[&id, &settings]).await?.get(0))
    }

    pub async fn conversation_settings(&self, id: ConversationId) -> Result<Option<String>, StoreError> {
        const SQL: &str = "SELECT settings FROM conversations WHERE id = $1";
        Ok(self.query_opt("read a conversation", SQL, &[&id]).await?.map(|row| row.get(0)))
    }
}

/// Reads a `bytea` column that holds text.
pub(crate) fn text(row: &Row, column: &str) -> Option<String> {
    row.get::<_, Option<&[u8]>>(column).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}

/// An enum that is stored as one of a column's checked words.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[derive(schemars::JsonSchema)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl tokio_postgres::types::FromSql<'_> for $name {
            fn from_sql(
                _: &tokio_postgres::types::Type,
                raw: &[u8],
            ) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
                match std::str::from_utf8(raw)? {
                    $($word => Ok(Self::$variant),)+
                    other => Err(format!("{other:?} is not a {}", stringify!($name)).into()),
                }
            }

            tokio_postgres::types::accepts!(TEXT);
        }
    };
}
pub(crate) use words;
