//! The authorities that are honoured: the current one, and those that it replaced until they are retired.
//!
//! An executor pins one authority. It is served under that one, and its link then moves it to the current one.

use std::sync::Arc;

use jiff::Timestamp;
use longarm_link::{LinkError, certificate::Fingerprint, tls};
use longarm_store::{Reliance, Store, StoreError, Vault};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fleet, FleetError, Link, authority::Authority};

const MAX_FORMER: u32 = 8;
/// How many names a refusal lists.
const MAX_NAMED: usize = 20;

pub(crate) struct Trust {
    pub current: Authority,
    former: Vec<Authority>,
    pub server: tls::Server,
    /// Towards other replicas, under the oldest authority: one may not have heard of the newest yet.
    pub client: tls::Client,
}

/// `GET /v1/authority`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuthorityState {
    /// The SHA-256 of the current authority's certificate, which new invites pin.
    pub fingerprint: String,
    /// Those that were replaced and are not yet retired, newest first.
    pub former: Vec<FormerAuthority>,
    /// The executors that have not moved to the current authority. Each does when it is next online.
    pub executors_behind: Vec<String>,
    /// The names of the invites that pin a former authority and can still be used.
    pub invites_behind: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FormerAuthority {
    pub fingerprint: String,
    #[schemars(with = "longarm_store::schema::Time")]
    pub replaced_at: Timestamp,
}

impl Trust {
    /// Makes the first authority if there is none. Of replicas that start together, one wins.
    pub async fn found(store: &Store, vault: &Vault) -> Result<Self, FleetError> {
        store.offer_authority(&Authority::create(vault)?).await?;
        Self::load(store, vault).await
    }

    async fn load(store: &Store, vault: &Vault) -> Result<Self, FleetError> {
        let missing = || StoreError::Corrupt { what: "a record", detail: "the authority is missing".into() };
        let certify = |it: &Authority| it.certify_replica(store.replica()).map_err(FleetError::Authority);
        let mut stored = store.authorities().await?.into_iter().map(|stored| Authority::open(stored, vault));
        let current = stored.next().ok_or_else(missing)??;
        let former = stored.collect::<Result<Vec<_>, _>>()?;
        let (mut server, mut client) = certify(&current)?;
        for authority in &former {
            let older = certify(authority)?;
            (server, client) = (server.or(older.0), older.1);
        }
        Ok(Self { current, former, server, client })
    }

    fn all(&self) -> impl Iterator<Item = &Authority> {
        std::iter::once(&self.current).chain(&self.former)
    }

    pub fn authority(&self, fingerprint: Fingerprint) -> Result<&Authority, LinkError> {
        self.all().find(|it| it.fingerprint() == fingerprint).ok_or(LinkError::NotTrusted)
    }
}

impl Fleet {
    pub(crate) fn trust(&self) -> Arc<Trust> {
        self.inner.trust.borrow().clone()
    }

    /// Loads the authorities again if `stored` are the fingerprints of others.
    pub(crate) async fn follow_authorities(&self, stored: &[Vec<u8>]) -> Result<(), FleetError> {
        let old = self.trust();
        let is_stored =
            |authority: &Authority| stored.iter().any(|it| it == authority.fingerprint().as_bytes());
        if old.all().count() == stored.len() && old.all().all(is_stored) {
            return Ok(());
        }
        let new = Arc::new(Trust::load(&self.inner.store, &self.inner.vault).await?);
        self.inner.trust.send_replace(new.clone());
        if old.all().any(|authority| new.authority(authority.fingerprint()).is_err()) {
            // Nothing that was let in under a retired authority may stay, and a relay ends with its link.
            // Executors that have moved are back at once, and their calls attach again.
            self.state().held.values().for_each(Link::close);
        }
        Ok(())
    }

    pub async fn authority_state(&self) -> Result<AuthorityState, FleetError> {
        self.refresh().await?;
        let Reliance { former, executors, invites } =
            self.inner.store.reliance_on_former_authorities().await?;
        let former = former.into_iter().filter_map(|(replaced_at, fingerprint)| {
            let fingerprint = Fingerprint::from(<[u8; 32]>::try_from(fingerprint).ok()?).to_string();
            Some(FormerAuthority { fingerprint, replaced_at })
        });
        Ok(AuthorityState {
            fingerprint: self.trust().current.fingerprint().to_string(),
            former: former.collect(),
            executors_behind: executors,
            invites_behind: invites,
        })
    }

    /// Makes a new authority the current one. The old one is honoured until it is retired.
    pub async fn rotate_authority(&self) -> Result<AuthorityState, FleetError> {
        if !self.inner.store.replace_authority(&Authority::create(&self.inner.vault)?, MAX_FORMER).await? {
            return Err(FleetError::Invalid(format!(
                "{MAX_FORMER} former authorities are still honoured, which is the most\n  \
                 Retire them first, with `longarm rotate ca --retire`."
            )));
        }
        tracing::info!("replaced the certificate authority");
        self.announce();
        self.authority_state().await
    }

    /// Stops honouring the former authorities. Without `force`, it refuses while anything relies on one.
    pub async fn retire_authorities(&self, force: bool) -> Result<AuthorityState, FleetError> {
        let Reliance { former, executors, invites } =
            self.inner.store.reliance_on_former_authorities().await?;
        let obstacles = [
            obstacle("These executors have not moved", &executors, "Each moves when it is next online."),
            obstacle("These invites pin it", &invites, "Replace them wherever they are still used."),
        ]
        .concat();
        if !force && !obstacles.is_empty() {
            return Err(FleetError::Invalid(format!(
                "the old authority is still needed, and was not retired{obstacles}\n  \
                 With `--force` it is retired all the same, and what still needs it can no longer connect."
            )));
        }
        let fingerprints = Vec::from_iter(former.into_iter().map(|(_, fingerprint)| fingerprint));
        self.inner.store.retire_authorities(&fingerprints).await?;
        self.announce();
        self.authority_state().await
    }
}

fn obstacle(what: &str, names: &[String], advice: &str) -> String {
    let more = if names.len() > MAX_NAMED {
        format!(" and {} more", names.len() - MAX_NAMED)
    } else {
        String::new()
    };
    match names {
        [] => String::new(),
        _ => format!("\n  {what}: {}{more}. {advice}", names[..names.len().min(MAX_NAMED)].join(", ")),
    }
}
