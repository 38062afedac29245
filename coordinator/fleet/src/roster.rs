//! What this replica knows of every executor: the store's records, and the links that it has open.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use jiff::Timestamp;
use longarm_proto::HelloReply;
use longarm_store::{ExecutorRecord, ReplicaAddresses, ReplicaId};
use prost::Message;

use crate::{Fleet, FleetEvent, Link};

/// The executors that are not revoked, by name.
pub type Roster = BTreeMap<String, Member>;

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub online: bool,
    /// The executor's own labels. A member of a pool also has `pool`, which it cannot change.
    pub labels: BTreeMap<String, String>,
    pub pool: Option<String>,
    /// Whether it is a coordinator's own child.
    pub local: bool,
    pub last_seen: Option<Timestamp>,
    /// What it said when it last connected.
    pub hello: Option<Arc<HelloReply>>,
}

#[derive(Default)]
pub struct State {
    /// As last read from the store.
    pub records: HashMap<String, Arc<ExecutorRecord>>,
    pub replicas: Vec<ReplicaAddresses>,
    /// The links that end here. They are newer than any record.
    pub held: HashMap<String, Link>,
    /// Links through the replicas that hold them.
    pub relayed: HashMap<String, Link>,
    /// Held while a relayed link is opened, so that callers share one.
    pub opening: HashMap<String, Arc<tokio::sync::Mutex<()>>>,
}

impl State {
    pub fn held(&self, name: &str) -> Option<&Link> {
        self.held.get(name).filter(|link| !link.is_closed())
    }

    /// The link to `name`, held or relayed, if one is open.
    pub fn open(&self, name: &str) -> Option<&Link> {
        self.held(name).or_else(|| self.relayed.get(name).filter(|link| !link.is_closed()))
    }

    fn roster(&self, this_replica: ReplicaId) -> Roster {
        let recorded = self.records.values().filter(|record| !record.revoked).map(|record| {
            let hello = record.hello.as_deref().and_then(|bytes| HelloReply::decode(bytes).ok());
            let elsewhere = record.holder.is_some_and(|replica| replica != this_replica);
            Member::new(record, elsewhere, hello.map(Arc::new))
        });
        let held = self.held.values().filter(|link| !link.is_closed()).map(|link| {
            let record = self.records.get(link.name()).map_or(link.record(), Arc::as_ref);
            Member::new(record, true, Some(link.shared_hello()))
        });
        let mut roster = Roster::new();
        roster.extend(recorded.chain(held).map(|member| (member.name.clone(), member)));
        roster
    }
}

impl Member {
    fn new(record: &ExecutorRecord, online: bool, hello: Option<Arc<HelloReply>>) -> Self {
        let mut labels = hello.as_ref().map(|hello| hello.labels.clone()).unwrap_or_default();
        labels.extend(record.pool.clone().map(|pool| ("pool".to_owned(), pool)));
        let ExecutorRecord { name, pool, local, last_seen, .. } = record;
        Self {
            name: name.clone(),
            online,
            labels,
            pool: pool.clone(),
            local: *local,
            last_seen: *last_seen,
            hello,
        }
    }
}

impl Fleet {
    /// Changes the state, and tells those who watch the roster.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let result = change(&mut state);
        let new = Arc::new(state.roster(self.inner.store.replica()));
        let old = self.roster();
        if new != old {
            self.inner.roster.send_replace(new.clone());
            for member in new.values().filter(|member| member.online) {
                if !old.get(&member.name).is_some_and(|before| before.online) {
                    // Nobody may be listening.
                    let _ = self.inner.events.send(FleetEvent::Online(member.name.clone()));
                }
            }
        }
        result
    }
}
