//! A stand-in for OpenAI's `/audio` routes. It speaks a tone, and hears the same words in every recording.

use std::sync::Arc;

use anyhow::Result;
use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};

use crate::multipart;

/// Half a second of a tone, then as much silence, in the format that Edge gives.
pub const TONE: &[u8] = include_bytes!("../../coordinator/services/src/speech/audio/tone.mp3");
const EXTENSIONS: [&str; 9] = ["flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm"];

type Requests = Arc<Mutex<Vec<Value>>>;
type Refusal = (StatusCode, Json<Value>);

/// Dropping it closes its port.
pub struct SpeechEndpoint {
    base_url: String,
    requests: Requests,
    _server: JoinSet<std::io::Result<()>>,
}

impl SpeechEndpoint {
    pub const KEY: &str = "sk-speech-7d1e0b4a6c92";
    pub const HEARD: &str = "what is the time";

    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (base_url, requests) = (format!("http://{}/v1", listener.local_addr()?), Requests::default());
        let routes = Router::new()
            .route("/v1/audio/speech", post(speak))
            .route("/v1/audio/transcriptions", post(hear));
        let mut server = JoinSet::new();
        server.spawn(axum::serve(listener, routes.with_state(requests.clone())).into_future());
        Ok(Self { base_url, requests, _server: server })
    }

    /// A block for `tools.voice.openai` or `tools.voice.transcription`.
    pub fn config(&self) -> Value {
        json!({"base_url": self.base_url, "api_key": Self::KEY})
    }

    /// What it was asked to say, as it was sent, and the name and size of each recording.
    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().clone()
    }
}

fn admit(
    requests: &Requests,
    headers: &HeaderMap,
    request: Value,
    flaw: Option<&str>,
) -> Result<(), Refusal> {
    let refuse = |status, message| Err((status, Json(json!({"error": {"message": message}}))));
    if headers.get("authorization").is_none_or(|it| *it != format!("Bearer {}", SpeechEndpoint::KEY)) {
        return refuse(StatusCode::UNAUTHORIZED, "Incorrect API key provided");
    }
    requests.lock().push(request);
    flaw.map_or(Ok(()), |flaw| refuse(StatusCode::BAD_REQUEST, flaw))
}

/// Like several compatible servers, it answers with MP3 whatever was asked for.
async fn speak(
    State(requests): State<Requests>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Result<Bytes, Refusal> {
    let fits = body["input"].as_str().is_some_and(|text| (1..=4096).contains(&text.chars().count()));
    let known = ["alloy", "nova"].iter().any(|voice| body["voice"] == *voice);
    let flaw = (!fits).then_some("Invalid input").or((!known).then_some("Invalid voice"));
    admit(&requests, &headers, body, flaw).map(|()| TONE.into())
}

async fn hear(
    State(requests): State<Requests>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, Refusal> {
    let content_type = headers.get("content-type").and_then(|it| it.to_str().ok()).unwrap_or_default();
    let mut parts = multipart::read(content_type, &body);
    let file = parts.remove("file").unwrap_or_default();
    let name = file.file_name.unwrap_or_default();
    let known = name.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension));
    let flaw = (!known || !parts.contains_key("model")).then_some("Invalid file format");
    admit(&requests, &headers, json!({"file": name, "size": file.bytes.len()}), flaw)?;
    Ok(Json(json!({"text": SpeechEndpoint::HEARD})))
}
