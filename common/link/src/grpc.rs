//! Both ends of HTTP/2 on a stream that is already open.

use std::{
    error::Error,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{
    TryFutureExt,
    future::{self, BoxFuture, Either, join},
};
use http::{
    Request, Response, Uri,
    uri::{Authority, Scheme},
};
use hyper::{
    body::{Body as HttpBody, Incoming},
    client, server,
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio_util::sync::CancellationToken;
use tonic::body::Body;
use tower_service::Service;

use crate::{LinkError, Stream, in_time, liveness::Watched, pulse};

/// A link on which nothing arrives for this long, not even a [`pulse`], is dead.
const SILENCE: Duration = Duration::from_secs(10);

const MAX_STREAMS: u32 = 2000;
const STREAM_WINDOW: u32 = 1 << 20;
/// Has room for every stream's whole window, so streams that nobody reads cannot starve the others.
const CONNECTION_WINDOW: u32 = (MAX_STREAMS + 1) * STREAM_WINDOW;
const _: () = assert!(CONNECTION_WINDOW <= i32::MAX as u32, "the largest window that HTTP/2 allows");
const MAX_FRAME: u32 = 64 << 10;

/// The calling end of a link, for any generated gRPC client.
#[derive(Clone)]
pub struct Channel {
    sender: client::conn::http2::SendRequest<Body>,
}

impl Channel {
    /// Starts HTTP/2 as the client. Cancelling `closed` ends the connection, and its end cancels `closed`.
    pub async fn open(stream: Stream, closed: CancellationToken) -> Result<Self, LinkError> {
        let io = TokioIo::new(Watched::new(stream, SILENCE, closed));
        let mut builder = client::conn::http2::Builder::new(TokioExecutor::new());
        builder
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_FRAME)
            .max_local_error_reset_streams(None);
        let (sender, connection) = in_time(async { Ok(builder.handshake(io).await?) }).await?;
        let channel = Self { sender };
        // Both end with the stream, and so with `closed`.
        tokio::spawn(join(connection, pulse::exchange(channel.clone())));
        Ok(channel)
    }
}

impl<B> Service<Request<B>> for Channel
where
    B: HttpBody<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    type Response = Response<Incoming>;
    type Error = hyper::Error;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.sender.poll_ready(cx)
    }

    fn call(&mut self, mut request: Request<B>) -> Self::Future {
        // Generated clients give only a path, and HTTP/2 wants a whole URI.
        let mut parts = request.uri().clone().into_parts();
        parts.scheme = Some(Scheme::HTTPS);
        parts.authority = Some(Authority::from_static("executor"));
        if let Ok(uri) = Uri::from_parts(parts) {
            *request.uri_mut() = uri;
        }
        Box::pin(self.sender.send_request(request.map(Body::new)))
    }
}

/// Serves `service` until the connection ends, `closed` is cancelled, or the future is dropped.
///
/// The service is [`Services`](crate::Services) on an executor, and a [`Channel`] on a replica that
/// relays for another. Both are always ready.
pub async fn serve<S, B>(stream: Stream, service: S, closed: CancellationToken) -> Result<(), LinkError>
where
    S: Service<Request<Incoming>, Response = Response<B>> + Clone,
    S::Error: Into<Box<dyn Error + Send + Sync>> + Send + 'static,
    S::Future: Send + 'static,
    B: HttpBody<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let io = TokioIo::new(Watched::new(stream, SILENCE, closed));
    let handle = move |request: Request<Incoming>| match request.uri().path() {
        pulse::PATH => Either::Left(future::ok(pulse::answer(request))),
        _ => Either::Right(service.clone().call(request).map_ok(|response| response.map(Body::new))),
    };
    let connection = server::conn::http2::Builder::new(TokioExecutor::new())
        .auto_date_header(false)
        .max_concurrent_streams(MAX_STREAMS)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_frame_size(MAX_FRAME)
        // The peer is authenticated, and dropping many calls at once is its right.
        .max_pending_accept_reset_streams(usize::MAX)
        .max_local_error_reset_streams(None)
        .serve_connection(io, service_fn(handle));
    Ok(connection.await?)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use http_body_util::{BodyExt, Full};
    use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, ReadHalf, WriteHalf, duplex, split};

    use super::*;

    /// What the slow line carries in somewhat more time than `SILENCE`.
    const BYTES: usize = 240 << 10;

    /// Sends `BYTES` for an empty request, and nothing once it has read any other.
    #[derive(Clone)]
    struct Swap;

    impl Service<Request<Incoming>> for Swap {
        type Response = Response<Full<Bytes>>;
        type Error = Infallible;
        type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, request: Request<Incoming>) -> Self::Future {
            Box::pin(async {
                let received = request.into_body().collect().await.unwrap().to_bytes().len();
                Ok(Response::new(vec![0; BYTES - received].into()))
            })
        }
    }

    async fn trickle(mut from: ReadHalf<DuplexStream>, mut to: WriteHalf<DuplexStream>) {
        let mut buffer = [0; 2 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let _ = to.write_all(&buffer[..length]).await;
        }
    }

    async fn swap_over_a_slow_line(upload: usize) {
        let ((near, near_line), (far, far_line)) = (duplex(1 << 20), duplex(1 << 20));
        let ((from_near, to_near), (from_far, to_far)) = (split(near_line), split(far_line));
        tokio::spawn(async { tokio::join!(trickle(from_near, to_far), trickle(from_far, to_near)) });
        let closed = CancellationToken::new();
        tokio::spawn(serve(Box::new(far), Swap, closed.clone()));

        let mut channel = Channel::open(Box::new(near), closed.clone()).await.unwrap();
        let request = Request::post("/").body(Full::new(Bytes::from(vec![0; upload]))).unwrap();
        let download = channel.call(request).await.unwrap().into_body().collect().await.unwrap().to_bytes();
        assert!(upload + download.len() == BYTES && !closed.is_cancelled());
    }

    #[tokio::test]
    async fn a_slow_line_that_is_full_in_either_direction_is_not_taken_for_dead() {
        tokio::join!(swap_over_a_slow_line(0), swap_over_a_slow_line(BYTES));
    }
}
