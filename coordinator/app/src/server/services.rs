//! Wires the coordinator's parts together, and takes them apart in the reverse order.

use std::net::SocketAddr;

use anyhow::Result;
use longarm_config::Secret;
use longarm_models::Models;
use longarm_store::{Membership, SecretKey, Store};
use tokio::net::TcpListener;

use super::home::Home;
use super::listen;
use crate::config::Config;

/// Everything that can be found wrong without a database, which is slower to start.
pub struct Inputs {
    http: TcpListener,
    executors: TcpListener,
    _token: Secret,
    key: SecretKey,
    _models: Models,
    seat: String,
}

impl Inputs {
    pub async fn gather(home: &Home, config: &Config, owns_home: bool, any_port: bool) -> Result<Self> {
        let models = Models::new(&config.models)?;
        let elsewhere = any_port.then_some(home);
        let http = listen::HTTP.open(config.listen.http.as_deref(), elsewhere).await?;
        let executors = listen::EXECUTORS.open(config.listen.executors.as_deref(), elsewhere).await?;
        let (key, new) = home.secret_key()?;
        if new && config.database_url.is_some() {
            tracing::warn!(
                "generated a secret key in {}. The database is of no use without it: keep that folder, or set \
                 LONGARM_SECRET_KEY",
                home.path().display()
            );
        }
        let seat = seat(home, config, owns_home, http.local_addr()?);
        Ok(Self { http, executors, _token: home.token()?, key, _models: models, seat })
    }
}

/// Names a place that only one live process can have: a locked home folder, or else a port.
fn seat(home: &Home, config: &Config, owns_home: bool, http: SocketAddr) -> String {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let address = config.listen.http.clone().filter(|_| owns_home).unwrap_or_else(|| http.to_string());
    format!("{host} {} {address}", home.path().display())
}

pub struct Services {
    pub http: SocketAddr,
    pub executors: SocketAddr,
    membership: Membership,
}

impl Services {
    pub async fn start(_home: &Home, _config: &Config, inputs: Inputs, store: Store) -> Result<Self> {
        store.open_vault(&inputs.key).await?;
        let membership = store.join(&inputs.seat, None).await?;
        Ok(Self { http: inputs.http.local_addr()?, executors: inputs.executors.local_addr()?, membership })
    }

    /// Returns when a part that the rest cannot do without has ended.
    pub async fn failed(&mut self) -> anyhow::Error {
        std::future::pending().await
    }

    pub async fn stop(self) {
        if let Err(error) = self.membership.retire().await {
            tracing::warn!("{error}");
        }
    }
}
