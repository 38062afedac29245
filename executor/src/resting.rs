//! Gives freed memory back to the system when the process falls quiet. glibc would keep a burst's for ever.

/// Never returns. It does nothing with another allocator.
pub async fn shrink_at_rest() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::watch().await;
    std::future::pending().await
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::time::Duration;

    use rustix::time::{ClockId, clock_gettime};

    const LOOK_EVERY: Duration = Duration::from_secs(5);
    /// A process is busy if it used more processor time than this between two looks.
    const BUSY: Duration = Duration::from_millis(100);

    pub async fn watch() {
        let (mut before, mut was_busy) = (processor_time(), true);
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let now = processor_time();
            let is_busy = now.saturating_sub(before) > BUSY;
            if was_busy && !is_busy {
                tokio::task::spawn_blocking(trim).await.ok();
            }
            (before, was_busy) = (now, is_busy);
        }
    }

    fn processor_time() -> Duration {
        clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
    }

    #[expect(unsafe_code, reason = "the call has no safe wrapper")]
    fn trim() {
        // SAFETY: it releases only free memory, under the allocator's own locks.
        unsafe { libc::malloc_trim(0) };
    }
}
