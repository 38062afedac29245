//! Calls that take effect once: from the ledger's check to the recorded answer, across restarts.
//!
//! This layer knows how to see a command or a task through. Which one a tool needs is decided above it.

mod admission;
mod call;
mod capacity;
mod excerpt;
mod recovery;
pub mod report;
mod stream;
mod supervisor;

use std::{
    collections::{BTreeMap, HashMap},
    io,
    path::Path,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use arc_swap::ArcSwap;
use longarm_proto::{ProcessEnded, RunningProcess};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

pub use admission::{Admission, Command, Ticket, Work};
pub use call::Call;
pub use capacity::lasting;
pub use stream::events;

use crate::{
    config::ExecutorConfig,
    ledger::{Ledger, Record},
    runner::Pool,
    sandbox::Sandbox,
};
use capacity::Capacity;

/// Longer than a runner takes to give up on a tree.
const CANCEL_WAIT: Duration = Duration::from_secs(15);

pub struct Calls {
    config: ArcSwap<ExecutorConfig>,
    ledger: Ledger,
    runners: Pool,
    sandbox: ArcSwap<Sandbox>,
    capacity: Capacity,
    /// The calls that a task is seeing through. The rest are only on disk.
    in_progress: Mutex<HashMap<Uuid, Arc<Call>>>,
    /// Held, on blocking threads only, from looking an id up until its new entry is in `in_progress`.
    admitting: Mutex<()>,
    news: watch::Sender<BTreeMap<Uuid, ProcessEnded>>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Calls {
    /// Opens the ledger, and takes charge of the commands that an earlier executor left running.
    pub async fn open(folder: &Path, config: Arc<ExecutorConfig>, sandbox: Sandbox) -> io::Result<Arc<Self>> {
        let folder = folder.to_owned();
        blocking(move || {
            let ledger = Ledger::open(&folder)?;
            let calls = Arc::new(Self {
                runners: Pool::new(ledger.sockets()),
                capacity: Capacity::new(config.capacity),
                config: config.into(),
                ledger,
                sandbox: ArcSwap::from_pointee(sandbox),
                in_progress: Mutex::default(),
                admitting: Mutex::default(),
                news: watch::Sender::default(),
                tasks: TaskTracker::new(),
                stopping: CancellationToken::new(),
            });
            calls.recover()?;
            calls.runners.keep_one_ready()?;
            Ok(calls)
        })
        .await
    }

    /// Commands that run keep the limits and the sandbox that they started with.
    pub fn configure(&self, config: Arc<ExecutorConfig>, sandbox: Sandbox) {
        self.capacity.set_limit(config.capacity);
        self.config.store(config);
        self.sandbox.store(sandbox.into());
    }

    pub fn incarnation(&self) -> watch::Receiver<String> {
        self.ledger.incarnation()
    }

    /// How many commands count against the capacity.
    pub fn load(&self) -> watch::Receiver<u32> {
        self.capacity.watch()
    }

    /// The background processes that have ended without their conversation knowing.
    pub fn news(&self) -> watch::Receiver<BTreeMap<Uuid, ProcessEnded>> {
        self.news.subscribe()
    }

    /// The commands that are running, in the foreground or not.
    pub fn running(&self) -> Vec<Arc<Call>> {
        self.in_progress
            .lock()
            .values()
            .filter(|call| call.read(|entry| entry.is_running()))
            .cloned()
            .collect()
    }

    /// The background processes that are running.
    pub fn background(&self) -> Vec<Arc<Call>> {
        let calls = self.in_progress.lock();
        let is_wanted = |call: &&Arc<Call>| call.read(|entry| entry.is_background() && entry.is_running());
        calls.values().filter(is_wanted).cloned().collect()
    }

    /// A user's commands that are running, oldest first.
    pub fn processes_of(&self, user: &str) -> Vec<RunningProcess> {
        let describe = |call: &Arc<Call>| {
            call.read(|entry| {
                let accepted = &entry.accepted;
                let process =
                    accepted.process.as_ref().filter(|_| entry.is_running() && accepted.user == user)?;
                Some(RunningProcess {
                    id: call.id.to_string(),
                    label: process.label.clone(),
                    conversation: accepted.conversation.clone(),
                    started_ms: accepted.at_ms,
                    background: entry.is_background(),
                })
            })
        };
        let mut processes: Vec<_> = self.in_progress.lock().values().filter_map(describe).collect();
        processes.sort_by_key(|process| process.started_ms);
        processes
    }

    /// Whether any call or process of this conversation is under way.
    pub fn is_working_for(&self, conversation: &str) -> bool {
        self.in_progress
            .lock()
            .values()
            .any(|call| call.read(|entry| entry.accepted.conversation == conversation))
    }

    /// Resolves once the executor has begun to stop.
    pub async fn stopping(&self) {
        self.stopping.cancelled().await;
    }

    /// The call with this id, if the ledger knows it. Blocks.
    pub fn find(&self, id: Uuid) -> io::Result<Option<Arc<Call>>> {
        let _admitting = self.admitting.lock();
        self.find_while_admitting(id)
    }

    fn find_while_admitting(&self, id: Uuid) -> io::Result<Option<Arc<Call>>> {
        if let Some(call) = self.in_progress.lock().get(&id) {
            return Ok(Some(Arc::clone(call)));
        }
        Ok(self.ledger.read(id)?.map(|entry| Call::ended(&self.ledger, id, entry)))
    }

    /// Ends a call's processes and waits for that. A call that has not arrived will never start.
    pub async fn cancel(self: &Arc<Self>, id: Uuid, start_by_ms: i64) -> io::Result<()> {
        let this = Arc::clone(self);
        let call = blocking(move || this.find_or_bar(id, start_by_ms)).await?;
        self.stop_process(&call).await;
        Ok(())
    }

    /// Ends a call's processes, without news of it to the conversation that asked for this.
    pub async fn stop_process(&self, call: &Arc<Call>) {
        self.mark_reported(call).await;
        call.cancelled.cancel();
        tokio::time::timeout(CANCEL_WAIT, call.until(|state| !state.entry.is_running())).await.ok();
    }

    pub async fn mark_reported(&self, call: &Arc<Call>) {
        if call.read(|entry| entry.accepted.process.is_some() && !entry.reported) {
            call.record(Record::Reported).await;
        }
        self.news.send_if_modified(|news| news.remove(&call.id).is_some());
    }

    /// Notes that the coordinator has stored these calls' answers, and the news of these processes.
    pub async fn acknowledge(self: &Arc<Self>, calls: Vec<Uuid>, processes: Vec<Uuid>) -> io::Result<()> {
        let this = Arc::clone(self);
        blocking(move || {
            for id in calls {
                let Some(call) = this.find(id)?.filter(|call| call.is_answered()) else { continue };
                call.record_blocking(Record::Acknowledged);
                // What is not freed now goes when the entry expires.
                this.ledger.settle(id, &call.read(Clone::clone)).ok();
            }
            for id in processes {
                if let Some(call) = this.find(id)? {
                    call.record_blocking(Record::Reported);
                }
                this.news.send_if_modified(|news| news.remove(&id).is_some());
            }
            Ok(())
        })
        .await
    }

    /// Applies the ledger's retention, and lets spare runners go.
    pub async fn sweep(self: &Arc<Self>) -> io::Result<()> {
        self.runners.shrink(Instant::now());
        let this = Arc::clone(self);
        let expired = blocking(move || {
            this.notice_loss()?;
            this.ledger.sweep(&this.config.load().ledger, SystemTime::now(), |id| {
                this.in_progress.lock().contains_key(&id)
            })
        })
        .await?;
        self.news.send_if_modified(|news| expired.iter().filter_map(|id| news.remove(id)).count() > 0);
        Ok(())
    }

    fn notice_loss(&self) -> io::Result<()> {
        let _admitting = self.admitting.lock();
        self.ledger.notice_loss()
    }

    /// Lets go of commands, which go on, and waits for the other calls, which could not be taken up again.
    pub async fn stop(self: &Arc<Self>) {
        self.stopping.cancel();
        // A call that is being admitted just now gets to start, and none does after it.
        let this = Arc::clone(self);
        tokio::task::spawn_blocking(move || drop(this.admitting.lock())).await.ok();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// Runs `work` where it may block. It runs to its end even if the caller goes away.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
