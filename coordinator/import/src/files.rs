//! Bounded reading of files and folders that someone else wrote.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

pub(crate) const MAX_SETTINGS_BYTES: u64 = 1 << 20;
pub(crate) const MAX_TEXT_BYTES: u64 = 16 << 20;
const MAX_ENTRIES: usize = 20_000;

/// A byte order mark overrides UTF-8. Every line ends in `\n`.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String, String> {
    // Opening a pipe would wait for a writer.
    if !fs::metadata(path).map_err(|error| error.to_string())?.is_file() {
        return Err("it is not a regular file".into());
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? as u64 > limit {
        return Err(format!("it is larger than {} MiB", limit >> 20));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err("it is not UTF-8 text. Save it as UTF-8".into());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// What a folder holds, in order. One that is not there holds nothing.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>, String> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(folder).map_err(|error| error.to_string())?;
    let mut paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()).take(MAX_ENTRIES + 1));
    if paths.len() > MAX_ENTRIES {
        return Err(format!("it holds more than {MAX_ENTRIES} files"));
    }
    paths.sort();
    Ok(paths)
}

pub(crate) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

pub(crate) fn ends_in(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
}

/// Whether there is something at `path`, even a link to nothing.
pub(crate) fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
