//! The span and the counts of one request to a model, with all its tries.

use std::time::Instant;

use longarm_models::{Fault, Model, ModelError, Reply, Request, Stop, Usage};
use longarm_telemetry::{
    Span, SpanKind,
    metrics::{Counter, Timer},
};

use super::{OPERATION, OUTCOME, content, describe_scope};
use crate::{Registry, Scope};

static REQUESTS: Counter<2> =
    Counter::new("longarm_model_requests_total", "Requests to models that ended.", ["model", "outcome"]);
static ERRORS: Counter<2> = Counter::new(
    "longarm_model_errors_total",
    "Requests that failed after their retries.",
    ["model", "error"],
);
static TOKENS: Counter<2> = Counter::new(
    "longarm_model_tokens_total",
    "Tokens used, each counted under one kind.",
    ["model", "kind"],
);
static DOLLARS: Counter<1> = Counter::new(
    "longarm_model_spend_dollars_total",
    "What requests cost, where a model has a price.",
    ["model"],
);
static DURATION: Timer<1> =
    Timer::new("longarm_model_request_duration_seconds", "Time to a whole reply, with retries.", ["model"]);
static CAPPED: Counter<0> = Counter::new(
    "longarm_model_requests_capped_total",
    "Requests that a cap on tokens or money refused.",
    [],
);

pub(super) fn start_metrics() {
    CAPPED.with([]);
}

pub fn capped() {
    CAPPED.with([]).inc();
}

pub struct Asking<'a> {
    model: &'a Model,
    span: Span,
    began: Instant,
}

impl<'a> Asking<'a> {
    pub fn chat(model: &'a Model, purpose: &str, scope: &Scope) -> Self {
        let mut this = Self::begin(model, "chat");
        describe_scope(&mut this.span, scope);
        this.span.text("longarm.purpose", purpose);
        this.span.set("gen_ai.request.stream", true);
        if let Some(most) = model.max_output_tokens() {
            this.span.count("gen_ai.request.max_tokens", most.into());
        }
        this
    }

    pub fn embeddings(model: &'a Model) -> Self {
        Self::begin(model, "embeddings")
    }

    fn begin(model: &'a Model, operation: &'static str) -> Self {
        let mut span = Span::start(SpanKind::Client, format_args!("{operation} {}", model.id()));
        span.set(OPERATION, operation);
        span.set("gen_ai.provider.name", model.provider());
        span.text("gen_ai.request.model", model.id());
        if let Some((host, port)) = model.server() {
            span.text("server.address", host);
            span.count("server.port", port.into());
        }
        Self { model, span, began: Instant::now() }
    }

    /// Adds the prompt and the reply, if the operator has asked for those.
    pub async fn capture(&mut self, registry: &Registry, request: Request<'_>, reply: Option<&Reply>) {
        if self.span.takes_content() {
            Box::pin(content::add(&mut self.span, registry, content::of_chat(request, reply))).await;
        }
    }

    /// `None` if it was cancelled.
    pub fn replied(mut self, used: &Usage, answer: Option<Result<&Reply, &ModelError>>) {
        if let Some(Ok(reply)) = answer {
            self.span.list("gen_ai.response.finish_reasons", &[finish_reason(reply)]);
        }
        self.span.count("gen_ai.usage.output_tokens", used.output_tokens);
        self.span.count("gen_ai.usage.cache_read.input_tokens", used.cached_tokens);
        self.span.count("gen_ai.usage.cache_write.input_tokens", used.cache_write_tokens);
        self.end(used, answer);
    }

    pub fn end<T>(self, used: &Usage, answer: Option<Result<T, &ModelError>>) {
        let Self { model, mut span, began } = self;
        let outcome = match answer {
            Some(Ok(_)) => "answered",
            Some(Err(error)) => {
                let kind = error.fault().map_or("_OTHER", word_for);
                ERRORS.with([model.id(), kind]).inc();
                span.fail(kind);
                "failed"
            }
            None => "cancelled",
        };
        REQUESTS.with([model.id(), outcome]).inc();
        DURATION.record([model.id()], began.elapsed());
        let Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens } = *used;
        let fresh = input_tokens.saturating_sub(cached_tokens).saturating_sub(cache_write_tokens);
        for (kind, tokens) in [
            ("input", fresh),
            ("cache_read", cached_tokens),
            ("cache_write", cache_write_tokens),
            ("output", output_tokens),
        ] {
            TOKENS.with([model.id(), kind]).inc_by(tokens as f64);
        }
        span.set(OUTCOME, outcome);
        span.count("gen_ai.usage.input_tokens", input_tokens);
        if let Some(dollars) = model.cost(used) {
            DOLLARS.with([model.id()]).inc_by(dollars.max(0.0));
            span.set("longarm.cost.dollars", dollars);
        }
    }
}

pub(super) fn finish_reason(reply: &Reply) -> &'static str {
    match reply.stop {
        Stop::End if reply.calls.is_empty() => "stop",
        Stop::End => "tool_call",
        Stop::Length => "length",
        Stop::Refusal => "content_filter",
    }
}

fn word_for(fault: Fault) -> &'static str {
    match fault {
        Fault::Unreachable => "unreachable",
        Fault::Untrusted => "untrusted",
        Fault::Silent => "timeout",
        Fault::Auth => "auth",
        Fault::Payment => "payment",
        Fault::RateLimited => "rate_limited",
        Fault::ContextOverflow => "context_overflow",
        Fault::NotFound => "not_found",
        Fault::Rejected => "rejected",
        Fault::Server => "server",
        Fault::Interrupted => "interrupted",
        Fault::Malformed => "malformed",
        Fault::TooLarge => "too_large",
    }
}
