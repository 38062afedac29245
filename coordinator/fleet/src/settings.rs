//! The `fleet` block as it is in force, which may change while links stay.

use std::{net::SocketAddr, sync::Arc};

use longarm_link::Address;
use longarm_store::{ReplicaAddresses, ReplicaId};

use crate::{Fleet, FleetConfig, FleetError, addresses};

/// A [`FleetConfig`] that has been checked.
pub struct FleetSettings {
    pub(crate) config: FleetConfig,
    pub(crate) advertised: Vec<Address>,
    pub(crate) published: ReplicaAddresses,
}

impl FleetSettings {
    pub(crate) fn new(
        config: FleetConfig,
        replica: ReplicaId,
        executors: SocketAddr,
        http: Option<SocketAddr>,
    ) -> Result<Self, FleetError> {
        let or_detected = |setting, texts: &[String]| match texts {
            [] => Ok(addresses::detect(executors, http)),
            texts => addresses::parse(setting, texts),
        };
        let advertised = or_detected("fleet.advertise", &config.advertise)?;
        let for_peers = or_detected("fleet.peer_addresses", &config.peer_addresses)?;
        let published = ReplicaAddresses {
            replica,
            for_executors: advertised.iter().map(Address::to_string).collect(),
            for_peers: for_peers.iter().map(Address::to_string).collect(),
        };
        Ok(Self { config, advertised, published })
    }
}

impl Fleet {
    /// Changes nothing.
    pub fn check(&self, config: FleetConfig) -> Result<FleetSettings, FleetError> {
        FleetSettings::new(config, self.inner.store.replica(), self.inner.listener, self.inner.http)
    }

    pub fn configure(&self, settings: FleetSettings) {
        self.inner.settings.store(Arc::new(settings));
        self.announce();
    }

    pub(crate) fn settings(&self) -> Arc<FleetSettings> {
        self.inner.settings.load_full()
    }
}
