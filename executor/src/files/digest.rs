//! SHA-256, for checksums and for naming things in the executor's own folders.

use std::io::{self, Read};

use ring::digest::{Context, SHA256};

pub(super) type Digest = [u8; 32];

#[derive(Clone)]
pub(super) struct Hasher(Context);

impl Default for Hasher {
    fn default() -> Self {
        Self(Context::new(&SHA256))
    }
}

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// Takes in all that `reader` has.
    pub fn consume(&mut self, mut reader: impl Read) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(()),
                count => self.update(&buffer[..count]),
            }
        }
    }

    pub fn finish(self) -> Digest {
        let mut digest = Digest::default();
        digest.copy_from_slice(self.0.finish().as_ref());
        digest
    }
}

pub(super) fn of_bytes(bytes: &[u8]) -> Digest {
    let mut hasher = Hasher::default();
    hasher.update(bytes);
    hasher.finish()
}

pub(super) fn of_reader(reader: impl Read) -> io::Result<Digest> {
    let mut hasher = Hasher::default();
    hasher.consume(reader)?;
    Ok(hasher.finish())
}

/// A safe file name that stands for `parts`, whatever they hold.
pub(super) fn name_for(parts: &[&[u8]]) -> String {
    let mut hasher = Hasher::default();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.finish()[..16])
}
