//! Checksums of a stream of bytes.

use std::io::{self, Read};

use longarm_proto::ChecksumKind;
use ring::digest::{Context, SHA256};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ChecksumAlgorithm")]
pub enum Algorithm {
    /// 32 bytes.
    #[default]
    Sha256,
    /// 16 bytes of XXH3-128, big-endian. It is quicker, and finds accidents but not forgeries.
    Xxh128,
}

impl Algorithm {
    /// The bytes in a checksum.
    pub fn length(self) -> usize {
        match self {
            Self::Sha256 => SHA256.output_len(),
            Self::Xxh128 => size_of::<u128>(),
        }
    }
}

impl From<ChecksumKind> for Algorithm {
    fn from(kind: ChecksumKind) -> Self {
        match kind {
            ChecksumKind::Sha256 => Self::Sha256,
            ChecksumKind::Xxh128 => Self::Xxh128,
        }
    }
}

impl From<Algorithm> for ChecksumKind {
    fn from(algorithm: Algorithm) -> Self {
        match algorithm {
            Algorithm::Sha256 => Self::Sha256,
            Algorithm::Xxh128 => Self::Xxh128,
        }
    }
}

pub struct Hasher(State);

enum State {
    Sha256(Box<Context>),
    Xxh128(Box<XxHash3_128>),
}

impl Hasher {
    pub fn new(algorithm: Algorithm) -> Self {
        Self(match algorithm {
            Algorithm::Sha256 => State::Sha256(Context::new(&SHA256).into()),
            Algorithm::Xxh128 => State::Xxh128(XxHash3_128::new().into()),
        })
    }

    pub fn update(&mut self, bytes: &[u8]) {
        match &mut self.0 {
            State::Sha256(state) => state.update(bytes),
            State::Xxh128(state) => state.write(bytes),
        }
    }

    /// Takes in all that `reader` has.
    pub fn consume(&mut self, mut reader: impl Read) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        while let count @ 1.. = reader.read(&mut buffer)? {
            self.update(&buffer[..count]);
        }
        Ok(())
    }

    /// Of all that it has taken in.
    pub fn checksum(&self) -> Vec<u8> {
        match &self.0 {
            State::Sha256(state) => state.clone().finish().as_ref().into(),
            State::Xxh128(state) => state.finish_128().to_be_bytes().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checksum<'a>(algorithm: Algorithm, pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
        let mut hasher = Hasher::new(algorithm);
        pieces.into_iter().for_each(|piece| hasher.update(piece));
        hasher.checksum()
    }

    #[test]
    fn checksums_are_those_that_sha256sum_and_xxh128sum_print() {
        for (algorithm, expected) in [
            (Algorithm::Sha256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
            (Algorithm::Xxh128, "06b05ab6733a618578af5f94892f3950"),
        ] {
            assert_eq!(hex::encode(checksum(algorithm, [&b"abc"[..]])), expected);
            assert_eq!(algorithm.length() * 2, expected.len());
        }
    }

    #[test]
    fn a_checksum_follows_the_bytes_and_not_how_they_are_cut() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let mut bytes = vec![0; random.usize(1..20_000)];
            random.fill(&mut bytes);
            let mut changed = bytes.clone();
            changed[random.usize(..bytes.len())] ^= 1 << random.u8(..8);
            for algorithm in [Algorithm::Sha256, Algorithm::Xxh128] {
                let whole = checksum(algorithm, [&bytes[..]]);
                assert_eq!(checksum(algorithm, bytes.chunks(random.usize(1..3000))), whole);
                assert_ne!(checksum(algorithm, [&changed[..]]), whole);
            }
        }
    }
}
