//! Accepts connections, and holds what the routes need.

use std::{ops::Deref, sync::Arc, time::Duration};

use hyper::server::conn::http1;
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
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

/// How long a connection may take to send a request's headers, which also closes idle ones.
const HEADER_WAIT: Duration = Duration::from_secs(120);
/// How long replies that are under way get at shutdown.
const DRAIN_WAIT: Duration = Duration::from_secs(2);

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
    pub token: Secret,
    /// Opens `/metrics` and nothing else.
    pub metrics_token: Option<Secret>,
    /// Cancel it to stop serving.
    pub shutdown: CancellationToken,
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

/// Serves until `shutdown` is cancelled.
pub async fn serve(listener: TcpListener, api: Api) {
    let service = TowerToHyperService::new(crate::routes::all().into_router(&api));
    let mut connections = JoinSet::new();
    while let Some(accepted) = api.shutdown.run_until_cancelled(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!("cannot accept an HTTP connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        let (service, shutdown) = (service.clone(), api.shutdown.clone());
        connections.spawn(async move {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEADER_WAIT);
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
