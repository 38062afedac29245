//! A model server whose answers a test writes. It speaks all three APIs, and records what it is asked.
//!
//! Like a real provider, it refuses a history whose calls and results do not pair up.

mod answer;
mod encode;
mod request;
mod server;

use std::{collections::VecDeque, sync::Arc};

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch, task::JoinSet};

pub use self::{
    answer::{Answer, Gate},
    request::{ModelRequest, Said, SentCall},
};
use crate::within;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Anthropic];

    /// Its name in `longarm.yaml`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
        }
    }
}

/// Dropping it closes its port.
pub struct ScriptedModel {
    port: u16,
    script: Arc<Script>,
    _server: JoinSet<std::io::Result<()>>,
}

struct Script {
    /// Used up before `answer` is asked.
    queue: Mutex<VecDeque<Answer>>,
    answer: Box<dyn Fn(&ModelRequest) -> Answer + Send + Sync>,
    requests: watch::Sender<Vec<ModelRequest>>,
    /// How many answers are being sent or held.
    open: watch::Sender<usize>,
}

impl ScriptedModel {
    /// The key in [`Self::config`].
    pub const KEY: &str = "sk-scripted-3f9a1c7e5b2d";

    /// Gives these answers in order, and refuses any request after them.
    pub async fn start(answers: impl IntoIterator<Item = Answer>) -> Result<Self> {
        let model = Self::answering(|_| Answer::status(400, "the script has no answer left")).await?;
        answers.into_iter().for_each(|answer| model.push(answer));
        Ok(model)
    }

    /// Answers as a function of the request, so a request that is sent again gets the same answer.
    pub async fn answering(answer: impl Fn(&ModelRequest) -> Answer + Send + Sync + 'static) -> Result<Self> {
        Self::on(TcpListener::bind("127.0.0.1:0").await?, answer)
    }

    /// As [`Self::answering`], on a listener of the caller's.
    pub fn on(
        listener: TcpListener,
        answer: impl Fn(&ModelRequest) -> Answer + Send + Sync + 'static,
    ) -> Result<Self> {
        let port = listener.local_addr()?.port();
        let script = Arc::new(Script {
            queue: Mutex::default(),
            answer: Box::new(answer),
            requests: watch::Sender::default(),
            open: watch::Sender::default(),
        });
        let mut server = JoinSet::new();
        server.spawn(axum::serve(listener, server::routes(script.clone())).into_future());
        Ok(Self { port, script, _server: server })
    }

    /// Adds an answer to those that are given in order.
    pub fn push(&self, answer: Answer) {
        self.script.queue.lock().push_back(answer);
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn base_url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    /// An entry for `models` in `longarm.yaml`.
    pub fn config(&self, api: Api) -> Value {
        json!({"api": api.name(), "base_url": self.base_url(), "api_key": Self::KEY, "model": "scripted"})
    }

    pub fn requests(&self) -> Vec<ModelRequest> {
        self.script.requests.borrow().clone()
    }

    /// Waits for a request, counted from 0.
    pub async fn request(&self, number: usize) -> Result<ModelRequest> {
        let mut requests = self.script.requests.subscribe();
        let arrived = requests.wait_for(|requests| requests.len() > number);
        Ok(within(&format!("request {number} to the model"), arrived).await??[number].clone())
    }

    /// Waits until every answer has been sent in full, or its caller has hung up.
    pub async fn idle(&self) -> Result<()> {
        let mut open = self.script.open.subscribe();
        within("the model's callers to hang up", open.wait_for(|open| *open == 0)).await??;
        Ok(())
    }
}
