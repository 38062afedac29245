//! Both ends of HTTP/2 on a stream that is already open.

use std::{
    error::Error,
    task::{Context, Poll},
    time::Duration,
};

use futures_util::future::BoxFuture;
use http::{
    Request, Response, Uri,
    uri::{Authority, Scheme},
};
use hyper::{
    body::{Body as HttpBody, Incoming},
    client, server,
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio_util::sync::CancellationToken;
use tonic::body::Body;
use tower_service::Service;

use crate::{LinkError, Stream, in_time, liveness::Watched};

/// Both ends ping after this much quiet, so a healthy link is never silent for long.
const PING_AFTER: Duration = Duration::from_secs(3);
/// A link on which nothing arrives for this long is dead.
const SILENCE: Duration = Duration::from_secs(10);
/// Only for a peer that keeps sending but answers no ping. `SILENCE` finds the dead ones.
const PING_TIMEOUT: Duration = Duration::from_secs(300);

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
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_FRAME)
            .max_local_error_reset_streams(None)
            .keep_alive_interval(PING_AFTER)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true);
        let (sender, connection) = in_time(async { Ok(builder.handshake(io).await?) }).await?;
        // Ends with the stream, and so with `closed`.
        tokio::spawn(connection);
        Ok(Self { sender })
    }
}

impl<B> Service<Request<B>> for Channel
where
    B: HttpBody<Data = bytes::Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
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
    S::Error: Into<Box<dyn Error + Send + Sync>>,
    S::Future: Send + 'static,
    B: HttpBody<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let io = TokioIo::new(Watched::new(stream, SILENCE, closed));
    let connection = server::conn::http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .auto_date_header(false)
        .max_concurrent_streams(MAX_STREAMS)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_frame_size(MAX_FRAME)
        // The peer is authenticated, and dropping many calls at once is its right.
        .max_pending_accept_reset_streams(usize::MAX)
        .max_local_error_reset_streams(None)
        .keep_alive_interval(PING_AFTER)
        .keep_alive_timeout(PING_TIMEOUT)
        .serve_connection(io, service_fn(move |request| service.clone().call(request)));
    Ok(connection.await?)
}
