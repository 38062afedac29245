//! Opens byte streams, and finds the address that works.

use std::{collections::BTreeMap, fmt, io, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use hyper_util::client::proxy::matcher::Matcher;
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::OnceCell,
};
use tokio_rustls::TlsConnector;

use crate::{Address, LinkError, Stream, in_time, proxy, read_ahead::ReadAhead, tls, websocket};

/// How long one address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Dials addresses, through a proxy where it has one.
pub struct Dialer {
    proxies: Option<Matcher>,
}

impl Dialer {
    pub fn direct() -> Self {
        Self { proxies: None }
    }

    /// Honours `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`.
    pub fn from_environment() -> Self {
        Self { proxies: Some(Matcher::from_env()) }
    }

    /// The way to `address` through a proxy, if there is one for it.
    pub fn tunnel(&self, address: &Address) -> Option<impl Future<Output = Result<Stream, LinkError>>> {
        // Every link is TLS inside, so the proxy for HTTPS is the one for all.
        let proxy =
            self.proxies.as_ref()?.intercept(&format!("https://{}", address.authority()).parse().ok()?)?;
        Some(async move { proxy::tunnel(&proxy, address).await })
    }

    /// Opens a byte stream to `address`. Where the proxy fails, a direct connection is tried.
    pub async fn open(&self, address: &Address) -> Result<Stream, LinkError> {
        let stream = match self.tunnel(address) {
            None => tcp(address).await?,
            Some(tunnel) => match tunnel.await {
                Ok(stream) => stream,
                Err(error) => tcp(address).await.map_err(|_| error)?,
            },
        };
        match address.websocket_url() {
            None => Ok(stream),
            Some(url) => {
                in_time(async { websocket::connect(&url, secure(address, stream).await?).await }).await
            }
        }
    }

    /// The first of `addresses` at which the server proves itself to be `name`, or why each has failed.
    ///
    /// Earlier addresses get a head start. While one hangs, those that failed quickly are tried again, so
    /// an address that swallows packets does not delay the return of a server that is restarting.
    pub async fn first_to_answer(
        &self,
        addresses: &[Address],
        client: &tls::Client,
        name: &str,
    ) -> Result<(Address, Stream), Unreachable> {
        let attempt = |index: usize, again: bool| async move {
            if again {
                tokio::time::sleep(RETRY_AFTER).await;
            }
            let open = async { in_time(client.handshake(name, self.open(&addresses[index]).await?)).await };
            (index, open.await)
        };
        let mut untried = 0..addresses.len();
        let mut attempts = FuturesUnordered::new();
        let mut failures = BTreeMap::new();
        while failures.len() < addresses.len() {
            attempts.extend(untried.next().map(|index| attempt(index, false)));
            tokio::select! {
                Some((index, result)) = attempts.next() => match result {
                    Ok(stream) => return Ok((addresses[index].clone(), stream)),
                    Err(error) => {
                        failures.insert(index, (addresses[index].clone(), error));
                        attempts.push(attempt(index, true));
                    }
                },
                () = tokio::time::sleep(HEAD_START), if !untried.is_empty() => {}
            }
        }
        Err(Unreachable(failures.into_values().collect()))
    }
}

/// Why each address failed.
#[derive(Debug, thiserror::Error)]
pub struct Unreachable(Vec<(Address, LinkError)>);

impl Unreachable {
    /// Whether a coordinator with another certificate authority answered.
    pub fn met_other_authority(&self) -> bool {
        self.0.iter().any(|(_, error)| matches!(error, LinkError::OtherAuthority))
    }
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failures: Vec<_> = self.0.iter().map(|(address, error)| format!("{address}: {error}")).collect();
        f.write_str(&if failures.is_empty() { "no address is known".to_owned() } else { failures.join("; ") })
    }
}

/// The next connection to `listener`, and where it came from. Cancel-safe.
pub async fn accept(listener: &TcpListener) -> (Stream, Address) {
    loop {
        match listener.accept().await.and_then(|(stream, from)| Ok((without_delay(stream)?, from.into()))) {
            Ok(accepted) => return accepted,
            // Most likely the process is out of file descriptors, which trying at once would not mend.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
    }
}

pub(crate) async fn tcp(address: &Address) -> Result<Stream, LinkError> {
    in_time(async { Ok(without_delay(TcpStream::connect((address.host(), address.port())).await?)?) }).await
}

fn without_delay(stream: TcpStream) -> io::Result<Stream> {
    stream.set_nodelay(true)?;
    Ok(Box::new(ReadAhead::new(stream)))
}

/// Adds the outer TLS of an `https://` address, which the system's roots vouch for.
pub(crate) async fn secure(address: &Address, stream: Stream) -> Result<Stream, LinkError> {
    static CONNECTOR: OnceCell<TlsConnector> = OnceCell::const_new();

    if !address.is_https() {
        return Ok(stream);
    }
    let connector = CONNECTOR.get_or_try_init(system_connector).await?;
    let name =
        ServerName::try_from(address.host()).map_err(|error| LinkError::Protocol(error.to_string()))?;
    Ok(Box::new(connector.connect(name, stream).await.map_err(LinkError::Https)?))
}

async fn system_connector() -> Result<TlsConnector, LinkError> {
    let found = tokio::task::spawn_blocking(rustls_native_certs::load_native_certs).await;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.map_err(io::Error::other)?.certs);
    let mut config = ClientConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}
