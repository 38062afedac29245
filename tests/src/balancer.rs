//! An HTTP load balancer with no affinity: each request goes to the next server in turn.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use axum::{
    Router,
    body::{Body, to_bytes},
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use tokio::{net::TcpListener, task::JoinSet};

const PROBE_EVERY: Duration = Duration::from_millis(100);

pub struct Balancer {
    url: String,
    upstream: Arc<Upstream>,
    tasks: JoinSet<()>,
}

struct Upstream {
    http: reqwest::Client,
    /// Each with whether it gets requests.
    servers: Vec<(String, AtomicBool)>,
    next: AtomicUsize,
    authorization: Option<HeaderValue>,
}

impl Balancer {
    /// With a `token`, it signs requests in, for a client that cannot.
    pub async fn start(servers: &[&str], token: Option<&str>) -> Result<Self> {
        let upstream = Arc::new(Upstream {
            http: longarm_http::builder()?.pool_max_idle_per_host(0).build()?,
            servers: servers.iter().map(|url| ((*url).to_owned(), true.into())).collect(),
            next: AtomicUsize::new(0),
            authorization: token.map(|token| format!("Bearer {token}").parse()).transpose()?,
        });
        let passing = upstream.clone();
        let routes = Router::new().fallback(async move |request: Request| {
            let passed = passing.pass(request).await;
            passed.unwrap_or_else(|error| (StatusCode::BAD_GATEWAY, error.to_string()).into_response())
        });
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let mut tasks = JoinSet::new();
        tasks.spawn(async { drop(axum::serve(listener, routes).await) });
        Ok(Self { url, upstream, tasks })
    }

    /// One that passes over the servers whose `/readyz` fails. It sends no request twice.
    pub async fn probing(servers: &[&str]) -> Result<Self> {
        let mut balancer = Self::start(servers, None).await?;
        for index in 0..servers.len() {
            let upstream = balancer.upstream.clone();
            balancer.tasks.spawn(async move {
                let (url, is_ready) = &upstream.servers[index];
                loop {
                    let reply = upstream.http.get(format!("{url}/readyz")).send().await;
                    is_ready.store(reply.is_ok_and(|reply| reply.status().is_success()), Ordering::Relaxed);
                    tokio::time::sleep(PROBE_EVERY).await;
                }
            });
        }
        Ok(balancer)
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Upstream {
    async fn pass(&self, request: Request) -> Result<Response> {
        let (mut parts, body) = request.into_parts();
        parts.headers.remove(header::TRANSFER_ENCODING);
        parts.headers.extend(self.authorization.clone().map(|value| (header::AUTHORIZATION, value)));
        let first = self.next.fetch_add(1, Ordering::Relaxed) % self.servers.len();
        let mut in_turn = self.servers[first..].iter().chain(&self.servers[..first]);
        let (server, _) =
            in_turn.find(|(_, is_ready)| is_ready.load(Ordering::Relaxed)).context("none is ready")?;
        let sent = self.http.request(parts.method, format!("{server}{}", parts.uri)).headers(parts.headers);
        let reply = sent.body(to_bytes(body, usize::MAX).await?).send().await?;
        let (status, mut headers) = (reply.status(), reply.headers().clone());
        headers.remove(header::TRANSFER_ENCODING);
        Ok((status, headers, Body::from_stream(reply.bytes_stream())).into_response())
    }
}
