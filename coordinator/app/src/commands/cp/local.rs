//! The files of a copy that are on this machine.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use longarm_api::wire::{Checksum, Entry, EntryKind};
use ring::digest::{Context, SHA256};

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

pub async fn checksum(path: PathBuf) -> Result<Checksum> {
    let failed = format!("cannot read {}", path.display());
    let summed = tokio::task::spawn_blocking(move || {
        let file = File::open(path)?;
        // A file that keeps growing is copied as it was now.
        let mut file = (&file).take(file.metadata()?.len());
        let (mut hasher, mut buffer, mut size) = (Context::new(&SHA256), vec![0; 256 << 10], 0);
        while let count @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
            size += count as u64;
        }
        io::Result::Ok(Checksum { size, sha256: hex::encode(hasher.finish()) })
    });
    summed.await?.context(failed)
}

/// Where the copy of one content is collected, beside its destination.
pub fn partial_path(destination: &Path, checksum: &Checksum) -> PathBuf {
    let name = destination.file_name().unwrap_or_default().as_encoded_bytes();
    let id = hex::encode(
        &ring::digest::digest(&SHA256, &[checksum.sha256.as_bytes(), name].concat()).as_ref()[..16],
    );
    destination.with_file_name(format!(".longarm-{id}.tmp"))
}

/// Opens the partial copy for adding to, with the mode that the finished one is to have.
pub fn open_partial(partial: &Path, destination: &Path, executable: bool) -> io::Result<File> {
    fs::create_dir_all(partial.parent().unwrap_or(partial))?;
    let old = destination.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = File::options().create(true).append(true).open(partial)?;
    let mode = old.unwrap_or(file.metadata()?).permissions().mode() & 0o777;
    let run_bits = if executable { (mode & 0o444) >> 2 } else { 0 };
    file.set_permissions(fs::Permissions::from_mode(mode | run_bits | 0o200))?;
    Ok(file)
}
