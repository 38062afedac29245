//! Embedders for tests: a stand-in for `POST /v1/embeddings`, and the real model from its hub.

use std::sync::Arc;

use anyhow::Result;
use axum::{Json, Router, routing::post};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};

use crate::{CoordinatorBuilder, peers};

/// Dropping it closes its port.
pub struct ScriptedEmbedder {
    port: u16,
    seen: Arc<Mutex<Vec<(String, String)>>>,
    _server: JoinSet<std::io::Result<()>>,
}

impl ScriptedEmbedder {
    /// `embed` is given the model's name and one text. Vectors are sent last first, as the API allows.
    pub async fn start(embed: impl Fn(&str, &str) -> Vec<f32> + Send + Sync + 'static) -> Result<Self> {
        let (seen, embed) = (Arc::<Mutex<Vec<_>>>::default(), Arc::new(embed));
        let record = seen.clone();
        let answer = move |Json(request): Json<Value>| async move {
            let model = request["model"].as_str().unwrap_or_default();
            let texts: Vec<_> =
                request["input"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
            let pairs = texts.iter().map(|text| (model.to_owned(), (*text).to_owned()));
            record.lock().extend(pairs);
            let item =
                |(index, text): (usize, &&str)| json!({"index": index, "embedding": embed(model, text)});
            let data: Vec<_> = texts.iter().enumerate().rev().map(item).collect();
            Json(json!({"data": data, "usage": {"prompt_tokens": texts.len()}}))
        };
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (port, mut server) = (listener.local_addr()?.port(), JoinSet::new());
        server
            .spawn(axum::serve(listener, Router::new().route("/v1/embeddings", post(answer))).into_future());
        Ok(Self { port, seen, _server: server })
    }

    /// Settings that make this the embedder.
    pub fn config(&self, model: &str) -> Value {
        json!({"models": {"embedding": {"base_url": format!("http://127.0.0.1:{}/v1", self.port), "model": model}}})
    }

    /// The texts that a model was given.
    pub fn seen(&self, model: &str) -> Vec<String> {
        let seen = self.seen.lock();
        seen.iter().filter(|it| it.0 == model).map(|it| it.1.clone()).collect()
    }
}

impl CoordinatorBuilder {
    /// Lets it fetch the default embedding model from Hugging Face, into a cache that later runs find again.
    pub fn real_embedder(self) -> Result<Self> {
        let wanted = |name: &str| {
            name.starts_with("SSL_CERT_") || name == "HF_ENDPOINT" || name.to_lowercase().ends_with("_proxy")
        };
        let network = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(wanted));
        let builder = self.command(|command| command.env_remove("HF_HUB_OFFLINE").envs(network));
        Ok(builder.env("HF_HOME", peers::cache()?.join("huggingface")))
    }
}
