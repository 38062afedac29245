//! The settings under `models`.

use std::{collections::BTreeMap, fmt};

use longarm_config::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Usage;

/// Models by the name that a conversation may ask for. One that names none gets `default`.
pub type ModelsConfig = BTreeMap<String, ModelConfig>;

/// One model, and how to reach it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    /// The API that the server speaks. Absent: the provider's own for OpenAI and Anthropic, and
    /// `openai-chat` for any other server.
    pub api: Option<Api>,
    /// The API's address, such as `http://127.0.0.1:11434/v1`. Absent: that of the provider whose key
    /// variable is set, else a running Ollama.
    pub base_url: Option<String>,
    /// The key, best given as `${VARIABLE}`. Absent: the provider's usual variable, if `base_url` is
    /// that provider's.
    pub api_key: Option<Secret>,
    /// The model's name at the provider. Absent: a default for known providers, else the first that
    /// the server lists.
    pub model: Option<String>,
    /// The size of the model's context window, in tokens.
    pub context_tokens: Option<u32>,
    /// The most tokens in one reply. Absent: the server's limit; with `anthropic`, 32000 or a quarter
    /// of `context_tokens` if that is less.
    pub max_output_tokens: Option<u32>,
    /// How hard the model thinks, in the provider's words, such as `low` or `high`.
    pub reasoning_effort: Option<String>,
    /// Whether the model is sent images. Absent: yes for Anthropic, OpenAI and Gemini.
    pub supports_vision: Option<bool>,
    /// What a million tokens cost.
    pub price: Option<Price>,
    /// Seconds that the server may stay silent before a request counts as failed.
    pub timeout: u64,
    /// How many times a request is sent again after a failure that may pass.
    pub retries: u32,
    /// Headers added to every request.
    pub headers: BTreeMap<String, Secret>,
    /// Fields added to every request's body, such as `temperature`. A null removes a field.
    pub extra_body: Map<String, Value>,
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self {
            api: None,
            base_url: None,
            api_key: None,
            model: None,
            context_tokens: None,
            max_output_tokens: None,
            reasoning_effort: None,
            supports_vision: None,
            price: None,
            timeout: 300,
            retries: 3,
            headers: BTreeMap::new(),
            extra_body: Map::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
}

impl fmt::Display for Api {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::OpenaiChat => "openai-chat",
            Self::OpenaiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
        })
    }
}

/// What a million tokens cost, in dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Price {
    /// For the prompt.
    pub input: f64,
    /// For the reply, thinking included.
    pub output: f64,
    /// For the part of a prompt that is read from the provider's cache. Absent: as `input`.
    pub cached_input: Option<f64>,
    /// For the part of a prompt that is written to the provider's cache. Absent: as `input`.
    pub cache_write: Option<f64>,
}

impl Price {
    pub(crate) fn of(&self, usage: &Usage) -> f64 {
        let fresh =
            usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let parts = [
            (fresh, self.input),
            (usage.cached_tokens, self.cached_input.unwrap_or(self.input)),
            (usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_are_charged_once_at_their_own_price() {
        let price = Price { input: 2.0, output: 10.0, cached_input: Some(0.5), cache_write: None };
        let usage = Usage {
            input_tokens: 4_000_000,
            cached_tokens: 2_000_000,
            cache_write_tokens: 1_000_000,
            output_tokens: 500_000,
        };
        assert_eq!(price.of(&usage), 2.0 + 1.0 + 2.0 + 5.0);
    }
}
