//! Everything that the executor does with a workspace's files: the file tools, transfers and undo.

mod config;
mod digest;
mod error;
#[cfg(test)]
mod fixture;
mod locks;
mod native;
mod patch;
mod records;
mod seen;
mod service;
mod text;
mod tools;
mod transfer;
mod undo;
mod workspace;
mod write;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use longarm_proto::{CallContext, CallResult, MAX_MESSAGE_BYTES, files_server::FilesServer};
use longarm_toolspec::Effect;
use parking_lot::Mutex;

pub use self::{
    config::FilesConfig,
    error::FileError,
    service::{FileService, Workspaces},
    workspace::{Access, VIRTUAL_FOLDERS, Workspace},
};
use self::{error::Result, locks::Locks, seen::Seen, tools::Call, undo::Snapshots, write::Journals};

const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Files(Arc<Shared>);

struct Shared {
    config: ArcSwap<FilesConfig>,
    journals: Journals,
    snapshots: Snapshots,
    seen: PathBuf,
    uploads: PathBuf,
    /// A workspace's changes and snapshots take turns, so that each starts from the one before.
    locks: Locks,
    swept: Mutex<Option<Instant>>,
}

impl Files {
    /// Takes back the edits that a crash interrupted. `state` must be this executor's alone.
    pub fn open(state: &Path, config: FilesConfig) -> io::Result<Self> {
        let (seen, uploads) = (state.join("seen"), state.join("uploads"));
        fs::create_dir_all(&seen)?;
        fs::create_dir_all(&uploads)?;
        Ok(Self(Arc::new(Shared {
            journals: Journals::recover(state.join("edits"))?,
            snapshots: Snapshots::open(&state.join("undo"), config.undo.clone())?,
            seen,
            uploads,
            locks: Locks::default(),
            swept: Mutex::default(),
            config: ArcSwap::from_pointee(config),
        })))
    }

    pub fn configure(&self, config: FilesConfig) {
        self.0.snapshots.configure(config.undo.clone());
        self.0.config.store(config.into());
    }

    pub fn service(&self, workspaces: Arc<dyn Workspaces>) -> FilesServer<FileService> {
        FilesServer::new(FileService { files: self.clone(), workspaces })
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// Runs one of `longarm_toolspec::files::TOOLS`.
    pub async fn call(
        &self,
        workspace: Workspace,
        context: &CallContext,
        tool: &str,
        arguments_json: &str,
    ) -> CallResult {
        let Some(tool) = tools::find(tool) else { return failure(format!("{tool} is not a file tool.")) };
        let (mut notice, mut lock) = (None, None);
        if tool.spec.effect != Effect::Read {
            notice = self.before_change(workspace.clone(), context).await;
            lock = Some(self.0.locks.lock(workspace.root()).await);
        }
        let (conversation, arguments) = (context.conversation.clone(), arguments_json.to_owned());
        let outcome = self.blocking(move |shared| {
            let _lock = lock;
            let (seen, config) = (shared.seen(&conversation), shared.config.load_full());
            let call = Call { workspace: &workspace, config: &config, journals: &shared.journals, seen };
            (tool.run)(&call, &arguments)
        });
        let mut result = outcome.await.unwrap_or_else(|error| failure(error.to_string()));
        result.text.extend(notice.iter().flat_map(|notice| ["\n", notice]));
        result
    }

    /// Must come before anything that may change the workspace. A turn's first such call takes its
    /// snapshot, and gets a notice for the result if that cannot be done.
    pub async fn before_change(&self, workspace: Workspace, context: &CallContext) -> Option<String> {
        if context.turn.is_empty() || !self.0.config.load().undo.enabled || workspace.is_read_only() {
            return None;
        }
        let (lock, context) = (self.0.locks.lock(workspace.root()).await, context.clone());
        // One cached `stat` costs less than a hop to another thread.
        if self.0.snapshots.has_begun(&context.turn) {
            return None;
        }
        let begun = self.blocking(move |shared| {
            let _lock = lock;
            Ok(shared.snapshots.begin(&workspace, &context))
        });
        begun.await.unwrap_or_else(|error| Some(error.to_string()))
    }

    /// Removes what has outlived its retention. Call it at the start and then as often as is handy.
    pub async fn sweep(&self) {
        if let Err(error) = self.blocking(|shared| Ok(shared.sweep())).await.unwrap_or(Ok(())) {
            tracing::warn!(%error, "cannot remove old snapshots or uploads");
        }
    }

    /// Runs `work` under the lock of the workspace in which `turn` has a snapshot.
    async fn in_turns_workspace<T: Send + 'static>(
        &self,
        workspaces: &Arc<dyn Workspaces>,
        turn: String,
        work: impl FnOnce(&Shared, &Workspace, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let workspaces = Arc::clone(workspaces);
        let opened = self.blocking(move |shared| {
            Ok((workspaces.open(&shared.snapshots.context(&turn)?).map_err(FileError::Invalid)?, turn))
        });
        let (workspace, turn) = opened.await?;
        let lock = self.0.locks.lock(workspace.root()).await;
        self.blocking(move |shared| {
            let _lock = lock;
            work(shared, &workspace, &turn)
        })
        .await
    }

    /// `work` runs to its end even if the caller goes away, so it must own any lock that it needs.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = Arc::clone(&self.0);
        let joined = tokio::task::spawn_blocking(move || work(&shared)).await;
        joined
            .unwrap_or_else(|error| Err(FileError::Invalid(format!("The executor failed at this: {error}"))))
    }
}

impl Shared {
    fn seen<'a>(&'a self, conversation: &'a str) -> Seen<'a> {
        Seen { folder: &self.seen, conversation }
    }

    fn sweep(&self) -> io::Result<()> {
        let mut swept = self.swept.lock();
        if swept.is_some_and(|last| last.elapsed() < SWEEP_INTERVAL) {
            return Ok(());
        }
        *swept = Some(Instant::now());
        let uploads =
            transfer::upload::sweep(&self.uploads, Duration::from_secs(self.config.load().upload_retention));
        self.snapshots.sweep().and(seen::sweep(&self.seen)).and(uploads)
    }
}

fn failure(text: String) -> CallResult {
    CallResult { ok: false, text, ..CallResult::default() }
}
