//! The handle on memory, and the one way in which items are written.

use std::{path::Path, sync::Arc};

use longarm_store::{
    ConversationId, MemoryKey, MemoryKind, MemoryWrite, NewPassage, Signature, Store, Written,
};
use parking_lot::Mutex;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::{Endpoint, MemoryConfig, MemoryError, embed::Embedder, text::passages};

const MAX_NAME_BYTES: usize = 500;
const MAX_WORKING_CHARS: usize = 10_000;
const MAX_VALUE_DEPTH: usize = 64;

#[derive(Clone)]
pub struct Memory(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub store: Store,
    pub config: MemoryConfig,
    pub embedder: Embedder,
    /// Held for each batch, so that a search and the background do not embed the same passages.
    pub embedding: tokio::sync::Mutex<()>,
    /// Known once the embedder has answered.
    pub signature: Mutex<Option<Signature>>,
    pub wake: Notify,
}

/// A new version of an item.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub key: &'a MemoryKey,
    /// The call or request. A repeat of it changes nothing.
    pub act: Uuid,
    pub author: &'a str,
    /// `None` removes the item and keeps its history.
    pub content: Option<&'a str>,
    /// A text's source.
    pub label: Option<&'a str>,
    /// The version that it must have now. 0 stands for absent.
    pub expected: Option<i32>,
    pub conversation: Option<ConversationId>,
}

impl Memory {
    /// Loads and fetches nothing. `endpoint` replaces the model in this process.
    pub fn new(store: Store, config: MemoryConfig, endpoint: Option<Box<dyn Endpoint>>, home: &Path) -> Self {
        let embedder = Embedder::new(&config.embedder, endpoint, home);
        let (embedding, signature, wake) = Default::default();
        Self(Arc::new(Shared { store, config, embedder, embedding, signature, wake }))
    }

    /// Serves the model. It never ends.
    pub async fn serve(&self) {
        self.0.embedder.serve().await;
        // With an endpoint or no embedder there is nothing to serve, and upkeep must go on all the same.
        std::future::pending().await
    }

    /// Embeds in the background, until the first moment after `stop` at which no batch is under way.
    pub async fn index(&self, stop: impl Future<Output = ()>) {
        tokio::select! {
            () = self.keep_embedding() => {}
            _ = async { stop.await; self.0.embedding.lock().await } => {}
        }
    }

    /// Whether anything but this handle could still need the model.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub fn config(&self) -> &MemoryConfig {
        &self.0.config
    }

    /// The embedder in words, or `None` where it is switched off.
    pub fn embedder(&self) -> Option<&str> {
        self.0.embedder.name()
    }

    /// Whether a model is in this process's memory.
    pub fn is_loaded(&self) -> bool {
        self.0.embedder.is_loaded()
    }

    /// Returns the new version's number.
    pub async fn change(&self, change: Change<'_>) -> Result<i32, MemoryError> {
        let passages = self.prepare(change).await?;
        let (kind, name) = (change.key.kind.as_str(), change.key.name.clone());
        match self.0.store.write_memory(self.write(change, &passages)).await? {
            Written::Version(version) => Ok(version),
            Written::Conflict(found) => {
                Err(MemoryError::Conflict { name, found, expected: change.expected.unwrap_or(0) })
            }
            Written::Absent => Err(MemoryError::Absent { kind, name }),
            Written::Full => Err(MemoryError::Full { kind, limit: self.0.config.max_items.get() }),
        }
    }

    /// The store's form of a change, for a caller that commits it together with something else.
    pub fn write<'a>(&self, change: Change<'a>, passages: &'a [NewPassage]) -> MemoryWrite<'a> {
        let Change { key, act, author, content, label, expected, conversation } = change;
        let (max_items, max_versions) = (self.0.config.max_items.get(), self.0.config.max_versions.get());
        MemoryWrite {
            key,
            act,
            author,
            content,
            label,
            passages,
            expected,
            conversation,
            max_items,
            max_versions,
        }
    }

    /// Checks a change, and cuts its content into passages if it is of a kind that is searched.
    async fn prepare(&self, change: Change<'_>) -> Result<Vec<NewPassage>, MemoryError> {
        let key = change.key;
        check_name(key)?;
        change.label.map_or(Ok(()), |label| check_line("a source label", label))?;
        let Some(content) = change.content else { return Ok(Vec::new()) };
        self.check_content(key.kind, content)?;
        let text = match key.kind {
            MemoryKind::Knowledge => format!("{}\n{content}", key.name),
            MemoryKind::Journal | MemoryKind::Text | MemoryKind::Episode => content.to_owned(),
            _ => return Ok(Vec::new()),
        };
        let cut = tokio::task::spawn_blocking(move || passages(&text)).await;
        cut.map_err(|error| MemoryError::Invalid(format!("the text could not be cut into passages: {error}")))
    }

    fn check_content(&self, kind: MemoryKind, content: &str) -> Result<(), MemoryError> {
        let (limit, setting) = match kind {
            MemoryKind::Text => (self.0.config.max_text_bytes, "max_text_bytes"),
            _ => (self.0.config.max_item_bytes, "max_item_bytes"),
        };
        let too_large =
            |why: String| Err(MemoryError::TooLarge(format!("{why}\n  Shorten it, or split it.")));
        let invalid = |why: &str| Err(MemoryError::Invalid(why.into()));
        match kind {
            MemoryKind::Working if content.chars().count() > MAX_WORKING_CHARS => {
                let count = content.chars().count();
                too_large(format!(
                    "working memory holds {MAX_WORKING_CHARS} characters, and this has {count}"
                ))
            }
            _ if content.len() > limit.get() as usize => too_large(format!(
                "it has {} bytes, and the limit is {limit} (`memory.{setting}`)",
                content.len()
            )),
            MemoryKind::Conversation => invalid(
                "what was said cannot be changed\n  Forget the conversation, or correct its episodes.",
            ),
            MemoryKind::State => match serde_json::from_str(content) {
                Ok(value) if depth(&value) <= MAX_VALUE_DEPTH => Ok(()),
                Ok(_) => too_large(format!("the value is nested more than {MAX_VALUE_DEPTH} levels deep")),
                Err(error) => invalid(&format!("a state value is JSON, and this is not: {error}")),
            },
            MemoryKind::Memory | MemoryKind::Working => Ok(()),
            _ if content.trim().is_empty() => invalid("the text is empty, so nothing was stored"),
            _ => Ok(()),
        }
    }
}

fn check_name(key: &MemoryKey) -> Result<(), MemoryError> {
    check_line("a name or key", &key.name)?;
    let why = match key.kind {
        // No URL could name these.
        _ if matches!(&*key.name, "." | "..") => "`.` and `..` cannot be names or keys",
        MemoryKind::Memory if !matches!(&*key.name, "profile" | "project") => {
            "a MEMORY.md is named `profile` or `project`"
        }
        MemoryKind::Text if key.collection().is_none_or(|collection| collection.trim().is_empty()) => {
            "a text needs a collection, and is named COLLECTION/NAME"
        }
        _ => return Ok(()),
    };
    Err(MemoryError::Invalid(why.into()))
}

fn check_line(what: &str, text: &str) -> Result<(), MemoryError> {
    match text.trim().is_empty() || text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
        true => Err(MemoryError::Invalid(format!("{what} is one line of 1 to {MAX_NAME_BYTES} bytes"))),
        false => Ok(()),
    }
}

fn depth(value: &serde_json::Value) -> usize {
    let items = value.as_array().into_iter().flatten();
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    items.chain(fields).map(|inner| depth(inner) + 1).max().unwrap_or(0)
}
