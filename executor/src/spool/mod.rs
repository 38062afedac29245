//! A command's output on disk, both streams in the order in which they came. All of this blocks.
//!
//! An offset counts bytes of output. File `N` in the spool's folder holds the `N`th [`SEGMENT`] of them,
//! as frames: a stream byte, a little-endian `u32` length, and the data. The writer only appends and
//! deletes whole files, so a reader in another process needs no lock: it reads up to an offset that the
//! writer has announced, and whatever is missing below that is lost.

mod reader;
mod writer;

pub use reader::{Piece, Reader};
pub use writer::{Keep, Writer};

pub const SEGMENT: u64 = 1 << 20;
const FRAME_HEADER: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdout = 0,
    Stderr = 1,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every byte below `end`, with its stream, or `None` where it is lost.
    fn read_all(reader: &mut Reader, end: u64) -> Vec<Option<(Stream, u8)>> {
        let mut bytes = Vec::new();
        while let Some(piece) = reader.next(end) {
            match piece {
                Piece::Data(stream, data) => bytes.extend(data.into_iter().map(|byte| Some((stream, byte)))),
                Piece::Lost(count) => bytes.extend((0..count).map(|_| None)),
            }
        }
        bytes
    }

    #[test]
    fn readers_get_what_was_written_from_any_offset_while_it_grows() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("spool");
        let mut random = fastrand::Rng::with_seed(7);
        let mut writer = Writer::new(path.clone(), Keep { head: 8, tail: 8 });
        let mut follower = Reader::new(path.clone(), 0);
        let (mut written, mut followed) = (Vec::new(), Vec::new());
        while writer.end() < 2 * SEGMENT + 10 {
            let stream = if random.bool() { Stream::Stdout } else { Stream::Stderr };
            let longest = if random.bool() { 9 } else { 70_000 };
            let mut data = vec![0; random.usize(..longest)];
            random.fill(&mut data);
            writer.write(stream, &data);
            written.extend(data.into_iter().map(|byte| Some((stream, byte))));
            let announced = random.u64(follower.offset()..=writer.end());
            followed.extend(read_all(&mut follower, announced));
        }
        followed.extend(read_all(&mut follower, writer.end()));
        assert!(followed == written);

        for start in [SEGMENT - 1, SEGMENT].into_iter().chain((0..20).map(|_| random.u64(..writer.end()))) {
            let end = writer.end().min(start + 50_000);
            let read = read_all(&mut Reader::new(path.clone(), start), end);
            assert!(read == written[start as usize..end as usize], "from {start}");
        }
    }

    #[test]
    fn output_past_the_cap_loses_its_middle() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::new(folder.path().join("spool"), Keep { head: 1, tail: 2 });
        (0..6).for_each(|n| writer.write(Stream::Stdout, &vec![n; SEGMENT as usize]));
        let mut reader = Reader::new(folder.path().join("spool"), 0);
        let mut seen: Vec<_> = std::iter::from_fn(|| reader.next(writer.end()))
            .map(|piece| if let Piece::Data(_, data) = piece { Some(data[0]) } else { None })
            .collect();
        seen.dedup();
        assert_eq!(seen, [Some(0), None, Some(4), Some(5)]);
    }

    #[test]
    fn output_that_cannot_be_stored_reads_as_lost() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("missing/spool");
        let mut writer = Writer::new(path.clone(), Keep { head: 1, tail: 1 });
        writer.write(Stream::Stdout, b"abc");
        assert_eq!(read_all(&mut Reader::new(path, 0), writer.end()), [None; 3]);
    }
}
