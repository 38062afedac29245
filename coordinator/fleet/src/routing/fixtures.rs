//! What routing's unit tests share.

use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};

use super::scheduler::Host;
use super::view::{Executor, View};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() }
}

/// An online member of the pool `build`.
pub(super) fn member() -> Executor {
    let host = Host { labels: [("pool".to_owned(), "build".to_owned())].into(), ..Host::default() };
    Executor { host, private_workspaces: true, ..Executor::default() }
}

pub(super) fn offline(seconds: u64) -> Executor {
    Executor { offline_since: Some(Instant::now() - Duration::from_secs(seconds)), ..member() }
}

pub(super) fn view<const N: usize>(executors: [(&str, Executor); N]) -> View {
    View {
        executors: executors.map(|(name, executor)| (name.to_owned(), executor)).into(),
        ..View::default()
    }
}
