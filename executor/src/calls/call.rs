//! One call that the ledger knows: its state, for any number of watchers, and the handles on its process.

use std::{path::PathBuf, sync::Arc};

use tokio::sync::{Mutex, RwLock, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    ledger::{self, Answer, Entry, Ledger, Record},
    runner::Status,
    spool::Reader,
};

pub(super) const INTERRUPTED: &str = "the executor stopped while it was carrying out this call";
pub(super) const RUNNER_LOST: &str = "the command's runner ended without recording an exit: the machine \
    restarted, or the runner was killed";

pub struct Call {
    pub id: Uuid,
    /// Ends the call's processes.
    pub cancelled: CancellationToken,
    /// Shared by the checks that are under way, so the end of the process is not also sent as news.
    pub checks: RwLock<()>,
    /// Held while output is read from where the last check stopped.
    pub cursor: Mutex<()>,
    pub(super) state: watch::Sender<State>,
    /// How far the furthest stream of every byte has got.
    pub(super) streamed: watch::Sender<u64>,
    input: mpsc::Sender<Input>,
    entry_path: PathBuf,
    output_path: PathBuf,
}

#[derive(Clone, Default)]
pub struct State {
    pub entry: Entry,
    /// The runner's latest word, if it has spoken to this executor.
    pub status: Option<Status>,
}

pub(super) struct Input {
    pub text: String,
    pub close: bool,
    pub sent: oneshot::Sender<()>,
}

impl State {
    /// Bytes of output so far.
    pub fn output(&self) -> u64 {
        let entry = &self.entry;
        let known = [
            self.status.as_ref().map(|status| status.output),
            entry.exit.as_ref().map(|exit| exit.output),
            entry.close.map(|close| close.output),
            Some(entry.checked),
        ];
        known.into_iter().flatten().max().unwrap_or_default()
    }
}

impl Call {
    pub(super) fn new(ledger: &Ledger, id: Uuid, entry: Entry) -> (Arc<Self>, mpsc::Receiver<Input>) {
        let (input, inputs) = mpsc::channel(1);
        let call = Self {
            id,
            cancelled: CancellationToken::new(),
            checks: RwLock::default(),
            cursor: Mutex::default(),
            state: watch::Sender::new(State { entry, status: None }),
            streamed: watch::Sender::new(0),
            input,
            entry_path: ledger.entry_path(id),
            output_path: ledger.output_path(id),
        };
        (Arc::new(call), inputs)
    }

    /// A call that nothing is seeing through, so what its entry lacks will never be known.
    pub(super) fn ended(ledger: &Ledger, id: Uuid, mut entry: Entry) -> Arc<Self> {
        entry.lost |= entry.is_running();
        entry.apply(Record::Answered(Answer::Unknown(INTERRUPTED.into())));
        Self::new(ledger, id, entry).0
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub fn read<T>(&self, look: impl FnOnce(&Entry) -> T) -> T {
        look(&self.state.borrow().entry)
    }

    pub(super) fn is_answered(&self) -> bool {
        self.read(|entry| entry.answer.is_some())
    }

    pub async fn until(&self, is_reached: impl FnMut(&State) -> bool) {
        // The sender is part of `self`, so the channel cannot close.
        self.state.subscribe().wait_for(is_reached).await.ok();
    }

    pub fn output_from(&self, offset: u64) -> Reader {
        Reader::new(self.output_path.clone(), offset)
    }

    /// Watchers learn of a record only once it is written, unless it follows from those that are. If it cannot
    /// be, they are still told the truth, and a later repeat finds the outcome unknown.
    pub fn record_blocking(&self, record: Record) {
        if let Err(error) = ledger::append(&self.entry_path, std::slice::from_ref(&record)) {
            tracing::warn!("cannot add to the ledger entry {}: {error}", self.entry_path.display());
        }
        self.state.send_modify(|state| state.entry.apply(record));
    }

    pub async fn record(self: &Arc<Self>, record: Record) {
        let this = Arc::clone(self);
        tokio::task::spawn_blocking(move || this.record_blocking(record)).await.ok();
    }

    /// Hands input to the runner. False if the process has ended.
    pub async fn write(&self, text: String, close: bool) -> bool {
        let (sent, was_sent) = oneshot::channel();
        self.input.send(Input { text, close, sent }).await.is_ok() && was_sent.await.is_ok()
    }
}
