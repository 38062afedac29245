//! Small files in the executor's home that hold one protobuf message each.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use prost::Message;

use super::write::random_id;

/// `None` if it is missing or damaged.
pub(super) fn load<T: Message + Default>(path: &Path) -> Option<T> {
    T::decode(&*fs::read(path).ok()?).ok()
}

pub(super) fn save(path: &Path, message: &impl Message) -> io::Result<()> {
    replace(path, &message.encode_to_vec())
}

/// A reader sees the old content or the new, never a part.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let staged = path.with_extension(random_id());
    fs::write(&staged, bytes).and_then(|()| fs::rename(&staged, path)).inspect_err(|_| {
        fs::remove_file(&staged).ok();
    })
}

/// The files in `folder` that were last written more than `age` ago.
pub(super) fn older_than(folder: &Path, age: Duration) -> io::Result<Vec<PathBuf>> {
    let is_old = |entry: &fs::DirEntry| {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        modified.is_ok_and(|modified| modified.elapsed().is_ok_and(|elapsed| elapsed >= age))
    };
    Ok(fs::read_dir(folder)?.flatten().filter(is_old).map(|entry| entry.path()).collect())
}
