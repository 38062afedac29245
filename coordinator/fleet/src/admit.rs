//! Makes a connection an executor's one link.

use std::{sync::Arc, time::Duration};

use longarm_link::{
    LinkError, Stream,
    certificate::{Claims, Fingerprint},
};
use longarm_store::{ExecutorRecord, LinkId, StoreError};
use prost::Message;

use crate::{Fleet, Link, door::Refused};

/// How long an executor has to show that it still uses its name.
const PROBE: Duration = Duration::from_secs(3);

impl Fleet {
    /// Whether the executor that a certificate names may have a link now.
    pub(crate) async fn check_attach(
        &self,
        name: &str,
        claims: &Claims,
        instance: &[u8],
    ) -> Result<ExecutorRecord, Refused> {
        let record =
            self.inner.store.executor(name).await?.filter(|record| record.has_key(&claims.public_key));
        let record = record.ok_or_else(Refused::not_enrolled)?;
        if record.revoked {
            return Err(Refused::revoked(name));
        }
        // A process that connects again has given its old link up, even if that still looks open from here.
        if record.instance.as_deref() != Some(instance) && self.is_alive(&record).await {
            return Err(Refused::name_in_use(name));
        }
        Ok(record)
    }

    /// Whether something answers on the record's link. After a reboot, an open link leads nowhere.
    pub(crate) async fn is_alive(&self, record: &ExecutorRecord) -> bool {
        let probe = async {
            match self.reach(&Arc::new(record.clone())).await {
                Ok(Some(link)) => link.answers().await,
                Ok(None) | Err(_) => false,
            }
        };
        tokio::time::timeout(PROBE, probe).await.unwrap_or(false)
    }

    /// Records the link in place of the one that `record` shows, and holds it.
    pub(crate) async fn attach(
        &self,
        record: ExecutorRecord,
        (claims, authority): (Claims, Fingerprint),
        instance: &[u8],
        stream: Stream,
    ) -> Result<(), LinkError> {
        let record = Arc::new(record);
        let link = Link::open(self, LinkId::new(), record.clone(), stream).await?;
        let hello = link.hello().encode_to_vec();
        let claimed = self.inner.store.claim_link(&record, link.id(), instance, &hello).await;
        if let Ok(true) = claimed {
            self.update(&record.name, |state| state.held.insert(record.name.clone(), link.clone()))
                .inspect(Link::close);
            self.announce();
            self.spawn(self.clone().hold(link, claims, authority));
            return Ok(());
        }
        link.close();
        // A write that failed may still have been committed.
        self.spawn(self.clone().release(link));
        let problem =
            claimed.err().as_ref().map_or("its record changed meanwhile".to_owned(), StoreError::to_string);
        Err(LinkError::Protocol(format!("the link was not recorded: {problem}")))
    }

    /// Records that a link has ended, however long the database is away.
    pub(crate) async fn release(self, link: Link) {
        let mut backoff = longarm_link::Backoff::default();
        while self.inner.store.release_link(link.name(), link.id()).await.is_err() {
            backoff.wait().await;
            self.inner.store.until_healthy().await;
        }
        self.announce();
    }
}
