//! One model: sends it a request, reads the stream, and tries again where that may help.

use std::{fmt, sync::Arc, time::Duration};

use longarm_http::Retry;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use crate::{
    Fault, ModelConfig, ModelError, Reply, Request, Usage,
    endpoint::{self, Endpoint},
    failure::Failure,
    providers::Provider,
    schema::Dialect,
    window,
    wire::{self, Reader, Target},
};

/// Progress on a reply, for showing. The [`Reply`] that follows is the one to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delta<'a> {
    Text(&'a str),
    /// The try failed: discard its text. Another follows after `wait`.
    Restart {
        reason: &'a str,
        wait: Duration,
    },
}

#[derive(Clone)]
pub struct Model(Arc<Inner>);

struct Inner {
    id: String,
    endpoint: Endpoint,
    config: ModelConfig,
    /// Marks this model's replies, so that it alone is sent their native blocks.
    origin: String,
}

impl Model {
    pub(crate) fn new(id: String, endpoint: Endpoint, config: ModelConfig) -> Self {
        let origin = format!("{} {endpoint} {id}", endpoint.api);
        Self(Arc::new(Inner { id, endpoint, config, origin }))
    }

    /// Its name at the provider.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn base_url(&self) -> String {
        self.0.endpoint.base.to_string()
    }

    /// Its provider, in OpenTelemetry's words. Any other server goes by the API that it speaks.
    pub fn provider(&self) -> &'static str {
        let Endpoint { provider, api, .. } = &self.0.endpoint;
        provider.unwrap_or(Provider::of(*api)).id
    }

    /// Its server's host and port.
    pub fn server(&self) -> Option<(&str, u16)> {
        self.0.endpoint.base.host_str().zip(self.0.endpoint.base.port_or_known_default())
    }

    pub(crate) fn parts(&self) -> (&Endpoint, &ModelConfig) {
        (&self.0.endpoint, &self.0.config)
    }

    pub fn supports_vision(&self) -> bool {
        self.0.config.supports_vision.unwrap_or(self.0.endpoint.provider.is_some_and(|it| it.vision))
    }

    pub fn context_tokens(&self) -> Option<u32> {
        self.0.config.context_tokens
    }

    pub fn max_output_tokens(&self) -> Option<u32> {
        self.0.config.max_output_tokens
    }

    /// The same model, with replies of at most this many tokens.
    pub fn with_output_limit(&self, tokens: u32) -> Self {
        let Inner { id, endpoint, config, .. } = &*self.0;
        let max_output_tokens = Some(config.max_output_tokens.map_or(tokens, |own| own.min(tokens)));
        Self::new(id.clone(), endpoint.clone(), ModelConfig { max_output_tokens, ..config.clone() })
    }

    /// What `usage` cost, if the model has a `price`.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        self.0.config.price.map(|price| price.of(usage))
    }

    /// Asks for one reply. Dropping the future closes the stream, which stops the model.
    pub async fn complete(
        &self,
        request: Request<'_>,
        mut on_delta: impl FnMut(Delta<'_>) + Send,
    ) -> Result<Reply, ModelError> {
        let retry = Retry { attempts: self.0.config.retries.saturating_add(1), ..Retry::default() };
        let (mut with_native, mut whole_schemas) = (true, !request.tools.is_empty());
        let mut tries = 0;
        loop {
            tries += 1;
            // Only the body's text is kept while the model thinks. As values, it is many times the size.
            let post = self.0.endpoint.request(Method::POST, wire::of(self.0.endpoint.api).path());
            let post = post.json(&self.body(request, with_native, whole_schemas));
            let failure = match self.try_once(post, &mut |text| on_delta(Delta::Text(text))).await {
                Ok(reply) => {
                    let warning = window::warning(&self.0.endpoint, self.id(), request, &reply.usage).await;
                    return Ok(Reply { warning, ..reply });
                }
                Err(failure) => failure,
            };
            // A signature is tied to all that came before it. Once that has changed, the history is
            // only accepted without its thinking.
            let wait = if failure.stale_blocks && std::mem::take(&mut with_native)
                || failure.blames_a_schema() && std::mem::take(&mut whole_schemas)
            {
                Some(Duration::ZERO)
            } else {
                retry.delay(tries, failure.retry_after).filter(|_| failure.transient)
            };
            let Some(wait) = wait else { return Err(self.explain(&failure, tries)) };
            let reason =
                format!("the model {}: {}", failure.fault.summary(), self.0.endpoint.detail(&failure));
            on_delta(Delta::Restart { reason: &reason, wait });
            tokio::time::sleep(wait).await;
        }
    }

    /// Checks that the server answers and takes the key, without spending tokens.
    ///
    /// Listings omit aliases and some servers have none, so the model's name is not checked.
    pub async fn check(&self) -> Result<(), ModelError> {
        match self.0.endpoint.list().await {
            Err(failure) if !matches!(failure.fault, Fault::NotFound | Fault::Rejected) => {
                Err(self.explain(&failure, 1))
            }
            _ => Ok(()),
        }
    }

    fn body(&self, request: Request<'_>, with_native: bool, whole_schemas: bool) -> Value {
        let Inner { id, endpoint, config, origin } = &*self.0;
        let target = Target { model: id, provider: endpoint.provider, config };
        let steps = wire::replay(request.messages, origin, with_native, self.supports_vision());
        let dialect = if whole_schemas { Dialect::of(endpoint.api, &target) } else { Dialect::Bare };
        let mut body =
            wire::of(endpoint.api).body(&target, request.system, &dialect.declare(request.tools), &steps);
        if let Value::Object(fields) = &mut body {
            fields.extend(config.extra_body.clone());
            fields.retain(|_, value| !value.is_null());
        }
        body
    }

    async fn try_once(
        &self,
        request: RequestBuilder,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Reply, Failure> {
        let Inner { endpoint, config, origin, .. } = &*self.0;
        let api = wire::of(endpoint.api);
        let mut response = self.in_time(endpoint::send(request)).await?;
        let mut reader = Reader::new(api.decoder(), config.max_output_tokens);
        while !reader.is_done() {
            match self.in_time(async { response.chunk().await.map_err(Failure::transport) }).await {
                Ok(Some(chunk)) => reader.push(&chunk, on_text)?,
                Ok(None) => break,
                // Only the token counts are still to come, and they are not worth a second reply.
                Err(_) if reader.has_stopped() => break,
                Err(failure) => return Err(failure),
            }
        }
        reader.finish(origin, on_text)
    }

    async fn in_time<T>(&self, step: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let seconds = self.0.config.timeout;
        let silent = |_| Failure::new(Fault::Silent, format!("it sent nothing for {seconds} s"));
        tokio::time::timeout(Duration::from_secs(seconds), step).await.map_err(silent)?
    }

    fn explain(&self, failure: &Failure, tries: u32) -> ModelError {
        self.0.endpoint.explain(&format!("the model {:?}", self.id()), failure, tries)
    }
}

impl fmt::Display for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Inner { id, endpoint, .. } = &*self.0;
        write!(formatter, "{id} ({} at {endpoint})", endpoint.api)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
