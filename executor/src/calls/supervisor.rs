//! Follows one command through its runner: passes orders on, answers the call, and announces the end.

use std::{sync::Arc, time::Duration};

use longarm_proto::ProcessEnded;
use tokio::sync::mpsc;

use super::{
    Call, Calls, blocking,
    call::{Input, RUNNER_LOST, State},
    capacity::Slot,
    report,
};
use crate::{
    ledger::{Answer, Record, Wait, now_ms},
    runner::{Connection, Job, Order, Status, kill_strays},
    sandbox::Cell,
};

pub struct Supervisor {
    calls: Arc<Calls>,
    call: Arc<Call>,
    inputs: mpsc::Receiver<Input>,
    /// Held until the call is answered.
    slot: Option<Slot>,
}

impl Supervisor {
    pub fn new(calls: &Arc<Calls>, call: &Arc<Call>, inputs: mpsc::Receiver<Input>) -> Self {
        let slot = (!call.is_answered()).then(|| calls.capacity.occupy());
        Self { calls: Arc::clone(calls), call: Arc::clone(call), inputs, slot }
    }

    pub async fn start(self, mut runner: Connection, job: Job, cell: Arc<Cell>) {
        let sent = runner.send(&Order::Start(Box::new(job)), &cell.fds()).await;
        self.resume(sent.ok().map(|()| runner)).await;
    }

    /// `None` stands for a runner that is gone, or that has finished.
    pub async fn resume(self, runner: Option<Connection>) {
        let stopping = self.calls.stopping.clone();
        stopping.run_until_cancelled(self.see_through(runner)).await;
    }

    async fn see_through(mut self, runner: Option<Connection>) {
        if let Some(runner) = runner {
            self.follow(runner).await;
        }
        self.inputs.close();
        while self.inputs.try_recv().is_ok() {}
        if self.call.read(|entry| entry.is_running()) {
            self.read_last_words().await;
        }
        self.answer().await;
        self.announce().await;
        self.calls.in_progress.lock().remove(&self.call.id);
    }

    /// Returns once the tree has ended or the runner is gone.
    async fn follow(&mut self, mut runner: Connection) {
        let call = Arc::clone(&self.call);
        let mut streamed = call.streamed.subscribe();
        if *streamed.borrow() > 0 {
            streamed.mark_changed();
        }
        let is_paced =
            call.read(|entry| entry.accepted.process.as_ref().is_some_and(|p| p.wait == Wait::Streaming));
        let patience = self.patience();
        let mut background = std::pin::pin!(tokio::time::sleep(patience.unwrap_or_default()));
        let (mut is_due, mut is_cancelled) = (patience == Some(Duration::ZERO), false);
        loop {
            // A send fails only if the runner is gone, and the next status says so.
            tokio::select! {
                status = runner.status() => {
                    let Some(status) = status else { return };
                    let (is_over, is_free) = (status.close.is_some(), status.free);
                    self.take_in(status);
                    if is_over {
                        return if is_free { self.calls.runners.give_back(runner) };
                    }
                }
                () = call.cancelled.cancelled(), if !is_cancelled => {
                    is_cancelled = true;
                    runner.send(&Order::Cancel, &[]).await.ok();
                }
                Some(Input { text, close, sent }) = self.inputs.recv() => {
                    if runner.send(&Order::Input { text, close }, &[]).await.is_ok() {
                        sent.send(()).ok();
                    }
                }
                Ok(()) = streamed.changed(), if is_paced => {
                    let offset = *streamed.borrow_and_update();
                    runner.send(&Order::Read(offset), &[]).await.ok();
                }
                () = &mut background, if patience.is_some() && !is_due => is_due = true,
            }
            let can_answer = |state: &State| {
                state.status.is_some() && (state.entry.exit.is_some() || is_due && !is_cancelled)
            };
            if can_answer(&call.state.borrow()) {
                self.answer().await;
            }
        }
    }

    /// How much longer the call waits before its command goes to the background.
    fn patience(&self) -> Option<Duration> {
        self.call.read(|entry| match entry.accepted.process.as_ref()?.wait {
            Wait::UntilExit | Wait::Streaming => None,
            Wait::UntilStarted => Some(Duration::ZERO),
            Wait::AtMost(ms) => {
                let waited = (now_ms() - entry.accepted.at_ms).try_into().unwrap_or(0);
                Some(Duration::from_millis(ms.saturating_sub(waited)))
            }
        })
    }

    /// The runner has written the exit to the ledger itself.
    fn take_in(&self, status: Status) {
        self.call.state.send_modify(|state| {
            (state.entry.exit, state.entry.close) = (status.exit.clone(), status.close);
            state.status = Some(status);
        });
    }

    /// The runner is gone. It may have recorded the end first.
    async fn read_last_words(&self) {
        let (calls, call) = (Arc::clone(&self.calls), Arc::clone(&self.call));
        let settle = move || {
            if let Ok(Some(written)) = calls.ledger.read(call.id) {
                call.state.send_modify(|State { entry, .. }| {
                    (entry.exit, entry.close) = (written.exit.or(entry.exit.take()), written.close);
                });
            }
            let State { entry, status } = call.state();
            if entry.is_running() {
                tracing::warn!(call = %call.id, "{RUNNER_LOST}");
                // The runner was alive a moment ago, and the command with it, so this is still its group.
                let group = status.filter(|status| status.exit.is_none()).and_then(|status| status.pid);
                kill_strays(call.id, group);
                entry.accepted.process.inspect(|process| calls.runners.forget(&process.runner));
                call.record_blocking(Record::Lost);
            }
            Ok(())
        };
        blocking(settle).await.ok();
    }

    async fn answer(&mut self) {
        // Whoever hears the answer may send the next command at once, so the place is freed first.
        if self.slot.take().is_none() {
            return;
        }
        let (calls, call) = (Arc::clone(&self.calls), Arc::clone(&self.call));
        if call.read(|entry| entry.exit.is_some() && entry.close.is_some_and(|close| close.output == 0)) {
            // Nothing has to be read, and a restart would make this same answer from the runner's record.
            let answered = Record::Answered(Answer::Result(calls.reporter().reply(&call, &call.state())));
            call.state.send_modify(|state| state.entry.apply(answered.clone()));
            return call.record(answered).await;
        }
        let conclude = move || {
            let state = call.state();
            let answer = match state.entry {
                ref entry if entry.lost && entry.exit.is_none() => Answer::Unknown(RUNNER_LOST.into()),
                _ => Answer::Result(calls.reporter().reply(&call, &state)),
            };
            call.record_blocking(Record::Answered(answer));
            // A background process keeps its runner, and the next command should not wait for another.
            if state.entry.is_running() { calls.runners.keep_one_ready() } else { Ok(()) }
        };
        blocking(conclude).await.ok();
    }

    async fn announce(&self) {
        let _no_check_under_way = self.call.checks.write().await;
        if !self.call.read(|entry| entry.is_news()) {
            return;
        }
        let (calls, call) = (Arc::clone(&self.calls), Arc::clone(&self.call));
        let Ok(result) = blocking(move || Ok(calls.reporter().news(&call))).await else { return };
        let conversation = self.call.read(|entry| entry.accepted.conversation.clone());
        let ended = ProcessEnded { process_id: self.call.id.to_string(), conversation, result: Some(result) };
        self.calls.news.send_if_modified(|news| {
            self.call.read(|entry| entry.is_news()) && news.insert(self.call.id, ended).is_none()
        });
    }
}

impl Calls {
    pub fn reporter(&self) -> report::Reporter {
        report::Reporter {
            limit: self.config.load().shell.max_output_bytes,
            sandbox: self.sandbox.load_full(),
        }
    }
}
