//! Keys, and what a certificate says about its holder.

use std::{
    fmt,
    str::FromStr,
    time::{Duration, SystemTime},
};

use rcgen::{CertificateParams, KeyPair};
use ring::digest;
pub use rustls::pki_types::CertificateDer;
use rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer};
use x509_parser::{extensions::GeneralName, time::ASN1Time};

use crate::LinkError;

/// The name in every replica's certificate, which executors expect whatever address they dialled.
pub const COORDINATOR_NAME: &str = "coordinator.longarm.internal";

/// The name in one replica's certificate, which another replica expects when it dials that one.
pub fn replica_name(replica: impl fmt::Display) -> String {
    format!("{replica}.{COORDINATOR_NAME}")
}

/// A SHA-256 digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        let mut output = [0; 32];
        output.copy_from_slice(digest::digest(&digest::SHA256, bytes).as_ref());
        Self(output)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl From<[u8; 32]> for Fingerprint {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for Fingerprint {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

/// Who holds a certificate. The authority writes it as the certificate's one URI name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Executor(String),
    Replica,
}

impl Role {
    const EXECUTOR: &str = "longarm://executor/";
    const REPLICA: &str = "longarm://replica";

    pub fn uri(&self) -> String {
        match self {
            Self::Executor(name) => format!("{}{name}", Self::EXECUTOR),
            Self::Replica => Self::REPLICA.to_owned(),
        }
    }

    fn from_uri(uri: &str) -> Option<Self> {
        match uri.strip_prefix(Self::EXECUTOR) {
            Some(name) => Some(Self::Executor(name.to_owned())),
            None => (uri == Self::REPLICA).then_some(Self::Replica),
        }
    }
}

/// What a certificate claims. Reading it verifies nothing.
#[derive(Clone, Debug)]
pub struct Claims {
    pub role: Option<Role>,
    /// The DER `SubjectPublicKeyInfo`.
    pub public_key: Vec<u8>,
    pub expires: SystemTime,
}

impl Claims {
    pub fn read(certificate: &[u8]) -> Result<Self, LinkError> {
        let unusable = |error: &dyn fmt::Display| LinkError::Certificate(error.to_string());
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).map_err(|e| unusable(&e))?;
        let names = parsed.subject_alternative_name().map_err(|e| unusable(&e))?;
        let role = names.iter().flat_map(|names| &names.value.general_names).find_map(|name| match name {
            GeneralName::URI(uri) => Role::from_uri(uri),
            _ => None,
        });
        let expires = system_time(parsed.validity().not_after);
        Ok(Self { role, public_key: parsed.public_key().raw.to_vec(), expires })
    }
}

fn system_time(time: ASN1Time) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(time.timestamp().try_into().unwrap_or(0))
}

/// A private key. It is made where it is used, and never leaves there.
pub struct Key(KeyPair);

impl Key {
    pub fn generate() -> Result<Self, LinkError> {
        Ok(Self(KeyPair::generate()?))
    }

    pub fn from_pem(pem: &str) -> Result<Self, LinkError> {
        Ok(Self(KeyPair::from_pem(pem)?))
    }

    pub fn to_pem(&self) -> String {
        self.0.serialize_pem()
    }

    /// The DER `SubjectPublicKeyInfo`.
    pub fn public_key(&self) -> Vec<u8> {
        rcgen::PublicKeyData::subject_public_key_info(&self.0)
    }

    /// A certificate that vouches for nothing, with which a TLS handshake proves this key.
    pub fn self_signed(&self) -> Result<CertificateDer<'static>, LinkError> {
        Ok(CertificateParams::default().self_signed(&self.0)?.into())
    }

    pub(crate) fn der(&self) -> PrivateKeyDer<'static> {
        PrivatePkcs8KeyDer::from(self.0.serialize_der()).into()
    }
}
