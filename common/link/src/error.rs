//! Why a connection could not be opened, or ended.

use std::{error::Error, io};

use longarm_proto::{Refusal, RefusalReason};
use rustls::{AlertDescription, CertificateError};

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("its certificate is from another certificate authority")]
    OtherAuthority,
    #[error("it does not trust this side's certificate authority")]
    NotTrusted,
    #[error("this side's certificate has expired")]
    Expired,
    #[error("it does not speak longarm's link protocol (an HTTP port is written as http://HOST:PORT)")]
    NotALink,
    #[error("no answer within {} s", crate::HANDSHAKE_TIMEOUT.as_secs())]
    TimedOut,
    #[error("{}", .0.message)]
    Refused(Refusal),
    #[error("the proxy at {proxy} failed: {problem}")]
    Proxy { proxy: String, problem: String },
    #[error("HTTPS failed: {0} (for a private certificate authority, set SSL_CERT_FILE)")]
    Https(io::Error),
    #[error("it answered {0} in place of a WebSocket (a proxy must pass the Upgrade header on)")]
    NoUpgrade(http::StatusCode),
    #[error("{0}")]
    Protocol(String),
    #[error("TLS failed: {0}")]
    Tls(#[from] rustls::Error),
    #[error("a key or certificate is unusable: {0}")]
    Certificate(String),
    #[error("{0}")]
    Io(io::Error),
}

impl LinkError {
    /// Why the other side refused, if it did.
    pub fn refusal(&self) -> Option<RefusalReason> {
        match self {
            Self::Refused(refusal) => Some(refusal.reason()),
            _ => None,
        }
    }
}

/// TLS failures arrive wrapped in I/O errors. Those that a person can act on get their own variant.
impl From<io::Error> for LinkError {
    fn from(error: io::Error) -> Self {
        use rustls::Error::{AlertReceived, InvalidCertificate, InvalidMessage};
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(InvalidCertificate(CertificateError::UnknownIssuer)) => Self::OtherAuthority,
            Some(AlertReceived(AlertDescription::UnknownCA)) => Self::NotTrusted,
            Some(AlertReceived(AlertDescription::CertificateExpired)) => Self::Expired,
            Some(InvalidMessage(_) | AlertReceived(AlertDescription::NoApplicationProtocol)) => {
                Self::NotALink
            }
            _ if error.kind() == io::ErrorKind::UnexpectedEof => {
                Self::Protocol("the connection was closed".into())
            }
            _ => Self::Io(error),
        }
    }
}

impl From<hyper::Error> for LinkError {
    fn from(error: hyper::Error) -> Self {
        Self::Protocol(cause(&error))
    }
}

impl From<rcgen::Error> for LinkError {
    fn from(error: rcgen::Error) -> Self {
        Self::Certificate(error.to_string())
    }
}

/// The innermost message of an error, which is the one that says what happened.
pub fn cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
