//! Encryption of what the database must not hold in the clear, under `LONGARM_SECRET_KEY`.

use std::{fmt, str::FromStr, sync::Arc};

use ring::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    rand::{SecureRandom, SystemRandom},
};

use crate::{Store, StoreError};

/// The first byte of a sealed value. The nonce, the ciphertext and the tag follow.
const FORMAT: u8 = 1;

/// 256 bits, written as 64 hex digits.
#[derive(Clone)]
pub struct SecretKey([u8; 32]);

impl FromStr for SecretKey {
    type Err = StoreError;

    fn from_str(text: &str) -> Result<Self, StoreError> {
        let mut key = [0; 32];
        hex::decode_to_slice(text.trim(), &mut key).map_err(|_| StoreError::MalformedKey)?;
        Ok(Self(key))
    }
}

/// Seals and opens values with a key that is known to be this database's.
#[derive(Clone)]
pub struct Vault(Arc<LessSafeKey>);

impl Vault {
    fn new(key: &SecretKey) -> Result<Self, StoreError> {
        let key = UnboundKey::new(&AES_256_GCM, &key.0).map_err(|_| StoreError::MalformedKey)?;
        Ok(Self(Arc::new(LessSafeKey::new(key))))
    }

    /// Encrypts `plain`. It opens only under the same `purpose`, so one row cannot stand in for another.
    pub fn seal(&self, purpose: &str, plain: &[u8]) -> Result<Vec<u8>, StoreError> {
        let mut nonce = [0; NONCE_LEN];
        SystemRandom::new().fill(&mut nonce).map_err(|_| StoreError::NoRandomness)?;
        let mut body = plain.to_vec();
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(purpose), &mut body)
            .expect("AES-GCM refuses only values of 64 GiB and more");
        Ok([&[FORMAT][..], &nonce, &body].concat())
    }

    pub fn open(&self, purpose: &str, sealed: &[u8]) -> Result<Vec<u8>, StoreError> {
        let open = || {
            let (nonce, body) = sealed.strip_prefix(&[FORMAT])?.split_first_chunk::<NONCE_LEN>()?;
            let nonce = Nonce::assume_unique_for_key(*nonce);
            Some(self.0.open_in_place(nonce, Aad::from(purpose), &mut body.to_vec()).ok()?.to_vec())
        };
        open().ok_or_else(|| StoreError::Corrupt {
            what: "an encrypted value",
            detail: format!("{purpose} was altered, or sealed under another key"),
        })
    }
}

impl fmt::Debug for Vault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Vault")
    }
}

impl Store {
    /// The first key used with a database becomes its key. Any other fails with `WrongKey`.
    pub async fn open_vault(&self, key: &SecretKey) -> Result<Vault, StoreError> {
        const PURPOSE: &str = "key check";
        // The empty update makes a loser of the race return the winner's row.
        const SQL: &str = "
            INSERT INTO key_check (sealed) VALUES ($1)
            ON CONFLICT (only_row) DO UPDATE SET sealed = key_check.sealed
            RETURNING sealed";
        let vault = Vault::new(key)?;
        let row = self.query_one("check the secret key", SQL, &[&vault.seal(PURPOSE, b"longarm")?]).await?;
        vault.open(PURPOSE, row.get(0)).map_err(|_| StoreError::WrongKey)?;
        Ok(vault)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestDb;

    #[test]
    fn a_value_opens_only_whole_and_for_its_purpose() {
        let vault = Vault::new(&SecretKey([7; 32])).unwrap();
        let sealed = vault.seal("a", b"text").unwrap();
        assert_eq!(vault.open("a", &sealed).unwrap(), b"text");
        assert_ne!(vault.seal("a", b"text").unwrap(), sealed);
        assert!(vault.open("b", &sealed).is_err());
        for at in 0..sealed.len() {
            let mut altered = sealed.clone();
            altered[at] ^= 1;
            assert!(vault.open("a", &altered).is_err() && vault.open("a", &sealed[..at]).is_err());
        }
    }

    #[tokio::test]
    async fn a_second_key_is_refused_and_the_first_still_works() {
        let db = TestDb::new().await;
        let error = db.store.open_vault(&SecretKey([9; 32])).await.unwrap_err();
        assert!(matches!(error, StoreError::WrongKey), "{error}");
        let sealed = db.vault.seal("a", b"text").unwrap();
        assert_eq!(db.peer().await.vault.open("a", &sealed).unwrap(), b"text");
    }
}
