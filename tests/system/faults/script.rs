//! What the model says and what its commands do, so that a result can be checked from its id alone.
//!
//! Every answer has a number of its own and names its commands after it. An answer that was asked for
//! twice, or that a deposed replica acted on, therefore leaves ids that the journal does not know.

use std::sync::atomic::{AtomicU64, Ordering};

use longarm_tests::prelude::*;

/// The file, in each executor's workspace, to which every command appends its id.
pub const RAN_FILE: &str = "ran.log";
pub const EXECUTORS: [&str; 3] = ["ant", "bee", "cat"];
pub const POOL: &str = "pool=faults";

/// A command whose behaviour follows from its id.
pub struct Job {
    id: String,
    pub millis: u64,
    pub exit_code: i64,
    /// A name, or [`POOL`].
    pub target: &'static str,
}

impl Job {
    pub fn new(id: &str) -> Self {
        let mut rng = fastrand::Rng::with_seed(
            id.bytes().fold(0, |hash: u64, byte| hash.wrapping_mul(131) ^ u64::from(byte)),
        );
        Self {
            id: id.to_owned(),
            millis: if rng.u8(..8) == 0 { rng.u64(500..2500) } else { rng.u64(..200) },
            exit_code: if rng.u8(..5) == 0 { rng.i64(1..100) } else { 0 },
            target: EXECUTORS.get(rng.usize(..5)).unwrap_or(&POOL),
        }
    }

    pub fn from_arguments(arguments: &Value) -> Option<Self> {
        arguments["command"].as_str()?.split(' ').nth(1).map(Self::new)
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn arguments(&self) -> Value {
        let Self { id, millis, exit_code, target } = self;
        let pause = format!("{}.{:03}", millis / 1000, millis % 1000);
        let command = format!(
            "echo {id} >> {RAN_FILE}; echo begin {id}; sleep {pause}; echo end {id}; exit {exit_code}"
        );
        json!({"command": command, "executor": target, "timeout": 300})
    }

    pub fn stdout(&self) -> String {
        format!("begin {0}\nend {0}\n", self.id)
    }
}

/// The text of one of the model's answers.
#[derive(Debug, PartialEq, Eq)]
pub struct Speech {
    pub number: u64,
    /// How many of its own answers, and how many of the user's messages, the model was shown.
    pub answers_seen: usize,
    pub messages_seen: usize,
    /// Whether it has no calls, and so is the reply.
    pub last: bool,
}

impl Speech {
    pub fn answering(request: &ModelRequest, number: u64, last: bool) -> Self {
        let answers = request.messages.iter().filter(|said| matches!(said, Said::Assistant { .. }));
        let messages_seen = request.users().iter().map(|text| text.matches(MESSAGE_MARK).count()).sum();
        Self { number, answers_seen: answers.count(), messages_seen, last }
    }

    pub fn with_calls(&self, jobs: impl Iterator<Item = Job>) -> Answer {
        jobs.fold(Answer::text(self.text()), |answer, job| answer.and_call("run_command", job.arguments()))
    }

    fn text(&self) -> String {
        let Self { number, answers_seen, messages_seen, last } = self;
        format!("{} {number} {answers_seen} {messages_seen}", if *last { "reply" } else { "working" })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let [kind, number, answers, messages] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            number: number.parse().ok()?,
            answers_seen: answers.parse().ok()?,
            messages_seen: messages.parse().ok()?,
            last: kind == "reply",
        })
    }
}

pub const MESSAGE_MARK: &str = "message#";

/// Makes one to three rounds of one to three calls for each message, then replies.
pub fn model(seed: u64) -> impl Fn(&ModelRequest) -> Answer + Send + Sync + 'static {
    let numbers = AtomicU64::new(0);
    move |request| {
        let number = numbers.fetch_add(1, Ordering::Relaxed);
        let mut rng = fastrand::Rng::with_seed(seed ^ (number << 20));
        let speech = Speech::answering(request, number, request.rounds() >= rng.usize(1..=3));
        let calls = if speech.last { 0 } else { rng.usize(1..=3) };
        let jobs = (0..calls).map(|index| Job::new(&format!("s{seed}-a{number}-{index}")));
        let answer = speech.with_calls(jobs);
        // A slow answer gives faults a chance to strike in the middle of it.
        if rng.u8(..3) == 0 { answer.drip(Duration::from_millis(rng.u64(10..60))) } else { answer }
    }
}
