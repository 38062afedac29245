//! Enrols with a coordinator and keeps a link to it, over which the executor's services are served.

mod enrol;
mod identity;
mod join;
mod pool;
mod refresh;
pub mod repoint;
mod ways;

use std::{
    convert::Infallible,
    io,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use longarm_config::Secret;
use longarm_link::{
    AddressError, Invite, InviteError, LinkError, Services, ShortSecret, Stream, dial::Unreachable, greeting,
};
use longarm_proto::{Attach, RefusalReason, enrolment_server::EnrolmentServer, greeting::Purpose};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

pub use self::join::join;
use self::{identity::Identity, refresh::Refresher, ways::Ways};
use crate::status::Linked;

/// A link that lasts this long ends the backoff. One that is cut at once must not cause a storm.
const STEADY: Duration = Duration::from_secs(1);

/// Tells this process's reconnects from a second process with a copy of its identity.
static INSTANCE: LazyLock<uuid::Uuid> = LazyLock::new(uuid::Uuid::now_v7);

/// How the executor reaches its coordinator.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ConnectConfig {
    /// The only addresses to dial: `HOST:PORT`, or a coordinator's `https://` URL. Empty: those in the invite,
    /// and those that the coordinator names later.
    pub addresses: Vec<String>,
    /// `HOST:PORT` on which to wait for the coordinator, instead of dialling it. Its invite is made with `--dial`.
    pub listen: Option<String>,
    /// One of the coordinator's `fleet.pool_secrets`, with which to join that pool at `addresses` with no invite.
    pub pool_secret: Option<Secret>,
}

/// What ends the executor's attempts, because a person must act.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(
        "this executor has not joined a coordinator\n  \
         Make an invite there with `longarm executors invite NAME`, then run `longarm-executor run --join INVITE`."
    )]
    NeverJoined,
    #[error(transparent)]
    Invite(#[from] InviteError),
    #[error("connect.pool_secret: {0}")]
    PoolSecret(#[from] ShortSecret),
    #[error(
        "`connect.pool_secret` does not say where the coordinator is\n  \
         Set `connect.addresses`, such as [coordinator:7421], and leave out `connect.listen`."
    )]
    PoolWithoutAddress,
    #[error(
        "the invite works once, and Railway ({marker} is set) would erase this executor's identity at the next \
         deployment\n  {advice}, or join a pool, whose invite or secret works again."
    )]
    Vanishing { marker: &'static str, advice: String },
    #[error("connect.addresses: {0}")]
    Address(#[from] AddressError),
    #[error(
        "the invite is for an executor that listens\n  \
         Add `--listen HOST:PORT`, or set `connect.listen` in executor.yaml."
    )]
    MustListen,
    #[error(
        "the invite is for an executor that dials out, so nobody would call\n  \
         Leave out `--listen` and `connect.listen`, or make the invite with `--dial HOST:PORT`."
    )]
    MustDial,
    #[error("cannot listen on {address}: {problem}\n  Set `connect.listen` to a free port on this machine.")]
    Listen { address: String, problem: io::Error },
    #[error(
        "the invite was not sent, since another coordinator answered ({0})\n  \
         Check the address, or make a new invite on the coordinator that is there now."
    )]
    OtherAuthority(Unreachable),
    #[error("{message}")]
    Refused { reason: RefusalReason, message: String },
    #[error("cannot use {}: {problem}", path.display())]
    File { path: PathBuf, problem: io::Error },
    #[error("{} is damaged: {problem}\n  Delete it, and join again with a new invite.", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error(transparent)]
    Key(LinkError),
}

/// Why one attempt failed.
#[derive(Debug, thiserror::Error)]
enum Setback {
    #[error("{0}{advice}", advice = other_authority_advice(.0))]
    Unreachable(#[from] Unreachable),
    #[error(transparent)]
    Link(#[from] LinkError),
}

fn other_authority_advice(failures: &Unreachable) -> &'static str {
    if failures.met_other_authority() {
        "\n  If the coordinator has a new database, or has retired this executor's authority, make a new invite there and pass it to `--join`."
    } else {
        ""
    }
}

impl Setback {
    /// Fails if trying again cannot help.
    fn unless_final(self) -> Result<Self, ConnectError> {
        match self {
            Self::Link(LinkError::Refused(refusal)) if refusal.reason() != RefusalReason::Unavailable => {
                Err(ConnectError::Refused { reason: refusal.reason(), message: refusal.message })
            }
            other => Ok(other),
        }
    }
}

/// Serves `services` to the coordinator, connecting again after every break, until the future is dropped.
///
/// `join` is redeemed unless `home` has already been enrolled with it, so one command line serves every start.
pub async fn serve(
    home: &Path,
    config: &ConnectConfig,
    join: Option<&str>,
    services: Services,
) -> Result<Infallible, ConnectError> {
    let join = join.filter(|text| !text.trim().is_empty());
    if join.is_none()
        && let Some(secret) = pool::secret(config)?
    {
        return pool::serve(home, config, &secret, services).await;
    }
    serve_invited(home, config, join, services, false).await
}

/// With `can_rejoin`, meeting another authority ends the attempts, since the caller can get an invite from it.
async fn serve_invited(
    home: &Path,
    config: &ConnectConfig,
    join: Option<&str>,
    services: Services,
    can_rejoin: bool,
) -> Result<Infallible, ConnectError> {
    let invite = join.map(str::parse::<Invite>).transpose()?;
    invite.iter().try_for_each(|invite| pool::check_identity_lasts(home, invite))?;
    let known = Identity::load(home).await?;
    let invite =
        invite.map(|invite| known.as_ref().map_or(invite.clone(), |it| it.bring_up_to_date(&invite)));
    let local = invite.as_ref().map(|invite| invite.local).or(known.as_ref().map(|known| known.local));
    let mut ways = Ways::new(config, local.ok_or(ConnectError::NeverJoined)?).await?;

    let identity = Arc::new(Mutex::new(enrol::settle(home, known, invite.as_ref(), &mut ways).await?));
    let services = services.with(EnrolmentServer::new(Refresher::new(identity.clone())));
    loop {
        let mut current = identity.lock().await;
        let stream = match attach(&mut current, &mut ways, can_rejoin).await {
            Ok(stream) => stream,
            // A pool forgets members that stay away, and its invite lets them back in.
            Err(ConnectError::Refused { reason: RefusalReason::NotEnrolled, .. })
                if let Some(invite) = invite.as_ref().map(|invite| current.bring_up_to_date(invite))
                    && current.is_member_under(&invite) =>
            {
                *current = enrol::redeem(home, &invite, current.key.clone(), &mut ways).await?;
                continue;
            }
            Err(error) => return Err(error),
        };
        // A local executor shares its coordinator's log, which says this already.
        if !current.local {
            tracing::info!("connected to the coordinator {} as {:?}", ways.describe(), current.name());
        }
        let linked = Linked::as_executor(current.name());
        drop(current);

        let began = Instant::now();
        let ended = longarm_link::serve(stream, services.clone(), CancellationToken::new()).await;
        drop(linked);
        let why = ended.err().map_or("the coordinator closed it".to_owned(), |error| error.to_string());
        tracing::info!("the link ended ({why}); running commands go on");
        ways.after_link(began.elapsed() >= STEADY).await;
    }
}

/// Tries until a replica admits the executor.
async fn attach(identity: &mut Identity, ways: &mut Ways, can_rejoin: bool) -> Result<Stream, ConnectError> {
    ways.check_usable(&identity.addresses())?;
    // This machine's clock may be wrong, so the coordinator's word on expiry counts too.
    let mut expired = identity.has_expired();
    loop {
        identity.take_addresses().await;
        let attempt = async {
            if expired {
                enrol::renew(identity, ways).await?;
                expired = false;
            }
            let mut stream = ways.open(&identity.addresses(), &identity.tls()?).await?;
            let attach = Attach { instance: INSTANCE.as_bytes().to_vec().into() };
            greeting::request_admission(&mut stream, Purpose::Attach(attach)).await?;
            Ok::<_, Setback>(stream)
        };
        match attempt.await {
            Ok(stream) => return Ok(stream),
            Err(Setback::Unreachable(failures)) if can_rejoin && failures.met_other_authority() => {
                return Err(ConnectError::OtherAuthority(failures));
            }
            Err(setback) => {
                expired |= identity.has_expired() || matches!(setback, Setback::Link(LinkError::Expired));
                ways.after_setback(&setback.unless_final()?).await;
            }
        }
    }
}
