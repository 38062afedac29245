//! A server's tools and its last error, which replicas share through the database.

use std::sync::Arc;

use jiff::Timestamp;
use longarm_store::McpRecord;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Server;
use crate::{Listing, McpError, servers::CHANGED};

/// How the error of a server that was waited for in vain begins.
pub(super) const HUNG: &str = "it did not start and answer within";

/// How an MCP server is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It is started when it is needed.
    Idle,
    /// It has yet to answer.
    Starting,
    /// This replica has a session with it.
    Connected,
    /// It has not worked since its last error.
    Failed,
    /// It waits for `longarm mcp login`.
    NeedsLogin,
    /// Its settings switch it off.
    Disabled,
}

pub struct Status {
    pub state: State,
    pub last_error: Option<(String, Timestamp)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trouble {
    text: String,
    at: Timestamp,
    /// `None` once it has worked again.
    state: Option<State>,
}

impl Trouble {
    pub fn is_hanging(&self) -> bool {
        self.state.is_some() && self.text.starts_with(HUNG)
    }
}

impl Server {
    pub fn status(&self) -> Status {
        let known = self.known.lock();
        let state = match known.trouble.as_ref().and_then(|trouble| trouble.state) {
            _ if !self.config().is_enabled() => State::Disabled,
            Some(state) => state,
            None if known.session.is_some() => State::Connected,
            None if known.attempt.is_some() => State::Starting,
            None => State::Idle,
        };
        Status { state, last_error: known.trouble.clone().map(|trouble| (trouble.text, trouble.at)) }
    }

    /// Takes in what any replica last stored. A session of this one knows better.
    pub(crate) fn recall(&self, record: &McpRecord) {
        let listing =
            record.listing.as_ref().and_then(|(text, at)| Some((serde_json::from_str(text).ok()?, *at)));
        let trouble = record.trouble.as_deref().and_then(|text| serde_json::from_str::<Trouble>(text).ok());
        let mut known = self.known.lock();
        if let Some((listing, at)) = listing
            && known.listing.as_ref().is_none_or(|(_, own)| *own < at)
        {
            known.listing = Some((same_or_new(known.listing.take(), &listing), at));
        }
        if known.session.is_none() && known.attempt.is_none() {
            known.trouble = trouble.or(known.trouble.take());
        }
    }

    pub(super) async fn note_listing(&self, listing: &Listing) {
        {
            let mut known = self.known.lock();
            known.listing = Some((same_or_new(known.listing.take(), listing), Timestamp::now()));
            known.trouble.iter_mut().for_each(|trouble| trouble.state = None);
        }
        self.publish(Some(listing)).await;
    }

    pub(super) async fn note_success(&self) {
        let had_failed =
            self.known.lock().trouble.as_mut().and_then(|trouble| trouble.state.take()).is_some();
        if had_failed {
            self.publish(None).await;
        }
    }

    pub(super) async fn note_failure(&self, error: &McpError) {
        let state = Some(if matches!(error, McpError::Login(_)) { State::NeedsLogin } else { State::Failed });
        let text = error.to_string();
        let before =
            self.known.lock().trouble.replace(Trouble { text: text.clone(), at: Timestamp::now(), state });
        if before.is_none_or(|before| (before.state, &before.text) != (state, &text)) {
            tracing::warn!("the MCP server {:?} failed: {text}", self.name);
            self.publish(None).await;
        }
    }

    /// The row is only a cache, so a failure to write it fails nothing else.
    async fn publish(&self, listing: Option<&Listing>) {
        let trouble = self.known.lock().trouble.as_ref().map(|trouble| json!(trouble).to_string());
        let (store, listing) = (&self.shared.store, listing.map(|listing| json!(listing).to_string()));
        match store.save_mcp_record(&self.key, listing.as_deref(), trouble.as_deref()).await {
            Ok(()) => store.signal(CHANGED, ""),
            Err(error) => tracing::debug!("{error}"),
        }
    }
}

fn same_or_new(before: Option<(Arc<Listing>, Timestamp)>, listing: &Listing) -> Arc<Listing> {
    before
        .map(|(before, _)| before)
        .filter(|before| **before == *listing)
        .unwrap_or_else(|| listing.clone().into())
}
