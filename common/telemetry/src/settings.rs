//! The `OTEL_*` variables that the OpenTelemetry library does not read, or reads otherwise than the standard.

use opentelemetry::KeyValue;
use opentelemetry_sdk::{
    Resource,
    trace::{IdGenerator, RandomIdGenerator},
};
use percent_encoding::percent_decode_str;

use crate::{FILTER_VARIABLE, FORMAT_VARIABLE};

pub(crate) const COORDINATOR: &str = "longarm";
const SERVICE_NAME: &str = "OTEL_SERVICE_NAME";
const RESOURCE: &str = "OTEL_RESOURCE_ATTRIBUTES";
const CAPTURE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";

/// Compose and systemd pass an empty value for a variable that was not set.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(crate) struct Setting {
    pub name: String,
    pub value: String,
}

/// A setting of the exporter, such as `ENDPOINT`: the one for traces, else the one for all signals.
pub(crate) fn otlp(key: &str) -> Option<Setting> {
    let names = [format!("OTEL_EXPORTER_OTLP_TRACES_{key}"), format!("OTEL_EXPORTER_OTLP_{key}")];
    names.into_iter().find_map(|name| Some(Setting { value: variable(&name)?, name }))
}

pub(crate) fn captures_content() -> bool {
    let mode = variable(CAPTURE).unwrap_or_default().to_ascii_lowercase();
    matches!(mode.as_str(), "true" | "span_only" | "span_and_event")
}

/// Reads `a=1,b=2`, whose values may be percent-encoded.
fn pairs(list: &str) -> impl Iterator<Item = (String, String)> {
    let pairs = list.split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| (key.trim().into(), percent_decode_str(value.trim()).decode_utf8_lossy().into()))
}

fn service_name(usual: &str) -> String {
    let among_attributes = || Some(pairs(&variable(RESOURCE)?).find(|(key, _)| key == "service.name")?.1);
    variable(SERVICE_NAME).or_else(among_attributes).unwrap_or(usual.into())
}

pub(crate) fn resource(service: &str) -> Resource {
    let given = variable(RESOURCE).unwrap_or_default();
    Resource::builder()
        .with_attributes([
            KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
            KeyValue::new("service.instance.id", RandomIdGenerator::default().new_trace_id().to_string()),
            KeyValue::new("process.pid", i64::from(std::process::id())),
        ])
        .with_attributes(pairs(&given).map(|(key, value)| KeyValue::new(key, value)))
        .with_service_name(service_name(service))
        .build()
}

/// Whether a variable holds the credentials for a receiver.
pub fn is_secret_variable(name: &str) -> bool {
    name.starts_with("OTEL_") && name.ends_with("_HEADERS")
}

/// The credentials that are sent to the receiver, for masking.
pub fn secrets() -> Vec<String> {
    let lists = own_variables().filter(|(name, _)| is_secret_variable(name));
    lists.flat_map(|(_, list)| credentials(&list)).collect()
}

/// A token is as secret without the `Bearer` in front of it. A header such as `x-dataset=production` is none, and
/// masking it would hide an ordinary word from the model.
fn credentials(headers: &str) -> Vec<String> {
    let is_credential = |(name, value): &(String, String)| {
        let name = name.to_ascii_lowercase();
        value.len() >= 20 || ["auth", "key", "token", "secret", "pass"].iter().any(|word| name.contains(word))
    };
    let values = pairs(headers).filter(is_credential);
    values.filter_map(|(_, value)| Some(value.rsplit(' ').next()?.to_owned())).collect()
}

/// What makes a coordinator's own executor log and trace as the coordinator does, under a name of its own.
pub fn variables_for_executor() -> Vec<(String, String)> {
    let is_passed = |name: &str| {
        (name.starts_with("OTEL_") && name != SERVICE_NAME)
            || [FILTER_VARIABLE, FORMAT_VARIABLE].contains(&name)
    };
    let name = (SERVICE_NAME.into(), format!("{}-executor", service_name(COORDINATOR)));
    let name = Some(name).filter(|_| variable(SERVICE_NAME).or_else(|| variable(RESOURCE)).is_some());
    own_variables().filter(|(name, _)| is_passed(name)).chain(name).collect()
}

fn own_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_headers_token_is_a_secret_by_itself() {
        let headers = "Authorization=Basic%20dXNlcjpwYXNz== , x-key=k-1,stray,x-dataset=production";
        assert_eq!(credentials(headers), ["dXNlcjpwYXNz==", "k-1"]);
    }
}
