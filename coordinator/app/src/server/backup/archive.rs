//! The backup's file format, which every later release must read.
//!
//! A file is the line `longarm backup 1`, a gzip stream of records, and the SHA-256 of all that. A record is a
//! byte for its kind, a four-byte big-endian length, and a body. The manifest comes first. Each home file and then
//! each table is a record that names it, any number of pieces, and an end that counts its bytes or rows.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Take, Write},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN};
use serde::{Serialize, de::DeserializeOwned};

const MAGIC: &str = "longarm backup ";
const FORMAT: u32 = 1;
/// The longest record that is read.
const MAX_BODY: usize = 1 << 20;
const PIECE: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Manifest = b'M',
    File = b'F',
    Table = b'T',
    Piece = b'P',
    End = b'E',
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not a longarm backup\n  `longarm backup FILE` makes one. A pg_dump is loaded with psql.")]
    Foreign,
    #[error(
        "it has format {0}, and this longarm reads only up to {FORMAT}\n  A newer longarm made it. Upgrade this one."
    )]
    TooNew(u32),
    #[error("it is cut short or damaged: its checksum is wrong\n  Copy it again, or use another backup.")]
    Checksum,
    #[error("it is malformed: {0}\n  Use another backup.")]
    Malformed(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Hashes what passes through.
struct Hashing<W> {
    inner: W,
    hash: Context,
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hash.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// What it writes has no checksum, and so restores nowhere, until [`Self::finish`].
pub struct Writer<W: Write> {
    out: GzEncoder<Hashing<BufWriter<W>>>,
    piece: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut out = Hashing { inner: BufWriter::with_capacity(PIECE, out), hash: Context::new(&SHA256) };
        writeln!(out, "{MAGIC}{FORMAT}")?;
        Ok(Self { out: GzEncoder::new(out, Compression::fast()), piece: Vec::with_capacity(PIECE) })
    }

    /// Writes the manifest, or begins a file or a table.
    pub fn begin(&mut self, kind: Kind, about: &impl Serialize) -> io::Result<()> {
        record(&mut self.out, kind, &serde_json::to_vec(about)?)
    }

    /// Ends a file of so many bytes, or a table of so many rows.
    pub fn end(&mut self, count: u64) -> io::Result<()> {
        self.flush()?;
        record(&mut self.out, Kind::End, &count.to_be_bytes())
    }

    pub fn finish(self) -> io::Result<()> {
        let Hashing { mut inner, hash } = self.out.finish()?;
        inner.write_all(hash.finish().as_ref())?;
        inner.flush()
    }
}

/// Takes the content of the file or table that was begun.
impl<W: Write> Write for Writer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() == PIECE {
            self.flush()?;
        }
        let taken = bytes.len().min(PIECE - self.piece.len());
        self.piece.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.piece.is_empty() {
            record(&mut self.out, Kind::Piece, &self.piece)?;
            self.piece.clear();
        }
        Ok(())
    }
}

fn record(out: &mut impl Write, kind: Kind, body: &[u8]) -> io::Result<()> {
    if body.len() > MAX_BODY {
        return Err(io::Error::other("a record is too long for the format"));
    }
    out.write_all(&[kind as u8])?;
    out.write_all(&(body.len() as u32).to_be_bytes())?;
    out.write_all(body)
}

/// What comes next in a file or a table.
pub enum Content {
    Piece(Vec<u8>),
    End(u64),
}

pub struct Reader {
    records: BufReader<GzDecoder<Take<File>>>,
    /// Read, and not yet taken.
    ahead: Option<(u8, Vec<u8>)>,
}

impl Reader {
    /// Reads the file through once, and goes on only if its checksum is right.
    pub fn verify(mut file: File) -> Result<Self, Unreadable> {
        let mut start = Vec::new();
        file.rewind()?;
        (&file).take(MAGIC.len() as u64 + 10).read_to_end(&mut start)?;
        let line = start.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let format =
            str::from_utf8(line).ok().and_then(|line| line.strip_prefix(MAGIC)?.trim_end().parse().ok());
        match format {
            Some(FORMAT) => {}
            Some(format) if format > FORMAT => return Err(Unreadable::TooNew(format)),
            _ => return Err(Unreadable::Foreign),
        }

        let hashed = file.metadata()?.len().saturating_sub(SHA256_OUTPUT_LEN as u64);
        let compressed = hashed.checked_sub(line.len() as u64).ok_or(Unreadable::Checksum)?;
        let (mut sink, mut stated) =
            (Hashing { inner: io::sink(), hash: Context::new(&SHA256) }, [0; SHA256_OUTPUT_LEN]);
        file.rewind()?;
        io::copy(&mut BufReader::with_capacity(PIECE, (&file).take(hashed)), &mut sink)?;
        file.read_exact(&mut stated)?;
        if sink.hash.finish().as_ref() != stated {
            return Err(Unreadable::Checksum);
        }
        file.seek(SeekFrom::Start(line.len() as u64))?;
        Ok(Self { records: BufReader::new(GzDecoder::new(file.take(compressed))), ahead: None })
    }

    /// The manifest, or what begins a file or a table, if a record of that kind comes next.
    pub fn begin<T: DeserializeOwned>(&mut self, kind: Kind) -> Result<Option<T>, Unreadable> {
        let Some(body) = self.take(kind)? else { return Ok(None) };
        // The parser's own message may quote the secret key.
        let parsed = serde_json::from_slice(&body);
        parsed.map(Some).map_err(|error| malformed(format!("a record is wrong at column {}", error.column())))
    }

    pub fn content(&mut self) -> Result<Content, Unreadable> {
        if let Some(piece) = self.take(Kind::Piece)? {
            return Ok(Content::Piece(piece));
        }
        let count = self.take(Kind::End)?.and_then(|body| body.try_into().ok());
        Ok(Content::End(u64::from_be_bytes(count.ok_or_else(|| malformed("a file or table has no end"))?)))
    }

    /// Fails unless every record has been read.
    pub fn finish(&mut self) -> Result<(), Unreadable> {
        self.look_ahead()?;
        self.ahead.is_none().then_some(()).ok_or_else(|| malformed("it goes on after its last table"))
    }

    fn take(&mut self, kind: Kind) -> Result<Option<Vec<u8>>, Unreadable> {
        self.look_ahead()?;
        Ok(self.ahead.take_if(|(found, _)| *found == kind as u8).map(|(_, body)| body))
    }

    fn look_ahead(&mut self) -> Result<(), Unreadable> {
        if self.ahead.is_none() {
            self.ahead = read_record(&mut self.records).map_err(|error| match error.kind() {
                ErrorKind::InvalidInput | ErrorKind::InvalidData | ErrorKind::UnexpectedEof => {
                    malformed(error)
                }
                _ => error.into(),
            })?;
        }
        Ok(())
    }
}

fn read_record(from: &mut impl Read) -> io::Result<Option<(u8, Vec<u8>)>> {
    let (mut kind, mut length) = ([0], [0; 4]);
    if from.read(&mut kind)? == 0 {
        return Ok(None);
    }
    from.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > MAX_BODY {
        return Err(io::Error::new(ErrorKind::InvalidData, "a record is too long"));
    }
    let mut body = vec![0; length];
    from.read_exact(&mut body).map(|()| Some((kind[0], body)))
}

pub fn malformed(problem: impl ToString) -> Unreadable {
    Unreadable::Malformed(problem.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(content: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes).unwrap();
        writer.begin(Kind::Table, &"name").unwrap();
        writer.write_all(content).unwrap();
        writer.end(7).unwrap();
        writer.finish().unwrap();
        bytes
    }

    fn read(bytes: &[u8]) -> Result<Vec<u8>, Unreadable> {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        let (mut reader, mut content) = (Reader::verify(file)?, Vec::new());
        assert_eq!(reader.begin::<String>(Kind::File)?, None);
        assert_eq!(reader.begin::<String>(Kind::Table)?.as_deref(), Some("name"));
        while let Content::Piece(piece) = reader.content()? {
            content.extend(piece);
        }
        reader.finish().map(|()| content)
    }

    #[test]
    fn content_of_any_length_comes_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [0, 1, PIECE - 1, PIECE, PIECE + 1, 2 * PIECE] {
            let content = Vec::from_iter((0..length).map(|_| random.u8(..4)));
            assert!(read(&written(&content)).unwrap() == content);
        }
    }

    #[test]
    fn every_cut_every_changed_byte_and_any_addition_is_noticed() {
        let bytes = written(b"some rows");
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 0x10;
            assert!(read(&bytes[..at]).is_err() && read(&changed).is_err(), "at {at}");
        }
        assert!(matches!(read(&[&bytes[..], b"\n"].concat()), Err(Unreadable::Checksum)));
        assert!(matches!(read(b"longarm backup 2\nanything"), Err(Unreadable::TooNew(2))));
    }
}
