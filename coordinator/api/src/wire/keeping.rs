//! Turns that are held after a restore, and the rotation of the certificate authority and the secret key.

pub use longarm_fleet::{AuthorityState, FormerAuthority};
use longarm_store::{ConversationId, TurnId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `GET /v1/held-turns`: the oldest thousand.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HeldTurns {
    pub turns: Vec<HeldTurn>,
}

/// A turn that was unfinished in the backup that was restored.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HeldTurn {
    pub id: TurnId,
    pub conversation: ConversationId,
    pub user: String,
    #[schemars(with = "longarm_store::schema::Time")]
    pub backup_taken_at: jiff::Timestamp,
    /// The start of its first message. Only its own user sees this and `calls`.
    pub message: Option<String>,
    /// Its unfinished calls, each as its tool and main argument.
    pub calls: Vec<String>,
}

/// `POST /v1/held-turns/{id}`, and its reply.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecideHeld {
    pub decision: HeldDecision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HeldDecision {
    Resume,
    Cancel,
}

/// `POST /v1/authority/retire`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RetireAuthorities {
    /// Retire them even though executors or invites still rely on them.
    pub force: bool,
}

/// `GET /v1/secret-key`. An id names a key without giving it away.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyState {
    /// Of the key that the database's values are sealed under.
    pub id: String,
    /// Of the new key that this replica was started with, until the rotation.
    pub next_id: Option<String>,
}

/// `POST /v1/secret-key/rotate`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyRotated {
    pub id: String,
    /// How many stored values were sealed again.
    pub values: u64,
    /// The file that holds the new key. Absent where the key comes from `LONGARM_SECRET_KEY`.
    pub file: Option<String>,
}
