//! A byte stream inside a WebSocket, which passes proxies that end TLS and speak only HTTP.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use http::{
    HeaderValue, Request, Response, StatusCode,
    header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE},
};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message,
        handshake::derive_accept_key,
        protocol::{Role, WebSocketConfig},
    },
};

use crate::{LinkError, Stream};

/// Where the coordinator's HTTP port takes links.
pub const PATH: &str = "/v1/link";

const MAX_MESSAGE_BYTES: usize = 128 << 10;

fn config() -> Option<WebSocketConfig> {
    let limit = Some(MAX_MESSAGE_BYTES);
    Some(WebSocketConfig::default().read_buffer_size(32 << 10).max_message_size(limit).max_frame_size(limit))
}

/// Opens a WebSocket as the client.
pub(crate) async fn connect(url: &str, stream: Stream) -> Result<Stream, LinkError> {
    match tokio_tungstenite::client_async_with_config(url, stream, config()).await {
        Ok((socket, _)) => Ok(Box::new(Tunnel { socket, unread: Bytes::new() })),
        Err(Error::Http(response)) => Err(LinkError::NoUpgrade(response.status())),
        Err(error) => Err(LinkError::Protocol(error.to_string())),
    }
}

/// A WebSocket that opens once its response has been sent.
pub struct Upgrade(OnUpgrade);

impl Upgrade {
    /// The response that accepts `request`, unless it does not ask for a WebSocket.
    pub fn accept<B>(mut request: Request<B>) -> Option<(Response<String>, Self)> {
        let upgrade = request.extensions_mut().remove::<OnUpgrade>()?;
        let headers = request.headers();
        if !headers.get(UPGRADE)?.as_bytes().eq_ignore_ascii_case(b"websocket")
            || headers.get(SEC_WEBSOCKET_VERSION)? != "13"
        {
            return None;
        }
        let response = Response::builder()
            .status(StatusCode::SWITCHING_PROTOCOLS)
            .header(CONNECTION, HeaderValue::from_static("upgrade"))
            .header(UPGRADE, HeaderValue::from_static("websocket"))
            .header(SEC_WEBSOCKET_ACCEPT, derive_accept_key(headers.get(SEC_WEBSOCKET_KEY)?.as_bytes()));
        Some((response.body(String::new()).ok()?, Self(upgrade)))
    }

    pub async fn open(self) -> Result<Stream, LinkError> {
        let stream: Stream = Box::new(TokioIo::new(self.0.await?));
        let socket = WebSocketStream::from_raw_socket(stream, Role::Server, config()).await;
        Ok(Box::new(Tunnel { socket, unread: Bytes::new() }))
    }
}

/// Carries bytes as binary messages, whose borders mean nothing.
struct Tunnel {
    socket: WebSocketStream<Stream>,
    unread: Bytes,
}

fn io_error(error: Error) -> io::Error {
    match error {
        Error::Io(error) => error,
        other => io::Error::other(other),
    }
}

impl AsyncRead for Tunnel {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        while self.unread.is_empty() {
            match ready!(self.socket.poll_next_unpin(cx)).transpose().map_err(io_error)? {
                Some(Message::Binary(data)) => self.unread = data,
                Some(Message::Close(_)) | None => return Poll::Ready(Ok(())),
                Some(_) => {}
            }
        }
        let length = self.unread.len().min(buf.remaining());
        buf.put_slice(&self.unread.split_to(length));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Tunnel {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        ready!(self.socket.poll_ready_unpin(cx)).map_err(io_error)?;
        let data = Bytes::copy_from_slice(&buf[..buf.len().min(MAX_MESSAGE_BYTES)]);
        let length = data.len();
        self.socket.start_send_unpin(Message::Binary(data)).map_err(io_error)?;
        Poll::Ready(Ok(length))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_flush_unpin(cx).map_err(io_error)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_close_unpin(cx).map_err(io_error)
    }
}
