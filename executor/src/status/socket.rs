//! The Unix socket in the executor's home, which gives each caller one report.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    os::{
        fd::AsRawFd,
        unix::net::{UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::io::AsyncWriteExt;

use super::Report;

const NAME: &str = "status.sock";
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_BYTES: u64 = 8192;

pub async fn serve(home: &Path, report: impl Fn() -> Report) -> io::Result<()> {
    // The home is locked, so a socket that is there is a dead executor's.
    fs::remove_file(home.join(NAME)).ok();
    let listener = by_short_path(home, UnixListener::bind)?;
    listener.set_nonblocking(true)?;
    let listener = tokio::net::UnixListener::from_std(listener)?;
    loop {
        match listener.accept().await {
            // A report fits in the socket's buffer, so no caller can hold this up.
            Ok((mut caller, _)) => drop(caller.write_all(&serde_json::to_vec(&report())?).await),
            Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
        }
    }
}

pub fn ask(home: &Path) -> Result<Report> {
    let read = |socket: UnixStream| {
        // macOS refuses this once the other side has answered and closed.
        socket.set_read_timeout(Some(PATIENCE)).ok();
        let mut bytes = Vec::new();
        socket.take(MAX_BYTES).read_to_end(&mut bytes)?;
        io::Result::Ok(serde_json::from_slice(&bytes)?)
    };
    match by_short_path(home, UnixStream::connect).and_then(read) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
            Ok(Report::default())
        }
        answer => answer.with_context(|| format!("the executor in {} did not answer", home.display())),
    }
}

/// A socket's path holds about a hundred bytes. On Linux an open folder stands in for a longer one.
fn by_short_path<T>(home: &Path, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    if !cfg!(target_os = "linux") {
        return open(home.join(NAME));
    }
    let folder = File::open(home)?;
    open(format!("/proc/self/fd/{}/{NAME}", folder.as_raw_fd()).into())
}
