//! A model that answers only when the benchmark says so, and notes when each request arrived.
//!
//! Between two steps a turn is thus waiting for its model, and other subjects can take their samples.

use std::{
    io::{BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
    time::Instant,
};

use longarm_tests::prelude::*;

use super::http::{Connection, Message};

/// Under `cognition.tool_continuation_rounds`.
const CALLS_IN_A_TURN: usize = 20;
const CONTEXT_TOKENS: u32 = 32_768;

pub struct Model {
    port: u16,
    requests: mpsc::Receiver<Asked>,
}

struct Asked {
    request: Message,
    reply_to: TcpStream,
}

impl Model {
    pub fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (port, (sender, requests)) = (listener.local_addr()?.port(), mpsc::sync_channel(64));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let sender = sender.clone();
                thread::spawn(move || pass_on(stream, &sender));
            }
        });
        Ok(Self { port, requests })
    }

    pub fn config(&self) -> Value {
        let url = format!("http://127.0.0.1:{}/v1", self.port);
        json!({"api": "openai-chat", "base_url": url, "model": "driven", "context_tokens": CONTEXT_TOKENS})
    }

    /// The next request of a turn, and whether one for a summary came first.
    fn next(&self) -> Result<(Asked, Value, bool)> {
        let mut summarised = false;
        loop {
            let mut asked = self.requests.recv_timeout(PATIENCE).context("the model was not asked")?;
            let body = asked.request.json()?;
            if body["tools"].is_array() {
                return Ok((asked, body, summarised));
            }
            asked.answer(json!({"content": "Notes were exchanged."}), "stop")?;
            summarised = true;
        }
    }
}

fn pass_on(stream: TcpStream, requests: &mpsc::SyncSender<Asked>) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::with_capacity(64 << 10, stream.try_clone()?);
    loop {
        let asked = Asked { request: Message::read(&mut reader)?, reply_to: stream.try_clone()? };
        ensure!(requests.send(asked).is_ok(), "the row has ended");
    }
}

impl Asked {
    /// Sends a whole streamed reply in one write, and returns the moment before that.
    fn answer(&mut self, delta: Value, reason: &str) -> Result<Instant> {
        let usage = json!({"prompt_tokens": self.request.body.len() / 4, "completion_tokens": 20});
        let first = json!({"choices": [{"index": 0, "delta": delta}]});
        let last = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage});
        let events = format!("data: {first}\n\ndata: {last}\n\ndata: [DONE]\n\n");
        let reply = format!(
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}\r\n\r\n{events}",
            events.len()
        );
        let began = Instant::now();
        self.reply_to.write_all(reply.as_bytes())?;
        Ok(began)
    }
}

/// A conversation, seen from both its user's side and its model's.
pub struct Talk<'a> {
    model: &'a Model,
    api: Connection,
    executor: &'a str,
    pub id: String,
    /// The open turn, and its request that awaits an answer.
    open: Option<(String, Asked)>,
    calls: usize,
    /// The size of the last request.
    pub request_bytes: usize,
}

impl<'a> Talk<'a> {
    pub fn new(coordinator: &Coordinator, model: &'a Model, executor: &'a str) -> Result<Self> {
        let mut api = Connection::to(coordinator)?;
        let id = api.create("/v1/conversations", json!({"executor": executor}), "id")?;
        Ok(Self { model, api, executor, id, open: None, calls: 0, request_bytes: 0 })
    }

    /// Stores a message, and returns its turn.
    pub fn post(&mut self, text: &str) -> Result<String> {
        self.api.create(&format!("/v1/conversations/{}/messages", self.id), json!({"text": text}), "turn_id")
    }

    /// From sending a message until the model is asked. `None` if a compaction came between.
    pub fn begin(&mut self, text: &str) -> Result<Option<Duration>> {
        let began = Instant::now();
        let turn = self.post(text)?;
        self.until_asked(turn, began, text)
    }

    /// From the model's call of `true` until its next request. `None` if a compaction came between.
    pub fn step(&mut self) -> Result<Option<Duration>> {
        let (turn, mut asked) = self.open.take().context("no turn is open")?;
        self.calls += 1;
        // The same call over and over would be taken for a loop.
        let arguments = json!({"command": format!("true {}", self.calls)}).to_string();
        let function = json!({"name": "run_command", "arguments": arguments});
        let id = format!("call_{}", self.calls);
        let call = json!({"index": 0, "id": id, "type": "function", "function": function});
        let began = asked.answer(json!({"tool_calls": [call]}), "tool_calls")?;
        self.until_asked(turn, began, &id)
    }

    /// A step, in a new conversation whenever the last has had a full turn.
    pub fn step_anywhere(&mut self) -> Result<Duration> {
        if self.calls == CALLS_IN_A_TURN {
            self.end()?;
            self.id = self.api.create("/v1/conversations", json!({"executor": self.executor}), "id")?;
            self.calls = 0;
        }
        if self.open.is_none() {
            self.begin("Run the checks.")?;
            thread::sleep(super::sampling::PAUSE);
        }
        self.step()?.context("a short conversation was compacted")
    }

    /// Replies to a turn that has unread messages, and so goes on.
    pub fn reply(&mut self, text: &str) -> Result<()> {
        let (turn, mut asked) = self.open.take().context("no turn is open")?;
        let began = asked.answer(json!({"content": text}), "stop")?;
        self.until_asked(turn, began, "").map(drop)
    }

    /// Gives the last reply, and checks that the turn ends with it.
    pub fn end(&mut self) -> Result<()> {
        const REPLY: &str = "All of the checks passed.";
        let (turn, mut asked) = self.open.take().context("no turn is open")?;
        asked.answer(json!({"content": REPLY}), "stop")?;
        let (ended, _) = self.api.send(Method::GET, &format!("/v1/turns/{turn}?wait=60"), "")?;
        ensure!(
            ended["status"] == "done" && ended["text"].as_str().is_some_and(|text| text.ends_with(REPLY)),
            "the turn ended as {ended}"
        );
        Ok(())
    }

    fn until_asked(&mut self, turn: String, began: Instant, news: &str) -> Result<Option<Duration>> {
        let (asked, body, summarised) = self.model.next()?;
        let last = body["messages"].as_array().and_then(|all| all.last()).context("there are no messages")?;
        ensure!(summarised || last.to_string().contains(news), "the request ends with {last}, not {news:?}");
        let took = asked.request.at - began;
        self.request_bytes = asked.request.body.len();
        self.open = Some((turn, asked));
        Ok((!summarised).then_some(took))
    }
}
