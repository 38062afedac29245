//! All the servers, kept in step with the files that define them.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use longarm_store::{Signal, Store, Vault};
use parking_lot::Mutex;
use reqwest::redirect;
use serde_json::{Map, Value};
use tokio::sync::OnceCell;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Launcher, McpError, Server, Written, config::gather};

/// Some server's row has changed.
pub(crate) const CHANGED: &str = "mcp.changed";
/// The server whose login has the payload as its key was restarted, or logged in to or out of.
pub(crate) const RESET: &str = "mcp.reset";

/// How soon a server that was removed from the settings, or is idle, is stopped.
const UPKEEP: Duration = Duration::from_secs(5);
const MAX_REDIRECTS: usize = 5;

pub struct Parts {
    pub store: Store,
    pub vault: Vault,
    pub launcher: Box<dyn Launcher>,
    /// The coordinator's home folder.
    pub home: PathBuf,
}

pub(crate) struct Shared {
    pub store: Store,
    pub vault: Vault,
    pub launcher: Box<dyn Launcher>,
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
    http: OnceCell<reqwest::Client>,
}

impl Shared {
    /// It follows no redirect to another origin, which would be sent the server's headers.
    pub async fn http(&self) -> Result<reqwest::Client, McpError> {
        let same_origin = redirect::Policy::custom(|attempt| match attempt.previous() {
            all @ [first, ..] if all.len() <= MAX_REDIRECTS && first.origin() == attempt.url().origin() => {
                attempt.follow()
            }
            _ => attempt.stop(),
        });
        let build = async || {
            let builder = longarm_http::builder().map_err(McpError::not_sent)?;
            builder.redirect(same_origin).build().map_err(McpError::not_sent)
        };
        self.http.get_or_try_init(build).await.cloned()
    }
}

#[derive(Clone)]
pub struct Servers(Arc<Inner>);

struct Inner {
    shared: Arc<Shared>,
    home: PathBuf,
    written: Mutex<Arc<Written>>,
    /// Locked on blocking threads only.
    files: Mutex<Files>,
    current: Mutex<Current>,
    /// Whether the database may know more of the servers than memory does.
    is_behind: AtomicBool,
    catching_up: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Files {
    /// What the servers in memory were made from.
    written: Arc<Written>,
    /// Each file's time and size when it was last read.
    stamps: Vec<Option<(SystemTime, u64)>>,
    last_read: BTreeMap<PathBuf, Map<String, Value>>,
}

#[derive(Default)]
struct Current {
    servers: Vec<Arc<Server>>,
    problems: Vec<String>,
}

impl Servers {
    /// Reads and starts nothing until it is asked.
    pub fn start(Parts { store, vault, launcher, home }: Parts) -> Self {
        let (tasks, stopping) = (TaskTracker::new(), CancellationToken::new());
        let this = Self(Arc::new(Inner {
            shared: Arc::new(Shared { store, vault, launcher, tasks, stopping, http: OnceCell::new() }),
            home,
            written: Mutex::default(),
            files: Mutex::default(),
            current: Mutex::default(),
            is_behind: AtomicBool::new(false),
            catching_up: tokio::sync::Mutex::default(),
        }));
        this.spawn(this.clone().listen());
        this.spawn(this.clone().keep_up());
        this
    }

    /// Takes what `longarm.yaml` now says. Calls that are under way end on the sessions that they have.
    pub fn configure(&self, written: Arc<Written>) {
        *self.0.written.lock() = written;
    }

    /// The names that the servers have or would have under `written`, and whether some file cannot be read.
    pub async fn names_under(&self, written: &Arc<Written>) -> (Vec<String>, bool) {
        if Arc::ptr_eq(written, &self.0.written.lock()) {
            let names = self.all().await.iter().map(|server| server.name().into()).collect();
            return (names, !self.problems().is_empty());
        }
        let (inner, written) = (self.0.clone(), written.clone());
        let foresee = move || {
            let mut last_read = inner.files.lock().last_read.clone();
            let (definitions, problems) = gather(&written, &inner.home, &mut last_read);
            (definitions.into_keys().collect(), !problems.is_empty())
        };
        tokio::task::spawn_blocking(foresee).await.unwrap_or_default()
    }

    /// Runs `work` until it ends or the servers stop.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.0.shared.tasks.spawn(self.0.shared.stopping.clone().run_until_cancelled_owned(work));
    }

    /// Closes every session, and gives them a moment to say goodbye.
    pub async fn stop(&self) {
        let Shared { stopping, tasks, .. } = &*self.0.shared;
        stopping.cancel();
        self.in_memory().iter().for_each(|server| server.retire());
        tasks.close();
        tokio::time::timeout(Duration::from_secs(2), tasks.wait()).await.ok();
    }

    /// The servers that the files define at this moment, by name.
    pub async fn all(&self) -> Vec<Arc<Server>> {
        self.look_at_files().await;
        let _alone = self.0.catching_up.lock().await;
        let (is_behind, servers) = (self.0.is_behind.swap(false, Ordering::SeqCst), self.in_memory());
        if is_behind && !servers.is_empty() {
            let keys: Vec<_> = servers.iter().map(|server| server.key.clone()).collect();
            match self.0.shared.store.mcp_records(&keys).await {
                Ok(records) => records.iter().for_each(|record| {
                    servers.iter().filter(|it| it.key == record.key).for_each(|it| it.recall(record));
                }),
                Err(_) => self.0.is_behind.store(true, Ordering::SeqCst),
            }
        }
        servers
    }

    /// What is wrong with the files, as of the last [`Self::all`].
    pub fn problems(&self) -> Vec<String> {
        self.0.current.lock().problems.clone()
    }

    fn in_memory(&self) -> Vec<Arc<Server>> {
        self.0.current.lock().servers.clone()
    }

    async fn look_at_files(&self) {
        let inner = self.0.clone();
        tokio::task::spawn_blocking(move || inner.follow_files()).await.ok();
    }

    async fn keep_up(self) {
        loop {
            tokio::time::sleep(UPKEEP).await;
            if !self.in_memory().is_empty() {
                self.look_at_files().await;
                self.in_memory().iter().for_each(|server| server.close_if_idle());
            }
        }
    }

    async fn listen(self) {
        let store = &self.0.shared.store;
        let mut signals = store.signals();
        loop {
            match signals.next().await {
                Signal::Message { sender, .. } if sender == store.replica() => {}
                Signal::Message { topic, payload, .. } if &*topic == RESET => {
                    self.in_memory().iter().filter(|it| *it.tokens.key == *payload).for_each(|it| it.reset());
                }
                Signal::Message { topic, .. } if &*topic == CHANGED => {
                    self.0.is_behind.store(true, Ordering::SeqCst)
                }
                Signal::Missed => {
                    self.0.is_behind.store(true, Ordering::SeqCst);
                    self.in_memory().iter().for_each(|server| server.tokens.forget());
                }
                _ => {}
            }
        }
    }
}

impl Inner {
    /// A server whose settings are unchanged keeps its session. Blocks.
    fn follow_files(&self) {
        let mut files = self.files.lock();
        let wanted = self.written.lock().clone();
        let stamp = |path: &PathBuf| path.metadata().and_then(|it| Ok((it.modified()?, it.len()))).ok();
        let now: Vec<_> = wanted.files(&self.home).iter().map(stamp).collect();
        if now == files.stamps && Arc::ptr_eq(&wanted, &files.written) {
            return;
        }
        let Files { written, stamps, last_read } = &mut *files;
        (*written, *stamps) = (wanted, now);
        let (definitions, problems) = gather(written, &self.home, last_read);
        problems.iter().for_each(|problem| tracing::warn!("{problem}"));

        let mut current = self.current.lock();
        let mut before = std::mem::take(&mut current.servers);
        for (name, definition) in definitions {
            let kept = before.iter().position(|it| it.name() == name && it.definition == definition);
            let new = || Arc::new(Server::new(name, definition, self.shared.clone()));
            current.servers.push(kept.map_or_else(new, |at| before.swap_remove(at)));
        }
        before.iter().for_each(|server| server.retire());
        current.problems = problems;
        self.is_behind.store(true, Ordering::SeqCst);
    }
}
