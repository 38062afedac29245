//! An invite as the one word that a person copies to another machine.

use std::{fmt, str::FromStr};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use longarm_proto::InviteContents;
use prost::Message;

use crate::{Address, certificate::Fingerprint};

const PREFIX: &str = "longarm1_";
const CHECKSUM_BYTES: usize = 4;

/// Where a coordinator is, how to recognise it, and the secret that it will accept.
#[derive(Clone, PartialEq, Eq)]
pub struct Invite {
    pub authority: Fingerprint,
    pub secret: [u8; 32],
    /// Empty for an executor that listens.
    pub addresses: Vec<Address>,
    /// Whether it is for a coordinator's own child.
    pub local: bool,
    /// The pool that it is for, if it is reusable.
    pub pool: Option<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InviteError {
    #[error(
        "that is not an invite: one starts with `{PREFIX}`\n  \
         Make one on the coordinator with `longarm executors invite NAME`."
    )]
    NotAnInvite,
    #[error("the invite is cut short or mistyped\n  Copy the whole of it again.")]
    Damaged,
}

impl Invite {
    /// The text, which holds the secret.
    pub fn encode(&self) -> String {
        let mut bytes = InviteContents {
            authority: self.authority.as_bytes().to_vec().into(),
            secret: self.secret.to_vec().into(),
            addresses: self.addresses.iter().map(Address::to_string).collect(),
            local: self.local,
            pool: self.pool.clone().unwrap_or_default(),
        }
        .encode_to_vec();
        let checksum = Fingerprint::of(&bytes);
        bytes.extend_from_slice(&checksum.as_bytes()[..CHECKSUM_BYTES]);
        format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(bytes))
    }

    /// Names the invite without giving its secret away.
    pub fn id(&self) -> Fingerprint {
        Fingerprint::of(&self.secret)
    }

    fn decode(encoded: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(encoded).ok()?;
        let (body, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
        if !Fingerprint::of(body).as_bytes().starts_with(checksum) {
            return None;
        }
        let contents = InviteContents::decode(body).ok()?;
        Some(Self {
            authority: <[u8; 32]>::try_from(&*contents.authority).ok()?.into(),
            secret: (*contents.secret).try_into().ok()?,
            addresses: Address::parse_known(&contents.addresses),
            local: contents.local,
            pool: Some(contents.pool).filter(|pool| !pool.is_empty()),
        })
    }
}

impl FromStr for Invite {
    type Err = InviteError;

    /// Forgives what copying adds: quotes around the text and line breaks inside it.
    fn from_str(text: &str) -> Result<Self, InviteError> {
        let text: String = text.split_whitespace().collect();
        let encoded = text.trim_matches(['"', '\'']).strip_prefix(PREFIX).ok_or(InviteError::NotAnInvite)?;
        Self::decode(encoded).ok_or(InviteError::Damaged)
    }
}

impl fmt::Debug for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invite").field("addresses", &self.addresses).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invite() -> Invite {
        let addresses = ["10.0.0.1:7421", "https://example.com"].map(|text| text.parse().unwrap()).into();
        Invite {
            authority: Fingerprint::of(b"ca"),
            secret: [7; 32],
            addresses,
            local: false,
            pool: Some("build".into()),
        }
    }

    #[test]
    fn an_invite_survives_quotes_and_line_breaks() {
        let text = invite().encode();
        let pasted = format!(" \"{}\r\n  {}\"\n", &text[..60], &text[60..]);
        assert_eq!(pasted.parse(), Ok(invite()));
    }

    #[test]
    fn every_cut_and_every_changed_character_is_noticed() {
        let text = invite().encode();
        for at in PREFIX.len()..text.len() {
            assert_eq!(text[..at].parse::<Invite>(), Err(InviteError::Damaged));
            let other = if &text[at..=at] == "A" { "B" } else { "A" };
            let changed = format!("{}{other}{}", &text[..at], &text[at + 1..]);
            assert_eq!(changed.parse::<Invite>(), Err(InviteError::Damaged));
        }
        assert_eq!("home".parse::<Invite>(), Err(InviteError::NotAnInvite));
    }
}
