//! Ends a byte stream that has gone silent, or when its owner says so.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    time::{Instant, Sleep, sleep},
};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

use crate::Stream;

/// Fails once nothing has arrived for a while, or once `closed` is cancelled. Dropping it cancels `closed`.
pub struct Watched {
    stream: Stream,
    silence: Duration,
    last_read: Instant,
    alarm: Pin<Box<Sleep>>,
    closed: CancellationToken,
    cancelled: Pin<Box<WaitForCancellationFutureOwned>>,
}

impl Watched {
    pub fn new(stream: Stream, silence: Duration, closed: CancellationToken) -> Self {
        let cancelled = Box::pin(closed.clone().cancelled_owned());
        Self {
            stream,
            silence,
            last_read: Instant::now(),
            alarm: Box::pin(sleep(silence)),
            closed,
            cancelled,
        }
    }

    fn poll<T>(
        &mut self,
        cx: &mut Context<'_>,
        operation: impl FnOnce(Pin<&mut Stream>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if self.closed.is_cancelled() {
            return Poll::Ready(Err(closed()));
        }
        if let ready @ Poll::Ready(_) = operation(Pin::new(&mut self.stream), cx) {
            return ready;
        }
        if self.cancelled.as_mut().poll(cx).is_ready() {
            return Poll::Ready(Err(closed()));
        }
        // The alarm is moved only when it rings, which keeps timers off the path of each read.
        while self.alarm.as_mut().poll(cx).is_ready() {
            let deadline = self.last_read + self.silence;
            if deadline <= Instant::now() {
                let message = format!("nothing arrived for {} s", self.silence.as_secs());
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, message)));
            }
            self.alarm.as_mut().reset(deadline);
        }
        Poll::Pending
    }
}

fn closed() -> io::Error {
    io::Error::new(io::ErrorKind::ConnectionAborted, "the link was closed")
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.closed.cancel();
    }
}

impl AsyncRead for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let result = self.poll(cx, |stream, cx| stream.poll_read(cx, buf));
        if let Poll::Ready(Ok(())) = result {
            self.last_read = Instant::now();
        }
        result
    }
}

impl AsyncWrite for Watched {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.poll(cx, |stream, cx| stream.poll_write(cx, buf))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll(cx, |stream, cx| stream.poll_write_vectored(cx, bufs))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(cx, AsyncWrite::poll_flush)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(cx, AsyncWrite::poll_shutdown)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn silence_fails_reads_and_blocked_writes() {
        let (near, mut far) = duplex(4);
        let mut near = Watched::new(Box::new(near), Duration::from_millis(20), CancellationToken::new());
        far.write_u8(1).await.unwrap();
        assert_eq!(near.read_u8().await.unwrap(), 1);
        assert_eq!(near.read_u8().await.unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert_eq!(near.write_all(&[0; 8]).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }

    #[tokio::test]
    async fn closing_wakes_a_waiting_read() {
        let (near, _far) = duplex(4);
        let closed = CancellationToken::new();
        let mut near = Watched::new(Box::new(near), Duration::from_secs(3600), closed.clone());
        let (read, ()) = tokio::join!(near.read_u8(), async { closed.cancel() });
        assert_eq!(read.unwrap_err().kind(), io::ErrorKind::ConnectionAborted);
    }
}
