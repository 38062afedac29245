//! Encryption of what the database must not hold in the clear, under `LONGARM_SECRET_KEY`.

mod key;
mod rotation;

use std::{fmt, path::PathBuf, sync::Arc};

use key::Key;
pub use key::SecretKey;
use longarm_config::Secret;
use parking_lot::{Mutex, MutexGuard};
pub use rotation::{KeyRotated, RotationError};

use crate::{Store, StoreError};

/// Seals values with the database's key, and opens them with any key that this replica was given.
#[derive(Clone)]
pub struct Vault(Arc<Shared>);

struct Shared {
    ring: Mutex<Ring>,
    /// The file that the keys are kept in, if any. It is held for the length of a rotation.
    file: Arc<tokio::sync::Mutex<Option<PathBuf>>>,
}

struct Ring {
    /// The first is the one that the owner wants.
    keys: Vec<Key>,
    /// The database's, as last heard.
    current: Key,
    /// Whether the database has gone on to a key that is not here.
    left_behind: bool,
}

impl Vault {
    /// Encrypts `plain`. It opens only under the same `purpose`, so one row cannot stand in for another.
    pub fn seal(&self, purpose: &str, plain: &[u8]) -> Result<Vec<u8>, StoreError> {
        let key = self.ring().current;
        key.seal(purpose, plain)
    }

    pub fn open(&self, purpose: &str, sealed: &[u8]) -> Result<Vec<u8>, StoreError> {
        let keys = self.ring().keys.clone();
        keys.iter().find_map(|key| key.open(purpose, sealed)).ok_or_else(|| StoreError::Corrupt {
            what: "an encrypted value",
            detail: format!("{purpose} was altered, or sealed under another key"),
        })
    }

    /// Every key as it is written, so that it can be masked.
    pub fn keys(&self) -> Vec<Secret> {
        self.ring().keys.iter().map(Key::text).collect()
    }

    /// The ids, in hex, of the database's key and of the one that a rotation would replace it with.
    pub fn current_and_next(&self) -> (String, Option<String>) {
        let ring = self.ring();
        let next = ring.keys.first().filter(|key| **key != ring.current);
        (hex::encode(ring.current.id()), next.map(|key| hex::encode(key.id())))
    }

    pub(crate) fn key_ids(&self) -> Vec<Vec<u8>> {
        self.ring().keys.iter().map(|key| key.id().to_vec()).collect()
    }

    /// Takes in the database's key check, which a rotation on any replica changes.
    pub(crate) fn follow(&self, check: &[u8]) {
        let mut ring = self.ring();
        let current = ring.keys.iter().find(|key| key.passes(check)).copied();
        if current.is_none() && !ring.left_behind {
            tracing::error!(
                "the secret key was rotated to one that this replica does not have, so it can use no secrets\n  \
                 Restart it with the new LONGARM_SECRET_KEY."
            );
        }
        ring.left_behind = current.is_none();
        ring.current = current.unwrap_or(ring.current);
    }

    fn ring(&self) -> MutexGuard<'_, Ring> {
        self.0.ring.lock()
    }
}

impl fmt::Debug for Vault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Vault")
    }
}

impl Store {
    /// The first key used with a database becomes its key. Without that one, this fails with `WrongKey`.
    pub async fn open_vault(&self, SecretKey { keys, file }: &SecretKey) -> Result<Vault, StoreError> {
        // The empty update makes a loser of the race return the winner's row.
        const SQL: &str = "
            INSERT INTO key_check (sealed) VALUES ($1)
            ON CONFLICT (only_row) DO UPDATE SET sealed = key_check.sealed
            RETURNING sealed";
        let offered = keys.first().ok_or(StoreError::MalformedKey)?.check()?;
        let row = self.query_one("check the secret key", SQL, &[&offered]).await?;
        let current = *keys.iter().find(|key| key.passes(row.get(0))).ok_or(StoreError::WrongKey)?;
        let vault = Vault(Arc::new(Shared {
            ring: Mutex::new(Ring { keys: keys.clone(), current, left_behind: false }),
            file: Arc::new(file.clone().into()),
        }));
        Ok(self.standing().vault.get_or_init(|| vault).clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestDb;

    #[tokio::test]
    async fn a_second_key_is_refused_and_the_first_still_works() {
        let db = TestDb::new().await;
        let error = db.store.open_vault(&"09".repeat(32).parse().unwrap()).await.unwrap_err();
        assert!(matches!(error, StoreError::WrongKey), "{error}");
        let sealed = db.vault.seal("a", b"text").unwrap();
        assert_eq!(db.peer().await.vault.open("a", &sealed).unwrap(), b"text");
    }
}
