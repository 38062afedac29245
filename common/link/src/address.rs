//! The ways to name a place to dial.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
    str::FromStr,
};

use url::{Host, Url};

use crate::websocket;

/// `HOST:PORT` for plain TCP, or the `http://` or `https://` URL of a coordinator for a WebSocket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    host: Host,
    port: u16,
    web: Option<Web>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Web {
    https: bool,
    /// Where a reverse proxy mounts the coordinator: empty, or a path with no trailing slash.
    prefix: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an address\n  Write HOST:PORT, or a URL such as https://longarm.example.com.")]
pub struct AddressError(String);

impl Address {
    /// The host as a resolver takes it: an IPv6 address has no brackets.
    pub fn host(&self) -> String {
        match &self.host {
            Host::Ipv6(ip) => ip.to_string(),
            host => host.to_string(),
        }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// Whether it means a different machine to each machine that dials it.
    pub fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(ip) => ip.is_loopback(),
            Host::Ipv6(ip) => ip.to_canonical().is_loopback(),
        }
    }

    pub fn is_https(&self) -> bool {
        self.web.as_ref().is_some_and(|web| web.https)
    }

    /// The URL to open a WebSocket on, unless this is a plain TCP address.
    pub fn websocket_url(&self) -> Option<String> {
        self.web.as_ref().map(|_| format!("ws{}{}", &self.to_string()["http".len()..], websocket::PATH))
    }

    /// The WebSocket way in through an HTTP listener.
    pub fn http(socket: SocketAddr) -> Self {
        Self { web: Some(Web { https: false, prefix: String::new() }), ..socket.into() }
    }

    /// Reads addresses that another process wrote. A newer one may offer kinds that this version skips.
    pub fn parse_known<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<Self> {
        texts.into_iter().filter_map(|text| Self::parse(text)).collect()
    }

    fn parse(text: &str) -> Option<Self> {
        let (host, port, web) = if text.contains("://") {
            let url = Url::parse(text).ok()?;
            let https = match url.scheme() {
                "https" | "wss" => true,
                "http" | "ws" => false,
                _ => return None,
            };
            if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
                return None;
            }
            let prefix = url.path().trim_end_matches('/').trim_end_matches(websocket::PATH).to_owned();
            (url.host()?.to_owned(), url.port_or_known_default()?, Some(Web { https, prefix }))
        } else {
            let (host, port) = text.rsplit_once(':')?;
            (Host::parse(host).ok()?, port.parse().ok()?, None)
        };
        let unspecified = match &host {
            Host::Domain(_) => false,
            Host::Ipv4(ip) => ip.is_unspecified(),
            Host::Ipv6(ip) => ip.is_unspecified(),
        };
        (port != 0 && !unspecified).then_some(Self { host, port, web })
    }
}

impl From<SocketAddr> for Address {
    fn from(socket: SocketAddr) -> Self {
        let host = match socket.ip() {
            IpAddr::V4(ip) => Host::Ipv4(ip),
            IpAddr::V6(ip) => Host::Ipv6(ip),
        };
        Self { host, port: socket.port(), web: None }
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Self::parse(text.trim()).ok_or_else(|| AddressError(text.to_owned()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, web } = self;
        match web {
            None => write!(f, "{host}:{port}"),
            Some(Web { https: true, prefix }) if *port == 443 => write!(f, "https://{host}{prefix}"),
            Some(Web { https: true, prefix }) => write!(f, "https://{host}:{port}{prefix}"),
            Some(Web { https: false, prefix }) if *port == 80 => write!(f, "http://{host}{prefix}"),
            Some(Web { https: false, prefix }) => write!(f, "http://{host}:{port}{prefix}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_its_socket_and_websocket() {
        for (text, host, port, url) in [
            ("Cloud.example.com:7421", "cloud.example.com", 7421, None),
            (" [::1]:7421 ", "::1", 7421, None),
            ("https://example.com/", "example.com", 443, Some("wss://example.com/v1/link")),
            (
                "wss://example.com:8443/a/v1/link",
                "example.com",
                8443,
                Some("wss://example.com:8443/a/v1/link"),
            ),
            ("http://10.0.0.1:7420", "10.0.0.1", 7420, Some("ws://10.0.0.1:7420/v1/link")),
        ] {
            let address: Address = text.parse().unwrap();
            assert_eq!((address.host().as_str(), address.port()), (host, port));
            assert_eq!(address.websocket_url().as_deref(), url);
            assert_eq!(address.to_string().parse::<Address>().unwrap(), address);
        }
    }

    #[test]
    fn what_cannot_be_dialled_is_refused() {
        for text in ["", "host", "host:0", ":1", "0.0.0.0:7421", "::1:7421", "ftp://a", "https://user:pw@a"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
