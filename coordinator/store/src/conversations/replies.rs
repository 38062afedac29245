//! Replies kept for requests that may be repeated. They are sealed, since one may hold an invite.

use uuid::Uuid;

use crate::{Store, StoreError, Vault};

const PURPOSE: &str = "kept reply";

impl Store {
    /// Keeps a reply to the request with this fingerprint. A repeat keeps the first.
    pub async fn keep_reply(
        &self,
        vault: &Vault,
        key: Uuid,
        fingerprint: Uuid,
        reply: &[u8],
    ) -> Result<(), StoreError> {
        const SQL: &str =
            "INSERT INTO kept_replies (key, fingerprint, sealed) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.execute("keep a reply", SQL, &[&key, &fingerprint, &vault.seal(PURPOSE, reply)?]).await.map(drop)
    }

    /// The fingerprint and reply kept under `key`.
    pub async fn kept_reply(&self, vault: &Vault, key: Uuid) -> Result<Option<(Uuid, Vec<u8>)>, StoreError> {
        const SQL: &str = "SELECT fingerprint, sealed FROM kept_replies WHERE key = $1";
        let row = self.query_opt("read a kept reply", SQL, &[&key]).await?;
        row.map(|row| Ok((row.get(0), vault.open(PURPOSE, row.get(1))?))).transpose()
    }
}
