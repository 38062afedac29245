//! gRPC over mutual TLS over any byte stream.
//!
//! A link is built in layers, and each knows only the one beneath it:
//!
//! 1. A byte stream: TCP that either side dialled, a tunnel through a proxy, or a WebSocket ([`dial`]).
//! 2. Mutual TLS, in which the executor is always the client ([`tls`]).
//! 3. One greeting and its answer ([`greeting`]).
//! 4. HTTP/2, in which the executor is always the server ([`Services`] and [`Channel`]).

mod address;
mod backoff;
pub mod certificate;
pub mod dial;
mod error;
pub mod greeting;
mod grpc;
mod invite;
mod liveness;
mod pool_secret;
mod proxy;
mod pulse;
mod read_ahead;
mod services;
pub mod tls;
pub mod websocket;

use std::time::Duration;

pub use address::{Address, AddressError};
pub use backoff::Backoff;
pub use error::{LinkError, cause};
pub use grpc::{Channel, serve};
pub use invite::{Invite, InviteError};
pub use pool_secret::{PoolSecret, ShortSecret};
pub use services::Services;
use tokio::io::{AsyncRead, AsyncWrite};

/// How long each step of opening a connection may take.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Anything that a link can run over.
pub trait ByteStream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> ByteStream for T {}

pub type Stream = Box<dyn ByteStream>;

/// Runs one step of opening a connection, within [`HANDSHAKE_TIMEOUT`].
pub async fn in_time<T>(step: impl Future<Output = Result<T, LinkError>>) -> Result<T, LinkError> {
    tokio::time::timeout(HANDSHAKE_TIMEOUT, step).await.unwrap_or(Err(LinkError::TimedOut))
}
