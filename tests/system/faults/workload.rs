//! The users: some hold conversations and steer their turns, and some call tools directly.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use longarm_tests::prelude::*;
use tokio::time::sleep;

use super::client::Replicas;
use super::history::{Acknowledged, Conversation, DirectCall};
use super::script::{Job, MESSAGE_MARK};

const TALKERS: u64 = 16;
const CALLERS: u64 = 3;

pub struct Workload<'a> {
    pub replicas: &'a Replicas,
    pub seed: u64,
    /// Once set, each user finishes what it has begun and stops.
    pub stop: &'a AtomicBool,
}

impl Workload<'_> {
    pub async fn run(&self) -> Result<(Vec<Conversation>, Vec<DirectCall>)> {
        let (talks, calls) = tokio::try_join!(
            try_join_all((0..TALKERS).map(|user| self.talk(user))),
            try_join_all((0..CALLERS).map(|user| self.call(user))),
        )?;
        Ok((talks.concat(), calls.concat()))
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    async fn talk(&self, user: u64) -> Result<Vec<Conversation>> {
        let mut rng = fastrand::Rng::with_seed(self.seed ^ (user << 32));
        let mut conversations = Vec::new();
        while !self.is_stopped() {
            let mut conversation = open(self.replicas).await?;
            for _ in 0..rng.u8(1..=4) {
                let mut turn = send(self.replicas, &mut conversation).await?;
                if rng.u8(..4) == 0 {
                    sleep(Duration::from_millis(rng.u64(..600))).await;
                    turn = send(self.replicas, &mut conversation).await?;
                }
                conversation.seen_turns.push((await_turn(self.replicas, &turn).await?, Instant::now()));
                if self.is_stopped() {
                    break;
                }
            }
            conversations.push(conversation);
        }
        Ok(conversations)
    }

    async fn call(&self, user: u64) -> Result<Vec<DirectCall>> {
        let mut calls = Vec::new();
        while !self.is_stopped() {
            let job = Job::new(&format!("s{}-u{user}-{}", self.seed, calls.len()));
            let began = Instant::now();
            let mut result =
                self.replicas.post("/v1/tools/run_command", json!({"arguments": job.arguments()})).await?;
            if result["ok"].is_null() {
                let path = format!("/v1/calls/{}", text(&result["call_id"])?);
                result = self.replicas.ending(&path, |call| !call["ok"].is_null()).await?;
            }
            calls.push(DirectCall { job: job.id().to_owned(), result, span: began..Instant::now() });
        }
        Ok(calls)
    }
}

pub async fn open(replicas: &Replicas) -> Result<Conversation> {
    let created = replicas.post("/v1/conversations", json!({})).await?;
    Ok(Conversation { id: text(&created["id"])?, ..Conversation::default() })
}

pub async fn send(replicas: &Replicas, conversation: &mut Conversation) -> Result<String> {
    let message = format!("{MESSAGE_MARK}{}", conversation.acknowledged.len());
    let path = format!("/v1/conversations/{}/messages", conversation.id);
    let sent = Instant::now();
    let turn = text(&replicas.post(&path, json!({"text": message})).await?["turn_id"])?;
    conversation.acknowledged.push(Acknowledged { text: message, turn: turn.clone(), sent });
    Ok(turn)
}

/// Waits until a turn has ended or waits for a person.
pub async fn await_turn(replicas: &Replicas, turn: &str) -> Result<Value> {
    let rests = |turn: &Value| !matches!(turn["status"].as_str(), Some("queued" | "running"));
    replicas.ending(&format!("/v1/turns/{turn}"), rests).await
}

/// Fills in what the system has stored about each conversation.
pub async fn read_back(replicas: &Replicas, conversations: &mut [Conversation]) -> Result<()> {
    let read = |conversation| read_one(replicas, conversation);
    stream::iter(conversations).map(Ok).try_for_each_concurrent(16, read).await
}

async fn read_one(replicas: &Replicas, conversation: &mut Conversation) -> Result<()> {
    let last = conversation.acknowledged.last().context("a conversation has no message")?;
    conversation.events = replicas.events(&conversation.id, &last.turn).await?;
    let mut transcript = replicas.get(&format!("/v1/conversations/{}", conversation.id)).await?;
    conversation.transcript = serde_json::from_value(transcript["messages"].take())?;
    Ok(())
}

fn text(value: &Value) -> Result<String> {
    value.as_str().map(str::to_owned).with_context(|| format!("{value} is not a string"))
}
