//! The runner's ends of a command's standard streams: pipes, or one terminal.

use std::{collections::VecDeque, fs::File, io, os::fd::OwnedFd};

use longarm_config::Mask;
use rustix::{
    buffer::spare_capacity,
    event::{PollFd, PollFlags},
    io::{Errno, ioctl_fionbio},
    termios::{Winsize, tcsetwinsize},
};

use super::protocol::{MAX_PENDING_INPUT, Stdin};
use crate::spool::{Stream, Writer};

/// A terminal's input ends with this character at the start of a line.
const END_OF_INPUT: u8 = 0x04;
/// What a pipe holds at first.
const USUAL_READ: usize = 64 << 10;
/// A command that fills its pipe gets one of this size, and so changes places with its runner less often.
const BULK_READ: usize = 256 << 10;

pub struct Source {
    fd: Option<OwnedFd>,
    stream: Stream,
    mask: Mask,
}

#[derive(Default)]
pub struct Input {
    fd: Option<OwnedFd>,
    pending: VecDeque<u8>,
    closing: bool,
    is_terminal: bool,
    mid_line: bool,
}

/// A command's standard input, output and error, and the runner's ends of them.
pub fn open(
    stdin: Stdin,
    terminal: Option<OwnedFd>,
    mask: &Mask,
) -> io::Result<([OwnedFd; 3], Input, Vec<Source>)> {
    let source =
        |fd, stream| io::Result::Ok(Source { fd: Some(nonblocking(fd)?), stream, mask: mask.clone() });
    if let Some(ours) = terminal {
        let theirs = super::os::other_side(&ours)?;
        tcsetwinsize(&ours, Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 })?;
        let streams = [theirs.try_clone()?, theirs.try_clone()?, theirs];
        let input = Input { fd: Some(ours.try_clone()?), is_terminal: true, ..Input::default() };
        return Ok((streams, input, vec![source(ours, Stream::Stdout)?]));
    }

    let mut input = Input::default();
    let their_stdin = if stdin == Stdin::Empty {
        File::open("/dev/null")?.into()
    } else {
        let (theirs, ours) = io::pipe()?;
        input.fd = Some(nonblocking(ours.into())?);
        theirs.into()
    };
    if let Stdin::Text(text) = stdin {
        (input.pending, input.closing) = (text.into_bytes().into(), true);
    }
    let ((stdout, their_stdout), (stderr, their_stderr)) = (io::pipe()?, io::pipe()?);
    let streams = [their_stdin, their_stdout.into(), their_stderr.into()];
    Ok((streams, input, vec![source(stdout.into(), Stream::Stdout)?, source(stderr.into(), Stream::Stderr)?]))
}

fn nonblocking(fd: OwnedFd) -> io::Result<OwnedFd> {
    ioctl_fionbio(&fd, true)?;
    Ok(fd)
}

impl Source {
    pub fn interest(&self) -> Option<PollFd<'_>> {
        self.fd.as_ref().map(|fd| PollFd::new(fd, PollFlags::IN))
    }

    /// Spools one read's worth, and returns its size.
    pub fn pump(&mut self, buffer: &mut Vec<u8>, spool: &mut Writer) -> usize {
        let Some(fd) = &self.fd else { return 0 };
        buffer.clear();
        buffer.reserve(USUAL_READ);
        match rustix::io::read(fd, spare_capacity(buffer)) {
            Err(Errno::AGAIN | Errno::INTR) => 0,
            // A terminal that nobody has open any more gives an error in place of an end.
            Ok(0) | Err(_) => {
                self.close(spool);
                0
            }
            Ok(count) => {
                spool.write(self.stream, &self.mask.push(buffer));
                if count == USUAL_READ && buffer.capacity() < BULK_READ {
                    super::os::widen_pipe(fd, BULK_READ);
                    *buffer = Vec::with_capacity(BULK_READ);
                }
                count
            }
        }
    }

    pub fn close(&mut self, spool: &mut Writer) {
        self.fd = None;
        spool.write(self.stream, &self.mask.finish());
    }
}

impl Input {
    pub fn interest(&self) -> Option<PollFd<'_>> {
        self.fd.as_ref().filter(|_| !self.pending.is_empty()).map(|fd| PollFd::new(fd, PollFlags::OUT))
    }

    /// How much is waiting, or `None` if no more is taken.
    pub fn pending(&self) -> Option<usize> {
        (self.fd.is_some() && !self.closing).then_some(self.pending.len())
    }

    /// The executor keeps to the limit; twice that leaves room for writes that cross a status.
    pub fn push(&mut self, text: &str, close: bool) {
        if self.pending().is_none_or(|pending| pending > 2 * MAX_PENDING_INPUT) {
            return;
        }
        self.pending.extend(text.as_bytes());
        if !text.is_empty() {
            self.mid_line = !text.ends_with(['\n', '\r']);
        }
        if close && self.is_terminal {
            self.pending.extend(std::iter::repeat_n(END_OF_INPUT, 1 + usize::from(self.mid_line)));
        }
        self.closing = close;
    }

    pub fn flush(&mut self) {
        while let Some(fd) = self.fd.as_ref().filter(|_| !self.pending.is_empty()) {
            match rustix::io::write(fd, self.pending.as_slices().0) {
                Ok(count) => drop(self.pending.drain(..count)),
                Err(Errno::AGAIN | Errno::INTR) => return,
                Err(_) => return *self = Self::default(),
            }
        }
        if self.closing {
            self.fd = None;
        }
    }
}
