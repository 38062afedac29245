//! Accepts connections, and holds what the routes need.

use std::{convert::Infallible, ops::Deref, sync::Arc, time::Duration};

use axum::response::{IntoResponse, Response};
use futures_util::{TryFutureExt, future::Either};
use hyper::{
    Request, StatusCode,
    body::Incoming,
    header::{CONNECTION, HeaderValue},
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use longarm_agent::Agent;
use longarm_config::Secret;
use longarm_fleet::{Fleet, Router};
use longarm_models::Models;
use longarm_store::{Store, Vault};
use longarm_tools::Executors;
use tokio::{net::TcpListener, sync::watch, task::JoinSet};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::error::ApiError;

/// How long a connection may take to send a request's headers, which also closes idle ones.
const HEADER_WAIT: Duration = Duration::from_secs(120);
/// How long replies that are under way get at shutdown.
const DRAIN_WAIT: Duration = Duration::from_secs(2);
/// How many connections over the cap are kept for one request, to be told so. Any more are closed unanswered.
const SPARE_CONNECTIONS: usize = 256;
const SPARE_HEADER_WAIT: Duration = Duration::from_secs(5);
/// A replica that is only full must not be taken for dead.
const PROBES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

pub struct Parts {
    pub agent: Agent,
    pub custom_tools: longarm_tools::CustomTools,
    pub executors: Executors,
    pub fleet: Fleet,
    pub mcp_tools: longarm_tools::McpTools,
    pub memories: longarm_tools::Memories,
    pub router: Router,
    pub schedules: longarm_tools::Schedules,
    pub skills: longarm_tools::Skills,
    pub channels: longarm_channels::Channels,
    pub store: Store,
    pub vault: Vault,
    pub models: Models,
    pub secrets: longarm_tools::Secrets,
    pub mcp_endpoint: crate::McpEndpointConfig,
    pub origins: crate::Origins,
    /// `listen.max_connections`.
    pub max_connections: usize,
    pub token: Secret,
    /// Opens `/metrics` and nothing else.
    pub metrics_token: Option<Secret>,
    pub reloads: crate::Reloads,
    pub shutdown: Shutdown,
}

/// The stages of stopping.
#[derive(Clone, Default)]
pub struct Shutdown {
    /// Cancel it to fail `/readyz`, and to have clients open their next connection elsewhere.
    pub announced: CancellationToken,
    /// The requests whose clients cannot simply ask again: tool calls and chat completions.
    pub awaited: TaskTracker,
    /// Cancel it to stop serving.
    pub now: CancellationToken,
}

#[derive(Clone)]
pub struct Api {
    parts: Arc<Parts>,
}

impl Api {
    pub fn new(parts: Parts) -> Self {
        Self { parts: Arc::new(parts) }
    }
}

impl Deref for Api {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

/// Every route, under one version of the settings.
pub struct Site {
    routes: TowerToHyperService<axum::Router>,
    max_connections: usize,
}

impl Site {
    pub fn new(api: &Api) -> Self {
        let routes = TowerToHyperService::new(crate::routes::all().into_router(api));
        Self { routes, max_connections: api.max_connections }
    }

    fn answer(
        &self,
        request: Request<Incoming>,
        is_spare: bool,
    ) -> impl Future<Output = Result<Response, Infallible>> + use<> {
        if !is_spare || PROBES.contains(&request.uri().path()) {
            return Either::Left(self.routes.call(request));
        }
        let why = format!(
            "this replica has {} HTTP connections open (`listen.max_connections`)\n  Try again shortly, or close \
             some event streams.",
            self.max_connections
        );
        Either::Right(std::future::ready(Ok(
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, why).into_response()
        )))
    }
}

/// Serves until `shutdown` says to stop. Each request goes to the site of the moment, and stays with it.
pub async fn serve(listener: TcpListener, site: watch::Receiver<Site>, shutdown: Shutdown) {
    let mut connections = JoinSet::new();
    while let Some(accepted) = shutdown.now.run_until_cancelled(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!("cannot accept an HTTP connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let excess = connections.len().checked_sub(site.borrow().max_connections);
        if excess.is_some_and(|excess| excess >= SPARE_CONNECTIONS) {
            continue;
        }
        let _ = stream.set_nodelay(true);
        let (site, announced, is_spare) = (site.clone(), shutdown.announced.clone(), excess.is_some());
        let service = service_fn(move |request: Request<Incoming>| {
            let (response, announced) = (site.borrow().answer(request, is_spare), announced.clone());
            response.map_ok(move |mut response| {
                if is_spare || announced.is_cancelled() {
                    response.headers_mut().entry(CONNECTION).or_insert(HeaderValue::from_static("close"));
                }
                response
            })
        });
        let shutdown = shutdown.now.clone();
        connections.spawn(async move {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(if is_spare {
                SPARE_HEADER_WAIT
            } else {
                HEADER_WAIT
            });
            let mut connection =
                std::pin::pin!(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
            if shutdown.run_until_cancelled(&mut connection).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
    drop(listener);
    let _ =
        tokio::time::timeout(DRAIN_WAIT, async { while connections.join_next().await.is_some() {} }).await;
}
