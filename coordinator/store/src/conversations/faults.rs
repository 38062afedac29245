//! Switches with which the fault tests break a debug build. A release build ignores them.

use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering},
};

fn switch(name: &str) -> Option<String> {
    cfg!(debug_assertions).then(|| std::env::var(name).ok()).flatten()
}

/// `LONGARM_TEST_NO_FENCING` lets a replica write after it has lost its lease.
pub(super) fn unfenced() -> bool {
    static ON: LazyLock<bool> = LazyLock::new(|| switch("LONGARM_TEST_NO_FENCING").is_some());
    *ON
}

/// Runs a durable write. `LONGARM_TEST_CRASH_AT=before:N` or `after:N` kills the process at its Nth.
pub(super) async fn crash_point<T>(write: impl Future<Output = T>) -> T {
    static AT: LazyLock<Option<String>> = LazyLock::new(|| switch("LONGARM_TEST_CRASH_AT"));
    static WRITES: AtomicU64 = AtomicU64::new(0);

    let Some(at) = &*AT else { return write.await };
    let number = WRITES.fetch_add(1, Ordering::Relaxed) + 1;
    let crash = |side| {
        if *at == format!("{side}:{number}") {
            let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
        }
    };
    crash("before");
    let written = write.await;
    crash("after");
    written
}
