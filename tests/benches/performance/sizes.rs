//! How much of everything a run does.

use std::time::Duration;

pub struct Sizes {
    /// Of each subject, where one takes milliseconds.
    pub samples: usize,
    /// Of each subject, where one takes seconds.
    pub rounds: usize,
    pub bytes: u64,
    pub idle: Duration,
    pub executors: usize,
    pub waiting_turns: usize,
    pub messages: usize,
}

impl Sizes {
    pub const FULL: Self = Self {
        samples: 300,
        rounds: 3,
        bytes: 1_000_000_000,
        idle: Duration::from_secs(30),
        executors: 1000,
        waiting_turns: 1000,
        messages: 10_000,
    };

    pub const QUICK: Self = Self {
        samples: 60,
        rounds: 1,
        bytes: 125_000_000,
        idle: Duration::from_secs(6),
        executors: 50,
        waiting_turns: 100,
        messages: 1000,
    };
}
