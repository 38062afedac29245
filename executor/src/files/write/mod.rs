//! Changing files so that a crash or a full disk leaves the old ones whole.

mod journal;
#[cfg(test)]
mod tests;
mod transaction;

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Seek, SeekFrom, Write},
};

use cap_std::fs::OpenOptions;

pub(super) use self::{
    journal::Journals,
    transaction::{Change, Mode, NewFile},
};
use super::{
    error::{FileError, IoContext, Result},
    native,
    workspace::{Place, open_in},
};

const TEMPORARY_PREFIX: &str = ".longarm-";
const TEMPORARY_SUFFIX: &str = ".tmp";

pub(super) fn temporary_name(id: &str) -> String {
    format!("{TEMPORARY_PREFIX}{id}{TEMPORARY_SUFFIX}")
}

pub(super) fn is_temporary(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX))
}

pub(super) fn random_id() -> String {
    uuid::Uuid::now_v7().simple().to_string()
}

/// Creates an empty file at `temporary` that is to become `target`. It takes after `like` before it
/// holds anything, so that a private file's content is never open to others.
pub(super) fn create_for(target: &Place, temporary: &Place, like: Option<&Place>) -> Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true);
    let (file, _) =
        open_in(temporary.parent()?, temporary.name(), &mut options).doing("write", target.path())?;
    if let Some(like) = like {
        native::inherit(&file, &like.open()?.0).doing("write", target.path())?;
    }
    Ok(file)
}

/// Fails unless `place` is a regular file that its permissions let the executor write. A rename alone
/// would replace a read-only file without asking.
pub(super) fn check_replaceable(place: &Place) -> Result<()> {
    match place.open_with(OpenOptions::new().write(true)) {
        Err(FileError::Io { source, .. }) if source.kind() == io::ErrorKind::ExecutableFileBusy => Ok(()),
        opened => opened.map(drop),
    }
}

/// Adds to the end of an existing file. If not all of it fits, none of it stays.
pub(super) fn append(place: &Place, bytes: &[u8]) -> Result<()> {
    place.check_writable()?;
    let (mut file, before) = place.open_with(OpenOptions::new().append(true))?;
    let written = file.write_all(bytes).and_then(|()| file.sync_data());
    if written.is_err() {
        file.set_len(before.len()).doing("take back a failed write to", place.path())?;
    }
    written.doing("write", place.path())
}

/// Gives `target` the content of `source` while it stays the same file, as its other names need.
fn copy_in_place(source: &Place, target: &Place) -> Result<()> {
    let (mut from, _) = source.open()?;
    let (mut to, _) = target.open_with(OpenOptions::new().write(true))?;
    let mut copy = || {
        to.seek(SeekFrom::Start(0))?;
        let length = io::copy(&mut from, &mut to)?;
        to.set_len(length)?;
        to.sync_data()
    };
    copy().doing("write", target.path())
}
