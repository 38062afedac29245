//! Sends a large file to the disk while it is still being written.
//!
//! Otherwise the `fsync` at its end does all of the writing, and holds up every other commit meanwhile.

use std::fs::File;

const STRIDE: u64 = 4 << 20;

pub struct WriteBehind {
    /// Where what has not been sent begins, and its length.
    start: u64,
    length: u64,
}

impl WriteBehind {
    /// For writes that begin at `offset`.
    pub fn after(offset: u64) -> Self {
        Self { start: offset, length: 0 }
    }

    /// It does not wait for the disk, and promises nothing: the file still needs its `fsync`.
    pub fn wrote(&mut self, file: &File, bytes: usize) {
        self.length += bytes as u64;
        if self.length >= STRIDE {
            self.send(file);
            *self = Self::after(self.start + self.length);
        }
    }

    /// Linux answers this advice by starting to write the range's dirty pages.
    #[cfg(target_os = "linux")]
    fn send(&self, file: &File) {
        _ = rustix::fs::fadvise(file, self.start, self.length.try_into().ok(), rustix::fs::Advice::DontNeed);
    }

    #[cfg(not(target_os = "linux"))]
    fn send(&self, _: &File) {}
}
