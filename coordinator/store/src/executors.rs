//! Presence: which replica holds each executor's link, and where that replica is.

use jiff::Timestamp;

use crate::{
    ReplicaId, Store, StoreError,
    ids::id,
    sql::{Row, time},
};

id!(
    /// One connection of an executor. A reconnect has a new one.
    LinkId
);

#[derive(Clone, Debug, PartialEq)]
pub struct ExecutorRecord {
    pub name: String,
    pub public_key: Option<Vec<u8>>,
    pub pool: Option<String>,
    pub local: bool,
    pub dial: Option<String>,
    pub revoked: bool,
    pub link: Option<LinkId>,
    /// The replica that holds `link`, if that replica is live.
    pub holder: Option<ReplicaId>,
    pub instance: Option<Vec<u8>>,
    pub hello: Option<Vec<u8>>,
    pub last_seen: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplicaAddresses {
    pub replica: ReplicaId,
    pub for_executors: Vec<String>,
    pub for_peers: Vec<String>,
}

pub struct FleetRecords {
    pub executors: Vec<ExecutorRecord>,
    /// Of the live replicas, and of this one.
    pub replicas: Vec<ReplicaAddresses>,
    /// The `dial` of each invite that can still be used.
    pub invited_listeners: Vec<String>,
    /// The fingerprints of the current authority and the former ones, in no order.
    pub authorities: Vec<Vec<u8>>,
}

macro_rules! select_executors {
    ($condition:literal) => {
        concat!(
            "SELECT e.*, r.id AS holder FROM executors e LEFT JOIN live_replicas r ON r.id = e.replica ",
            $condition
        )
    };
}

impl ExecutorRecord {
    pub fn has_key(&self, public_key: &[u8]) -> bool {
        self.public_key.as_deref() == Some(public_key)
    }

    fn read(row: Row) -> Self {
        Self {
            name: row.get("name"),
            public_key: row.get("public_key"),
            pool: row.get("pool"),
            local: row.get::<_, Option<&str>>("seat").is_some(),
            dial: row.get("dial"),
            revoked: row.get::<_, Option<std::time::SystemTime>>("revoked_at").is_some(),
            link: row.get("link"),
            holder: row.get("holder"),
            instance: row.get("instance"),
            hello: row.get("hello"),
            last_seen: row.get::<_, Option<_>>("last_seen").map(time),
        }
    }
}

impl Store {
    pub async fn executor(&self, name: &str) -> Result<Option<ExecutorRecord>, StoreError> {
        let sql = select_executors!("WHERE e.name = $1");
        Ok(self.query_opt("read an executor", sql, &[&name]).await?.map(ExecutorRecord::read))
    }

    pub async fn executor_with_key(&self, public_key: &[u8]) -> Result<Option<ExecutorRecord>, StoreError> {
        let sql = select_executors!("WHERE e.public_key = $1");
        Ok(self.query_opt("read an executor", sql, &[&public_key]).await?.map(ExecutorRecord::read))
    }

    pub async fn fleet_records(&self) -> Result<FleetRecords, StoreError> {
        const OPERATION: &str = "read the fleet";
        let addresses = "
            SELECT replica, for_executors, for_peers FROM replica_addresses
            WHERE replica = $1 OR replica IN (SELECT id FROM live_replicas) ORDER BY replica";
        let lists = "SELECT
            ARRAY(SELECT dial FROM invites WHERE dial IS NOT NULL AND used_at IS NULL AND expires_at > now()),
            ARRAY(SELECT sha256(certificate) FROM authority UNION ALL SELECT sha256(certificate) FROM former_authorities)";
        // An invite that is redeemed between two of these reads shows in both, never in neither.
        let lists = self.query_one(OPERATION, lists, &[]).await?;
        let executors = self.query(OPERATION, select_executors!(""), &[]).await?;
        let addresses = self.query(OPERATION, addresses, &[&self.replica()]).await?;
        let read_addresses = |row: Row| ReplicaAddresses {
            replica: row.get(0),
            for_executors: row.get(1),
            for_peers: row.get(2),
        };
        Ok(FleetRecords {
            executors: executors.into_iter().map(ExecutorRecord::read).collect(),
            replicas: addresses.into_iter().map(read_addresses).collect(),
            invited_listeners: lists.get(0),
            authorities: lists.get(1),
        })
    }

    /// Makes `link`, held by this replica, the executor's one link.
    ///
    /// Returns false if, since `seen` was read, the executor was revoked, replaced or given another link.
    pub async fn claim_link(
        &self,
        seen: &ExecutorRecord,
        link: LinkId,
        instance: &[u8],
        hello: &[u8],
    ) -> Result<bool, StoreError> {
        let sql = "
            UPDATE executors SET link = $4, replica = $5, instance = $6, hello = $7, last_seen = now()
            WHERE name = $1 AND public_key = $2 AND revoked_at IS NULL AND (link IS NULL OR link = $3)";
        let ExecutorRecord { name, public_key, link: old, .. } = seen;
        let replica = self.replica();
        let changed = self
            .execute("record a link", sql, &[name, public_key, old, &link, &replica, &instance, &hello])
            .await?;
        Ok(changed == 1)
    }

    /// Records what an executor now says of itself. Does nothing if `link` has been replaced.
    pub async fn renew_hello(&self, name: &str, link: LinkId, hello: &[u8]) -> Result<(), StoreError> {
        let sql = "UPDATE executors SET hello = $3 WHERE name = $1 AND link = $2";
        self.execute("record an executor's settings", sql, &[&name, &link, &hello]).await.map(drop)
    }

    /// Does nothing if `link` has been replaced.
    pub async fn release_link(&self, name: &str, link: LinkId) -> Result<(), StoreError> {
        let sql = "UPDATE executors SET link = NULL, replica = NULL, last_seen = now() WHERE name = $1 AND link = $2";
        self.execute("record the end of a link", sql, &[&name, &link]).await.map(drop)
    }

    /// Moves `last_seen` on for the executors whose links this replica holds.
    pub async fn touch_executors(&self) -> Result<(), StoreError> {
        let sql = "
            UPDATE executors SET last_seen = now()
            WHERE name IN (SELECT name FROM executors WHERE replica = $1 FOR NO KEY UPDATE SKIP LOCKED)";
        self.execute("note which executors are online", sql, &[&self.replica()]).await.map(drop)
    }

    /// Also clears away the addresses of dead replicas. One that comes back publishes its own again.
    pub async fn publish_addresses(&self, addresses: &ReplicaAddresses) -> Result<(), StoreError> {
        let sql = "
            WITH dead AS (
                DELETE FROM replica_addresses WHERE replica <> $1 AND replica NOT IN (SELECT id FROM live_replicas)
            )
            INSERT INTO replica_addresses (replica, for_executors, for_peers) VALUES ($1, $2, $3)
            ON CONFLICT (replica) DO UPDATE SET for_executors = $2, for_peers = $3";
        let ReplicaAddresses { replica, for_executors, for_peers } = addresses;
        self.execute("publish this replica's addresses", sql, &[replica, for_executors, for_peers])
            .await
            .map(drop)
    }

    /// Releases every link of this replica, and withdraws its addresses.
    pub async fn withdraw_from_fleet(&self) -> Result<(), StoreError> {
        let sql = "
            WITH withdrawn AS (DELETE FROM replica_addresses WHERE replica = $1)
            UPDATE executors SET link = NULL, replica = NULL, last_seen = now() WHERE replica = $1";
        self.execute("release this replica's links", sql, &[&self.replica()]).await.map(drop)
    }
}
