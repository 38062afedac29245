//! Changing settings and replacing replicas, with work under way.

mod coordinator;
mod executor;
mod stopping;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use longarm_tests::prelude::*;
use tokio::{net::TcpListener, sync::watch, task::JoinSet};

/// Notes its run in the file `runs`, and ends once there is a file `go`.
const SLOW: &str = "echo run >> runs; until [ -e go ]; do sleep 0.05; done; echo whole";

fn slow() -> Value {
    json!({"command": SLOW, "timeout": 600})
}

fn runs(workspace: &Path) -> usize {
    std::fs::read_to_string(workspace.join("runs")).unwrap_or_default().lines().count()
}

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

async fn reload(api: &Client) -> Result<Value> {
    api.post("/v1/config/reload", json!({})).await
}

/// A web service behind a tool that must never be repeated. It answers once it is open.
struct Shop {
    url: String,
    orders: Arc<AtomicUsize>,
    open: watch::Sender<bool>,
    _server: JoinSet<std::io::Result<()>>,
}

impl Shop {
    async fn start() -> Result<Self> {
        let (orders, open) = (Arc::<AtomicUsize>::default(), watch::Sender::new(false));
        let (count, door) = (orders.clone(), open.subscribe());
        let routes = axum::Router::new().fallback(async move || {
            count.fetch_add(1, Ordering::SeqCst);
            let _ = door.clone().wait_for(|open| *open).await;
            "receipt"
        });
        let (listener, mut server) = (TcpListener::bind("127.0.0.1:0").await?, JoinSet::new());
        let url = format!("http://{}", listener.local_addr()?);
        server.spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, orders, open, _server: server })
    }

    /// Defines the tool `order`.
    fn config(&self) -> Value {
        let order = json!({"description": "Orders.", "http": {"url": self.url}, "timeout": 600});
        json!({"custom_tools": {"order": order}})
    }

    fn orders(&self) -> usize {
        self.orders.load(Ordering::SeqCst)
    }
}
