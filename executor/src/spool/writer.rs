//! Appends to a spool, and deletes its middle to keep it under its cap.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{SEGMENT, Stream};

/// How many segments stay at each end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Keep {
    pub head: u64,
    pub tail: u64,
}

pub struct Writer {
    folder: PathBuf,
    keep: Keep,
    end: u64,
    /// `None` once a write to this segment has failed, since nothing may follow a torn frame.
    segment: Option<File>,
    frame: Vec<u8>,
}

impl Writer {
    /// Creates nothing until there is output.
    pub fn new(folder: PathBuf, keep: Keep) -> Self {
        Self { folder, keep, end: 0, segment: None, frame: Vec::new() }
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    /// A full disk must not stop the command, so bytes that cannot be stored are counted and dropped.
    pub fn write(&mut self, stream: Stream, mut data: &[u8]) {
        while !data.is_empty() {
            if self.end.is_multiple_of(SEGMENT) {
                self.start_segment(self.end / SEGMENT);
            }
            let room = (SEGMENT - self.end % SEGMENT) as usize;
            let (now, later) = data.split_at(data.len().min(room));
            self.frame.clear();
            self.frame.push(stream as u8);
            self.frame.extend_from_slice(&(now.len() as u32).to_le_bytes());
            self.frame.extend_from_slice(now);
            self.segment.take_if(|file| file.write_all(&self.frame).is_err());
            self.end += now.len() as u64;
            data = later;
        }
    }

    fn start_segment(&mut self, number: u64) {
        if number == 0 {
            fs::create_dir(&self.folder).ok();
        }
        if let Some(old) = number.checked_sub(self.keep.tail).filter(|old| *old >= self.keep.head) {
            fs::remove_file(self.folder.join(old.to_string())).ok();
        }
        self.segment = File::create(self.folder.join(number.to_string())).ok();
    }
}
