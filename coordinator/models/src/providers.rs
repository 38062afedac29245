//! The hosted providers that are found by their usual environment variables.

use std::collections::BTreeMap;

use longarm_config::Secret;

use crate::Api;

/// The variables that hold providers' keys, in the order in which they are tried.
pub const KEY_VARIABLES: &[&str] = &[ANTHROPIC.key, OPENAI.key, GEMINI.key, DEEPSEEK.key, OPENROUTER.key];

pub const PROVIDERS: [&Provider; 5] = [&ANTHROPIC, &OPENAI, &GEMINI, &DEEPSEEK, &OPENROUTER];

pub(crate) const OLLAMA_HOST: &str = "OLLAMA_HOST";

#[derive(Debug, PartialEq)]
pub struct Provider {
    pub name: &'static str,
    /// Its `gen_ai.provider.name` in traces.
    pub id: &'static str,
    pub key: &'static str,
    /// The variable that moves it, and its key, to another address.
    pub url_variable: &'static str,
    pub url: &'static str,
    pub api: Api,
    pub model: &'static str,
    pub vision: bool,
}

pub(crate) const ANTHROPIC: Provider = Provider {
    name: "Anthropic",
    id: "anthropic",
    key: "ANTHROPIC_API_KEY",
    url_variable: "ANTHROPIC_BASE_URL",
    url: "https://api.anthropic.com/v1",
    api: Api::Anthropic,
    model: "claude-sonnet-5-6",
    vision: true,
};
pub(crate) const OPENAI: Provider = Provider {
    name: "OpenAI",
    id: "openai",
    key: "OPENAI_API_KEY",
    url_variable: "OPENAI_BASE_URL",
    url: "https://api.openai.com/v1",
    api: Api::OpenaiResponses,
    model: "gpt-6.2-sol",
    vision: true,
};
pub(crate) const GEMINI: Provider = Provider {
    name: "Gemini",
    id: "gcp.gemini",
    key: "GEMINI_API_KEY",
    url_variable: "GEMINI_BASE_URL",
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
    api: Api::OpenaiChat,
    model: "gemini-flash-latest",
    vision: true,
};
pub(crate) const DEEPSEEK: Provider = Provider {
    name: "DeepSeek",
    id: "deepseek",
    key: "DEEPSEEK_API_KEY",
    url_variable: "DEEPSEEK_BASE_URL",
    url: "https://api.deepseek.com",
    api: Api::OpenaiChat,
    model: "deepseek-flash",
    vision: false,
};
const OPENROUTER: Provider = Provider {
    name: "OpenRouter",
    id: "openrouter",
    key: "OPENROUTER_API_KEY",
    url_variable: "OPENROUTER_BASE_URL",
    url: "https://openrouter.ai/api/v1",
    api: Api::OpenaiChat,
    model: "openrouter/auto",
    vision: false,
};

impl Provider {
    /// The provider whose own server `url` is on.
    pub fn at(url: &reqwest::Url) -> Option<&'static Self> {
        let is_at = |known: reqwest::Url| known.origin() == url.origin();
        PROVIDERS.into_iter().find(|provider| provider.url.parse().is_ok_and(is_at))
    }

    /// The provider that an API is named after.
    pub fn of(api: Api) -> &'static Self {
        match api {
            Api::Anthropic => &ANTHROPIC,
            Api::OpenaiChat | Api::OpenaiResponses => &OPENAI,
        }
    }
}

/// The variables that concern models, as they were at the start. Empty ones count as unset.
pub(crate) struct Environment(BTreeMap<&'static str, Secret>);

impl Environment {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let names = PROVIDERS.iter().flat_map(|it| [it.key, it.url_variable]).chain([OLLAMA_HOST]);
        let values = names.filter_map(|name| Some((name, Secret::new(variable(name)?.trim()))));
        Self(values.filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(Secret::expose)
    }

    /// The first provider whose key is set.
    pub fn provider(&self) -> Option<&'static Provider> {
        PROVIDERS.into_iter().find(|provider| self.get(provider.key).is_some())
    }
}
