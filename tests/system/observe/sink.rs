//! Takes OTLP in JSON, so that tests can look into spans. `receiver.rs` uses a real receiver.

use std::{collections::BTreeMap, io::Read, sync::Arc};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Uri},
};
use parking_lot::Mutex;
use tokio::{net::TcpListener, task::JoinSet};

use super::*;

pub struct Sink {
    pub url: String,
    posts: Posts,
    _server: JoinSet<std::io::Result<()>>,
}

type Posts = Arc<Mutex<Vec<Post>>>;

#[derive(Clone, Debug)]
pub struct Post {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub name: String,
    pub failed: bool,
    /// Its own and its resource's, as text.
    attributes: BTreeMap<String, String>,
}

impl Span {
    pub fn get(&self, key: &str) -> &str {
        self.attributes.get(key).map_or("", String::as_str)
    }

    #[track_caller]
    pub fn assert_has(&self, expected: &[(&str, &str)]) {
        assert!(expected.iter().all(|(key, value)| self.get(key) == *value), "{expected:?} in {self:#?}");
    }
}

/// The spans of one trace.
#[derive(Debug)]
pub struct Trace(Vec<Span>);

impl Trace {
    pub fn all(&self, name: &str) -> Vec<&Span> {
        self.0.iter().filter(|span| span.name == name).collect()
    }

    #[track_caller]
    pub fn one(&self, name: &str) -> &Span {
        let [span] = self.all(name)[..] else { panic!("not one {name} in {self:#?}") };
        span
    }

    /// From the top of the trace down to `span`, as far as the spans between have arrived.
    fn path_to<'a>(&'a self, span: &'a Span) -> Vec<&'a str> {
        let parent = |child: &&Span| self.0.iter().find(|it| it.id == child.parent);
        let mut names = Vec::from_iter(std::iter::successors(Some(span), parent).map(|it| it.name.as_str()));
        names.reverse();
        names
    }
}

impl Sink {
    pub async fn start() -> Result<Self> {
        let (listener, posts) = (TcpListener::bind("127.0.0.1:0").await?, Posts::default());
        let (url, mut server) = (format!("http://{}", listener.local_addr()?), JoinSet::new());
        server.spawn(
            axum::serve(listener, Router::new().fallback(take).with_state(posts.clone())).into_future(),
        );
        Ok(Self { url, posts, _server: server })
    }

    /// Has a program send its spans here, and promptly.
    pub fn receive(&self, command: Cmd) -> Cmd {
        command
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url)
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
            .env("OTEL_BSP_SCHEDULE_DELAY", "50")
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.lock().clone()
    }

    /// Every byte that has been sent.
    pub fn everything(&self) -> String {
        self.posts.lock().iter().map(|post| post.body.as_str()).collect()
    }

    pub fn spans(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        for post in self.posts() {
            let body: Value = serde_json::from_str(&post.body).unwrap_or_default();
            for group in list(&body["resourceSpans"]) {
                let all = list(&group["scopeSpans"]).iter().flat_map(|scope| list(&scope["spans"]));
                spans.extend(all.map(|span| read(span, &group["resource"])));
            }
        }
        spans
    }

    /// Waits for a trace in which each of these spans is the parent of the next, and the first has none but
    /// the caller's.
    pub async fn trace_with(&self, id: Option<u32>, path: &[&str]) -> Result<Trace> {
        let what = format!("the spans {path:?}");
        let found = until_some(&what, async || {
            let spans = self.spans();
            let is_last = |span: &&Span| {
                path.last() == Some(&span.name.as_str()) && id.is_none_or(|id| span.trace == trace_id(id))
            };
            Ok(spans.iter().filter(is_last).find_map(|last| {
                let trace = Trace(spans.iter().filter(|span| span.trace == last.trace).cloned().collect());
                let top = if id.is_some() { CALLERS_SPAN } else { "" };
                let is_top = |span: &&Span| span.parent == top;
                (trace.path_to(last) == path && trace.all(path[0]).iter().any(is_top)).then_some(trace)
            }))
        });
        let outline =
            |span: &Span| format!("\n{} {} under {}: {}", span.trace, span.id, span.parent, span.name);
        found.await.with_context(|| self.spans().iter().map(outline).collect::<String>())
    }
}

async fn take(State(posts): State<Posts>, uri: Uri, headers: HeaderMap, bytes: Bytes) -> &'static str {
    let mut body = String::new();
    if flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut body).is_err() {
        body = String::from_utf8_lossy(&bytes).into();
    }
    posts.lock().push(Post { path: uri.path().into(), headers, body });
    "{}"
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn read(span: &Value, resource: &Value) -> Span {
    let attribute = |pair: &Value| {
        let value = pair["value"].as_object()?.values().next()?;
        Some((text(&pair["key"]).into(), value.as_str().map_or_else(|| value.to_string(), String::from)))
    };
    let attributes =
        list(&resource["attributes"]).iter().chain(list(&span["attributes"])).filter_map(attribute);
    let [trace, id, parent, name] =
        ["traceId", "spanId", "parentSpanId", "name"].map(|key| text(&span[key]).into());
    Span { trace, id, parent, name, failed: span["status"]["code"] == 2, attributes: attributes.collect() }
}
