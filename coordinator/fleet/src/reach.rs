//! Finds an executor's link: here, or by relay through the replica that holds it.
//!
//! A relay is a mutual TLS connection between two replicas for one link. The holder passes each HTTP/2 stream
//! on unread, so every RPC keeps its own flow control and cancellation, and new RPCs need no code here.

use std::{sync::Arc, time::Duration};

use longarm_link::{Address, Backoff, Stream, certificate::replica_name, dial::Dialer, greeting};
use longarm_proto::{Forward, greeting::Purpose};
use longarm_store::{ExecutorRecord, LinkId, ReplicaId};
use tokio::time::{Instant, timeout};

use crate::{Fleet, FleetError, Link, door::Refused};

impl Fleet {
    /// The link to `name`, for which it waits up to `wait`. An open link takes no query.
    pub async fn connect(&self, name: &str, wait: Duration) -> Result<Link, FleetError> {
        if let Some(link) = self.state().open(name) {
            return Ok(link.clone());
        }
        let connecting = Box::pin(self.wait_for_link(name, wait));
        self.inner.stopping.run_until_cancelled(connecting).await.unwrap_or(Err(FleetError::Stopping))
    }

    async fn wait_for_link(&self, name: &str, wait: Duration) -> Result<Link, FleetError> {
        let began = Instant::now();
        let mut roster = self.watch();
        let mut backoff = Backoff::default();
        let mut refreshed = false;
        loop {
            roster.mark_unchanged();
            let error = match self.try_connect(name).await {
                Ok(link) => return Ok(link),
                Err(error) => error,
            };
            let may_come = matches!(error, FleetError::Offline { .. } | FleetError::NoRelay { .. });
            if may_come && let Some(left) = wait.checked_sub(began.elapsed()) {
                let _ = timeout(left.min(backoff.next_delay()), roster.changed()).await;
            } else if refreshed || (may_come && !self.inner.store.is_healthy()) {
                return Err(error);
            } else {
                // What is in memory may be a moment old, which is no ground for giving up.
                match self.refresh().await {
                    Err(failure) if !may_come => return Err(failure),
                    _ => refreshed = true,
                }
            }
        }
    }

    /// One attempt, on what is in memory.
    async fn try_connect(&self, name: &str) -> Result<Link, FleetError> {
        loop {
            let record = {
                let state = self.state();
                if let Some(link) = state.open(name) {
                    return Ok(link.clone());
                }
                state
                    .records
                    .get(name)
                    .cloned()
                    .ok_or_else(|| FleetError::Unknown { name: name.to_owned() })?
            };
            if record.revoked {
                return Err(FleetError::Revoked { name: name.to_owned() });
            }
            tokio::select! {
                biased;
                reached = self.reach(&record) => {
                    let link = reached.map_err(|problem| FleetError::NoRelay { name: name.to_owned(), problem })?;
                    return link.ok_or_else(|| self.offline(name, false));
                }
                // A holder that is frozen takes long to fail, and the executor may have moved on by then.
                () = self.until_moved(&record) => {}
            }
        }
    }

    async fn until_moved(&self, record: &ExecutorRecord) {
        let mut roster = self.watch();
        let stays = |now: &Arc<ExecutorRecord>| (now.link, now.holder) == (record.link, record.holder);
        while self.state().records.get(&record.name).is_some_and(stays) && roster.changed().await.is_ok() {}
    }

    pub(crate) fn offline(&self, name: &str, sent: bool) -> FleetError {
        let last_seen = self.state().records.get(name).and_then(|record| record.last_seen);
        FleetError::Offline { name: name.to_owned(), last_seen, sent }
    }

    /// The link that `record` shows, if it is still there. An error says why its holder cannot be reached.
    pub(crate) async fn reach(&self, record: &Arc<ExecutorRecord>) -> Result<Option<Link>, String> {
        let (Some(id), Some(holder)) = (record.link, record.holder) else { return Ok(None) };
        let open = || self.state().open(&record.name).filter(|link| link.id() == id).cloned();
        if holder == self.inner.store.replica() {
            return Ok(open());
        }
        let opening = self.state().opening.entry(record.name.clone()).or_default().clone();
        let _opening = opening.lock().await;
        if let Some(link) = open() {
            return Ok(Some(link));
        }
        let stream = self.dial_replica(holder).await?;
        let link = self.open_relayed(record, id, stream).await;
        if let Some(link) = &link {
            self.state().relayed.insert(record.name.clone(), link.clone()).inspect(Link::close);
        }
        Ok(link)
    }

    async fn dial_replica(&self, replica: ReplicaId) -> Result<Stream, String> {
        let published = self.state().replicas.iter().find(|it| it.replica == replica).cloned();
        let addresses = Address::parse_known(published.iter().flat_map(|it| &it.for_peers));
        match Dialer::direct().first_to_answer(&addresses, &self.trust().client, &replica_name(replica)).await
        {
            Ok((_, stream)) => Ok(stream),
            Err(failures) => Err(format!("the replica that holds its link cannot be reached ({failures})")),
        }
    }

    async fn open_relayed(
        &self,
        record: &Arc<ExecutorRecord>,
        id: LinkId,
        mut stream: Stream,
    ) -> Option<Link> {
        let forward = Forward { executor: record.name.clone(), link: id.uuid().as_bytes().to_vec().into() };
        greeting::request_admission(&mut stream, Purpose::Forward(forward)).await.ok()?;
        Link::open(self, id, record.clone(), stream).await.ok()
    }

    /// The holder's side: the very link that the other replica read of, and never a relay of a relay.
    pub(crate) fn link_to_relay(&self, forward: &Forward) -> Result<Link, Refused> {
        let state = self.state();
        let link =
            state.held(&forward.executor).filter(|link| link.id().uuid().as_bytes()[..] == forward.link);
        link.cloned().ok_or_else(|| Refused::for_now("that link is not held here"))
    }

    pub(crate) fn relay(&self, link: Link, stream: Stream) {
        self.spawn(async move {
            if let Err(error) = longarm_link::serve(stream, link.channel(), link.lifetime()).await {
                tracing::debug!(executor = link.name(), "a relay ended: {error}");
            }
        });
    }
}
