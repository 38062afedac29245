//! A lock for each path, kept only while someone holds or awaits it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

pub(super) type Guard = tokio::sync::OwnedMutexGuard<()>;

#[derive(Default)]
pub(super) struct Locks(Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>);

impl Locks {
    pub async fn lock(&self, path: &Path) -> Guard {
        let lock = {
            let mut locks = self.0.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(path).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(path.into(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}
