//! Receives a file beside its destination, and puts it in place once its checksum matches.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use cap_std::fs::OpenOptions;
use longarm_proto::{UploadState, UploadTarget};
use longarm_transfer::{Algorithm, Hasher, WriteBehind};
use prost::Message;

use crate::files::{
    digest,
    error::{FileError, IoContext, Result, if_present},
    native::{self, path_bytes, path_from},
    records,
    workspace::{Access, Place, Workspace},
    write,
};

/// Kept in the executor's home, so that an abandoned upload can be found and a finished one told.
#[derive(Message)]
struct Record {
    #[prost(bytes = "vec", tag = "1")]
    root: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    partial: Vec<u8>,
    /// Set just before the rename. If it is set and the partial file is gone, the upload has finished.
    #[prost(bytes = "vec", tag = "3")]
    checksum: Vec<u8>,
    #[prost(uint64, tag = "4")]
    size: u64,
}

pub(in crate::files) struct Upload {
    place: Place,
    partial_name: String,
    record: PathBuf,
    once: bool,
}

impl Upload {
    /// `folder` holds the records.
    pub fn new(folder: &Path, place: Place, target: &UploadTarget) -> Result<Self> {
        place.check_writable()?;
        if place.metadata()?.is_some() {
            write::check_replaceable(&place)?;
        }
        let name = digest::name_for(&[path_bytes(&place.absolute()), target.upload_id.as_bytes()]);
        Ok(Self {
            place,
            partial_name: write::temporary_name(&name),
            record: folder.join(name),
            once: target.once,
        })
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Stands for this upload and no other.
    pub fn key(&self) -> &Path {
        &self.record
    }

    fn partial(&self) -> Result<Place> {
        Ok(self.place.workspace().locate_exactly(self.place.path())?.sibling(&self.partial_name))
    }

    pub fn state(&self) -> Result<UploadState> {
        if let Some(partial) = self.partial()?.metadata()? {
            return Ok(self.state_at(partial.len(), Vec::new()));
        }
        let record = records::load::<Record>(&self.record).filter(|_| self.once).unwrap_or_default();
        Ok(self.state_at(record.size, record.checksum))
    }

    fn state_at(&self, received: u64, checksum: Vec<u8>) -> UploadState {
        let complete = !checksum.is_empty();
        let sha256 = if checksum.len() == Algorithm::Sha256.length() { checksum } else { Vec::new() };
        let path = self.place.path().display().to_string();
        UploadState { received, complete, path, sha256: sha256.into(), notice: String::new() }
    }

    fn save_record(&self, checksum: Vec<u8>, size: u64) -> Result<()> {
        let root = path_bytes(self.place.workspace().root()).into();
        let partial = path_bytes(self.place.sibling(&self.partial_name).path()).into();
        records::save(&self.record, &Record { root, partial, checksum, size })
            .doing("receive", self.place.path())
    }

    /// Keeps the first `offset` bytes of what has arrived.
    pub fn resume(mut self, offset: u64, algorithm: Algorithm) -> Result<Receiver> {
        let received = self.partial()?.metadata()?.map(|partial| partial.len());
        if offset > received.unwrap_or(0) {
            return Err(FileError::ChangedInTransit(self.place.path().into()));
        }
        self.save_record(Vec::new(), 0)?;
        self.place.make_parents()?;
        let partial = self.partial()?;
        let file = match received {
            Some(_) => partial.open_with(OpenOptions::new().read(true).write(true))?.0,
            None => write::create_for(&self.place, &partial, self.place.metadata()?.map(|_| &self.place))?,
        };
        let mut hasher = Hasher::new(algorithm);
        file.set_len(offset).and_then(|()| hasher.consume(&file)).doing("receive", self.place.path())?;
        Ok(Receiver { upload: self, partial, file, hasher, behind: WriteBehind::default(), received: offset })
    }
}

pub(in crate::files) struct Receiver {
    upload: Upload,
    partial: Place,
    file: File,
    hasher: Hasher,
    behind: WriteBehind,
    received: u64,
}

impl Receiver {
    pub fn write(&mut self, data: &[u8]) -> Result<()> {
        let written = self.file.write_all(data).and_then(|()| self.behind.wrote(&self.file, data.len()));
        self.hasher.update(data);
        self.received += data.len() as u64;
        written.doing("write", self.upload.place.path()).inspect_err(|_| self.discard())
    }

    pub fn state(&self) -> UploadState {
        self.upload.state_at(self.received, Vec::new())
    }

    pub fn finish(mut self, checksum: &[u8], executable: bool) -> Result<UploadState> {
        let place = &self.upload.place;
        if self.hasher.checksum() != checksum {
            self.discard();
            return Err(FileError::Checksum(place.path().into()));
        }
        if executable {
            native::set_executable(&self.file, true).doing("write", place.path())?;
        }
        self.behind.finish(&self.file).doing("write", place.path()).inspect_err(|_| self.discard())?;
        self.upload.save_record(checksum.into(), self.received)?;
        self.partial.rename_to(place)?;
        place.sync_parent();
        if !self.upload.once {
            fs::remove_file(&self.upload.record).ok();
        }
        Ok(self.upload.state_at(self.received, checksum.into()))
    }

    /// The record stays, so the sweep tries again if this fails.
    fn discard(&self) {
        self.partial.remove_file().ok();
    }
}

/// Removes uploads that nobody has added to for `retention`.
pub(in crate::files) fn sweep(folder: &Path, retention: Duration) -> io::Result<()> {
    for path in records::older_than(folder, retention)? {
        let partial = records::load::<Record>(&path).and_then(|record| {
            let workspace = Workspace::open(path_from(&record.root), Access::default()).ok()?;
            workspace.locate_exactly(path_from(&record.partial)).ok()
        });
        if let Some(partial) = partial {
            let modified = partial.existing().ok().and_then(|found| found.modified().ok());
            if modified.is_some_and(|time| time.into_std().elapsed().is_ok_and(|age| age < retention)) {
                continue;
            }
            partial.remove_file().map_err(io::Error::other)?;
        }
        if_present(fs::remove_file(path))?;
    }
    Ok(())
}
