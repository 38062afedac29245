//! Ends everything that a test started, even if the test itself is killed.
//!
//! Daemons and runners leave their parent, their session and their environment behind, so none of those
//! can find them. A resource limit can: it is inherited through all of that, and anyone may read it in
//! `/proc`. The mark is a random value for the limit on file locks, which Linux does not enforce.

use std::{
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub(crate) struct Janitor {
    mark: u64,
    /// Acts once its standard input closes, which this process's death also does.
    watcher: Child,
}

impl Janitor {
    pub fn start(folder: &Path) -> Result<Self> {
        let mark = fastrand::u64(1 << 40..1 << 62);
        let watcher = Command::new("sh")
            .args(["-c", include_str!("janitor.sh"), "janitor", &mark.to_string()])
            .arg(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot start `sh`")?;
        Ok(Self { mark, watcher })
    }

    #[allow(unsafe_code)]
    pub fn mark(&self, command: &mut Command) {
        let limit = Rlimit { current: Some(self.mark), ..getrlimit(Resource::Locks) };
        // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Locks, limit)?)) };
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // `wait` closes its standard input first.
        _ = self.watcher.wait();
    }
}
