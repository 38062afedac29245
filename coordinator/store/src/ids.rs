//! Ids: UUID v7 newtypes, which sort by when they were made.

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("that is not an id. An id is a UUID, as a listing shows it")]
pub struct NotAnId;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(transparent)]
        pub struct $name(#[schemars(with = "crate::schema::Id")] uuid::Uuid);

        impl $name {
            /// A fresh id.
            #[allow(clippy::new_without_default, reason = "a default would differ each time")]
            pub fn new() -> Self {
                Self(uuid::Uuid::now_v7())
            }

            pub fn uuid(self) -> uuid::Uuid {
                self.0
            }
        }

        impl From<uuid::Uuid> for $name {
            fn from(uuid: uuid::Uuid) -> Self {
                Self(uuid)
            }
        }

        impl From<$name> for uuid::Uuid {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.0, f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::NotAnId;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self).map_err(|_| crate::NotAnId)
            }
        }

        impl tokio_postgres::types::ToSql for $name {
            fn to_sql(
                &self,
                kind: &tokio_postgres::types::Type,
                out: &mut bytes::BytesMut,
            ) -> Result<tokio_postgres::types::IsNull, Box<dyn std::error::Error + Send + Sync>> {
                tokio_postgres::types::ToSql::to_sql(&self.0, kind, out)
            }

            tokio_postgres::types::accepts!(UUID);
            tokio_postgres::types::to_sql_checked!();
        }

        impl tokio_postgres::types::FromSql<'_> for $name {
            fn from_sql(
                kind: &tokio_postgres::types::Type,
                raw: &[u8],
            ) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
                tokio_postgres::types::FromSql::from_sql(kind, raw).map(Self)
            }

            tokio_postgres::types::accepts!(UUID);
        }
    };
}
pub(crate) use id;

id!(
    /// A conversation.
    ConversationId
);
id!(
    /// One run of the agent, from the messages that it reads to its reply.
    TurnId
);
id!(
    /// A message in a conversation's inbox.
    MessageId
);
id!(
    /// A tool call. It is also the key in the executor's ledger.
    CallId
);
id!(
    /// A request for a person's approval of one call.
    ApprovalId
);
id!(
    /// A user's API token. It is not the secret.
    TokenId
);
id!(
    /// An automation or a reminder.
    AutomationId
);
id!(
    /// One run of an automation.
    RunId
);
id!(
    /// One coordinator process. A restart has a new one.
    ReplicaId
);

impl ConversationId {
    pub(crate) const NIL: Self = Self(uuid::Uuid::nil());
}

/// The same id for the same parts, so that a repeated write finds the first one's row.
pub fn derived_id(parts: &[impl AsRef<[u8]>]) -> uuid::Uuid {
    let mut hash = ring::digest::Context::new(&ring::digest::SHA256);
    for part in parts {
        hash.update(&(part.as_ref().len() as u64).to_be_bytes());
        hash.update(part.as_ref());
    }
    let hash = hash.finish();
    uuid::Builder::from_custom_bytes(std::array::from_fn(|index| hash.as_ref()[index])).into_uuid()
}
id!(
    /// A file that was sent to the user.
    FileId
);
