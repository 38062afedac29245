//! A client as the docs ask one to be: it repeats a request, under one key, on whichever replica answers.

use eventsource_stream::Eventsource;
use futures_util::StreamExt;
use longarm_tests::prelude::*;
use tokio::time::{Instant, sleep, timeout};

/// Short, so that a request that went to a paused or unreachable replica is soon repeated on the other,
/// while its first copy may still be carried out.
const ATTEMPT: Duration = Duration::from_secs(4);
/// Longer than any run of faults keeps the system down.
const PATIENCE: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_millis(200);

pub struct Replicas(pub Vec<Client>);

impl Replicas {
    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.insist(Method::POST, path, Some(body)).await
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.insist(Method::GET, path, None).await
    }

    /// Polls a turn or a call until `ended` says so.
    pub async fn ending(&self, path: &str, ended: impl Fn(&Value) -> bool) -> Result<Value> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let state = self.get(&format!("{path}?wait=2")).await?;
            if ended(&state) {
                return Ok(state);
            }
            if deadline < Instant::now() {
                bail!("{path} did not end within {PATIENCE:?}: {state}");
            }
        }
    }

    async fn insist(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        let key = uuid::Uuid::now_v7().to_string();
        let deadline = Instant::now() + PATIENCE;
        let mut last = String::new();
        for replica in self.0.iter().cycle().skip(fastrand::usize(..self.0.len())) {
            if deadline < Instant::now() {
                break;
            }
            let mut request = replica.request(method.clone(), path).timeout(ATTEMPT);
            if let Some(body) = &body {
                request = request.header("idempotency-key", &key).json(body);
            }
            let reply = async {
                let response = request.send().await?;
                reqwest::Result::Ok((response.status(), response.text().await?))
            };
            match reply.await {
                Ok((status, text)) if status.is_success() => return Ok(serde_json::from_str(&text)?),
                Ok((StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS, text)) => last = text,
                Ok((status, text)) => bail!("{method} {path} got {status}: {text}"),
                Err(error) => last = error.to_string(),
            }
            sleep(PAUSE).await;
        }
        bail!("{method} {path} had no answer within {PATIENCE:?}: {last}")
    }

    /// A conversation's journal, through the event that ends `last_turn` and whatever is stored after it.
    pub async fn events(&self, conversation: &str, last_turn: &str) -> Result<Vec<(u64, Value)>> {
        let path = format!("/v1/conversations/{conversation}/events");
        let request = self.0[0].request(Method::GET, &path).header("last-event-id", "0");
        let mut stream = request.send().await?.error_for_status()?.bytes_stream().eventsource();
        let (mut events, mut complete) = (Vec::new(), false);
        // The stream never ends, so only a silence shows that nothing follows.
        while let Ok(event) = timeout(if complete { PAUSE } else { ATTEMPT * 5 }, stream.next()).await {
            let event = event.context("the event stream ended")??;
            let data: Value = serde_json::from_str(&event.data)?;
            complete |= data["type"] == "turn_ended" && data["turn_id"] == last_turn;
            if data["type"] != "delta" && data["type"] != "output" {
                events.push((event.id.parse()?, data));
            }
        }
        Ok(events)
    }
}
