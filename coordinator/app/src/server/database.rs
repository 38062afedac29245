//! Reaches the configured database, or runs the embedded one.

use std::time::Duration;

use anyhow::{Result, anyhow};
use longarm_agent::AgentError;
use longarm_fleet::{FleetError, RouteError};
use longarm_store::{DatabaseSettings, DatabaseUrl, Store, StoreError, embedded::Embedded};
use tokio::time::{Instant, sleep};

use super::home::Home;
use crate::config::Config;

pub enum Database {
    External(DatabaseUrl),
    Embedded(Embedded),
}

impl Database {
    pub async fn start(home: &Home, config: &Config) -> Result<Self> {
        Ok(match &config.database_url {
            Some(url) => Self::External(DatabaseUrl::parse(url.expose())?),
            None => Self::Embedded(Embedded::start(home.path(), &config.database).await?),
        })
    }

    /// Connects, allowing for a database that was started at the same moment as this process.
    pub async fn connect(&self, settings: &DatabaseSettings) -> Result<Store> {
        let (url, deadline, mut warned) = (self.url(), Instant::now() + settings.timeout(), false);
        loop {
            match Store::connect(url, settings).await {
                Err(StoreError::Unavailable { cause, .. }) if Instant::now() < deadline => {
                    if !std::mem::replace(&mut warned, true) {
                        tracing::warn!("waiting for the database at {url} (`database.timeout`): {cause}");
                    }
                    sleep(Duration::from_millis(250)).await;
                }
                outcome => return outcome.map_err(|error| explain(url, error)),
            }
        }
    }

    pub fn url(&self) -> &DatabaseUrl {
        match self {
            Self::External(url) => url,
            Self::Embedded(embedded) => embedded.url(),
        }
    }

    pub async fn stop(self) -> Result<()> {
        match self {
            Self::External(_) => Ok(()),
            Self::Embedded(embedded) => Ok(embedded.stop().await?),
        }
    }
}

/// An outage needs no advice while the server runs. At the start it is more likely a wrong address.
pub fn explain(url: &DatabaseUrl, error: StoreError) -> anyhow::Error {
    match error {
        StoreError::Unavailable { cause, .. } => {
            anyhow!(
                "the database at {url} is unavailable: {cause}\n  Start PostgreSQL, or correct `database_url`."
            )
        }
        other => other.into(),
    }
}

/// Whether the database was away, so that the same thing may work later.
pub fn is_outage(error: &anyhow::Error) -> bool {
    let cause = match (error.downcast_ref(), error.downcast_ref(), error.downcast_ref()) {
        (Some(FleetError::Store(cause)), ..)
        | (_, Some(RouteError::Store(cause) | RouteError::Fleet(FleetError::Store(cause))), _)
        | (.., Some(AgentError::Store(cause))) => Some(cause),
        _ => error.downcast_ref(),
    };
    cause.is_some_and(StoreError::is_unavailable)
}
