//! Spans. Where traces are off, each is an empty option and nothing is formatted.

use std::{fmt::Display, time::SystemTime};

use opentelemetry::{
    InstrumentationScope, KeyValue, SpanId, StringValue, TraceId, Value,
    trace::{SpanKind, Status, TraceContextExt},
};
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator, SamplingDecision, SpanData};

use crate::{Context, SPAN_TARGET, TRACER, Tracer, content, current, logs::Line};

/// It ends when it is dropped. Give it no text that a person or a model wrote, except through [`Self::content`].
#[must_use]
#[derive(Default)]
pub struct Span {
    context: Option<Context>,
    record: Option<Box<Record>>,
}

struct Record {
    tracer: &'static Tracer,
    parent: Option<Context>,
    kind: SpanKind,
    name: String,
    began: SystemTime,
    attributes: Vec<KeyValue>,
    /// Exported, and never logged.
    content: Vec<KeyValue>,
    failed: bool,
}

/// The span of work that is a row, such as a turn. Its ids follow from the row's, so each process that takes
/// the work up continues the same span, and the one that finishes the work reports it.
#[derive(Clone, Copy)]
pub struct Lasting {
    parent: Option<Context>,
    context: Option<Context>,
}

impl Lasting {
    /// `what` tells apart things of different kinds that share an `id`.
    pub fn of(what: &str, id: u128, parent: Option<Context>) -> Self {
        let place = |tracer: &Tracer| {
            let (trace, span) = derive(what, id);
            tracer.place(parent, trace, span)
        };
        Self { parent, context: TRACER.get().map(place) }
    }

    pub fn context(self) -> Option<Context> {
        self.context
    }

    /// The span itself, once the work is over.
    pub fn ended(self, name: impl Display, began: SystemTime) -> Span {
        let (Some(tracer), Some(context)) = (TRACER.get(), self.context) else { return Span::default() };
        tracer.span(context, self.parent, SpanKind::Internal, &name, began)
    }
}

/// Replicas of different releases must agree on these. Samplers need the trace id's low half to be uniform,
/// which a UUID's is not.
fn derive(what: &str, id: u128) -> (TraceId, SpanId) {
    let mix = |state: u64, word: u64| {
        let word = (state ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ (word >> 31)
    };
    let hash =
        |seed| what.bytes().map(u64::from).chain([(id >> 64) as u64, id as u64]).fold(seed, mix).max(1);
    (((u128::from(hash(1 << 32)) << 64) | u128::from(hash(2 << 32))).into(), hash(3 << 32).into())
}

impl Tracer {
    /// `trace` is used if there is no parent. Every standard sampler decides by the parent and the trace alone.
    fn place(&self, parent: Option<Context>, trace: TraceId, span: SpanId) -> Context {
        let trace = parent.map_or(trace, |parent| parent.trace);
        let above = parent.map(|it| opentelemetry::Context::new().with_remote_span_context(it.in_full(true)));
        let choice = self.sampler.should_sample(above.as_ref(), trace, "", &SpanKind::Internal, &[], &[]);
        Context { trace, span, sampled: choice.decision == SamplingDecision::RecordAndSample }
    }

    fn span(
        &'static self,
        context: Context,
        parent: Option<Context>,
        kind: SpanKind,
        name: &dyn Display,
        began: SystemTime,
    ) -> Span {
        let record = || {
            let (name, attributes, content) = (name.to_string(), Vec::new(), Vec::new());
            Box::new(Record { tracer: self, parent, kind, name, began, attributes, content, failed: false })
        };
        let is_read = self.logs_spans || (context.sampled && self.export.is_some());
        Span { context: Some(context), record: is_read.then(record) }
    }
}

impl Span {
    /// Starts a span under the [`current`] one.
    pub fn start(kind: SpanKind, name: impl Display) -> Self {
        Self::under(current(), kind, name)
    }

    /// With no parent, it starts a trace.
    pub fn under(parent: Option<Context>, kind: SpanKind, name: impl Display) -> Self {
        let Some(tracer) = TRACER.get() else { return Self::default() };
        let random = RandomIdGenerator::default();
        let context = tracer.place(parent, random.new_trace_id(), random.new_span_id());
        tracer.span(context, parent, kind, &name, SystemTime::now())
    }

    pub fn context(&self) -> Option<Context> {
        self.context
    }

    /// Whether anything will read its attributes.
    pub fn is_recording(&self) -> bool {
        self.record.is_some()
    }

    /// Whether it will be exported, and the operator has asked for what people and models wrote.
    pub fn takes_content(&self) -> bool {
        self.context.is_some_and(|context| context.sampled)
            && self.record.as_ref().is_some_and(|it| it.tracer.captures_content && it.tracer.export.is_some())
    }

    /// For a flag, a number or a fixed word.
    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        if let Some(record) = &mut self.record {
            record.attributes.push(KeyValue::new(key, value));
        }
    }

    pub fn count(&mut self, key: &'static str, count: u64) {
        self.set(key, i64::try_from(count).unwrap_or(i64::MAX));
    }

    /// For a name or an id.
    pub fn text(&mut self, key: &'static str, text: impl Display) {
        if self.is_recording() {
            self.set(key, text.to_string());
        }
    }

    pub fn list(&mut self, key: &'static str, words: &[&'static str]) {
        if self.is_recording() {
            self.set(key, Value::Array(Vec::from_iter(words.iter().copied().map(StringValue::from)).into()));
        }
    }

    /// Adds what people or models wrote, as JSON of a bounded size. Secrets must have been masked in it.
    pub fn content(&mut self, key: &'static str, value: serde_json::Value) {
        if self.takes_content()
            && let Some(record) = &mut self.record
        {
            record.content.push(KeyValue::new(key, content::encode(value)));
        }
    }

    /// `kind` is one of a few words. An error's own text may quote anything, so it has no place here.
    pub fn fail(&mut self, kind: impl Display) {
        self.text("error.type", kind);
        self.record.iter_mut().for_each(|record| record.failed = true);
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        if let (Some(context), Some(record)) = (self.context, self.record.take()) {
            record.end(context);
        }
    }
}

impl Record {
    fn end(self, context: Context) {
        let ended = SystemTime::now();
        let began = self.began.min(ended);
        if self.tracer.logs_spans {
            self.log(context, ended.duration_since(began).unwrap_or_default().as_secs_f64());
        }
        let Some(export) = self.tracer.export.as_ref().filter(|_| context.sampled) else { return };
        let Self { parent, kind, name, mut attributes, content, failed, .. } = self;
        attributes.extend(content);
        export.send(SpanData {
            span_context: context.in_full(false),
            parent_span_id: parent.map_or(SpanId::INVALID, |parent| parent.span),
            parent_span_is_remote: parent.is_some() && kind == SpanKind::Server,
            span_kind: kind,
            name: name.into(),
            start_time: began,
            end_time: ended,
            attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: if failed { Status::error("") } else { Status::Unset },
            instrumentation_scope: InstrumentationScope::builder("longarm")
                .with_version(env!("CARGO_PKG_VERSION"))
                .build(),
        });
    }

    fn log(&self, context: Context, seconds: f64) {
        let mut line = Line::new(tracing::Level::INFO, SPAN_TARGET, Some(context));
        line.add("message", self.name.as_str());
        line.add("seconds", (seconds * 1e6).round() / 1e6);
        for KeyValue { key, value, .. } in &self.attributes {
            match value {
                Value::Bool(flag) => line.add(key.as_str(), *flag),
                Value::I64(number) => line.add(key.as_str(), *number),
                Value::F64(number) => line.add(key.as_str(), *number),
                other => line.add(key.as_str(), other.to_string()),
            }
        }
        line.write();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use opentelemetry_sdk::trace::Sampler;

    use super::*;

    /// Like the ids of rows that are made one after another.
    fn ids() -> impl Iterator<Item = u128> {
        (0..4000).map(|number| 0x0199_0000_0000_7000_8000_0000_0000_0000 + number)
    }

    #[test]
    fn a_ratio_samples_its_share_of_derived_traces_and_each_trace_whole() {
        let sampler = Box::new(Sampler::TraceIdRatioBased(0.25));
        let tracer = Tracer { sampler, export: None, logs_spans: false, captures_content: false };
        let sampled = ids().filter(|id| {
            let ((trace, span), (unused, below)) = (derive("turn", *id), derive("call", *id));
            let root = tracer.place(None, trace, span);
            let child = tracer.place(Some(root), unused, below);
            assert_eq!((child.trace, child.sampled), (root.trace, root.sampled));
            root.sampled
        });
        assert!((900..1100).contains(&sampled.count()));
    }

    #[test]
    fn rows_of_different_kinds_or_ids_get_different_spans() {
        let spans = ids().flat_map(|id| ["turn", "call", "run"].map(|what| derive(what, id).1));
        assert_eq!(HashSet::<_>::from_iter(spans).len(), 12_000);
    }

    #[test]
    fn with_traces_off_a_span_formats_nothing() {
        let never = std::fmt::from_fn(|_| panic!("it was formatted"));
        let mut span = Span::start(SpanKind::Internal, &never);
        span.text("key", &never);
        assert_eq!((span.context(), Lasting::of("turn", 1, None).context()), (None, None));
    }
}
