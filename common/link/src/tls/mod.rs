//! Mutual TLS 1.3 under one pinned certificate authority.
//!
//! The client names its purpose by ALPN, and the server picks its verifier by that name. So a
//! certificate that the authority did not sign never gets past the handshake of a link. The client names its
//! authority in the same way, so that during a rotation the server can answer under the old one or the new.

mod verify;

use std::sync::Arc;

use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    client::{Resumption, danger::ServerCertVerifier},
    crypto::CryptoProvider,
    pki_types::ServerName,
    server::{Acceptor, NoServerSessionStorage, WebPkiClientVerifier, danger::ClientCertVerifier},
    version::TLS13,
};
use tokio_rustls::{LazyConfigAcceptor, TlsConnector};

use self::verify::{AnyKey, PinnedAuthority};
use crate::{
    LinkError, Stream,
    certificate::{CertificateDer, Claims, Fingerprint, Key, Role},
};

const LINK: &[u8] = b"longarm-link/1";
const ENROL: &[u8] = b"longarm-enrol/1";

/// Offered beside the protocol, and never chosen.
fn hint(authority: Fingerprint) -> Vec<u8> {
    format!("longarm-ca/{:.8}", authority.to_string()).into_bytes()
}

#[allow(deprecated, reason = "the other provider needs cmake to build")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The side that an executor takes, and a replica towards another.
#[derive(Clone)]
pub struct Client(TlsConnector);

impl Client {
    /// Presents a certificate that the authority issued.
    pub fn certified(
        authority: Fingerprint,
        key: &Key,
        certificate: CertificateDer<'static>,
    ) -> Result<Self, LinkError> {
        Self::new(vec![LINK.into(), hint(authority)], PinnedAuthority::new(authority), key, certificate)
    }

    /// Proves only that it holds `key`, in order to be issued a certificate.
    pub fn enrolling(authority: Fingerprint, key: &Key) -> Result<Self, LinkError> {
        Self::new(
            vec![ENROL.into(), hint(authority)],
            PinnedAuthority::new(authority),
            key,
            key.self_signed()?,
        )
    }

    /// Takes any server, for the one greeting whose answer carries its own proof: see [`crate::PoolSecret`].
    pub fn unpinned(key: &Key) -> Result<Self, LinkError> {
        Self::new(vec![ENROL.into()], AnyKey::default(), key, key.self_signed()?)
    }

    fn new(
        protocols: Vec<Vec<u8>>,
        verifier: impl ServerCertVerifier + 'static,
        key: &Key,
        certificate: CertificateDer<'static>,
    ) -> Result<Self, LinkError> {
        let mut config = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_client_auth_cert(vec![certificate], key.der())?;
        config.alpn_protocols = protocols;
        config.resumption = Resumption::disabled();
        Ok(Self(Arc::new(config).into()))
    }

    /// Returns once the server has proved that the pinned authority certified it as `name`.
    pub async fn handshake(&self, name: &str, stream: Stream) -> Result<Stream, LinkError> {
        let name = ServerName::try_from(name.to_owned()).map_err(|e| LinkError::Protocol(e.to_string()))?;
        Ok(Box::new(self.0.connect(name, stream).await?))
    }
}

/// What a handshake proved about the client. `authority` is the one that the handshake was made under.
#[derive(Debug)]
pub enum Peer {
    /// It holds this public key's private half, and no more is known.
    Stranger { public_key: Vec<u8>, authority: Fingerprint },
    /// The authority certified it as the executor `name`.
    Executor { name: String, claims: Claims, authority: Fingerprint },
    /// The authority certified it as a replica.
    Replica,
}

/// The side that a replica takes.
pub struct Server {
    current: Face,
    former: Vec<Face>,
}

/// A replica under one authority.
struct Face {
    authority: Fingerprint,
    link: Arc<ServerConfig>,
    enrol: Arc<ServerConfig>,
}

impl Server {
    pub fn new(
        authority: &CertificateDer<'static>,
        key: &Key,
        certificate: &CertificateDer<'static>,
    ) -> Result<Self, LinkError> {
        let config = |protocol: &[u8], verifier: Arc<dyn ClientCertVerifier>| {
            // Clients know the authority only by its fingerprint, so the chain includes it.
            let mut config = ServerConfig::builder_with_provider(provider())
                .with_protocol_versions(&[&TLS13])?
                .with_client_cert_verifier(verifier)
                .with_single_cert(vec![certificate.clone(), authority.clone()], key.der())?;
            config.alpn_protocols = vec![protocol.to_vec()];
            config.session_storage = Arc::new(NoServerSessionStorage {});
            config.send_tls13_tickets = 0;
            Ok::<_, LinkError>(Arc::new(config))
        };
        let mut roots = RootCertStore::empty();
        roots.add(authority.clone())?;
        let certified = WebPkiClientVerifier::builder_with_provider(roots.into(), provider())
            .build()
            .map_err(|error| LinkError::Certificate(error.to_string()))?;
        let (link, enrol) = (config(LINK, certified)?, config(ENROL, Arc::new(AnyKey::default()))?);
        Ok(Self { current: Face { authority: Fingerprint::of(authority), link, enrol }, former: Vec::new() })
    }

    /// Also serves the clients that pin `former`'s authority.
    pub fn or(mut self, former: Self) -> Self {
        self.former.push(former.current);
        self
    }

    pub async fn handshake(&self, stream: Stream) -> Result<(Peer, Stream), LinkError> {
        let start = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;
        let offered = Vec::from_iter(start.client_hello().alpn().into_iter().flatten().map(<[u8]>::to_vec));
        let face = self.former.iter().find(|face| offered.contains(&hint(face.authority)));
        let face = face.unwrap_or(&self.current);
        let (enrolling, authority) = (offered.iter().any(|name| name == ENROL), face.authority);
        let stream = start.into_stream(if enrolling { &face.enrol } else { &face.link }.clone()).await?;

        let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let claims = Claims::read(certificate.ok_or(rustls::Error::NoCertificatesPresented)?)?;
        let peer = match claims.role.clone() {
            _ if enrolling => Peer::Stranger { public_key: claims.public_key, authority },
            Some(Role::Executor(name)) => Peer::Executor { name, claims, authority },
            Some(Role::Replica) => Peer::Replica,
            None => return Err(LinkError::Certificate("it names no role".into())),
        };
        Ok((peer, Box::new(stream)))
    }
}
