//! What each conversation last saw of each file, so that it cannot overwrite what it has not seen.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    digest,
    error::{FileError, IoContext, Result},
    native::{Stamp, path_bytes},
    records,
    workspace::Place,
};

/// Up to this size a file is told by its content, so that `touch` or a checkout is not taken for an edit.
const MAX_HASHED_BYTES: u64 = 1 << 20;
const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);

/// One conversation's memory. It is on disk, because conversations outlive executors.
pub(super) struct Seen<'a> {
    pub folder: &'a Path,
    /// Empty outside a conversation, where nothing is remembered.
    pub conversation: &'a str,
}

impl Seen<'_> {
    /// Notes that the conversation knows the file as it is now. A read calls this before it reads, so
    /// that an edit in between counts as unseen.
    pub fn note(&self, place: &Place) {
        let Some(record) = self.record(place) else { return };
        // A handle from before an edit does not know of the folders that the edit made.
        let noted = match place.workspace().locate_exactly(place.path()).and_then(|place| fingerprint(&place))
        {
            Ok(Some(fingerprint)) => fs::write(&record, fingerprint),
            Ok(None) | Err(_) => fs::remove_file(&record),
        };
        if let Some(error) = noted.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
            tracing::warn!(%error, "cannot note what a conversation has read");
        }
    }

    /// Whether the file has changed since the conversation saw it. One that it never saw has not.
    pub fn is_stale(&self, place: &Place) -> Result<bool> {
        let Some(seen) = self.record(place).and_then(|record| fs::read_to_string(record).ok()) else {
            return Ok(false);
        };
        Ok(!seen.is_empty() && fingerprint(place)?.is_some_and(|now| now != seen))
    }

    pub fn check_fresh(&self, place: &Place) -> Result<()> {
        if self.is_stale(place)? { Err(FileError::ChangedSinceRead(place.path().into())) } else { Ok(()) }
    }

    /// Runs an edit that changes only part of each file. That is safe on a file that someone else has
    /// changed, but does not show the conversation their change.
    pub fn editing(&self, places: &[Place], edit: impl FnOnce() -> Result<()>) -> Result<()> {
        let stale = places.iter().map(|place| self.is_stale(place)).collect::<Result<Vec<_>>>()?;
        edit()?;
        places.iter().zip(stale).filter(|(_, stale)| !stale).for_each(|(place, _)| self.note(place));
        Ok(())
    }

    fn record(&self, place: &Place) -> Option<PathBuf> {
        let name = || digest::name_for(&[self.conversation.as_bytes(), path_bytes(&place.absolute())]);
        (!self.conversation.is_empty()).then(|| self.folder.join(name()))
    }
}

fn fingerprint(place: &Place) -> Result<Option<String>> {
    Ok(match place.metadata()?.filter(|found| found.is_file()) {
        None => None,
        Some(found) if found.len() > MAX_HASHED_BYTES => Some(Stamp::of(&found).version()),
        Some(_) => Some(hex::encode(digest::of_reader(place.open()?.0).doing("read", place.path())?)),
    })
}

/// Forgets files that were seen long ago.
pub(super) fn sweep(folder: &Path) -> io::Result<()> {
    records::older_than(folder, RETENTION)?.into_iter().try_for_each(fs::remove_file)
}
