//! Snapshots of a workspace before and after a turn, and reverting the difference.
//!
//! They live in the executor's home, so the workspace and its git history are not touched. Contents are
//! stored once, by checksum. A snapshot reads only the files that changed since the workspace's last one,
//! and a finished turn keeps only the entries that it changed.

mod manifest;
mod retention;
mod revert;
mod snapshot;
#[cfg(test)]
mod tests;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicI64, AtomicU64, Ordering},
};

use arc_swap::ArcSwap;
use longarm_proto::{CallContext, UndoReply};
use parking_lot::{RwLock, RwLockReadGuard};

use self::manifest::Manifest;
use super::{
    config::UndoConfig,
    digest,
    error::{FileError, IoContext, Result},
    native::{path_bytes, path_from},
    records,
    workspace::Workspace,
    write::Journals,
};

/// Its methods block, and those that take a workspace need its lock.
pub(super) struct Snapshots {
    config: ArcSwap<UndoConfig>,
    /// File contents.
    objects: PathBuf,
    /// One for each turn, and each workspace's latest.
    manifests: PathBuf,
    /// Shared while objects are in use that no saved manifest names yet. Exclusive while collecting.
    in_use: RwLock<()>,
    /// Counted by each sweep, the first of which runs as the executor starts.
    disk_bytes: AtomicU64,
    /// A verdict from before this may have been reached under other settings.
    configured_ns: AtomicI64,
}

impl Snapshots {
    pub fn open(folder: &Path, config: UndoConfig) -> io::Result<Self> {
        let (objects, manifests) = (folder.join("objects"), folder.join("manifests"));
        fs::create_dir_all(&objects)?;
        fs::create_dir_all(&manifests)?;
        Ok(Self {
            config: ArcSwap::from_pointee(config),
            objects,
            manifests,
            in_use: RwLock::default(),
            disk_bytes: 0.into(),
            configured_ns: now_ns().into(),
        })
    }

    pub fn configure(&self, config: UndoConfig) {
        self.config.store(config.into());
        self.configured_ns.store(now_ns(), Ordering::Relaxed);
    }

    /// Whether the turn's snapshot has been tried.
    pub fn has_begun(&self, turn: &str) -> bool {
        self.turn_path(turn).exists()
    }

    /// Takes the turn's snapshot, unless that was tried before. Returns a notice if it cannot be undone.
    pub fn begin(&self, workspace: &Workspace, context: &CallContext) -> Option<String> {
        if self.has_begun(&context.turn) {
            return None;
        }
        let mut manifest = Manifest {
            root: path_bytes(workspace.root()).into(),
            conversation: context.conversation.clone(),
            folder: context.folder.clone(),
            taken_ns: now_ns(),
            ..Manifest::default()
        };
        let taken = self.take(workspace).map(|(entries, in_use)| {
            manifest.entries = entries;
            in_use
        });
        manifest.failure = taken.as_ref().err().map(ToString::to_string).unwrap_or_default();
        let saved = self.save(&self.turn_path(&context.turn), &manifest);
        let failure =
            taken.err().map(|error| error.to_string()).or(saved.err().map(|error| error.to_string()))?;
        Some(format!("[This turn cannot be undone: {failure}]"))
    }

    /// Whom the turn's snapshot was taken for.
    pub fn context(&self, turn: &str) -> Result<CallContext> {
        let Manifest { conversation, folder, .. } = self.load(turn)?;
        Ok(CallContext { conversation, folder, ..CallContext::default() })
    }

    /// Records how the turn left the workspace. A repeat does nothing.
    pub fn finish(&self, workspace: &Workspace, turn: &str) -> Result<()> {
        let mut manifest = self.load_for(workspace, turn)?;
        if manifest.finished || !manifest.failure.is_empty() {
            return Ok(());
        }
        let _in_use = match self.take(workspace) {
            Ok((after, in_use)) => {
                manifest.keep_difference(after);
                Some(in_use)
            }
            Err(error) => {
                (manifest.entries, manifest.failure) = (Vec::new(), error.to_string());
                None
            }
        };
        self.save(&self.turn_path(turn), &manifest)
    }

    pub fn undo(
        &self,
        workspace: &Workspace,
        journals: &Journals,
        turn: &str,
        dry_run: bool,
    ) -> Result<UndoReply> {
        let _in_use = self.share();
        let manifest = self.load_for(workspace, turn)?;
        if !manifest.failure.is_empty() {
            return Err(FileError::Invalid(format!("This turn cannot be undone: {}", manifest.failure)));
        }
        if !manifest.finished {
            return Err(FileError::Invalid(
                "This turn cannot be undone: the executor did not see it end, so its changes cannot be told \
                 from later ones."
                    .into(),
            ));
        }
        revert::revert(self, workspace, journals, &manifest, dry_run)
    }

    fn share(&self) -> RwLockReadGuard<'_, ()> {
        self.in_use.read()
    }

    fn turn_path(&self, turn: &str) -> PathBuf {
        self.manifests.join(format!("turn-{}", digest::name_for(&[turn.as_bytes()])))
    }

    fn latest_path(&self, root: &Path) -> PathBuf {
        self.manifests.join(format!("latest-{}", digest::name_for(&[path_bytes(root)])))
    }

    fn object_path(&self, digest: &[u8]) -> PathBuf {
        self.objects.join(hex::encode(digest))
    }

    fn load(&self, turn: &str) -> Result<Manifest> {
        records::load(&self.turn_path(turn)).ok_or(FileError::NoSnapshot)
    }

    fn load_for(&self, workspace: &Workspace, turn: &str) -> Result<Manifest> {
        let manifest = self.load(turn)?;
        if path_from(&manifest.root) != workspace.root() {
            let was = path_from(&manifest.root).display();
            return Err(FileError::Invalid(format!(
                "The turn worked in {was}, which is no longer its workspace."
            )));
        }
        Ok(manifest)
    }

    fn save(&self, path: &Path, manifest: &Manifest) -> Result<()> {
        records::save(path, manifest).doing("write", &self.manifests)
    }
}

fn now_ns() -> i64 {
    jiff::Timestamp::now().as_nanosecond() as i64
}
