//! Appends to a spool, and deletes its middle to keep it under its cap and from filling the disk.

use std::{
    fs::{self, File},
    io::{self, IoSlice, Write},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{FRAME_HEADER, SEGMENT, Stream};
use crate::disk;

/// How many segments stay at each end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Keep {
    pub head: u64,
    pub tail: u64,
}

pub struct Writer {
    folder: PathBuf,
    keep: Keep,
    /// The tail that stays even on a disk that is nearly full.
    least_tail: u64,
    /// The first segment after the head that has not been deleted.
    tail_start: u64,
    end: u64,
    /// `None` once a write to this segment has failed, since nothing may follow a torn frame.
    segment: Option<File>,
}

impl Writer {
    /// Creates nothing until there is output.
    pub fn new(folder: PathBuf, keep: Keep) -> Self {
        Self { folder, keep, least_tail: 2, tail_start: keep.head, end: 0, segment: None }
    }

    /// For a reader that needs every byte, and may be this far behind.
    pub fn with_lag(self, bytes: u64) -> Self {
        Self { least_tail: self.least_tail + bytes.div_ceil(SEGMENT), ..self }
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
            self.segment.take_if(|file| write_frame(file, stream, now).is_err());
            self.end += now.len() as u64;
            data = later;
        }
    }

    fn start_segment(&mut self, number: u64) {
        if number == 0 {
            fs::create_dir(&self.folder).ok();
        }
        if number > self.least_tail && self.keep.tail > self.least_tail && disk::is_nearly_full(&self.folder)
        {
            (self.keep, self.tail_start) = (Keep { head: 1, tail: self.least_tail }, 1);
        }
        while self.tail_start.saturating_add(self.keep.tail) <= number {
            fs::remove_file(self.folder.join(self.tail_start.to_string())).ok();
            self.tail_start += 1;
        }
        self.segment = File::create(self.folder.join(number.to_string())).ok();
    }
}

fn write_frame(file: &mut File, stream: Stream, data: &[u8]) -> io::Result<()> {
    let mut header = [stream as u8; FRAME_HEADER];
    header[1..].copy_from_slice(&(data.len() as u32).to_le_bytes());
    let written = file.write_vectored(&[IoSlice::new(&header), IoSlice::new(data)])?;
    file.write_all(&header[written.min(FRAME_HEADER)..])?;
    file.write_all(&data[written.saturating_sub(FRAME_HEADER)..])
}
