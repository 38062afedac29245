//! The store's handle, and the state that its clones share.

use std::{fmt, sync::Arc};

use crate::{
    DatabaseSettings, ReplicaId, StoreError,
    connect::{Database, DatabaseUrl},
    conversations::DirectWrites,
    replicas::Standing,
    signals::Bus,
};

/// One replica's way to the database. Clones are cheap and share a pool.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    replica: ReplicaId,
    database: Database,
    /// Where `LISTEN` works, if anywhere.
    listen_url: Option<DatabaseUrl>,
    bus: Bus,
    standing: Standing,
    direct_writes: DirectWrites,
}

impl Store {
    /// Connects and brings the schema up to date.
    pub async fn connect(url: &DatabaseUrl, settings: &DatabaseSettings) -> Result<Self, StoreError> {
        let direct = settings.listen_url.as_ref().map(|url| DatabaseUrl::parse(url.expose())).transpose()?;
        let database = Database::open(url, settings).await?;
        crate::migrations::run(&database).await?;
        let listen_url = direct.or_else(|| database.keeps_sessions().then(|| url.clone()));
        let (replica, bus, standing) = (ReplicaId::new(), Bus::new(), Standing::new());
        let direct_writes = DirectWrites::default();
        Ok(Self(Arc::new(Shared { replica, database, listen_url, bus, standing, direct_writes })))
    }

    /// This process.
    pub fn replica(&self) -> ReplicaId {
        self.0.replica
    }

    pub(crate) fn database(&self) -> &Database {
        &self.0.database
    }

    pub(crate) fn listen_url(&self) -> Option<&DatabaseUrl> {
        self.0.listen_url.as_ref()
    }

    pub(crate) fn bus(&self) -> &Bus {
        &self.0.bus
    }

    pub(crate) fn direct_writes(&self) -> &DirectWrites {
        &self.0.direct_writes
    }

    pub(crate) fn standing(&self) -> &Standing {
        &self.0.standing
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("replica", &self.0.replica).finish_non_exhaustive()
    }
}
