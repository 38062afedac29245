//! Who belongs to the fleet: inviting, revoking and forgetting.

use std::{io, path::Path, time::Duration};

use jiff::Timestamp;
use longarm_link::{Address, Invite, LinkError};
use longarm_store::NewInvite;
use ring::rand::SystemRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fleet, FleetError, addresses};

const DAY: u64 = 24 * 3600;
/// A pool's invite sits in a deployment, and starts members for as long as that lasts.
const POOL_LIFETIME: u64 = 365 * DAY;
const LONGEST_LIFETIME: u64 = 3650 * DAY;
const MAX_NAME_BYTES: usize = 48;
const MAX_ADDRESSES: usize = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InviteRequest {
    pub name: String,
    /// Makes the invite reusable. Each executor that joins is named `NAME-` and eight hex digits.
    pub pool: bool,
    /// Seconds. The default is a day, and for a pool a year.
    pub expires_in: Option<u64>,
    /// Where the executor should dial, in place of the coordinator's own idea.
    pub addresses: Vec<String>,
    /// `HOST:PORT` of an executor that listens, for the coordinator to dial.
    pub dial: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Invitation {
    pub name: String,
    /// For `longarm-executor run --join`. It is a secret until it is used.
    pub invite: String,
    #[schemars(with = "longarm_store::schema::Time")]
    pub expires_at: Timestamp,
    pub addresses: Vec<String>,
    /// What stands in the invite's way, and what to change.
    pub advice: Option<String>,
}

impl Fleet {
    pub async fn invite(&self, request: InviteRequest) -> Result<Invitation, FleetError> {
        let lifetime = request.check()?;
        let InviteRequest { name, pool, .. } = &request;
        self.refresh().await?;
        let holder = self.roster().get(name).cloned();
        if holder.as_ref().is_some_and(|holder| holder.local) {
            let message =
                format!("{name:?} is the name of a coordinator's own executor\n  Choose another name.");
            return Err(FleetError::Invalid(message));
        }

        let dial = request.dial.as_deref().map(parse_dial).transpose()?;
        let addresses = match (&dial, &request.addresses[..]) {
            (Some(_), _) => Vec::new(),
            (None, []) => self.inner.plan.borrow().ways_in.clone(),
            (None, given) => addresses::parse("--address", given)?,
        };
        let reachability = dial.is_none().then(|| addresses::advice(self.address(), &addresses)).flatten();
        let replacement = holder.filter(|_| !pool).map(|holder| {
            let when =
                if holder.online { "is online now. Once it is stopped," } else { "exists already, and" };
            format!("An executor named {name:?} {when} the one that joins with this invite replaces it.")
        });
        let advice: Vec<_> = [reachability, replacement].into_iter().flatten().collect();

        let dial = dial.map(|address| address.to_string());
        let terms = Terms { name, pool: *pool, local: false, dial: dial.as_deref(), lifetime };
        let invitation = self.issue_invite(terms, addresses).await?;
        Ok(Invitation { advice: (!advice.is_empty()).then(|| advice.join("\n")), ..invitation })
    }

    /// An invite for this replica's own child, which works whether or not the child's home has been wiped.
    ///
    /// `seat_file` holds a random id that keeps the child's name the same across restarts: `local` for the
    /// first coordinator home on a database, then `local-2` and so on.
    pub async fn local_invite(&self, seat_file: &Path) -> Result<Invitation, FleetError> {
        let path = seat_file.to_owned();
        let read = move || longarm_config::read_or_create_private(&path, || uuid::Uuid::now_v7().to_string());
        let seat =
            tokio::task::spawn_blocking(read).await.unwrap_or_else(|error| Err(io::Error::other(error)));
        let seat = seat.map_err(|problem| FleetError::Seat { path: seat_file.to_owned(), problem })?;

        let name = self.inner.store.reserve_local_name(seat.expose()).await?;
        let terms =
            Terms { name: &name, pool: false, local: true, dial: None, lifetime: Duration::from_secs(DAY) };
        let invitation = self.issue_invite(terms, vec![addresses::from_here(self.address()).into()]).await?;
        self.refresh().await?;
        self.inner.local_name.store(Some(name.into()));
        Ok(invitation)
    }

    /// The name of this replica's own child, once it has been invited.
    pub fn local_name(&self) -> Option<String> {
        self.inner.local_name.load().as_deref().cloned()
    }

    /// For a replica that has no child after all, or no longer.
    pub fn disown_local(&self) {
        self.inner.local_name.store(None);
    }

    /// Shuts out an executor, or all the members of a pool, and withdraws the invites under that name.
    /// Live links are cut on every replica.
    pub async fn revoke(&self, name: &str) -> Result<(), FleetError> {
        self.refresh().await?;
        if self.roster().get(name).is_some_and(|member| member.local && member.online) {
            return Err(FleetError::Invalid(format!(
                "{name:?} is a coordinator's own executor, which it would enrol again\n  \
                 Set `local_executor: false` in longarm.yaml first."
            )));
        }
        if !self.inner.store.revoke_executors(name).await? {
            return Err(FleetError::Unknown { name: name.to_owned() });
        }
        tracing::info!(executor = name, "executor revoked");
        self.announce();
        self.refresh().await
    }

    /// Removes an executor unless it is online or revoked. A member of a pool may join again with its invite.
    pub async fn forget(&self, name: &str) -> Result<bool, FleetError> {
        let forgotten = self.inner.store.forget_executor(name).await?;
        self.announce();
        self.refresh().await?;
        Ok(forgotten)
    }

    async fn issue_invite(
        &self,
        terms: Terms<'_>,
        addresses: Vec<Address>,
    ) -> Result<Invitation, FleetError> {
        let no_randomness =
            |_| FleetError::Authority(LinkError::Certificate("the system gave no randomness".into()));
        let secret = ring::rand::generate(&SystemRandom::new()).map_err(no_randomness)?.expose();
        let Terms { name, pool, local, dial, lifetime } = terms;
        let authority = self.trust().current.fingerprint();
        let invite = Invite { authority, secret, addresses, local, pool: pool.then(|| name.to_owned()) };
        let id = invite.id();
        let new = NewInvite {
            id: id.as_bytes(),
            name,
            pool,
            local,
            dial,
            lifetime,
            authority: authority.as_bytes(),
        };
        let expires_at = self.inner.store.add_invite(&new).await?;
        self.announce();
        Ok(Invitation {
            name: name.to_owned(),
            invite: invite.encode(),
            expires_at,
            addresses: invite.addresses.iter().map(Address::to_string).collect(),
            advice: None,
        })
    }
}

struct Terms<'a> {
    name: &'a str,
    pool: bool,
    local: bool,
    dial: Option<&'a str>,
    lifetime: Duration,
}

impl InviteRequest {
    /// Returns the invite's lifetime.
    pub(crate) fn check(&self) -> Result<Duration, FleetError> {
        let Self { name, pool, expires_in, addresses, dial } = self;
        let seconds = expires_in.unwrap_or(if *pool { POOL_LIFETIME } else { DAY });
        let is_name = name.len() <= MAX_NAME_BYTES
            && name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let problem = if !is_name {
            format!(
                "{name:?} cannot be an executor's name\n  Use up to {MAX_NAME_BYTES} ASCII letters, digits, \
                 `-`, `_` and `.`, starting with a letter or digit."
            )
        } else if !(1..=LONGEST_LIFETIME).contains(&seconds) {
            format!(
                "an invite cannot last {seconds} seconds\n  Give `--expires-in` from 1 to {LONGEST_LIFETIME}."
            )
        } else if addresses.len() > MAX_ADDRESSES {
            format!("an invite holds at most {MAX_ADDRESSES} addresses\n  Give fewer with `--address`.")
        } else if dial.is_some() && (*pool || !addresses.is_empty()) {
            "`--dial` names one executor that listens\n  Leave out `--pool` and `--address`.".to_owned()
        } else {
            return Ok(Duration::from_secs(seconds));
        };
        Err(FleetError::Invalid(problem))
    }
}

fn parse_dial(text: &str) -> Result<Address, FleetError> {
    let address = text.parse().ok().filter(|address: &Address| address.websocket_url().is_none());
    address.ok_or_else(|| FleetError::Invalid(format!("cannot dial {text:?}\n  Give `--dial` as HOST:PORT.")))
}
