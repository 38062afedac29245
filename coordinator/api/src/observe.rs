//! Each request's span and its count. Both name the route and never the path, which is whatever a client wrote.

use std::{sync::Arc, time::Instant};

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use futures_util::StreamExt;
use longarm_telemetry::{
    Context, Span, SpanKind, TRACEPARENT,
    metrics::{Counter, Timer},
    within,
};

static REQUESTS: Counter<3> = Counter::new(
    "longarm_http_requests_total",
    "HTTP requests that were answered.",
    ["method", "route", "status"],
);
static DURATION: Timer<2> = Timer::new(
    "longarm_http_request_duration_seconds",
    "Time until a reply's headers, with any wait that the request asked for.",
    ["method", "route"],
);

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS", "PATCH"];
/// They come every few seconds, and would bury the rest.
const UNTRACED: [&str; 4] = ["/healthz", "/readyz", "/metrics", "/console/{*path}"];

/// Every route's path, such as `/v1/turns/{id}`.
#[derive(Clone)]
pub(crate) struct Templates(Arc<[String]>);

impl Templates {
    /// A fixed segment goes before a parameter, as it does in the router.
    pub fn new(paths: impl Iterator<Item = String>) -> Self {
        let mut paths = Vec::from_iter(paths);
        paths.sort_by_cached_key(|path| Vec::from_iter(path.split('/').map(|part| part.starts_with('{'))));
        Self(paths.into())
    }

    fn find(&self, path: &str) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|template| fits(template, path))
    }
}

fn fits(template: &str, path: &str) -> bool {
    let (fixed, rest) = template.split_at(template.find('{').unwrap_or(template.len()));
    let Some(path) = path.strip_prefix(fixed) else { return false };
    let Some((name, rest)) = rest.split_once('}') else { return path.is_empty() };
    let (value, path) = path.split_at(path.find('/').unwrap_or(path.len()));
    !value.is_empty() && (name.starts_with("{*") || fits(rest, path))
}

pub(crate) async fn request(State(templates): State<Templates>, request: Request, next: Next) -> Response {
    let (began, route) = (Instant::now(), templates.find(request.uri().path()));
    let method = METHODS.into_iter().find(|known| *known == request.method().as_str());
    let mut span = match route {
        Some(route) if UNTRACED.contains(&route) => Span::default(),
        _ => span_of(&request, method, route),
    };
    let response = within(span.context(), next.run(request)).await;

    let (method, route, status) = (method.unwrap_or("other"), route.unwrap_or("other"), response.status());
    REQUESTS.with([method, route, status.as_str()]).inc();
    DURATION.record([method, route], began.elapsed());
    span.count("http.response.status_code", status.as_u16().into());
    if status.is_server_error() {
        span.fail(status.as_u16());
    }
    if !span.is_recording() || response.body().size_hint().exact().is_some() {
        return response;
    }
    // A streamed reply's span lasts as long as its body.
    let hold_span = move |_: &_| {
        let _ = &span;
    };
    response.map(|body| Body::from_stream(body.into_data_stream().inspect(hold_span)))
}

fn span_of(request: &Request, method: Option<&'static str>, route: Option<&str>) -> Span {
    let parent = request.headers().get(TRACEPARENT).and_then(|value| Context::parse(value.to_str().ok()?));
    let (verb, gap) = (method.unwrap_or("HTTP"), if route.is_some() { " " } else { "" });
    let mut span =
        Span::under(parent, SpanKind::Server, format_args!("{verb}{gap}{}", route.unwrap_or_default()));
    span.set("http.request.method", method.unwrap_or("_OTHER"));
    span.set("url.scheme", "http");
    route.into_iter().for_each(|route| span.text("http.route", route));
    span
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_route_is_found_by_a_path_of_its_own_and_no_other_path_finds_one() {
        let routes = crate::routes::all();
        let templates = Templates::new(routes.iter().map(|route| route.path.clone()));
        for route in routes.iter() {
            let path = route.path.replace("{*", "a/").replace(['{', '}'], "_");
            assert_eq!(templates.find(&path), Some(route.path.as_str()));
        }
        for path in ["", "/v1", "/v1/turns/", "/v1/turns/1/2", "/healthzz", "/console/"] {
            assert_eq!(templates.find(path), None, "{path}");
        }
        assert!(UNTRACED.iter().all(|path| routes.iter().any(|route| route.path == *path)));
    }
}
