//! Hybrid search. Where the embedder fails or is slow, full text still answers, and the result says so.

mod rank;

use std::{collections::HashSet, time::Duration};

use longarm_store::{Passage, Shelf, StoreError, TurnId, UserName, VectorIndex};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};

use crate::{EmbedError, EmbedderConfig, Memory, MemoryError, embed::Purpose, text::terms};

const MAX_QUERY_BYTES: usize = 2000;
const MAX_HITS: u32 = 50;
/// How many passages each half offers.
const DEPTH: u32 = 60;

/// What a search goes by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Words and meaning.
    #[default]
    Hybrid,
    /// Words alone.
    FullText,
    /// Meaning alone.
    Vector,
}

#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    pub user: &'a UserName,
    pub shelves: &'a [Shelf],
    pub text: &'a str,
    pub limit: u32,
    pub mode: Mode,
    /// The turn that asks, whose own messages are no answer.
    pub turn: Option<TurnId>,
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub passage: Passage,
    /// About 1 for a passage that is the nearest in meaning and has every word.
    pub score: f32,
}

#[derive(Clone, Debug)]
pub struct Found {
    /// The best first.
    pub hits: Vec<Hit>,
    /// What it really went by.
    pub mode: Mode,
    /// How vectors were compared, if they were.
    pub index: Option<VectorIndex>,
    /// What the search lacked.
    pub note: Option<String>,
}

struct Nearest {
    cosines: Vec<(i64, f32)>,
    index: VectorIndex,
    complete: bool,
}

impl Memory {
    pub async fn search(&self, query: Query<'_>) -> Result<Found, MemoryError> {
        let text = query.text[..query.text.floor_char_boundary(MAX_QUERY_BYTES)].trim();
        if text.is_empty() {
            return Err(MemoryError::Invalid("the query is empty\n  Say what to look for.".into()));
        }
        if query.limit == 0 {
            return Err(MemoryError::Invalid(format!("limit is a number from 1 to {MAX_HITS}")));
        }
        let query = Query { text, ..query };
        let (nearest, note) = match query.mode {
            Mode::FullText => (None, None),
            Mode::Hybrid | Mode::Vector => match self.by_meaning(query).await {
                Ok(nearest) => {
                    let note = "Some passages are not embedded yet, and were searched by full text only.";
                    let note = (!nearest.complete).then(|| note.to_owned());
                    (Some(nearest), note)
                }
                Err(EmbedError::Store(error)) => return Err(error.into()),
                Err(why) => (None, Some(format!("Searched by full text only, with no embeddings: {why}"))),
            },
        };
        let mode = if nearest.is_some() { query.mode } else { Mode::FullText };
        let by_words = if mode == Mode::Vector { Vec::new() } else { self.by_words(query).await? };
        let cosines = nearest.as_ref().map_or(&[][..], |nearest| &nearest.cosines);
        let ranked = rank::fuse(&by_words, cosines, self.0.config.embedder.min_similarity);
        Ok(Found { hits: self.hits(&ranked, query).await?, mode, index: nearest.map(|it| it.index), note })
    }

    async fn by_meaning(&self, Query { user, shelves, text, .. }: Query<'_>) -> Result<Nearest, EmbedError> {
        let EmbedderConfig { wait, endpoint_wait, .. } = self.0.config.embedder;
        // A model in this process may have to be loaded. An endpoint that is this slow has likely hung.
        let (wait, setting) = match self.0.embedder.is_remote() && endpoint_wait < wait {
            true => (endpoint_wait, "endpoint_wait"),
            false => (wait, "wait"),
        };
        let (deadline, patience) = (self.deadline(), Duration::from_secs(wait.get().into()));
        let late = |_| {
            EmbedError::Failed(format!(
                "the embedder was not ready in {wait} s (`memory.embedder.{setting}`)\n  Try again shortly."
            ))
        };
        let (signature, vector) =
            timeout(patience, self.embed(user, Purpose::Query, &[text.into()])).await.map_err(late)??;
        let complete =
            self.catch_up(user, shelves, deadline.min(Instant::now() + patience)).await.unwrap_or(false);
        let (cosines, index) = self.0.store.nearest(shelves, signature, &vector, DEPTH).await?;
        Ok(Nearest { cosines, index, complete })
    }

    async fn by_words(&self, query: Query<'_>) -> Result<Vec<(i64, f32)>, StoreError> {
        let store = &self.0.store;
        let (postings, total) =
            store.postings(query.shelves, &terms(query.text), rank::MAX_POSTINGS, rank::MAX_TOTAL).await?;
        let weights = rank::Weights::new(&postings, total);
        let counts = store.term_counts(&weights.candidates(&postings), &weights.terms()).await?;
        Ok(weights.bm25(&counts))
    }

    /// A text that is stored twice is one hit.
    async fn hits(&self, ranked: &[(i64, f32)], query: Query<'_>) -> Result<Vec<Hit>, StoreError> {
        let (limit, mut hits, mut seen) = (query.limit.min(MAX_HITS) as usize, Vec::new(), HashSet::new());
        for page in ranked.chunks(limit + 10) {
            let passages = self.0.store.passages(&page.iter().map(|it| it.0).collect::<Vec<_>>()).await?;
            for &(id, score) in page {
                let Some(passage) = passages.iter().find(|passage| passage.id == id) else { continue };
                if (query.turn.is_none() || passage.turn != query.turn) && seen.insert(passage.text.clone()) {
                    hits.push(Hit { passage: passage.clone(), score });
                }
                if hits.len() == limit {
                    return Ok(hits);
                }
            }
        }
        Ok(hits)
    }
}
