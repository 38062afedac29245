//! The settings under `memory`.

use std::{num::NonZeroU32, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is remembered, and how it is searched.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryConfig {
    /// What turns text into vectors, for search by meaning.
    pub embedder: EmbedderConfig,
    /// Summaries of conversations that have gone quiet.
    pub episodes: EpisodesConfig,
    /// The most items of one kind, such as keys or journal entries, that a user has in one scope.
    pub max_items: NonZeroU32,
    /// The most bytes in an indexed text. A message is remembered up to this length too.
    pub max_text_bytes: NonZeroU32,
    /// The most bytes in a `MEMORY.md`, a section of knowledge, a journal entry or a state value.
    pub max_item_bytes: NonZeroU32,
    /// How many versions of each item are kept.
    pub max_versions: NonZeroU32,
    /// How many bytes of knowledge the prompt holds. Further sections are named, and found by search.
    pub knowledge_in_prompt: u32,
}

impl Default for MemoryConfig {
    fn default() -> Self {
        Self {
            embedder: EmbedderConfig::default(),
            episodes: EpisodesConfig::default(),
            max_items: positive(20_000),
            max_text_bytes: positive(1 << 20),
            max_item_bytes: positive(64 << 10),
            max_versions: positive(100),
            knowledge_in_prompt: 4000,
        }
    }
}

/// The model runs in this process, unless `models.embedding` names an endpoint.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EmbedderConfig {
    /// With `false`, search is by full text alone.
    pub enabled: bool,
    /// A BERT sentence model on Hugging Face, with safetensors weights. It is fetched when first needed.
    pub model: String,
    /// A folder with `config.json`, `tokenizer.json` and `model.safetensors`, in place of `model`. A relative
    /// path starts in the home folder.
    pub folder: Option<PathBuf>,
    /// Put before each query, for models that were trained so, such as `query: ` for E5.
    pub query_prefix: String,
    /// Put before each passage, such as `passage: ` for E5.
    pub passage_prefix: String,
    /// Seconds without use after which the model is dropped from memory.
    pub unload_after: u32,
    /// Seconds that a search waits for the embedder before it answers with what it has.
    pub wait: NonZeroU32,
    /// Seconds that a search waits for `models.embedding` to answer, before it goes by full text alone.
    pub endpoint_wait: NonZeroU32,
    /// The lowest cosine at which a passage is a hit with no word in common.
    pub min_similarity: f32,
}

impl Default for EmbedderConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            model: "sentence-transformers/all-MiniLM-L6-v2".into(),
            folder: None,
            query_prefix: String::new(),
            passage_prefix: String::new(),
            unload_after: 300,
            wait: positive(60),
            endpoint_wait: positive(5),
            min_similarity: 0.1,
        }
    }
}

/// Each costs one model request, under the caps.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EpisodesConfig {
    /// With `false`, none are written. What was said is found all the same.
    pub enabled: bool,
    /// Seconds without a turn after which a conversation is summarised.
    pub quiet_after: NonZeroU32,
    /// The one of `models` that writes them. Absent: each conversation's own.
    pub model: Option<String>,
}

impl Default for EpisodesConfig {
    fn default() -> Self {
        Self { enabled: true, quiet_after: positive(1800), model: None }
    }
}

fn positive(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN)
}
