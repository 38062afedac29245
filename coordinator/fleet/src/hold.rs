//! What the replica that holds a link does for as long as it lasts.

use std::time::{Duration, SystemTime};

use longarm_link::{
    Address, Backoff,
    certificate::{Claims, Fingerprint},
};
use longarm_proto::{
    RefreshRequest, WatchEvent, WatchRequest, enrolment_client::EnrolmentClient, watch_event::Event,
};
use prost::Message;
use tokio::time::sleep;

use crate::{Fleet, FleetEvent, Link};

const REMIND_EVERY: Duration = Duration::from_secs(3);
/// Past this many, an ended process is reported once, and again only on the next link.
const MAX_REMINDERS: usize = 1024;

impl Fleet {
    /// When the first certificate expires, of the executors whose links this replica holds.
    pub fn first_expiry(&self) -> Option<SystemTime> {
        self.state().held.values().filter_map(|link| *link.expiry()).min()
    }

    /// Its brief steps are boxed, or each link would keep the room for them while it is idle.
    pub(crate) async fn hold(self, link: Link, claims: Claims, pinned: Fingerprint) {
        tracing::info!(executor = link.name(), version = link.hello().version, "executor connected");
        *link.expiry() = Some(claims.expires);
        tokio::select! {
            () = link.closed() => {}
            _ = async {
                tokio::join!(self.pass_news_on(&link), self.remind(&link), self.keep_fresh(&link, claims, pinned), self.see_off(&link))
            } => {}
        }
        tracing::info!(executor = link.name(), "executor disconnected");
        self.update(link.name(), |state| state.held.retain(|_, held| held.id() != link.id()));
        self.release(link).await;
    }

    async fn pass_news_on(&self, link: &Link) {
        let (mut backoff, mut recorded) = (Backoff::default(), link.clone());
        loop {
            if let Ok(response) = Box::pin(link.client().watch(WatchRequest {})).await {
                // An executor ends the stream when its settings change, so no change after this goes unseen.
                Box::pin(self.learn_settings(link.name())).await;
                Box::pin(self.record_settings(&mut recorded)).await;
                let mut news = response.into_inner();
                while let Ok(message) = news.message().await {
                    let Some(WatchEvent { event }) = message else {
                        backoff.reset();
                        break;
                    };
                    let Some(Event::ProcessEnded(event)) = event else { continue };
                    let mut ended = link.ended();
                    if ended.len() < MAX_REMINDERS {
                        ended.insert(event.process_id.clone(), event.clone());
                    }
                    self.report_ended(link, event);
                }
            }
            backoff.wait().await;
        }
    }

    /// Asks an executor whose link ends here for its labels, tools and capacity.
    pub async fn learn_settings(&self, name: &str) {
        let Some(link) = self.state().held(name).cloned() else { return };
        let Some(renewed) = link.renewed().await else { return };
        self.update(name, |state| {
            if let Some(held) = state.held.get_mut(name).filter(|held| held.id() == link.id()) {
                *held = renewed;
            }
        });
    }

    /// Tells the other replicas, unless what was learned is what they know.
    async fn record_settings(&self, recorded: &mut Link) {
        let held = self.state().held(recorded.name()).filter(|held| held.id() == recorded.id()).cloned();
        let Some(held) = held.filter(|held| held.hello() != recorded.hello()) else { return };
        let (hello, mut backoff) = (held.hello().encode_to_vec(), Backoff::default());
        while self.inner.store.renew_hello(held.name(), held.id(), &hello).await.is_err() {
            backoff.wait().await;
        }
        *recorded = held;
        self.announce();
    }

    /// A subscriber may have lagged, started late or failed to store what it heard.
    async fn remind(&self, link: &Link) {
        loop {
            sleep(REMIND_EVERY).await;
            link.ended().values().for_each(|event| self.report_ended(link, event.clone()));
        }
    }

    fn report_ended(&self, link: &Link, event: longarm_proto::ProcessEnded) {
        // Nobody may be listening yet.
        let _ = self.inner.events.send(FleetEvent::ProcessEnded { executor: link.name().to_owned(), event });
    }

    /// Sends a new certificate halfway through the old one's life and when the authority is replaced, and the ways
    /// in whenever they change. `pinned` is the authority that the executor trusts.
    async fn keep_fresh(&self, link: &Link, claims: Claims, mut pinned: Fingerprint) {
        let mut renew_at = claims.expires - self.certificate_lifetime() / 2;
        let (mut plan, mut trusts) = (self.inner.plan.subscribe(), self.inner.trust.subscribe());
        let (mut backoff, mut recorded) = (Backoff::default(), None);
        loop {
            let ways_in = plan.borrow_and_update().ways_in.clone();
            let trust = trusts.borrow_and_update().clone();
            let (now, current) = (SystemTime::now(), trust.current.fingerprint());
            let lifetime = self.certificate_lifetime();
            let moving = pinned != current;
            let renewing = moving || now >= renew_at;
            let refresh = async {
                let mut request = RefreshRequest::default();
                request.addresses.extend(ways_in.iter().map(Address::to_string));
                if renewing {
                    let signed = trust.current.certify_executor(link.name(), &claims.public_key, lifetime);
                    request.certificate = signed.map_err(|error| error.to_string())?.to_vec().into();
                }
                if moving {
                    request.authority = current.as_bytes().to_vec().into();
                }
                let reply = EnrolmentClient::new(link.channel()).refresh(request).await;
                reply.map_err(|status| status.message().to_owned())?;
                if recorded != Some(current) {
                    let noted = self.inner.store.record_authority(link.name(), link.id(), current.as_bytes());
                    noted.await.map_err(|error| error.to_string())?;
                }
                Ok::<_, String>(())
            };
            if let Err(problem) = Box::pin(refresh).await {
                if backoff.failures() == 0 && !link.is_closed() {
                    tracing::warn!(
                        executor = link.name(),
                        "cannot refresh its certificate or addresses: {problem}"
                    );
                }
                backoff.wait().await;
                continue;
            }
            backoff.reset();
            (pinned, recorded) = (current, Some(current));
            if renewing {
                renew_at = now + lifetime / 2;
                *link.expiry() = Some(now + lifetime);
            }
            tokio::select! {
                () = sleep(renew_at.duration_since(now).unwrap_or_default()) => {}
                _ = async { plan.wait_for(|plan| plan.ways_in != ways_in).await.is_ok() } => {}
                _ = trusts.changed() => {}
            }
        }
    }
}
