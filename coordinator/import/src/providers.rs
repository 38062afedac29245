//! Where the model providers that other programs know by name are.

use longarm_models::PROVIDERS;

use crate::{
    document::Key,
    values::{self, Block},
    variables,
};

pub(crate) const OLLAMA: &str = "http://localhost:11434/v1";
const OTHERS: [(&str, &str); 4] = [
    ("mistral", "https://api.mistral.ai/v1"),
    ("xai", "https://api.x.ai/v1"),
    ("gateway", "https://ai-gateway.vercel.sh/v1"),
    ("ollama", OLLAMA),
];

/// Says which API a model speaks and where: at `url` if that is given, and else at `provider`'s own address.
pub(crate) fn place(model: &mut Block, provider: &str, url: &Key<'_>) -> Result<(), &'static str> {
    let provider = if provider == "google" { "gemini" } else { provider };
    model.put("api", if provider == "anthropic" { "anthropic" } else { "openai-chat" });
    if url.is_given() {
        if provider == "gemini" {
            return Err("longarm does not speak Google's own API. Name an OpenAI-compatible address");
        }
        let read = if provider == "ollama" { with_version } else { values::text };
        return model.take("base_url", url, read).then_some(()).ok_or("its address is not text");
    }
    // These two are implied by `api`, and their usual variables may move them.
    if !matches!(provider, "anthropic" | "openai") {
        let mut known = PROVIDERS.iter().map(|it| (it.name, it.url)).chain(OTHERS);
        let found = known.find(|(name, _)| name.eq_ignore_ascii_case(provider));
        model.put("base_url", found.ok_or("its provider's address is not known, and it gives none")?.1);
    }
    Ok(())
}

/// Ollama's own clients are given its root, and its OpenAI-compatible API is below that.
fn with_version(key: &Key<'_>) -> Option<serde_json::Value> {
    let url = variables::required(&key.text()?);
    Some(format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1")).into())
}
