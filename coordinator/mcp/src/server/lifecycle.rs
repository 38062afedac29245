//! Opens a server's session once however many need it, follows it, and closes it.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{self, BoxFuture},
};
use tokio::time::{Instant, sleep, timeout};

use super::{Known, Server, status::HUNG};
use crate::{
    Listing, McpError,
    config::seconds,
    servers::RESET,
    session::{Opener, Session},
    transport::Tail,
};

const FIRST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(300);
/// A server that announces changes without end is listed no more often than this.
const RELIST_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Attempt {
    pub since: Instant,
    pub outcome: future::Shared<BoxFuture<'static, Result<Arc<Session>, McpError>>>,
}

impl Server {
    /// The attempt that is under way, or a new one. It goes on when those who wait for it give up.
    pub(super) fn attempt(self: &Arc<Self>, known: &mut Known) -> Attempt {
        let start = || {
            let this = self.clone();
            let work = self.retired.clone().run_until_cancelled_owned(async move { this.open().await });
            let outcome = self.shared.tasks.spawn(work).map(|joined| {
                joined
                    .ok()
                    .flatten()
                    .unwrap_or_else(|| Err(McpError::not_sent("its settings have just changed")))
            });
            Attempt { since: Instant::now(), outcome: outcome.boxed().shared() }
        };
        known.attempt.get_or_insert_with(start).clone()
    }

    async fn open(self: &Arc<Self>) -> Result<Arc<Session>, McpError> {
        let opened = self.start_and_list().await.map_err(|error| self.masked(error));
        match &opened {
            Ok((_, listing)) => self.note_listing(listing).await,
            Err(error) => self.note_failure(error).await,
        }
        let mut known = self.known.lock();
        (known.attempt, known.used, known.session) = (None, Some(Instant::now()), None);
        match &opened {
            Ok((session, _)) if !self.retired.is_cancelled() => {
                (known.session, known.failures, known.retry_at) = (Some(session.clone()), 0, None);
                self.follow(session);
            }
            // Looking again costs next to nothing, and the server is not at fault.
            Ok(_) | Err(McpError::Offline(_)) => {}
            Err(_) => {
                known.retry_at =
                    Some(Instant::now() + LONGEST_REST.min(FIRST_REST * (1 << known.failures.min(16))));
                known.failures += 1;
            }
        }
        opened.map(|(session, _)| session)
    }

    async fn start_and_list(&self) -> Result<(Arc<Session>, Listing), McpError> {
        if let Some(mistake) = &self.definition.mistake {
            return Err(McpError::not_sent(mistake));
        }
        let (tail, limit) = (Arc::<Tail>::default(), seconds(self.limits().start_timeout));
        let opener = Opener {
            definition: &self.definition,
            shared: &self.shared,
            tokens: &self.tokens,
            tail: tail.clone(),
        };
        let work = async {
            let session = Arc::new(opener.open().await?);
            let listing = Listing::of(&session, self.limits()).await?;
            Ok((session, listing))
        };
        timeout(limit, work).await.unwrap_or_else(|_| {
            let why = format!("{HUNG} {} s (`mcp.start_timeout`)", limit.as_secs());
            Err(McpError::NotSent(tail.after(&why)))
        })
    }

    /// Lists its tools again when they change, and notes it when the session ends by itself.
    fn follow(self: &Arc<Self>, session: &Arc<Session>) {
        let (this, ended, changed) =
            (self.clone(), session.ended.clone(), session.inbox.tools_changed.clone());
        let session = Arc::downgrade(session);
        self.shared.tasks.spawn(self.retired.clone().run_until_cancelled_owned(async move {
            while ended.run_until_cancelled(changed.notified()).await.is_some() {
                this.relist(&session).await;
                sleep(RELIST_EVERY).await;
            }
            // A stream of events that a proxy cuts now and then is nobody's fault.
            if let Some(session) =
                session.upgrade().filter(|it| this.let_go(it) && this.config().url.is_none())
            {
                this.note_failure(&this.masked(McpError::Lost(session.tail.after("it stopped")))).await;
            }
        }));
    }

    async fn relist(&self, session: &Weak<Session>) {
        let Some(session) = session.upgrade() else { return };
        match timeout(seconds(self.limits().start_timeout), Listing::of(&session, self.limits())).await {
            Ok(Ok(listing)) => self.note_listing(&listing).await,
            Ok(Err(error)) => self.note_failure(&self.masked(error)).await,
            Err(_) => {
                self.note_failure(&McpError::not_sent("it did not list its tools (`mcp.start_timeout`)"))
                    .await
            }
        }
    }

    /// Stops using a session, which closes once its requests have ended. Returns whether it was in use.
    pub(super) fn let_go(&self, session: &Arc<Session>) -> bool {
        self.known.lock().session.take_if(|current| Arc::ptr_eq(current, session)).is_some()
    }

    pub(crate) fn close_if_idle(&self) {
        let mut known = self.known.lock();
        let is_idle = known.used.is_some_and(|used| used.elapsed() > seconds(self.limits().idle_timeout));
        known.session.take_if(|session| is_idle && Arc::strong_count(session) == 1);
    }

    /// The next request starts afresh, on every replica. Those under way finish first.
    pub fn reset_everywhere(&self) {
        self.reset();
        self.shared.store.signal(RESET, &self.tokens.key);
    }

    pub(crate) fn reset(&self) {
        self.tokens.forget();
        let mut known = self.known.lock();
        (known.session, known.failures, known.retry_at) = (None, 0, None);
    }

    /// Requests that are under way finish first.
    pub(crate) fn retire(&self) {
        self.retired.cancel();
        let mut known = self.known.lock();
        (known.session, known.attempt) = (None, None);
    }
}
