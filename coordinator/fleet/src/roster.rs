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
pub type Roster = BTreeMap<String, Arc<Member>>;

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

    /// Takes the store's records, and returns the names whose records are new, changed or gone.
    pub fn replace_records(&mut self, records: Vec<ExecutorRecord>) -> Vec<String> {
        let (mut before, mut changed) = (std::mem::take(&mut self.records), Vec::new());
        for record in records {
            let kept = before.remove_entry(&record.name).filter(|(_, known)| **known == record);
            let (name, record) = kept.unwrap_or_else(|| {
                changed.push(record.name.clone());
                (record.name.clone(), Arc::new(record))
            });
            self.records.insert(name, record);
        }
        changed.extend(before.into_keys());
        changed
    }

    fn member(&self, name: &str, this_replica: ReplicaId) -> Option<Member> {
        let record = self.records.get(name).map(Arc::as_ref);
        if let Some(link) = self.held(name) {
            return Some(Member::new(record.unwrap_or(link.record()), true, Some(link.shared_hello())));
        }
        let record = record.filter(|record| !record.revoked)?;
        let hello = record.hello.as_deref().and_then(|bytes| HelloReply::decode(bytes).ok());
        let elsewhere = record.holder.is_some_and(|replica| replica != this_replica);
        Some(Member::new(record, elsewhere, hello.map(Arc::new)))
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
    /// Changes the state of one executor, and tells those who watch the roster.
    pub(crate) fn update<T>(&self, name: &str, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let result = change(&mut state);
        self.publish(&state, [name.to_owned()]);
        result
    }

    /// Brings these members of the roster up to date. The others are shared with the last roster, so that a
    /// fleet which connects all at once is not described anew for each of its members.
    pub(crate) fn publish(&self, state: &State, names: impl IntoIterator<Item = String>) {
        let mut arrived = Vec::new();
        self.inner.roster.send_if_modified(|roster| {
            let mut modified = false;
            for name in names {
                let member = state.member(&name, self.inner.store.replica());
                let before = roster.get(&name).map(Arc::as_ref);
                if member.as_ref() == before {
                    continue;
                }
                if member.as_ref().is_some_and(|it| it.online) && !before.is_some_and(|it| it.online) {
                    arrived.push(name.clone());
                }
                match member {
                    Some(member) => Arc::make_mut(roster).insert(name, Arc::new(member)),
                    None => Arc::make_mut(roster).remove(&name),
                };
                modified = true;
            }
            modified
        });
        for name in arrived {
            // Nobody may be listening.
            let _ = self.inner.events.send(FleetEvent::Online(name));
        }
    }
}
