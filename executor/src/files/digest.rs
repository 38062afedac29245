//! SHA-256, for telling contents apart and for naming things in the executor's own folders.

use std::io::{self, Read};

use longarm_transfer::{Algorithm, Hasher};

pub(super) type Digest = [u8; 32];

fn digest(hasher: &Hasher) -> Digest {
    let mut digest = Digest::default();
    digest.copy_from_slice(&hasher.checksum());
    digest
}

pub(super) fn of_bytes(bytes: &[u8]) -> Digest {
    let mut hasher = Hasher::new(Algorithm::Sha256);
    hasher.update(bytes);
    digest(&hasher)
}

pub(super) fn of_reader(reader: impl Read) -> io::Result<Digest> {
    let mut hasher = Hasher::new(Algorithm::Sha256);
    hasher.consume(reader)?;
    Ok(digest(&hasher))
}

/// A safe file name that stands for `parts`, whatever they hold.
pub(super) fn name_for(parts: &[&[u8]]) -> String {
    let mut hasher = Hasher::new(Algorithm::Sha256);
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.checksum()[..16])
}
