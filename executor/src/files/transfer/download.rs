//! Reads a file out in pieces, with a checksum at the end.

use std::{fs::File, io::Read, path::Path};

use cap_std::fs::Metadata;
use longarm_proto::{FileInfo, FileKind, download_event::Event};
use longarm_transfer::{Algorithm, Hasher};

use super::CHUNK_BYTES;
use crate::files::{
    error::{FileError, IoContext, Result},
    native::{self, Stamp},
    workspace::{Next, Place},
};

const MAX_DESCRIBED: usize = 100_000;

/// What is at `place`, and then its `children`, or all that is below it.
pub(in crate::files) fn describe(place: &Place, children: bool, recursive: bool) -> Result<Vec<FileInfo>> {
    let metadata = place.existing()?;
    let mut found = vec![info(place.path(), &metadata)];
    if !((children || recursive) && metadata.is_dir()) {
        return Ok(found);
    }
    let next = || if recursive { Next::Enter } else { Next::Skip };
    let walk = place.walk(|entry| {
        found.push(info(entry.path, &entry.metadata));
        Ok(if found.len() > MAX_DESCRIBED { Next::Stop } else { next() })
    })?;
    walk.check_complete()?;
    if walk.stopped {
        let path = place.path().display();
        return Err(FileError::Invalid(format!(
            "{path} holds over {MAX_DESCRIBED} files. Pack it with `tar` first."
        )));
    }
    Ok(found)
}

fn info(path: &Path, metadata: &Metadata) -> FileInfo {
    let kind = match metadata {
        _ if path.to_str().is_none() => FileKind::Other,
        found if found.is_file() => FileKind::File,
        found if found.is_dir() => FileKind::Folder,
        _ => FileKind::Other,
    };
    FileInfo {
        path: native::portable(path).display().to_string(),
        kind: kind.into(),
        size: metadata.len(),
        executable: native::is_executable(metadata),
        version: Stamp::of(metadata).version(),
    }
}

pub(in crate::files) struct Download {
    file: File,
    info: FileInfo,
    offset: u64,
    /// Of what has been read. `None` once the checksum is out.
    hasher: Option<Hasher>,
    position: u64,
}

impl Download {
    pub fn open(place: &Place, offset: u64, version: &str, algorithm: Algorithm) -> Result<Self> {
        let (file, metadata) = place.open()?;
        let info = info(place.path(), &metadata);
        if !version.is_empty() && version != info.version {
            return Err(FileError::ChangedInTransit(place.path().into()));
        }
        Ok(Self {
            file,
            offset: offset.min(info.size),
            info,
            hasher: Some(Hasher::new(algorithm)),
            position: 0,
        })
    }

    pub fn info(&self) -> &FileInfo {
        &self.info
    }

    /// A file that only grows meanwhile, such as a log, is sent up to the size that it had at first.
    pub fn next(&mut self) -> Result<Option<Event>> {
        let Some(mut hasher) = self.hasher.take() else { return Ok(None) };
        let path = Path::new(&self.info.path);
        if self.position < self.offset {
            hasher.consume((&self.file).take(self.offset)).doing("read", path)?;
            self.position = self.offset;
        }
        let wanted = (self.info.size - self.position).min(CHUNK_BYTES as u64);
        let mut data = Vec::with_capacity(wanted as usize);
        (&self.file).take(wanted).read_to_end(&mut data).doing("read", path)?;
        if data.is_empty() {
            let now = Metadata::from_file(&self.file).doing("look at", path)?;
            let is_intact = now.len() > self.info.size || Stamp::of(&now).version() == self.info.version;
            if wanted > 0 || !is_intact {
                return Err(FileError::ChangedInTransit(path.into()));
            }
            return Ok(Some(Event::Checksum(hasher.checksum().into())));
        }
        hasher.update(&data);
        self.position += data.len() as u64;
        self.hasher = Some(hasher);
        Ok(Some(Event::Data(data.into())))
    }
}
