//! The log files in the home folder.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use anyhow::{Context, Result};

const MAX_BYTES: u64 = 16 << 20;

/// Opens a log for appending, and returns its length so far.
pub fn open(path: &Path) -> Result<(File, u64)> {
    let file = File::options().create(true).append(true).mode(0o600).open(path);
    let file = file.with_context(|| format!("could not open {}", path.display()))?;
    let length = file.metadata()?.len();
    Ok((file, length))
}

/// Moves a long log's text to `NAME.log.1`. Its writers keep it open, so it is emptied, not renamed.
pub fn trim(path: &Path) -> io::Result<()> {
    if path.metadata().is_ok_and(|log| log.len() > MAX_BYTES) {
        fs::copy(path, path.with_extension("log.1"))?;
        File::create(path)?;
    }
    Ok(())
}

/// The errors that a server and its executor ended with, in what was logged after byte `from`.
pub fn failure(path: &Path, from: u64) -> Option<String> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(from)).ok()?;
    file.take(1 << 20).read_to_end(&mut bytes).ok()?;
    let text = longarm_telemetry::with_plain_exit_errors(&String::from_utf8_lossy(&bytes));
    let from_first_error = text.lines().skip_while(|line| !line.starts_with("error: "));
    // Ordinary log lines start with their time, or are JSON.
    let lines: Vec<_> =
        from_first_error.filter(|line| !line.starts_with(|c: char| c.is_ascii_digit() || c == '{')).collect();
    Some(lines.join("\n").strip_prefix("error: ")?.to_owned())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_long_log_is_trimmed_under_its_writer() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("server.log");
        let (mut writer, _) = open(&path).unwrap();
        writer.set_len(MAX_BYTES + 1).unwrap();
        trim(&path).unwrap();
        writer.write_all(b"next").unwrap();
        trim(&path).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"next");
        assert_eq!(folder.path().join("server.log.1").metadata().unwrap().len(), MAX_BYTES + 1);
    }

    #[test]
    fn a_failure_is_this_runs_error_without_the_log_lines() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "error: old\n2026 INFO a\nerror: cause\n  Fix.\n2026 INFO b\n").unwrap();
        assert_eq!(failure(file.path(), 11).unwrap(), "cause\n  Fix.");
    }
}
