//! Gets a TLS stream to the coordinator, by dialling or by being dialled, and paces the attempts.

use futures_util::{StreamExt, stream::FuturesUnordered};
use longarm_link::{
    Address, Backoff, Invite, LinkError, Stream,
    certificate::COORDINATOR_NAME,
    dial::{self, Dialer},
    in_time, tls,
};
use tokio::net::TcpListener;

use super::{ConnectConfig, ConnectError, Setback};

/// How many callers a listening executor shakes hands with at once.
const MAX_HANDSHAKES: usize = 64;
/// A coordinator that restarts is back within this many attempts, and needs no warning.
const QUIET_ATTEMPTS: u32 = 3;

pub struct Ways {
    listener: Option<TcpListener>,
    dialer: Dialer,
    /// The owner's list, which replaces all others.
    only: Vec<Address>,
    /// Where the last stream led.
    last: Option<Address>,
    /// Addresses that answered and then failed, oldest first. Another replica may do better.
    shunned: Vec<Address>,
    backoff: Backoff,
    reported: String,
}

impl Ways {
    pub async fn new(config: &ConnectConfig, local: bool) -> Result<Self, ConnectError> {
        let mut ways = Self {
            listener: None,
            dialer: Dialer::direct(),
            only: Vec::new(),
            last: None,
            shunned: Vec::new(),
            backoff: Backoff::default(),
            reported: String::new(),
        };
        if local {
            return Ok(ways);
        }
        ways.dialer = Dialer::from_environment();
        ways.only = config.addresses.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
        if let Some(address) = &config.listen {
            let cannot = |problem| ConnectError::Listen { address: address.clone(), problem };
            let listener = TcpListener::bind(address).await.map_err(cannot)?;
            tracing::info!("waiting for the coordinator to dial {}", listener.local_addr().map_err(cannot)?);
            ways.listener = Some(listener);
        }
        Ok(ways)
    }

    pub fn check_invite(&self, invite: &Invite) -> Result<(), ConnectError> {
        if self.listener.is_some() && !invite.addresses.is_empty() {
            return Err(ConnectError::MustDial);
        }
        self.check_usable(&invite.addresses)
    }

    pub fn check_usable(&self, addresses: &[Address]) -> Result<(), ConnectError> {
        let usable = self.listener.is_some() || !self.only.is_empty() || !addresses.is_empty();
        usable.then_some(()).ok_or(ConnectError::MustListen)
    }

    /// A stream whose other end has proved to be a replica of the coordinator.
    pub async fn open(&mut self, addresses: &[Address], client: &tls::Client) -> Result<Stream, Setback> {
        let (address, stream) = match &self.listener {
            Some(listener) => first_caller(listener, client, &mut self.reported).await,
            None => {
                let mut addresses = if self.only.is_empty() { addresses } else { &self.only }.to_vec();
                self.shunned.retain(|address| addresses.contains(address));
                addresses.sort_by_key(|address| {
                    (self.shunned.iter().position(|it| it == address), self.last.as_ref() != Some(address))
                });
                self.dialer.first_to_answer(&addresses, client, COORDINATOR_NAME).await?
            }
        };
        self.shunned.retain(|it| *it != address);
        self.last = Some(address);
        Ok(stream)
    }

    /// Where the last stream led, for the log.
    pub fn describe(&self) -> String {
        let direction = if self.listener.is_some() { "calling from" } else { "at" };
        self.last.as_ref().map(|address| format!("{direction} {address}")).unwrap_or_default()
    }

    pub async fn after_link(&mut self, steady: bool) {
        if steady {
            self.backoff.reset();
        }
        self.reported.clear();
        self.pause().await;
    }

    /// Says what went wrong, once for each cause, and waits for the next attempt.
    pub async fn after_setback(&mut self, setback: &Setback) {
        if self.listener.is_none() && matches!(setback, Setback::Link(_)) {
            self.shunned.extend(self.last.take());
        }
        if self.backoff.failures() >= QUIET_ATTEMPTS {
            report(&mut self.reported, format!("cannot connect to the coordinator, still trying: {setback}"));
        }
        self.pause().await;
    }

    /// An executor that listens is paced by its callers.
    async fn pause(&mut self) {
        let delay = self.backoff.next_delay();
        if self.listener.is_none() {
            tokio::time::sleep(delay).await;
        }
    }
}

/// Handshakes run side by side, so a caller that says nothing keeps nobody out.
async fn first_caller(
    listener: &TcpListener,
    client: &tls::Client,
    reported: &mut String,
) -> (Address, Stream) {
    let mut handshakes = FuturesUnordered::new();
    loop {
        tokio::select! {
            (stream, from) = dial::accept(listener), if handshakes.len() < MAX_HANDSHAKES => {
                handshakes.push(async move { (from, in_time(client.handshake(COORDINATOR_NAME, stream)).await) });
            }
            Some((from, result)) = handshakes.next() => match result {
                Ok(stream) => return (from, stream),
                Err(error @ LinkError::OtherAuthority) => {
                    let advice = "To serve that coordinator, join with an invite from it.";
                    report(reported, format!("turned away a caller from {}: {error}\n  {advice}", from.host()));
                }
                Err(error) => tracing::debug!("dropped a connection from {from}: {error}"),
            },
        }
    }
}

fn report(reported: &mut String, problem: String) {
    if *reported != problem {
        tracing::warn!("{problem}");
        *reported = problem;
    }
}
