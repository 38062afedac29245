//! A real HTTP server that gives canned responses in order.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{HeaderMap, Uri},
    response::Response,
};
use serde_json::Value;
use tokio::{net::TcpListener, task::JoinSet};

use crate::{ModelError, Models};

pub(super) struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    _task: JoinSet<std::io::Result<()>>,
}

#[derive(Clone)]
pub(super) struct Seen {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Server {
    pub async fn start(responses: impl IntoIterator<Item = Response>) -> Self {
        let responses = Arc::new(Mutex::new(VecDeque::from_iter(responses)));
        let seen = Arc::new(Mutex::new(Vec::new()));
        let record = seen.clone();
        let routes = Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: String| async move {
            let body = body.parse().unwrap_or_default();
            record.lock().unwrap().push(Seen { path: uri.to_string(), headers, body });
            responses.lock().unwrap().pop_front().expect("one request too many")
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut task = JoinSet::new();
        task.spawn(axum::serve(listener, routes).into_future());
        Self { url, seen, _task: task }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

/// The models for this `models.default`, with these variables and no others.
pub(super) fn models(default: Value, variables: &[(&str, &str)]) -> Result<Models, ModelError> {
    let config = [("default".to_owned(), serde_json::from_value(default).unwrap())].into();
    Models::with_environment(&config, |name| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned()))
}

/// An address that refuses connections for as long as the socket is kept.
pub(super) fn closed_port() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}
