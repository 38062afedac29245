//! DeerFlow's models, which are LangChain classes with their arguments. The first is the default.

use crate::{
    document::Key,
    providers,
    reader::Reader,
    values::{self, Block},
};

/// Parts of the names of classes that need a login or an API that longarm lacks.
const UNSUPPORTED: [&str; 5] = ["azure", "bedrock", "vertex", "codex", "claude_provider"];
/// Parts of classes' names, each with its provider.
const CLASSES: [(&str, &str); 8] = [
    ("anthropic", "anthropic"),
    ("deepseek", "deepseek"),
    ("ollama", "ollama"),
    ("google", "google"),
    ("mistral", "mistral"),
    ("xai", "xai"),
    ("openrouter", "openrouter"),
    ("openai", "openai"),
];

pub(super) fn read(reader: &mut Reader<'_>, models: &Key<'_>) {
    for (index, item) in models.items().iter().enumerate() {
        let mut block = match model(item) {
            Ok(block) => block,
            Err(why) => {
                item.leave(why);
                continue;
            }
        };
        let name = item.get("name").text().map(|name| own_name(&name));
        block.from.extend(name.is_some().then(|| item.get("name").origin()));
        if index == 0 {
            reader.set_block(&["models", "default"], block.clone());
        }
        match name {
            Some(name) => drop(reader.set_block(&["models", &name], block)),
            None if index > 0 => item.leave("it has no `name`"),
            None => {}
        }
    }
}

/// Some names have a special use in longarm.
fn own_name(name: &str) -> String {
    match name {
        "default" | "reflex" | "embedding" => format!("deerflow-{name}"),
        _ => name.into(),
    }
}

/// The model that a key names, if it was carried over.
pub(super) fn named(reader: &Reader<'_>, key: &Key<'_>) -> Option<String> {
    let name = own_name(&key.text()?);
    key.explain("no model of this name was carried over");
    reader.plan.settings.iter().any(|setting| setting.path == ["models", &name]).then_some(name)
}

fn model(item: &Key<'_>) -> Result<Block, &'static str> {
    let class = item.get("use").text().unwrap_or_else(|| "openai".into()).to_lowercase();
    if UNSUPPORTED.iter().any(|part| class.contains(part)) {
        return Err("longarm speaks only OpenAI's and Anthropic's APIs, with a key");
    }
    let provider = CLASSES.iter().find(|(part, _)| class.contains(part)).map(|(_, provider)| *provider);
    let mut block = Block::default();
    let url = item.any(&["base_url", "api_base", "openai_api_base", "anthropic_api_url"]);
    providers::place(&mut block, provider.unwrap_or_default(), &url)?;
    block.cite(&item.get("use"));
    let responses = item.get("use_responses_api");
    if let Some(is_on) = responses.flag().filter(|_| provider == Some("openai")) {
        block.cite(&responses).put("api", if is_on { "openai-responses" } else { "openai-chat" });
    }
    let keys = ["api_key", "openai_api_key", "anthropic_api_key", "gemini_api_key", "google_api_key"];
    block.take("api_key", &item.any(&keys), values::secret);
    if !block.take("model", &item.any(&["model", "model_name"]), values::text) {
        return Err("it has no `model`");
    }
    block.take("context_tokens", &item.any(&["context_window", "num_ctx"]), values::count);
    let tokens = ["max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict"];
    block.take("max_output_tokens", &item.any(&tokens), values::count);
    block.take("reasoning_effort", &item.get("reasoning_effort"), values::prose);
    block.take("supports_vision", &item.get("supports_vision"), values::flag);
    let timeouts = ["timeout", "request_timeout", "default_request_timeout", "read_timeout"];
    block.take("timeout", &item.any(&timeouts), values::count);
    block.take("retries", &item.get("max_retries"), values::whole);
    for header in item.get("default_headers").entries() {
        block.take(&format!("headers.{}", header.name()), &header, values::secret);
    }
    for name in ["temperature", "top_p"] {
        block.take(&format!("extra_body.{name}"), &item.get(name), values::number);
    }
    for field in item.get("extra_body").entries() {
        block.take(&format!("extra_body.{}", field.name()), &field, values::anything);
    }
    price(&mut block, &item.get("pricing"));
    item.leave_all(&[(
        "supports_thinking supports_reasoning_effort when_thinking_enabled when_thinking_disabled",
        "thinking is not switched for each message. Set the model's `reasoning_effort` or `extra_body`",
    )]);
    Ok(block)
}

fn price(block: &mut Block, pricing: &Key<'_>) {
    let currency = pricing.get("currency");
    if currency.text().is_some_and(|currency| !currency.eq_ignore_ascii_case("USD")) {
        return pricing.leave("longarm's prices are in dollars");
    }
    for (ours, theirs) in [("input", "input"), ("output", "output"), ("cached_input", "input_cache_hit")] {
        block.take(&format!("price.{ours}"), &pricing.get(&format!("{theirs}_per_million")), values::number);
    }
    if block.has("price") && currency.text().is_some() {
        block.cite(&currency);
    }
}
