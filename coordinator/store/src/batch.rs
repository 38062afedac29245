//! Lets writes of one kind share a statement, and so a commit, when they come faster than commits go.
//!
//! A write that finds a free lane goes at once and alone. Others gather until a lane frees, and one of them then
//! writes for all. Whatever goes wrong with that, each is left to write for itself, so a write must be safe to repeat.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit, oneshot},
    time::sleep,
};

/// A second would halve the batches, and its commits would only queue for the same log.
const LANES: usize = 1;
const MAX_WRITES: usize = 64;
/// A statement that waits for a lock must not hold up the writes behind it.
const PATIENCE: Duration = Duration::from_millis(20);

pub(crate) struct Batch<T> {
    lanes: Semaphore,
    waiting: Mutex<VecDeque<(T, oneshot::Sender<()>)>>,
}

pub(crate) enum Joined<'a> {
    Written,
    /// The caller writes for itself, and holds this meanwhile.
    Alone {
        _lane: Option<SemaphorePermit<'a>>,
    },
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { lanes: Semaphore::new(LANES), waiting: Mutex::default() }
    }
}

impl<T> Batch<T> {
    /// `write_all` says, for each write in turn, whether it took effect. A short list means no for the rest.
    pub async fn join<F: Future<Output = Vec<bool>>>(
        &self,
        write: impl FnOnce() -> T,
        write_all: impl Fn(Vec<T>) -> F,
    ) -> Joined<'_> {
        if let Ok(lane) = self.lanes.try_acquire() {
            return Joined::Alone { _lane: Some(lane) };
        }
        let (sender, mut written) = oneshot::channel();
        self.waiting.lock().push_back((write(), sender));
        let mut impatience = std::pin::pin!(sleep(PATIENCE));
        let written = loop {
            let lane = tokio::select! {
                biased;
                written = &mut written => break written,
                lane = self.lanes.acquire() => lane.ok(),
                () = &mut impatience => None,
            };
            let (writes, senders) = self.take();
            if writes.is_empty() {
                drop(lane);
                break written.await;
            }
            for (sender, _) in senders.into_iter().zip(write_all(writes).await).filter(|(_, done)| *done) {
                let _ = sender.send(());
            }
        };
        written.map_or(Joined::Alone { _lane: None }, |()| Joined::Written)
    }

    /// Leaves out the writes that nobody waits for any more.
    fn take(&self) -> (Vec<T>, Vec<oneshot::Sender<()>>) {
        let mut waiting = self.waiting.lock();
        let wanted = std::iter::from_fn(|| waiting.pop_front()).filter(|(_, sender)| !sender.is_closed());
        wanted.take(MAX_WRITES).unzip()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, future::join_all};

    use super::*;

    /// Takes every lane, as statements that are under way do.
    async fn occupy(batch: &Batch<usize>) -> Vec<Joined<'_>> {
        join_all((0..LANES).map(|_| batch.join(|| 0, async |_| unreachable!()))).await
    }

    #[tokio::test]
    async fn writes_behind_a_stuck_statement_go_together_and_those_that_fail_go_alone() {
        let (batch, statements) = (Batch::default(), Mutex::new(Vec::new()));
        let _stuck = occupy(&batch).await;
        let write_all = |writes: Vec<usize>| {
            statements.lock().push(writes.len());
            std::future::ready(writes.iter().map(|number| number % 2 == 0).collect())
        };
        let joined = join_all((0..100).map(|number| batch.join(move || number, write_all))).await;
        assert_eq!(*statements.lock(), [MAX_WRITES, 100 - MAX_WRITES]);
        assert!(joined.iter().enumerate().all(|(n, it)| matches!(it, Joined::Written) == (n % 2 == 0)));
    }

    #[tokio::test]
    async fn writes_that_were_given_up_are_left_out_and_hold_nobody_up() {
        let batch = Batch::default();
        let _stuck = occupy(&batch).await;
        let write_all = async |writes: Vec<usize>| vec![writes == [1]];
        for _ in 0..2 * MAX_WRITES {
            assert!(batch.join(|| 0, write_all).now_or_never().is_none());
        }
        assert!(matches!(batch.join(|| 1, write_all).await, Joined::Written));
    }

    #[tokio::test]
    async fn those_whose_writer_is_dropped_write_for_themselves() {
        let batch = Batch::default();
        let lanes = occupy(&batch).await;
        let mut writer = Box::pin(batch.join(|| 1, |_| std::future::pending()));
        let mut other = Box::pin(batch.join(|| 2, |_| std::future::pending()));
        assert!((&mut writer).now_or_never().is_none() && (&mut other).now_or_never().is_none());
        drop(lanes);
        assert!(writer.now_or_never().is_none());
        assert!(matches!(other.await, Joined::Alone { .. }));
    }
}
