//! Settings as they were written: still text, each remembering where it came from.

use crate::error::Origin;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub origin: Origin,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Empty,
    /// `quoted` matters only where the schema does not say what type to read.
    Text {
        text: String,
        quoted: bool,
    },
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub origin: Origin,
    pub value: Node,
}

impl Node {
    pub fn text(origin: Origin, text: &str) -> Self {
        Self { origin, content: Content::Text { text: text.to_owned(), quoted: false } }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let Content::Map(entries) = &self.content else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    /// Lays `upper` over this node. Blocks are merged key by key, and anything else is replaced.
    pub fn overlay(&mut self, upper: Node) {
        match (&mut self.content, upper.content) {
            (Content::Map(entries), Content::Map(additions)) => {
                for addition in additions {
                    // A variable's name has no case to match by.
                    match entries.iter_mut().find(|entry| entry.key.eq_ignore_ascii_case(&addition.key)) {
                        Some(entry) => entry.value.overlay(addition.value),
                        None => entries.push(addition),
                    }
                }
            }
            (_, content) => *self = Node { origin: upper.origin, content },
        }
    }
}
