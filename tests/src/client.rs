//! The HTTP API, as an outside script sees it: untyped JSON and server-sent events.

use anyhow::{Context, Result, ensure};
use eventsource_stream::Eventsource;
use futures_util::{StreamExt, stream::BoxStream};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{wait::Pause, within};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    token: String,
}

impl Client {
    pub fn new(url: impl Into<String>, token: impl Into<String>) -> Result<Self> {
        Ok(Self { http: longarm_http::client()?, url: url.into(), token: token.into() })
    }

    /// Such as `http://127.0.0.1:20001`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A request that carries the token.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    /// The reply's JSON, or an error unless the status is a success.
    pub async fn get(&self, path: &str) -> Result<Value> {
        fetch(&format!("GET {path}"), self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        fetch(&format!("POST {path}"), self.request(Method::POST, path).json(&body)).await
    }

    pub async fn is_ready(&self) -> bool {
        self.anonymous(Method::GET, "/readyz").send().await.is_ok_and(|reply| reply.status().is_success())
    }

    /// Starts a conversation, and returns its id.
    pub async fn conversation(&self, settings: Value) -> Result<String> {
        string(self.post("/v1/conversations", settings).await?, "id")
    }

    /// Sends a message, and returns the id of the turn that will read it.
    pub async fn send(&self, conversation: &str, text: &str) -> Result<String> {
        let path = format!("/v1/conversations/{conversation}/messages");
        string(self.post(&path, json!({"text": text})).await?, "turn_id")
    }

    /// Waits until a turn has ended or waits for a person.
    pub async fn turn(&self, id: &str) -> Result<Value> {
        within(&format!("turn {id}"), async {
            let mut pause = Pause::default();
            loop {
                let turn = self.get(&format!("/v1/turns/{id}?wait=30")).await?;
                if turn["status"] != "queued" && turn["status"] != "running" {
                    return Ok(turn);
                }
                pause.wait().await;
            }
        })
        .await?
    }

    /// Sends a message, and waits for its turn.
    pub async fn say(&self, conversation: &str, text: &str) -> Result<Value> {
        self.turn(&self.send(conversation, text).await?).await
    }

    /// One turn in a new conversation.
    pub async fn ask(&self, text: &str) -> Result<Value> {
        self.say(&self.conversation(json!({})).await?, text).await
    }

    /// Calls a tool with no model.
    pub async fn tool(&self, name: &str, arguments: Value) -> Result<Value> {
        self.post(&format!("/v1/tools/{name}"), json!({"arguments": arguments})).await
    }

    pub async fn run(&self, command: &str) -> Result<Value> {
        self.tool("run_command", json!({"command": command})).await
    }

    /// An executor's entry in the list.
    pub async fn executor(&self, name: &str) -> Result<Option<Value>> {
        let list = self.get("/v1/executors").await?;
        Ok(list["executors"].as_array().into_iter().flatten().find(|it| it["name"] == name).cloned())
    }

    pub async fn is_online(&self, name: &str) -> Result<bool> {
        Ok(self.executor(name).await?.is_some_and(|executor| executor["online"] == true))
    }

    /// Waits until an executor is shown as online.
    pub async fn online(&self, name: &str) -> Result<()> {
        within(&format!("{name} to be online"), self.presence(name, true)).await?
    }

    pub async fn offline(&self, name: &str) -> Result<()> {
        within(&format!("{name} to be offline"), self.presence(name, false)).await?
    }

    async fn presence(&self, name: &str, online: bool) -> Result<()> {
        let mut pause = Pause::default();
        while self.is_online(name).await.ok() != Some(online) {
            pause.wait().await;
        }
        Ok(())
    }

    pub async fn events(&self, conversation: &str, last_event_id: Option<&str>) -> Result<Events> {
        let mut request = self.request(Method::GET, &format!("/v1/conversations/{conversation}/events"));
        if let Some(id) = last_event_id {
            request = request.header("last-event-id", id);
        }
        let response = within("the event stream", request.send()).await??.error_for_status()?;
        let events = response.bytes_stream().eventsource().map(|event| {
            let event = event?;
            Ok(Event { data: serde_json::from_str(&event.data)?, id: event.id, name: event.event })
        });
        Ok(Events(events.boxed()))
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    /// The last id that the stream has given, which may be an earlier event's.
    pub id: String,
    pub name: String,
    pub data: Value,
}

pub struct Events(BoxStream<'static, Result<Event>>);

impl Events {
    pub async fn next(&mut self) -> Result<Event> {
        within("an event", self.0.next()).await?.context("the event stream ended")?
    }

    /// The next event that `wanted` accepts.
    pub async fn until(&mut self, wanted: impl FnMut(&Event) -> bool) -> Result<Event> {
        self.through(wanted).await?.pop().context("no event")
    }

    /// The events up to and including the next that `last` accepts.
    pub async fn through(&mut self, mut last: impl FnMut(&Event) -> bool) -> Result<Vec<Event>> {
        let mut seen = Vec::new();
        while !seen.last().is_some_and(&mut last) {
            seen.push(self.next().await.with_context(|| format!("after {seen:#?}"))?);
        }
        Ok(seen)
    }
}

async fn fetch(what: &str, request: RequestBuilder) -> Result<Value> {
    within(what, async {
        let response = request.send().await.with_context(|| format!("{what} failed"))?;
        let (status, body) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "{what} gave {status}: {body}");
        if body.is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_str(&body).with_context(|| format!("{what} gave no JSON: {body}"))
    })
    .await?
}

fn string(reply: Value, key: &str) -> Result<String> {
    Ok(reply[key].as_str().with_context(|| format!("there is no {key} in {reply}"))?.to_owned())
}
