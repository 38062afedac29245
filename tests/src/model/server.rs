//! The scripted model's routes, and the pace at which it sends an answer.

use std::{io, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode},
    response::{AppendHeaders, IntoResponse, Response},
    routing::{get, post},
};
use futures_util::stream;
use serde_json::{Value, json};

use super::{Answer, Api, ModelRequest, Script, encode};

pub(super) fn routes(script: Arc<Script>) -> Router {
    let speak = |api| post(move |script, headers, body| respond(api, script, headers, body));
    Router::new()
        .route("/v1/chat/completions", speak(Api::Chat))
        .route("/v1/responses", speak(Api::Responses))
        .route("/v1/messages", speak(Api::Anthropic))
        .route("/v1/models", get(Json(json!({"data": [{"id": "scripted"}]}))))
        // Enough of Ollama's own API to be found through `OLLAMA_HOST`, with its usual small window.
        .route("/api/tags", get(Json(json!({"models": [{"name": "scripted"}]}))))
        .route("/api/ps", get(Json(json!({"models": [{"name": "scripted", "context_length": 4096}]}))))
        .layer(DefaultBodyLimit::disable())
        .with_state(script)
}

async fn respond(
    api: Api,
    State(script): State<Arc<Script>>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let request = ModelRequest::read(api, headers, body);
    let queued = || script.queue.lock().pop_front();
    let answer = match request.flaw() {
        Some(flaw) => Answer::status(400, flaw),
        None => queued().unwrap_or_else(|| (script.answer)(&request)),
    };
    let mut sending = Sending::new(script, answer);
    let mut number = 0;
    sending.script.requests.send_modify(|requests| {
        number = requests.len();
        requests.push(request);
    });
    let headers = AppendHeaders(sending.answer.headers.clone());
    if let Some((status, message)) = sending.answer.error.clone() {
        sending.pace().await;
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        return (status, headers, Json(json!({"error": {"message": message}}))).into_response();
    }
    sending.events = encode::events(api, &sending.answer, number);
    let events = stream::unfold(sending, |mut sending| async { Some((sending.next().await?, sending)) });
    ([("content-type", "text/event-stream")], headers, Body::from_stream(events)).into_response()
}

/// An answer on its way. It is dropped when it has been sent, or when the caller hangs up.
struct Sending {
    script: Arc<Script>,
    answer: Answer,
    events: Vec<String>,
    sent: usize,
}

impl Sending {
    fn new(script: Arc<Script>, answer: Answer) -> Self {
        script.open.send_modify(|open| *open += 1);
        Self { script, answer, events: Vec::new(), sent: 0 }
    }

    async fn next(&mut self) -> Option<io::Result<String>> {
        self.pace().await;
        if self.answer.cut_after == Some(self.sent) {
            // The server writes out what it has been given only when the stream makes it wait.
            tokio::task::yield_now().await;
            return Some(Err(io::Error::other("cut by the script")));
        }
        self.sent += 1;
        self.events.get(self.sent - 1).cloned().map(Ok)
    }

    async fn pace(&self) {
        if let Some((_, gate)) = self.answer.held_after.as_ref().filter(|(after, _)| *after == self.sent) {
            gate.opened().await;
        }
        if !self.answer.drip.is_zero() {
            tokio::time::sleep(self.answer.drip).await;
        }
    }
}

impl Drop for Sending {
    fn drop(&mut self) {
        self.script.open.send_modify(|open| *open -= 1);
    }
}
