//! A running program that a test can signal, wait for and read the log of.

use std::{
    fs,
    path::PathBuf,
    process::{Child, ExitStatus},
};

use anyhow::{Result, bail};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use crate::{wait::Pause, within};

/// Dropping it does not end the program. The end of its world does.
pub struct Process {
    child: Mutex<Child>,
    label: String,
    log: PathBuf,
}

impl Process {
    pub(crate) fn new(child: Child, label: &str, log: PathBuf) -> Self {
        Self { child: Mutex::new(child), label: label.to_owned(), log }
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().id()
    }

    /// Does nothing once the program has ended, since its id may then be another's.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let mut child = self.child.lock();
        if child.try_wait()?.is_none() {
            kill_process(Pid::from_child(&child), signal)?;
        }
        Ok(())
    }

    pub fn pause(&self) -> Result<()> {
        self.signal(Signal::STOP)
    }

    pub fn resume(&self) -> Result<()> {
        self.signal(Signal::CONT)
    }

    /// `kill -9`, of this process and not of its children.
    pub async fn kill(&self) -> Result<()> {
        self.signal(Signal::KILL)?;
        self.wait().await.map(drop)
    }

    pub async fn wait(&self) -> Result<ExitStatus> {
        within(&format!("{} to exit", self.label), async {
            let mut pause = Pause::default();
            loop {
                let status = self.child.lock().try_wait()?;
                match status {
                    Some(status) => return Ok(status),
                    None => pause.wait().await,
                }
            }
        })
        .await?
    }

    pub fn is_running(&self) -> bool {
        matches!(self.child.lock().try_wait(), Ok(None))
    }

    /// All that it has written to standard output and standard error.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Waits until its log holds `text`.
    pub async fn logged(&self, text: &str) -> Result<()> {
        self.until(&format!("log {text:?}"), || async { self.log().contains(text) }).await
    }

    /// Waits until `condition` holds, and fails at once if the program ends first.
    pub async fn until<F: Future<Output = bool>>(&self, what: &str, condition: impl Fn() -> F) -> Result<()> {
        within(&format!("{} to {what}", self.label), async {
            let mut pause = Pause::default();
            loop {
                let ended = !self.is_running();
                if condition().await {
                    return Ok(());
                } else if ended {
                    bail!("{} ended before it could {what}:\n{}", self.label, self.log());
                }
                pause.wait().await;
            }
        })
        .await?
    }
}

/// Whether a process exists and is not a zombie.
pub fn is_alive(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with(['Z', 'X']))
}
