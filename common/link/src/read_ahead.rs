//! Larger reads beneath TLS, which asks for 4 KiB at a time: a quarter of a million system calls a gigabyte.
//!
//! The buffer exists only while bulk data flows, so an idle link has none.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_util::io::poll_read_buf;

const BULK: usize = 128 << 10;
/// A read that brings less than this ends a run of bulk data.
const SMALL: usize = 1 << 10;

pub struct ReadAhead<S> {
    stream: S,
    ahead: BytesMut,
    in_bulk: bool,
}

impl<S> ReadAhead<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, ahead: BytesMut::new(), in_bulk: false }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for ReadAhead<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let Self { stream, ahead, in_bulk } = self.get_mut();
        if ahead.is_empty() && !*in_bulk {
            *ahead = BytesMut::new();
            let room = buf.remaining();
            ready!(Pin::new(stream).poll_read(cx, buf))?;
            *in_bulk = room >= SMALL && buf.remaining() == 0;
            return Poll::Ready(Ok(()));
        }
        if ahead.is_empty() {
            ahead.reserve(BULK);
            *in_bulk = ready!(poll_read_buf(Pin::new(stream), cx, ahead))? >= SMALL;
        }
        let count = ahead.len().min(buf.remaining());
        buf.put_slice(&ahead[..count]);
        ahead.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for ReadAhead<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn bytes_keep_their_order_and_the_buffer_goes_when_the_bulk_does() {
        let (near, mut far) = duplex(1 << 20);
        let mut near = ReadAhead::new(near);
        let sent = Vec::from_iter((0..75 * 4096).map(|number| (number % 251) as u8));
        far.write_all(&sent).await.unwrap();
        let mut piece = [0; 4096];
        for expected in sent.chunks(piece.len()) {
            near.read_exact(&mut piece).await.unwrap();
            assert!(piece == expected && near.in_bulk);
        }
        for beat in [1, 2] {
            far.write_u8(beat).await.unwrap();
            assert_eq!(near.read_u8().await.unwrap(), beat);
        }
        assert_eq!(near.ahead.capacity(), 0);
    }
}
