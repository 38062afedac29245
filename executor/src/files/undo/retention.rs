//! Keeps snapshots within their age and disk budget, by dropping the oldest.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs, io,
    path::Path,
    sync::atomic::Ordering,
    time::Duration,
};

use super::{
    Snapshots,
    manifest::{Kind, Manifest},
};
use crate::files::{native::path_from, records};

pub(super) fn on_disk(size: u64) -> u64 {
    size.next_multiple_of(4096)
}

impl Snapshots {
    pub fn sweep(&self) -> io::Result<()> {
        self.collect(self.config.load().max_disk_bytes)
    }

    /// Drops a deleted workspace's manifests. The next sweep takes its objects.
    pub fn forget(&self, root: &Path) {
        let Ok(root) = crate::platform::real_path(root) else { return };
        for entry in fs::read_dir(&self.manifests).into_iter().flatten().flatten() {
            if records::load::<Manifest>(&entry.path())
                .is_some_and(|manifest| path_from(&manifest.root) == root)
            {
                fs::remove_file(entry.path()).ok();
            }
        }
    }

    /// Keeps the newest manifests that fit in `budget`, and the objects that they name.
    pub(super) fn collect(&self, budget: u64) -> io::Result<()> {
        let _exclusive = self.in_use.write();
        let mut stored = HashMap::new();
        for entry in fs::read_dir(&self.objects)? {
            let entry = entry?;
            stored.insert(entry.file_name(), entry.metadata()?.len());
        }
        let manifests = fs::read_dir(&self.manifests)?.flatten().filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?.elapsed().unwrap_or_default(), metadata.len(), entry.path()))
        });
        let mut manifests: Vec<_> = manifests.collect();
        manifests.sort_unstable();

        let (mut kept, mut used) = (HashSet::new(), 0);
        for (age, size, path) in manifests {
            let manifest = records::load::<Manifest>(&path)
                .filter(|_| age < Duration::from_secs(self.config.load().retention));
            // Objects are not synced, so a power cut can leave one short. What names it is then useless.
            let objects = manifest.as_ref().and_then(|manifest| intact_objects(manifest, &stored));
            let cost = objects
                .iter()
                .flatten()
                .filter(|name| !kept.contains(*name))
                .map(|name| on_disk(stored[name]))
                .sum::<u64>();
            match objects {
                Some(objects) if used + cost + on_disk(size) <= budget => {
                    used += cost + on_disk(size);
                    kept.extend(objects);
                }
                _ => match manifest.filter(|manifest| {
                    !manifest.finished && path != self.latest_path(path_from(&manifest.root))
                }) {
                    // The turn may still be running, and must not take a new snapshot halfway.
                    Some(turn) if turn.failure.is_empty() => {
                        let failure = "its snapshot made way under files.undo.max_disk_bytes.".into();
                        records::save(&path, &Manifest { failure, entries: Vec::new(), ..turn })?;
                    }
                    Some(_) => {}
                    None => fs::remove_file(path)?,
                },
            }
        }
        for name in stored.keys().filter(|name| !kept.contains(*name)) {
            fs::remove_file(self.objects.join(name))?;
        }
        self.disk_bytes.store(used, Ordering::Relaxed);
        Ok(())
    }
}

fn intact_objects(manifest: &Manifest, stored: &HashMap<OsString, u64>) -> Option<HashSet<OsString>> {
    let copied =
        manifest.entries.iter().filter(|entry| entry.kind() == Kind::File && !entry.content.is_empty());
    copied
        .map(|entry| {
            Some(hex::encode(&entry.content).into())
                .filter(|name| stored.get(name) == Some(&entry.stamp.size))
        })
        .collect()
}
