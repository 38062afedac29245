//! Bumblebee's three models, which share one server.

use super::Layers;
use crate::{
    document::Key,
    providers,
    reader::Reader,
    values::{self, Block},
};

pub(super) fn read(reader: &mut Reader<'_>, layers: &Layers<'_>) {
    if let Some(model) = deliberate(layers) {
        reader.set_block(&["models", "default"], model);
    }
    let (name, always) =
        (layers.any(&["cognition.reflex_model", "models.reflex"]), layers.at("cognition.always_deliberate"));
    if always.flag() == Some(true) {
        name.leave("`always_deliberate` leaves it unused");
        reader.built_in(&always, "no models.reflex");
    } else if let Some(model) = chat(layers, &name) {
        reader.set_block(&["models", "reflex"], model);
    }
    let tokens = layers.at("cognition.reflex_max_tokens");
    reader.set("cognition.reflex.max_output_tokens", &tokens, values::count);
    if let Some(model) = served(layers, &layers.at("models.embedding")) {
        reader.set_block(&["models", "embedding"], model);
    }
    for layer in &layers.0 {
        layer.leave_all(&[
            ("ollama inference", "it is not needed for the models that were carried over"),
            ("cognition.thinking_mode cognition.thinking_budget", "set a model's `reasoning_effort` instead"),
            (
                "inference.pass_num_ctx",
                "longarm cannot set Ollama's window. Set OLLAMA_CONTEXT_LENGTH for Ollama",
            ),
        ]);
    }
}

pub(super) fn deliberate(layers: &Layers<'_>) -> Option<Block> {
    let mut model = chat(layers, &layers.any(&["cognition.deliberate_model", "models.deliberate"]))?;
    model.take("max_output_tokens", &layers.at("cognition.deliberate_max_tokens"), values::count);
    Some(model)
}

fn chat(layers: &Layers<'_>, name: &Key<'_>) -> Option<Block> {
    let mut model = served(layers, name)?;
    model.take("context_tokens", &layers.at("cognition.max_context_tokens"), values::count);
    model.take("extra_body.temperature", &layers.at("cognition.temperature"), values::number);
    Some(model)
}

fn served(layers: &Layers<'_>, name: &Key<'_>) -> Option<Block> {
    let mut model = Block::default();
    let (gateway, provider) = (layers.at("inference.base_url"), layers.at("inference.provider"));
    let is_gateway = gateway.is_given() && provider.text().is_none_or(|provider| provider != "local");
    let url = if is_gateway { gateway } else { layers.at("ollama.base_url") };
    providers::place(&mut model, "ollama", &url).map_err(|why| name.leave(why)).ok()?;
    if is_gateway {
        model.take("api_key", &layers.at("inference.api_key_env"), values::secret_in);
    }
    let timeout = layers.at(if is_gateway { "inference.timeout" } else { "ollama.timeout" });
    let is_named = model.take("model", name, values::prose);
    model.take("timeout", &timeout, values::count);
    model.take("retries", &layers.at("ollama.retry_attempts"), values::whole);
    is_named.then_some(model)
}
