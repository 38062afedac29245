//! The files of a copy that are on this machine.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::{Stream, stream};
use longarm_api::wire::{Entry, EntryKind};
use longarm_transfer::{Algorithm, Hasher, WriteBehind};
use ring::digest::SHA256;
use tokio::sync::mpsc;

const CHUNK_BYTES: u64 = 256 << 10;
/// How many chunks may lie between the disk's thread and the network's.
pub const BACKLOG: usize = 4;

/// `top` and what is below it, with paths relative to it. Only `top` itself may be a link that is followed.
pub fn list(top: &Path, recursive: bool) -> Result<Vec<Entry>> {
    let unreadable = |path: &Path| format!("cannot read {}", path.display());
    let mut entries = vec![entry(String::new(), &top.metadata().with_context(|| unreadable(top))?)];
    let mut next = 0;
    while let Some(Entry { path, kind, .. }) = entries.get(next).filter(|_| recursive).cloned() {
        next += 1;
        if kind != EntryKind::Folder {
            continue;
        }
        let folder = top.join(&path);
        for found in fs::read_dir(&folder).with_context(|| unreadable(&folder))? {
            let found = found.with_context(|| unreadable(&folder))?;
            let below = Path::new(&path).join(found.file_name());
            let below =
                below.to_str().with_context(|| format!("the name {:?} is not UTF-8", found.path()))?;
            entries.push(entry(below.into(), &found.metadata().with_context(|| unreadable(&found.path()))?));
        }
    }
    Ok(entries)
}

fn entry(path: String, metadata: &Metadata) -> Entry {
    let kind = match metadata {
        found if found.is_file() => EntryKind::File,
        found if found.is_dir() => EntryKind::Folder,
        _ => EntryKind::Other,
    };
    Entry { path, kind, size: metadata.len(), executable: metadata.permissions().mode() & 0o100 != 0 }
}

/// The bytes from `offset`, and then the whole file's checksum. Dropping the stream ends its thread.
pub fn read(file: File, offset: u64, algorithm: Algorithm) -> impl Stream<Item = io::Result<Bytes>> {
    let (sender, mut chunks) = mpsc::channel(BACKLOG);
    tokio::task::spawn_blocking(move || {
        let send = |data| sender.blocking_send(Ok(data)).map_err(|_| io::ErrorKind::BrokenPipe.into());
        if let Err(error) = read_out(&file, offset, Hasher::new(algorithm), send) {
            _ = sender.blocking_send(Err(error));
        }
    });
    stream::poll_fn(move |context| chunks.poll_recv(context))
}

/// A file that only grows meanwhile, such as a log, is read up to the size that it had at first.
fn read_out(
    file: &File,
    offset: u64,
    mut hasher: Hasher,
    send: impl Fn(Bytes) -> io::Result<()>,
) -> io::Result<()> {
    let before = file.metadata()?;
    hasher.consume(file.take(offset.min(before.len())))?;
    let mut left = before.len().saturating_sub(offset);
    while left > 0 {
        let mut data = Vec::with_capacity(left.min(CHUNK_BYTES) as usize);
        if file.take(left.min(CHUNK_BYTES)).read_to_end(&mut data)? == 0 {
            break;
        }
        hasher.update(&data);
        left -= data.len() as u64;
        send(data.into())?;
    }
    let after = file.metadata()?;
    if left > 0 || (after.len() <= before.len() && after.modified()? != before.modified()?) {
        return Err(io::Error::other("the file changed while it was being read"));
    }
    send(hasher.checksum().into())
}

/// Adds to a partial copy until the channel closes, and returns the checksum of all that is then on the disk.
pub fn append(
    mut file: &File,
    mut chunks: mpsc::Receiver<Bytes>,
    algorithm: Algorithm,
) -> io::Result<Vec<u8>> {
    let (mut hasher, mut behind) = (Hasher::new(algorithm), WriteBehind::default());
    hasher.consume(file)?;
    while let Some(data) = chunks.blocking_recv() {
        hasher.update(&data);
        file.write_all(&data)?;
        behind.wrote(file, data.len())?;
    }
    behind.finish(file)?;
    Ok(hasher.checksum())
}

/// A short name that stands for `parts`.
pub fn name_for(parts: &[&[u8]]) -> String {
    hex::encode(&ring::digest::digest(&SHA256, &parts.join(&0)).as_ref()[..16])
}

/// Where the copy of one source is collected, beside its destination.
pub fn partial_path(destination: &Path, source: &str) -> PathBuf {
    let name = destination.file_name().unwrap_or_default().as_encoded_bytes();
    destination.with_file_name(format!(".longarm-{}.tmp", name_for(&[source.as_bytes(), name])))
}

/// Opens the partial copy for adding to, with the mode that the finished one is to have.
pub fn open_partial(partial: &Path, destination: &Path, executable: bool) -> io::Result<File> {
    fs::create_dir_all(partial.parent().unwrap_or(partial))?;
    let old = destination.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = File::options().create(true).read(true).append(true).open(partial)?;
    let mode = old.unwrap_or(file.metadata()?).permissions().mode() & 0o777;
    let run_bits = if executable { (mode & 0o444) >> 2 } else { 0 };
    file.set_permissions(fs::Permissions::from_mode(mode | run_bits | 0o200))?;
    Ok(file)
}
