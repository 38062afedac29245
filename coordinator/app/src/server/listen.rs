//! Opens the coordinator's ports, and explains when it cannot.

use std::{
    io::ErrorKind,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
};

use anyhow::{Result, bail};
use ring::digest::{SHA256, digest};
use tokio::net::TcpListener;

use super::home::Home;

pub struct Port {
    setting: &'static str,
    variable: &'static str,
    default: &'static str,
}

pub const HTTP: Port =
    Port { setting: "listen.http", variable: "LONGARM_LISTEN__HTTP", default: "127.0.0.1:7420" };
pub const EXECUTORS: Port =
    Port { setting: "listen.executors", variable: "LONGARM_LISTEN__EXECUTORS", default: "127.0.0.1:7421" };

impl Port {
    /// With `elsewhere`, a default address that is taken gives way to another, so that a second user or a
    /// second home folder on one machine needs no settings.
    pub async fn open(&self, configured: Option<&str>, elsewhere: Option<&Home>) -> Result<TcpListener> {
        let Self { setting, variable, default } = self;
        let address = configured.unwrap_or(default);
        let error = match TcpListener::bind(address).await {
            Ok(listener) => return Ok(listener),
            Err(error) => error,
        };
        if let (ErrorKind::AddrInUse, None, Some(home)) = (error.kind(), configured, elsewhere) {
            let ports = [self.spare_port(home), 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
            let listener = TcpListener::bind(&ports[..]).await?;
            tracing::warn!("{address} is in use, so `{setting}` is {}", listener.local_addr()?);
            return Ok(listener);
        }
        let fix = format!("`{setting}` in longarm.yaml (or {variable})");
        match error.kind() {
            ErrorKind::AddrInUse => bail!(
                "cannot listen on {address}: the port is already in use\n  \
                 Stop the program that has it, or set {fix} to another port."
            ),
            ErrorKind::PermissionDenied => {
                bail!("cannot listen on {address}: {error}\n  Set {fix} to a port above 1023.")
            }
            _ => bail!(
                "cannot listen on {address}: {error}\n  \
                 Set {fix} to an address of this machine and a port, such as {default}."
            ),
        }
    }

    /// The same at every start, so that clients and executors find a restarted server again.
    fn spare_port(&self, home: &Home) -> u16 {
        let hash = digest(&SHA256, format!("{} {}", self.setting, home.path().display()).as_bytes());
        20_000 + u16::from_be_bytes([hash.as_ref()[0], hash.as_ref()[1]]) % 10_000
    }
}

/// The URL at which this machine reaches a listener.
pub fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}")
}
