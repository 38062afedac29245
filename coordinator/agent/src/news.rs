//! Hints that something changed, on this replica or another. Any of them may be lost, so every listener
//! also polls.

use std::{collections::HashMap, sync::Arc, time::Duration};

use longarm_store::{CallId, ConversationId, Signal, Store, TurnId};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;
use uuid::Uuid;

use crate::{Stream, error::encode};

/// A conversation, whose id is the payload, has work for its owner.
pub const TURN_DUE: &str = "turn.due";
/// Some direct call has work.
pub(crate) const CALL_DUE: &str = "call.due";
const CHANGED: &str = "changed";
const PREVIEW: &str = "preview";

const POLL: Duration = Duration::from_secs(2);
/// JSON may make this six times as long, and a notification must stay under 7,000 bytes.
const PREVIEW_BYTES: usize = 1000;

/// Text that is shown as it comes and is not journalled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Preview {
    /// Part of the reply that will follow journal entry `after`, from byte `offset`.
    Reply {
        turn: TurnId,
        after: i64,
        offset: usize,
        text: String,
    },
    Output {
        turn: TurnId,
        call: CallId,
        executor: String,
        stream: Stream,
        text: String,
    },
}

/// `None` says that the stored state may have changed.
type Item = Option<Arc<Preview>>;

#[derive(Clone)]
pub(crate) struct News {
    store: Store,
    listeners: Arc<Mutex<HashMap<Uuid, broadcast::Sender<Item>>>>,
}

pub(crate) struct Listener {
    news: News,
    subject: Uuid,
    receiver: broadcast::Receiver<Item>,
}

impl News {
    pub fn new(store: Store) -> Self {
        Self { store, listeners: Arc::default() }
    }

    /// `subject` is a conversation or a call.
    pub fn listen(&self, subject: impl Into<Uuid>) -> Listener {
        let subject = subject.into();
        let receiver =
            self.listeners.lock().entry(subject).or_insert_with(|| broadcast::channel(256).0).subscribe();
        Listener { news: self.clone(), subject, receiver }
    }

    pub fn changed(&self, subject: impl Into<Uuid>) {
        let subject = subject.into();
        if self.may_be_heard(subject) {
            self.store.signal(CHANGED, subject.to_string());
        }
    }

    /// Sends `text` in pieces. `preview` gets each piece and its offset in the text.
    pub fn preview(
        &self,
        conversation: ConversationId,
        text: &str,
        preview: impl Fn(usize, String) -> Preview,
    ) {
        if !self.may_be_heard(conversation.into()) {
            return;
        }
        let mut start = 0;
        while start < text.len() {
            let end = text.floor_char_boundary(start + PREVIEW_BYTES);
            self.store.signal(PREVIEW, encode(&(conversation, preview(start, text[start..end].to_owned()))));
            start = end;
        }
    }

    fn may_be_heard(&self, subject: Uuid) -> bool {
        self.store.has_peers() || self.listeners.lock().contains_key(&subject)
    }

    /// Hands each signal to those who listen for its subject.
    pub async fn deliver(self) {
        let mut signals = self.store.signals();
        loop {
            let addressed = match signals.next().await {
                Signal::Message { topic, payload, .. } if &*topic == CHANGED => {
                    payload.parse().ok().map(|id| (id, None))
                }
                Signal::Message { topic, payload, .. } if &*topic == PREVIEW => {
                    serde_json::from_str::<(Uuid, Preview)>(&payload)
                        .ok()
                        .map(|(id, it)| (id, Some(Arc::new(it))))
                }
                _ => None,
            };
            if let Some((subject, item)) = addressed
                && let Some(listeners) = self.listeners.lock().get(&subject)
            {
                let _ = listeners.send(item);
            }
        }
    }
}

impl Listener {
    /// The next preview, or `None` when it is time to read the stored state again.
    pub async fn next(&mut self) -> Item {
        tokio::time::timeout(POLL, self.receiver.recv()).await.ok()?.ok()?
    }

    pub async fn changed(&mut self) {
        while self.next().await.is_some() {}
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut listeners = self.news.listeners.lock();
        if listeners.get(&self.subject).is_some_and(|sender| sender.receiver_count() == 1) {
            listeners.remove(&self.subject);
        }
    }
}
