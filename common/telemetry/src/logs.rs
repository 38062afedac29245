//! Logs on standard error, as text or as one JSON object a line.

use std::{
    fmt,
    io::{IsTerminal, Write},
};

use serde_json::{Map, Value};
use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
    level_filters::LevelFilter,
};
use tracing_subscriber::{
    Layer,
    filter::{ParseError, Targets},
    fmt::{
        format::Writer,
        time::{FormatTime, SystemTime},
    },
    layer,
    prelude::*,
};

use crate::{Context, settings::variable};

/// The variable that chooses what is logged, such as `debug` or `info,longarm_fleet=trace`.
pub const FILTER_VARIABLE: &str = "LONGARM_LOG";
/// The variable that chooses between `text` and `json`.
pub const FORMAT_VARIABLE: &str = "LONGARM_LOG_FORMAT";

/// The target of the line that holds the error which a server ends with.
const EXIT_TARGET: &str = "longarm::exit";

fn format() -> String {
    variable(FORMAT_VARIABLE).unwrap_or("text".into()).to_ascii_lowercase()
}

/// Writes the error that a server ends with, if its log is JSON, and returns whether it did. It needs no set-up,
/// and no filter hides it.
pub fn log_exit_error(error: &str) -> bool {
    let json = format() == "json";
    if json {
        let mut line = Line::new(Level::ERROR, EXIT_TARGET, None);
        line.add("message", error);
        line.write();
    }
    json
}

/// A log in which each line from [`log_exit_error`] reads as it would in a text log.
pub fn with_plain_exit_errors(log: &str) -> String {
    let plain = |line: &str| {
        let line = serde_json::from_str::<Value>(line).ok().filter(|line| line["target"] == EXIT_TARGET)?;
        Some(format!("error: {}\n", line["message"].as_str()?))
    };
    log.lines().map(|line| plain(line).unwrap_or_else(|| format!("{line}\n"))).collect()
}

/// Returns whether the lines are JSON.
pub(crate) fn start() -> bool {
    let filter = filter(&variable(FILTER_VARIABLE).unwrap_or_default());
    let format = format();
    let json = format == "json";
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let text = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(colour)
        .with_target(false)
        // A closed standard error must not turn a log line into a panic.
        .log_internal_errors(false);
    let lines = if json { JsonLines.boxed() } else { text.boxed() };
    let targets = filter.as_ref().map_or_else(|_| longarm_at(LevelFilter::INFO), Clone::clone);
    let _ = tracing_subscriber::registry().with(lines).with(targets).try_init();
    if let Err(error) = filter {
        tracing::warn!("{FILTER_VARIABLE} is ignored: {error}");
    }
    if !json && format != "text" {
        tracing::warn!("{FORMAT_VARIABLE} is ignored: it is {format:?}, and must be `text` or `json`");
    }
    json
}

struct JsonLines;

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let about = event.metadata();
        let mut line = Line::new(*about.level(), about.target(), crate::current());
        event.record(&mut line);
        line.write();
    }
}

pub(crate) struct Line(Map<String, Value>);

impl Line {
    pub fn new(level: Level, target: &str, context: Option<Context>) -> Self {
        let (mut line, mut now) = (Self(Map::new()), String::new());
        let _ = SystemTime.format_time(&mut Writer::new(&mut now));
        line.add("timestamp", now);
        line.add("level", level.as_str());
        line.add("target", target);
        if let Some(context) = context {
            line.add("trace_id", context.trace.to_string());
            line.add("span_id", context.span.to_string());
        }
        line
    }

    /// The first value of a key stands, so no field can replace the time or the ids.
    pub fn add(&mut self, key: &str, value: impl Into<Value>) {
        self.0.entry(key).or_insert(value.into());
    }

    /// One write, since the local executor shares its coordinator's standard error.
    pub fn write(self) {
        let line = format!("{}\n", Value::Object(self.0));
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field.name(), value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field.name(), value);
    }
}

fn filter(text: &str) -> Result<Targets, ParseError> {
    let asked: Targets = if text.trim().is_empty() { "info" } else { text.trim() }.parse()?;
    Ok(longarm_at(asked.default_level().unwrap_or(LevelFilter::INFO)).with_targets(asked))
}

/// A bare level applies to longarm alone: at `debug`, libraries print requests with their credentials.
fn longarm_at(level: LevelFilter) -> Targets {
    Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        // It warns twice for each connection that an outage closes, which the store reports once.
        .with_target("deadpool", level.min(LevelFilter::ERROR))
        // It reports every mistake and hang-up of an MCP peer, quoting what the peer sent.
        .with_target("rmcp", LevelFilter::OFF)
        .with_target("longarm", level)
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::filter;

    #[test]
    fn a_bare_level_leaves_libraries_quiet_unless_they_are_named() {
        let targets = filter("debug,h2=trace").unwrap();
        assert!(targets.would_enable("longarm_fleet::links", &Level::DEBUG));
        assert!(targets.would_enable("h2::codec", &Level::TRACE));
        assert!(!targets.would_enable("hyper", &Level::INFO));
    }

    #[test]
    fn the_default_is_info() {
        let targets = filter("").unwrap();
        assert!(targets.would_enable("longarm", &Level::INFO));
        assert!(!targets.would_enable("longarm", &Level::DEBUG));
    }
}
