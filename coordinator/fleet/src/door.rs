//! Takes each new connection, however it came, to what its greeting asks for.

use http::{Request, Response, StatusCode};
use longarm_link::{
    LinkError, Stream, certificate::Fingerprint, dial, greeting, in_time, tls::Peer, websocket::Upgrade,
};
use longarm_proto::{Admitted, Issued, Refusal, RefusalReason, answer::Verdict, greeting::Purpose};
use longarm_store::StoreError;
use tokio::net::TcpListener;

use crate::Fleet;

/// Why a greeting is turned down.
pub struct Refused(Refusal);

impl Refused {
    pub fn new(reason: RefusalReason, message: impl Into<String>) -> Self {
        Self(Refusal { reason: reason.into(), message: message.into() })
    }

    pub fn for_now(message: impl Into<String>) -> Self {
        Self::new(RefusalReason::Unavailable, message)
    }

    pub fn revoked(name: &str) -> Self {
        let message = format!(
            "executor {name:?} was revoked\n  \
             To enrol it again, make an invite with `longarm executors invite` and pass it to `--join`."
        );
        Self::new(RefusalReason::Revoked, message)
    }

    pub fn not_enrolled() -> Self {
        let message = "the coordinator no longer knows this executor: it was removed, or another machine \
                       enrolled under its name\n  \
                       Make an invite with `longarm executors invite NAME` and pass it to `--join`.";
        Self::new(RefusalReason::NotEnrolled, message)
    }

    pub fn name_in_use(name: &str) -> Self {
        let message = format!(
            "another executor named {name:?} is online, and two cannot share a name\n  \
             Stop that one first, or join with an invite for another name."
        );
        Self::new(RefusalReason::NameInUse, message)
    }
}

/// The details stay here: the peer may be a stranger.
impl From<StoreError> for Refused {
    fn from(error: StoreError) -> Self {
        if !error.is_unavailable() {
            tracing::error!("cannot answer an executor: {error}");
        }
        Self::for_now("the coordinator cannot use its database")
    }
}

impl Fleet {
    /// Answers a request on the HTTP port for a link inside a WebSocket.
    ///
    /// It takes no API token: the mutual TLS inside is the authentication, as on the executors' port.
    pub fn upgrade<B>(&self, request: Request<B>) -> Response<String> {
        let refuse = |status, text: &str| {
            let mut response = Response::new(format!("{text}\n"));
            *response.status_mut() = status;
            response
        };
        let Some((response, upgrade)) = Upgrade::accept(request) else {
            return refuse(StatusCode::UPGRADE_REQUIRED, "Executors connect here, with a WebSocket.");
        };
        let permit = self.inner.handshakes.clone().try_acquire_owned();
        let (Ok(permit), false) = (permit, self.inner.stopping.is_cancelled()) else {
            return refuse(StatusCode::SERVICE_UNAVAILABLE, "This replica takes no more links now.");
        };
        let fleet = self.clone();
        self.spawn(async move {
            let greeted = async { fleet.greet(in_time(upgrade.open()).await?).await };
            report("a WebSocket", greeted.await);
            drop(permit);
        });
        response
    }

    pub(crate) async fn accept(self, listener: TcpListener) {
        while let Ok(permit) = self.inner.handshakes.clone().acquire_owned().await {
            let (stream, from) = dial::accept(&listener).await;
            let fleet = self.clone();
            self.spawn(async move {
                report(&from.to_string(), fleet.greet(stream).await);
                drop(permit);
            });
        }
    }

    /// Returns once the connection is dealt with, or has become a link with a task of its own.
    pub(crate) async fn greet(&self, stream: Stream) -> Result<(), LinkError> {
        let (peer, mut stream) = in_time(self.trust().server.handshake(stream)).await?;
        let purpose = greeting::receive(&mut stream).await?;
        let refused = match (peer, purpose) {
            (Peer::Replica, Purpose::Forward(forward)) => match self.link_to_relay(&forward) {
                Ok(link) => {
                    self.relay(link, admit(stream).await?);
                    return Ok(());
                }
                Err(refused) => refused,
            },
            _ if !self.inner.store.is_healthy() => {
                Refused::for_now("the coordinator cannot reach its database")
            }
            (Peer::Executor { name, claims, authority }, Purpose::Attach(attach)) => {
                match self.check_attach(&name, &claims, &attach.instance).await {
                    Ok(record) => {
                        let held = (claims, authority);
                        return self.attach(record, held, &attach.instance, admit(stream).await?).await;
                    }
                    Err(refused) => refused,
                }
            }
            (Peer::Stranger { public_key, .. }, Purpose::Introduce(asked)) => {
                match self.introduce(&asked, &public_key).await {
                    Ok(answer) => return greeting::answer(&mut stream, Verdict::Introduction(answer)).await,
                    Err(refused) => refused,
                }
            }
            (Peer::Stranger { public_key, authority }, Purpose::Redeem(redeem)) => {
                match self.redeem(&redeem.secret, &public_key).await {
                    Ok(name) => return self.issue(authority, &name, &public_key, stream).await,
                    Err(refused) => refused,
                }
            }
            (Peer::Stranger { public_key, authority }, Purpose::Renew(_)) => {
                match self.enrolled_name(&public_key).await {
                    Ok(name) => return self.issue(authority, &name, &public_key, stream).await,
                    Err(refused) => refused,
                }
            }
            _ => return Err(LinkError::Protocol("its certificate does not allow what it asked for".into())),
        };
        greeting::answer(&mut stream, Verdict::Refusal(refused.0.clone())).await?;
        Err(LinkError::Refused(refused.0))
    }

    /// Under the authority that the executor pins. If that is a former one, its link then moves it on.
    async fn issue(
        &self,
        authority: Fingerprint,
        name: &str,
        public_key: &[u8],
        mut stream: Stream,
    ) -> Result<(), LinkError> {
        let certificate = self.trust().authority(authority)?.certify_executor(
            name,
            public_key,
            self.certificate_lifetime(),
        )?;
        greeting::answer(&mut stream, Verdict::Issued(Issued { certificate: certificate.to_vec().into() }))
            .await
    }
}

async fn admit(mut stream: Stream) -> Result<Stream, LinkError> {
    greeting::answer(&mut stream, Verdict::Admitted(Admitted {})).await?;
    Ok(stream)
}

/// Port scans, health checks and the losers of an executor's race between addresses all fail here, so only
/// a refusal with a cause is worth a line.
fn report(from: &str, result: Result<(), LinkError>) {
    match result {
        Err(LinkError::Refused(refusal)) if refusal.reason() != RefusalReason::Unavailable => {
            tracing::warn!(
                "refused an executor from {from}: {}",
                refusal.message.lines().next().unwrap_or_default()
            );
        }
        Err(error) => tracing::debug!("dropped a connection from {from}: {error}"),
        Ok(()) => {}
    }
}
