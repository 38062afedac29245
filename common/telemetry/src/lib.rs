//! Logs, traces and metrics for both binaries.
//!
//! Spans are made by hand and not from `tracing`'s, for two reasons. A turn's span begins in one process and
//! may end in another. And log lines, which quote errors and so what people wrote, must never reach a trace.

mod content;
mod context;
mod export;
mod logs;
pub mod metrics;
mod process;
mod settings;
mod span;

use std::{
    sync::{Once, OnceLock},
    time::SystemTime,
};

pub use context::{Context, TRACEPARENT, current, within};
pub use logs::{FILTER_VARIABLE, FORMAT_VARIABLE, log_exit_error, with_plain_exit_errors};
pub use opentelemetry::trace::SpanKind;
use opentelemetry_sdk::trace::{Config, ShouldSample};
pub use settings::{is_secret_variable, secrets, variables_for_executor};
pub use span::{Lasting, Span};

/// Unset where nothing would read a span.
static TRACER: OnceLock<Tracer> = OnceLock::new();
static STARTED: OnceLock<SystemTime> = OnceLock::new();

struct Tracer {
    sampler: Box<dyn ShouldSample>,
    export: Option<export::Export>,
    /// Whether each span's end is also a line in the log.
    logs_spans: bool,
    captures_content: bool,
}

/// The target of the line that a span's end gives in a JSON log.
const SPAN_TARGET: &str = "longarm::spans";

/// Sends the coordinator's logs to standard error, and its traces wherever `OTEL_*` says. Later calls do nothing.
pub fn init() {
    init_as(settings::COORDINATOR);
}

/// As [`init`], for an executor.
pub fn init_executor() {
    init_as("longarm-executor");
}

fn init_as(service: &'static str) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        STARTED.get_or_init(SystemTime::now);
        let json = logs::start();
        let captures_content = settings::captures_content();
        let export = export::start(service, captures_content).unwrap_or_else(|error| {
            tracing::warn!("no traces are sent: {error}");
            None
        });
        if json || export.is_some() {
            let logs_spans = json && tracing::enabled!(target: SPAN_TARGET, tracing::Level::INFO);
            TRACER.get_or_init(|| Tracer {
                sampler: Config::default().sampler,
                export,
                logs_spans,
                captures_content,
            });
        }
    });
}

/// Sends the spans that are still held. Call it last: it blocks for up to two seconds, and later spans are lost.
pub fn flush() {
    if let Some(export) = TRACER.get().and_then(|tracer| tracer.export.as_ref()) {
        export.finish();
    }
}
