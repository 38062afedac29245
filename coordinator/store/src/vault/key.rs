//! Secret keys, as people give them, and what one key does to a value.

use std::{path::PathBuf, str::FromStr};

use longarm_config::Secret;
use ring::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    digest,
    rand::{SecureRandom, SystemRandom},
};

use crate::StoreError;

/// The first byte of a sealed value. The key's id, the nonce, the ciphertext and the tag follow.
const FORMAT: u8 = 2;
/// The same without the key's id. It is only read.
const WITHOUT_ID: u8 = 1;
/// A known text is sealed for this purpose, which tells a right key from a wrong one.
const CHECK: &str = "key check";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key([u8; 32]);

impl Key {
    pub fn generate() -> Result<Self, StoreError> {
        random().map(Self)
    }

    /// Names the key without giving it away.
    pub fn id(&self) -> [u8; 8] {
        let hash = digest::digest(&digest::SHA256, &[b"longarm key id", &self.0[..]].concat());
        std::array::from_fn(|index| hash.as_ref()[index])
    }

    pub fn text(&self) -> Secret {
        Secret::new(hex::encode(self.0))
    }

    pub fn seal(&self, purpose: &str, plain: &[u8]) -> Result<Vec<u8>, StoreError> {
        let (nonce, mut body) = (random::<NONCE_LEN>()?, plain.to_vec());
        self.cipher()
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(purpose), &mut body)
            .expect("AES-GCM refuses only values of 64 GiB and more");
        Ok([&[FORMAT][..], &self.id(), &nonce, &body].concat())
    }

    pub fn open(&self, purpose: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let rest = match sealed.split_first()? {
            (&FORMAT, rest) => rest.strip_prefix(&self.id())?,
            (&WITHOUT_ID, rest) => rest,
            _ => return None,
        };
        let (nonce, body) = rest.split_first_chunk::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        Some(self.cipher().open_in_place(nonce, Aad::from(purpose), &mut body.to_vec()).ok()?.to_vec())
    }

    /// What `key_check` holds in a database whose key this is.
    pub fn check(&self) -> Result<Vec<u8>, StoreError> {
        self.seal(CHECK, b"longarm")
    }

    pub fn passes(&self, check: &[u8]) -> bool {
        self.open(CHECK, check).is_some()
    }

    fn cipher(&self) -> LessSafeKey {
        LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &self.0).expect("the key has 256 bits"))
    }
}

fn random<const N: usize>() -> Result<[u8; N], StoreError> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| StoreError::NoRandomness)?;
    Ok(bytes)
}

/// 256 bits, written as 64 hex digits. For a rotation it is the new key, a comma, and the old one.
#[derive(Clone)]
pub struct SecretKey {
    /// At least one.
    pub(super) keys: Vec<Key>,
    pub(super) file: Option<PathBuf>,
}

impl SecretKey {
    /// Says that it was read from this file, which a rotation may then rewrite.
    pub fn kept_in(self, file: Option<PathBuf>) -> Self {
        Self { file, ..self }
    }

    /// The one of these keys that belongs to the database, or the backup, with this key check.
    pub fn passing(&self, check: &[u8]) -> Option<Secret> {
        self.keys.iter().find(|key| key.passes(check)).map(Key::text)
    }
}

impl FromStr for SecretKey {
    type Err = StoreError;

    fn from_str(text: &str) -> Result<Self, StoreError> {
        let key =
            |text: &str| hex::FromHex::from_hex(text.trim()).map(Key).map_err(|_| StoreError::MalformedKey);
        Ok(Self { keys: text.split(',').map(key).collect::<Result<_, _>>()?, file: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_whole_under_its_key_and_for_its_purpose() {
        let key = Key([7; 32]);
        let sealed = key.seal("a", b"text").unwrap();
        assert_eq!(key.open("a", &sealed).unwrap(), b"text");
        assert_ne!(key.seal("a", b"text").unwrap(), sealed);
        assert!(key.open("b", &sealed).is_none() && Key([8; 32]).open("a", &sealed).is_none());
        assert_eq!(key.open("a", &[&[WITHOUT_ID], &sealed[9..]].concat()).unwrap(), b"text");
        for at in 0..sealed.len() {
            let mut altered = sealed.clone();
            altered[at] ^= 1;
            assert!(key.open("a", &altered).is_none() && key.open("a", &sealed[..at]).is_none());
        }
    }

    #[test]
    fn several_keys_are_separated_by_commas() {
        let (new, old) = ("AB".repeat(32), "07".repeat(32));
        let both: SecretKey = format!("{new}, {old}\n").parse().unwrap();
        assert_eq!(both.passing(&Key([7; 32]).check().unwrap()).unwrap().expose(), old);
        assert!(both.passing(&Key([8; 32]).check().unwrap()).is_none());
        for wrong in [String::new(), format!("{new},"), format!("{new} {old}"), new[1..].to_owned()] {
            assert!(wrong.parse::<SecretKey>().is_err());
        }
    }
}
