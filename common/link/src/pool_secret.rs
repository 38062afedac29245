//! A pool's shared secret, from which a member gets its invite with no person in between.
//!
//! The secret can be chosen before the coordinator has an authority, so a new member has nothing to pin. It
//! proves that it knows the secret, for a key that its TLS handshake proved. The coordinator names its
//! authority, and proves the same for that answer and key. Both then derive one invite, which is redeemed
//! like any other. The secret itself is never sent.

use longarm_proto::{Introduce, Introduction};
use ring::hmac;

use crate::{Invite, certificate::Fingerprint};

/// Whoever answers at the coordinator's address sees a proof, and can test guesses against it at leisure.
const MIN_CHARACTERS: usize = 32;

pub struct PoolSecret(hmac::Key);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a pool's secret needs at least {MIN_CHARACTERS} characters\n  Make one with `openssl rand -hex 32`."
)]
pub struct ShortSecret;

impl PoolSecret {
    /// Space around the text, such as the line break that ends a file, is not part of it.
    pub fn new(text: &str) -> Result<Self, ShortSecret> {
        let text = text.trim();
        if text.chars().count() < MIN_CHARACTERS {
            return Err(ShortSecret);
        }
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, text.as_bytes())))
    }

    /// What a member says first. `public_key` must be new, so that no earlier answer fits.
    pub fn ask(&self, public_key: &[u8]) -> Introduce {
        Introduce { proof: self.sign(&member(public_key)).to_vec().into() }
    }

    /// The answer and the invite that it stands for, if the holder of `public_key` knows this secret.
    pub fn answer(
        &self,
        asked: &Introduce,
        public_key: &[u8],
        pool: &str,
        authority: Fingerprint,
    ) -> Option<(Introduction, Invite)> {
        hmac::verify(&self.0, &member(public_key), &asked.proof).ok()?;
        let introduction = Introduction {
            authority: authority.as_bytes().to_vec().into(),
            pool: pool.to_owned(),
            proof: self.sign(&coordinator(public_key, pool, authority)).to_vec().into(),
        };
        Some((introduction, self.invite(pool, authority)))
    }

    /// The invite, with no addresses, if whoever answered knows this secret.
    pub fn accept(&self, answer: &Introduction, public_key: &[u8]) -> Option<Invite> {
        let authority = <[u8; 32]>::try_from(&*answer.authority).ok()?.into();
        hmac::verify(&self.0, &coordinator(public_key, &answer.pool, authority), &answer.proof).ok()?;
        Some(self.invite(&answer.pool, authority))
    }

    fn invite(&self, pool: &str, authority: Fingerprint) -> Invite {
        let secret = self.sign(&message("invite", &[pool.as_bytes(), authority.as_bytes()]));
        Invite { authority, secret, addresses: Vec::new(), local: false, pool: Some(pool.to_owned()) }
    }

    fn sign(&self, message: &[u8]) -> [u8; 32] {
        let mut tag = [0; 32];
        tag.copy_from_slice(hmac::sign(&self.0, message).as_ref());
        tag
    }
}

fn member(public_key: &[u8]) -> Vec<u8> {
    message("member", &[public_key])
}

fn coordinator(public_key: &[u8], pool: &str, authority: Fingerprint) -> Vec<u8> {
    message("coordinator", &[public_key, pool.as_bytes(), authority.as_bytes()])
}

/// Each part follows its length, so that no two messages have the same bytes.
fn message(kind: &str, parts: &[&[u8]]) -> Vec<u8> {
    let mut bytes = format!("longarm pool secret 1 {kind}\0").into_bytes();
    for part in parts {
        bytes.extend((part.len() as u64).to_be_bytes());
        bytes.extend(*part);
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(letter: &str) -> PoolSecret {
        PoolSecret::new(&letter.repeat(32)).unwrap()
    }

    fn answer(by: &PoolSecret, asked: &Introduce, key: &[u8]) -> Option<(Introduction, Invite)> {
        by.answer(asked, key, "build", Fingerprint::of(b"ours"))
    }

    #[test]
    fn both_sides_derive_the_same_invite_for_every_member() {
        let (ours, from_file) = (secret("a"), PoolSecret::new(&format!("{}\r\n", "a".repeat(32))).unwrap());
        let (introduction, invite) = answer(&ours, &from_file.ask(b"one"), b"one").unwrap();
        assert_eq!(from_file.accept(&introduction, b"one").as_ref(), Some(&invite));
        assert_eq!(answer(&ours, &ours.ask(b"two"), b"two").unwrap().1, invite);
    }

    #[test]
    fn a_proof_holds_only_for_its_secret_and_its_key() {
        let ours = secret("a");
        assert!(answer(&ours, &secret("b").ask(b"one"), b"one").is_none());
        assert!(answer(&ours, &ours.ask(b"one"), b"two").is_none());
        assert!(answer(&ours, &Introduce::default(), b"one").is_none());
    }

    #[test]
    fn an_answer_that_was_changed_replayed_or_made_without_the_secret_is_refused() {
        let (ours, theirs) = (secret("a"), secret("b"));
        let (real, _) = answer(&ours, &ours.ask(b"one"), b"one").unwrap();
        let authority = Fingerprint::of(b"theirs").as_bytes().to_vec().into();
        for forged in [
            Introduction { authority, ..real.clone() },
            Introduction { pool: "other".into(), ..real.clone() },
            Introduction { proof: ours.ask(b"one").proof, ..real.clone() },
            answer(&ours, &ours.ask(b"two"), b"two").unwrap().0,
            answer(&theirs, &theirs.ask(b"one"), b"one").unwrap().0,
        ] {
            assert_eq!(ours.accept(&forged, b"one"), None);
        }
    }

    #[test]
    fn a_short_secret_is_refused() {
        assert_eq!(PoolSecret::new(&format!(" {} ", "a".repeat(31))).err(), Some(ShortSecret));
    }
}
