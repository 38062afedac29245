//! Reads a spool from an offset, while it is being written.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::PathBuf,
};

use super::{FRAME_HEADER, SEGMENT, Stream};

/// The most data in one piece.
const PIECE: u64 = 256 << 10;

pub enum Piece {
    Data(Stream, Vec<u8>),
    /// This many bytes are not on disk.
    Lost(u64),
}

pub struct Reader {
    folder: PathBuf,
    offset: u64,
    /// The segment that holds `offset`, positioned there.
    segment: Option<Segment>,
}

struct Segment {
    file: BufReader<File>,
    stream: Stream,
    left_in_frame: u64,
}

impl Reader {
    pub fn new(folder: PathBuf, offset: u64) -> Self {
        Self { folder, offset, segment: None }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn skip_to(&mut self, offset: u64) {
        if offset > self.offset {
            (self.offset, self.segment) = (offset, None);
        }
    }

    /// The next piece below `end`, an offset that the writer has reached.
    pub fn next(&mut self, end: u64) -> Option<Piece> {
        let wanted = end.checked_sub(self.offset).filter(|wanted| *wanted > 0)?;
        let wanted = wanted.min(SEGMENT - self.offset % SEGMENT);
        let piece = self.read(wanted.min(PIECE)).unwrap_or(Piece::Lost(wanted));
        self.offset += match &piece {
            Piece::Data(_, data) => data.len() as u64,
            Piece::Lost(count) => *count,
        };
        if self.offset.is_multiple_of(SEGMENT) {
            self.segment = None;
        }
        Some(piece)
    }

    /// Joins frames of one stream, since a command that flushes every line makes many small ones.
    fn read(&mut self, wanted: u64) -> io::Result<Piece> {
        let mut segment = match self.segment.take() {
            Some(segment) => segment,
            None => self.open()?,
        };
        let stream = segment.enter_frame()?;
        let mut data = Vec::with_capacity(wanted as usize);
        while (data.len() as u64) < wanted && segment.enter_frame()? == stream {
            let count = segment.left_in_frame.min(wanted - data.len() as u64);
            if (&mut segment.file).take(count).read_to_end(&mut data)? as u64 != count {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            segment.left_in_frame -= count;
        }
        self.segment = Some(segment);
        Ok(Piece::Data(stream, data))
    }

    fn open(&self) -> io::Result<Segment> {
        let file = BufReader::new(File::open(self.folder.join((self.offset / SEGMENT).to_string()))?);
        let mut segment = Segment { file, stream: Stream::Stdout, left_in_frame: 0 };
        let mut ahead = self.offset % SEGMENT;
        while ahead > 0 {
            segment.enter_frame()?;
            let count = segment.left_in_frame.min(ahead);
            segment.file.seek_relative(count as i64)?;
            segment.left_in_frame -= count;
            ahead -= count;
        }
        Ok(segment)
    }
}

impl Segment {
    /// The stream of the next byte.
    fn enter_frame(&mut self) -> io::Result<Stream> {
        if self.left_in_frame == 0 {
            let mut header = [0; FRAME_HEADER];
            self.file.read_exact(&mut header)?;
            let [stream, length @ ..] = header;
            self.stream = if stream == Stream::Stderr as u8 { Stream::Stderr } else { Stream::Stdout };
            self.left_in_frame = u32::from_le_bytes(length).into();
        }
        // A reboot can leave a file full of zeros.
        if self.left_in_frame == 0 { Err(io::ErrorKind::InvalidData.into()) } else { Ok(self.stream) }
    }
}
