//! Takes a snapshot within its budgets: first a cheap look at every file, then copies of the new ones.

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use parking_lot::RwLockReadGuard;

use super::{
    Snapshots,
    manifest::{Entry, Kind, Manifest, by_path},
    retention::on_disk,
};
use crate::files::{
    digest,
    error::{FileError, IoContext},
    native::{Stamp, path_bytes},
    records,
    workspace::{Next, Workspace},
};

/// A file changed this shortly before a snapshot could change again and keep its stamp.
const CLOCK_STEP_NS: i64 = 2_000_000_000;
/// A workspace found too large is not measured again for this long.
const TOO_LARGE_FOR_NS: i64 = 600_000_000_000;
/// Snapshots never take the last of the disk.
const MIN_FREE_BYTES: u64 = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum SnapshotError {
    #[error("the workspace is too large for a snapshot: {0}. List what needs no undo in .gitignore.")]
    TooLarge(String),
    #[error(
        "copying the workspace took longer than files.undo.timeout ({0} s). The next turn goes on with it."
    )]
    TooSlow(u64),
    #[error("the executor's disk is nearly full.")]
    DiskLow,
    #[error(transparent)]
    File(#[from] FileError),
}

impl Snapshots {
    /// The entries' objects are safe from collection until the guard is dropped.
    pub(super) fn take(
        &self,
        workspace: &Workspace,
    ) -> Result<(Vec<Entry>, RwLockReadGuard<'_, ()>), SnapshotError> {
        let mut made_room = false;
        loop {
            let in_use = self.share();
            let deadline = Instant::now() + Duration::from_secs(self.config.load().timeout);
            let path = self.latest_path(workspace.root());
            let latest: Manifest = records::load(&path).unwrap_or_default();
            let taken_ns = super::now_ns();
            if !latest.failure.is_empty()
                && latest.taken_ns
                    > self.configured_ns.load(Ordering::Relaxed).max(taken_ns - TOO_LARGE_FOR_NS)
            {
                return Err(SnapshotError::TooLarge(latest.failure));
            }
            let mut manifest =
                Manifest { root: path_bytes(workspace.root()).into(), taken_ns, ..Manifest::default() };
            manifest.entries = match self.scan(workspace, &latest, deadline) {
                Err(SnapshotError::TooLarge(failure)) => {
                    self.save(&path, &Manifest { failure: failure.clone(), ..manifest })?;
                    return Err(SnapshotError::TooLarge(failure));
                }
                scanned => scanned?,
            };

            let needed: u64 = manifest
                .entries
                .iter()
                .filter(|entry| lacks_copy(entry))
                .map(|entry| on_disk(entry.stamp.size))
                .sum();
            if !made_room
                && self.disk_bytes.load(Ordering::Relaxed).saturating_add(needed)
                    > self.config.load().max_disk_bytes
            {
                drop(in_use);
                self.collect(self.config.load().max_disk_bytes / 2).doing("make room in", &self.objects)?;
                made_room = true;
                continue;
            }
            if crate::disk::has_less_than(&self.objects, needed + MIN_FREE_BYTES) {
                return Err(SnapshotError::DiskLow);
            }
            let copied =
                manifest.entries.iter_mut().filter(|entry| lacks_copy(entry)).try_for_each(|entry| {
                    if Instant::now() > deadline {
                        return Err(SnapshotError::TooSlow(self.config.load().timeout));
                    }
                    Ok(self.copy(workspace, entry)?)
                });
            // Also after a failure, so that the next snapshot starts from what was copied.
            self.save(&path, &manifest)?;
            return copied.map(|()| (manifest.entries, in_use));
        }
    }

    /// Files that `latest` has, unchanged, come with their checksum.
    fn scan(
        &self,
        workspace: &Workspace,
        latest: &Manifest,
        deadline: Instant,
    ) -> Result<Vec<Entry>, SnapshotError> {
        let config = self.config.load_full();
        let known = by_path(&latest.entries);
        let (mut entries, mut bytes, mut excess) = (Vec::new(), 0, None);
        let walk = workspace.locate("")?.walk(|found| {
            let mut entry = Entry::new(found.path, &found.metadata, config.max_file_bytes);
            match entry.kind() {
                kind if found.ignored => {
                    entry.is_ignored_file = kind == Kind::File;
                    entry.set_kind(Kind::Skipped);
                }
                Kind::Link => match found.link_target() {
                    Ok(target) => entry.content = path_bytes(&target).into(),
                    Err(_) => entry.set_kind(Kind::Skipped),
                },
                Kind::File => {
                    bytes += on_disk(entry.stamp.size);
                    let is_settled = entry.stamp.changed_ns < latest.taken_ns - CLOCK_STEP_NS;
                    let known =
                        known.get(found.path).filter(|known| is_settled && known.stamp == entry.stamp);
                    entry.content = known.map(|known| known.content.clone()).unwrap_or_default();
                }
                Kind::Folder | Kind::Skipped => {}
            }
            entries.push(entry);
            excess = if entries.len() > config.max_files {
                Some(format!("it has more files than files.undo.max_files ({})", config.max_files))
            } else if bytes > config.max_disk_bytes / 2 {
                Some(format!("it takes over half of files.undo.max_disk_bytes ({})", config.max_disk_bytes))
            } else if Instant::now() > deadline {
                Some(format!("listing it takes longer than files.undo.timeout ({} s)", config.timeout))
            } else {
                return Ok(if found.ignored { Next::Skip } else { Next::Enter });
            };
            Ok(Next::Stop)
        })?;
        if let Some(excess) = excess {
            return Err(SnapshotError::TooLarge(excess));
        }
        // The walk's order is that of paths.
        for path in &walk.unreadable {
            if let Ok(index) = entries.binary_search_by(|entry| entry.path().cmp(path)) {
                entries[index].set_kind(Kind::Skipped);
            }
        }
        Ok(entries)
    }

    fn copy(&self, workspace: &Workspace, entry: &mut Entry) -> Result<(), FileError> {
        let place = workspace.locate_exactly(entry.path());
        let Ok((bytes, metadata)) =
            place.and_then(|place| place.read(self.config.load().max_file_bytes, "undo.max_file_bytes"))
        else {
            entry.set_kind(Kind::Skipped);
            return Ok(());
        };
        let digest = digest::of_bytes(&bytes);
        let object = self.object_path(&digest);
        if !object.metadata().is_ok_and(|stored| stored.len() == bytes.len() as u64) {
            records::replace(&object, &bytes).doing("write to", &self.objects)?;
            self.disk_bytes.fetch_add(on_disk(bytes.len() as u64), Ordering::Relaxed);
        }
        (entry.content, entry.stamp) =
            (digest.into(), Stamp { size: bytes.len() as u64, ..Stamp::of(&metadata) });
        Ok(())
    }
}

fn lacks_copy(entry: &Entry) -> bool {
    entry.kind() == Kind::File && entry.content.is_empty()
}
