//! Gives passages their vectors: those that a search needs before it runs, and the rest in the background.
//! A vector from another model counts as missing, which is all that re-indexing takes.

use std::{ops::RangeInclusive, time::Duration};

use longarm_store::{Shelf, Signature, UserName};
use tokio::time::{Instant, timeout, timeout_at};

use crate::{EmbedError, Memory, embed::Purpose};

/// How often the background looks when nothing has woken it.
const LOOK_EVERY: Duration = Duration::from_secs(600);
/// A caller embeds passages until it has done this many and has spent this long, then leaves the rest.
const SHARE: (usize, Duration) = (64, Duration::from_secs(5));

impl Memory {
    /// Embeds what is new on these shelves, within `memory.embedder.wait`. Returns whether that was all of it.
    pub async fn embed_shelves(&self, user: &UserName, shelves: &[Shelf]) -> Result<bool, EmbedError> {
        self.catch_up(user, shelves, self.deadline()).await
    }

    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + Duration::from_secs(self.0.config.embedder.wait.get().into())
    }

    pub(crate) async fn catch_up(
        &self,
        user: &UserName,
        shelves: &[Shelf],
        deadline: Instant,
    ) -> Result<bool, EmbedError> {
        let (began, mut done) = (Instant::now(), 0);
        while done < SHARE.0 || began.elapsed() < SHARE.1 {
            match timeout_at(deadline, self.embed_batch(user, shelves)).await {
                Ok(Ok(0)) => return Ok(true),
                Ok(embedded) => done += embedded?,
                Err(_) => break,
            }
        }
        self.0.wake.notify_one();
        Ok(false)
    }

    /// Returns how many passages it embedded.
    async fn embed_batch(&self, user: &UserName, shelves: &[Shelf]) -> Result<usize, EmbedError> {
        let (store, embedder) = (&self.0.store, &self.0.embedder);
        // With nothing to do here, there is no call to wait for another shelf's batch.
        if store.unembedded(shelves, &self.current()?, 1).await?.is_empty() {
            return Ok(0);
        }
        let _one_at_a_time = self.0.embedding.lock().await;
        let batch = store.unembedded(shelves, &self.current()?, embedder.batch()).await?;
        let (ids, texts): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        if ids.is_empty() {
            return Ok(0);
        }
        match self.embed(user, Purpose::Passage, &texts).await {
            Err(EmbedError::Failed(_)) if embedder.is_remote() => {
                for (id, text) in ids.iter().zip(&texts) {
                    let (signature, vector) = self.embed_somehow(user, text).await?;
                    store.store_vectors(signature, &[*id], &vector).await?;
                }
            }
            embedded => {
                let (signature, vectors) = embedded?;
                store.store_vectors(signature, &ids, &vectors).await?;
            }
        }
        Ok(ids.len())
    }

    /// A server may refuse one passage for good, usually as too long, which must not hold up all that follow.
    /// While it still takes other text, the passage gets the vector of its start, or else of no words.
    async fn embed_somehow(&self, user: &UserName, text: &str) -> Result<(Signature, Vec<f32>), EmbedError> {
        let one = |text: &str| {
            let texts = [text.to_owned()];
            async move { self.embed(user, Purpose::Passage, &texts).await }
        };
        for part in [text, &text[..text.ceil_char_boundary(text.len() / 3)]] {
            match one(part).await {
                Err(EmbedError::Failed(_)) => {}
                embedded => return embedded,
            }
        }
        one(".").await
    }

    /// The vectors laid end to end, and their signature.
    pub(crate) async fn embed(
        &self,
        user: &UserName,
        purpose: Purpose,
        texts: &[String],
    ) -> Result<(Signature, Vec<f32>), EmbedError> {
        let (signature, vectors) = self.0.embedder.embed(user, purpose, texts).await?;
        if self.0.signature.lock().replace(signature) != Some(signature) {
            self.0.wake.notify_one();
        }
        Ok((signature, vectors))
    }

    fn signature(&self) -> Option<Signature> {
        *self.0.signature.lock()
    }

    fn current(&self) -> Result<RangeInclusive<Signature>, EmbedError> {
        let identity = self.0.embedder.identity()?;
        Ok(self.signature().map_or_else(|| Signature::any_of(identity), |it| it..=it))
    }

    /// It never fetches a model, and loads none at the start.
    pub(crate) async fn keep_embedding(&self) {
        let (mut indexed, mut last_failure) = (None, String::new());
        if self.0.embedder.is_remote() {
            self.0.wake.notify_one();
        }
        loop {
            let _ = timeout(LOOK_EVERY, self.0.wake.notified()).await;
            if !self.0.embedder.is_at_hand().await {
                continue;
            }
            let failure =
                self.embed_all(&mut indexed).await.err().map(|it| it.to_string()).unwrap_or_default();
            if !failure.is_empty() && failure != last_failure {
                tracing::warn!("some of memory is not embedded yet: {failure}");
            }
            last_failure = failure;
        }
    }

    async fn embed_all(&self, indexed: &mut Option<Signature>) -> Result<(), EmbedError> {
        let (store, mut capped) = (&self.0.store, Vec::new());
        loop {
            if let Some(signature) = self.signature().filter(|it| Some(*it) != *indexed) {
                match store.index_vectors(signature).await {
                    Err(error) if error.is_unavailable() => return Err(error.into()),
                    Err(error) => tracing::warn!(
                        "memory is searched exactly, with no index: {error}. If pgvector is to be used, have a \
                         superuser run `CREATE EXTENSION vector` in this database, and restart"
                    ),
                    Ok(_) => {}
                }
                *indexed = Some(signature);
            }
            let Some((user, shelf)) = store.shelf_to_embed(&self.current()?, &capped).await? else {
                return Ok(());
            };
            match self.embed_batch(&user, &[shelf]).await {
                Err(EmbedError::Capped(_)) => capped.push(user),
                embedded => _ = embedded?,
            }
        }
    }
}
