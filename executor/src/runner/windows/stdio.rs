//! The runner's ends of a command's standard streams. Threads of the runtime read and write them, since
//! an anonymous pipe cannot be polled.

use std::{collections::VecDeque, process::Stdio};

use longarm_config::Mask;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::ChildStdin,
};

use super::protocol::{MAX_PENDING_INPUT, Stdin};
use crate::spool::{Stream, Writer};

const CHUNK_BYTES: usize = 64 << 10;

pub struct Source {
    pipe: Option<Box<dyn AsyncRead + Unpin>>,
    stream: Stream,
    mask: Mask,
    buffer: Vec<u8>,
}

impl Source {
    pub fn new(pipe: Option<impl AsyncRead + Unpin + 'static>, stream: Stream, mask: &Mask) -> Self {
        let pipe = pipe.map(|pipe| Box::new(pipe) as _);
        Self { pipe, stream, mask: mask.clone(), buffer: vec![0; CHUNK_BYTES] }
    }

    pub fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    /// The size of the next read, for [`Self::spool`]. It is 0 at the end. Safe to cancel.
    pub async fn read(&mut self) -> usize {
        match &mut self.pipe {
            Some(pipe) => pipe.read(&mut self.buffer).await.unwrap_or(0),
            None => std::future::pending().await,
        }
    }

    pub fn spool(&mut self, count: usize, spool: &mut Writer) {
        if count == 0 {
            self.pipe = None;
            spool.write(self.stream, &self.mask.finish());
        } else {
            spool.write(self.stream, &self.mask.push(&self.buffer[..count]));
        }
    }
}

pub struct Input {
    pipe: Option<ChildStdin>,
    pending: VecDeque<u8>,
    closing: bool,
}

impl Input {
    pub fn stream_for(stdin: &Stdin) -> Stdio {
        if *stdin == Stdin::Empty { Stdio::null() } else { Stdio::piped() }
    }

    pub fn new(pipe: Option<ChildStdin>, stdin: Stdin) -> Self {
        match stdin {
            Stdin::Text(text) => Self { pipe, pending: text.into_bytes().into(), closing: true },
            _ => Self { pipe, pending: VecDeque::new(), closing: false },
        }
    }

    /// How much is waiting, or `None` if no more is taken.
    pub fn pending(&self) -> Option<usize> {
        (self.pipe.is_some() && !self.closing).then_some(self.pending.len())
    }

    /// The executor keeps to the limit; twice that leaves room for writes that cross a status.
    pub fn push(&mut self, text: &str, close: bool) {
        if self.pending().is_some_and(|pending| pending <= 2 * MAX_PENDING_INPUT) {
            self.pending.extend(text.as_bytes());
            self.closing = close;
        }
    }

    /// Resolves once something has been written, or the pipe is closed. Safe to cancel.
    pub async fn feed(&mut self) {
        let Some(pipe) = self.pipe.as_mut().filter(|_| self.closing || !self.pending.is_empty()) else {
            return std::future::pending().await;
        };
        let next = self.pending.as_slices().0;
        let written = match next.len().min(CHUNK_BYTES) {
            0 => pipe.flush().await.map(|()| 0),
            count => pipe.write(&next[..count]).await,
        };
        match written {
            Ok(0) | Err(_) => (self.pipe, self.pending) = (None, VecDeque::new()),
            Ok(count) => drop(self.pending.drain(..count)),
        }
    }
}
