//! One configured server: what is known of it, and its session, which is opened when it is needed.

mod lifecycle;
mod status;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use longarm_config::{Mask, Secret};
use parking_lot::Mutex;
use serde_json::{Value, json};
pub use status::{State, Status};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use self::{lifecycle::Attempt, status::Trouble};
use crate::{
    Exchange, Listing, McpConfig, McpError, ServerConfig,
    config::{Definition, seconds},
    digest,
    oauth::Tokens,
    servers::Shared,
    session::{Caller, Patience, Session},
};

/// An older list is still used, while a new one is fetched.
const RELIST_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Server {
    name: String,
    pub(crate) definition: Definition,
    /// Names its row. Other settings may mean other tools.
    pub(crate) key: String,
    pub(crate) shared: Arc<Shared>,
    pub(crate) tokens: Arc<Tokens>,
    retired: CancellationToken,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    listing: Option<(Arc<Listing>, Timestamp)>,
    trouble: Option<Trouble>,
    session: Option<Arc<Session>>,
    used: Option<Instant>,
    attempt: Option<Attempt>,
    /// How many attempts have failed in a row, and when one is next made without a call that needs it.
    failures: u32,
    retry_at: Option<Instant>,
}

impl Server {
    pub(crate) fn new(name: String, definition: Definition, shared: Arc<Shared>) -> Self {
        let config = &definition.config;
        let secrets = config.env.values().chain(config.headers.values()).chain(&config.url);
        let tokens = Arc::new(Tokens::new(&name, config, shared.clone()));
        let key = digest(&json!([name, config, Vec::from_iter(secrets.map(Secret::expose)), tokens.key]));
        let retired = shared.stopping.child_token();
        Self { name, definition, key, shared, tokens, retired, known: Mutex::default() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn config(&self) -> &ServerConfig {
        &self.definition.config
    }

    pub fn limits(&self) -> &McpConfig {
        &self.definition.limits
    }

    /// Its tools as they were last listed, by any replica. It is the same `Arc` until they change.
    pub fn listing(&self) -> Option<Arc<Listing>> {
        self.known.lock().listing.as_ref().map(|(listing, _)| listing.clone())
    }

    /// What hides its credentials.
    pub fn mask(&self) -> Mask {
        Mask::new(self.config().credentials().iter().chain(&self.tokens.in_use()).map(String::as_str))
    }

    /// Has its tools listed if they are not known, and waits up to `mcp.list_wait` for that. Nobody waits for a
    /// server that has already failed here, or that hung on any replica or before a restart.
    pub async fn discover(self: &Arc<Self>) {
        let attempt = {
            let mut known = self.known.lock();
            let is_fresh = |(_, at): &(_, Timestamp)| *at + RELIST_AFTER > Timestamp::now();
            let must_rest = known.retry_at.is_some_and(|at| at > Instant::now());
            if !self.config().is_enabled() || known.listing.as_ref().is_some_and(is_fresh) || must_rest {
                return;
            }
            if known.session.is_some() {
                return;
            }
            let hangs = known.trouble.as_ref().is_some_and(Trouble::is_hanging);
            let is_awaited = known.listing.is_none() && known.failures == 0 && !hangs;
            Some(self.attempt(&mut known)).filter(|_| is_awaited)
        };
        if let Some(Attempt { since, outcome }) = attempt {
            timeout_at(since + Duration::from_secs(self.limits().list_wait.into()), outcome).await.ok();
        }
    }

    /// Opens a session unless there is one. That also lists its tools anew.
    pub async fn connect(self: &Arc<Self>) -> Result<(), McpError> {
        self.session().await.map(drop)
    }

    async fn session(self: &Arc<Self>) -> Result<Arc<Session>, McpError> {
        let attempt = {
            let mut known = self.known.lock();
            known.used = Some(Instant::now());
            if let Some(session) = known.session.as_ref().filter(|session| session.is_open()) {
                return Ok(session.clone());
            }
            self.attempt(&mut known)
        };
        attempt.outcome.await
    }

    /// A request such as `tools/call`. `audience` is equal for requests whose questions go to the same person.
    pub fn request(self: &Arc<Self>, method: &'static str, params: Value, audience: &str) -> Exchange {
        let silence = seconds(self.config().timeout.unwrap_or(self.limits().timeout));
        let (patience, this) =
            (Patience { silence, total: seconds(self.limits().max_call_time) }, self.clone());
        Exchange::new(patience, audience, |caller| async move {
            match this.try_request(method, &params, &caller).await? {
                // The session had died unnoticed, and the server has not seen the request.
                Err(McpError::NotSent(_)) => this.try_request(method, &params, &caller).await?,
                outcome => outcome,
            }
        })
    }

    /// The outer error is for want of a session.
    async fn try_request(
        self: &Arc<Self>,
        method: &str,
        params: &Value,
        caller: &Caller,
    ) -> Result<Result<Value, McpError>, McpError> {
        let session = self.session().await.map_err(|error| match error {
            McpError::Lost(why) | McpError::Rejected(why) => McpError::NotSent(why),
            other => other,
        })?;
        let outcome = session.converse(method, params, caller).await.map_err(|error| self.masked(error));
        self.known.lock().used = Some(Instant::now());
        match &outcome {
            Ok(_) | Err(McpError::Rejected(_)) => self.note_success().await,
            Err(error) => {
                self.note_failure(error).await;
                let is_sound = match error {
                    McpError::Lost(_) => session.answers().await,
                    _ => matches!(error, McpError::Login(_)),
                };
                if !is_sound {
                    self.let_go(&session);
                }
            }
        }
        Ok(outcome)
    }

    pub(crate) fn masked(&self, error: McpError) -> McpError {
        let mut mask = self.mask();
        error.reworded(|text| {
            String::from_utf8_lossy(&[&*mask.push(text.as_bytes()), &mask.finish()].concat()).into()
        })
    }
}
