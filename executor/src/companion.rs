//! A program that the browser or desktop tools keep running, on a tether, so that it cannot outlive the executor.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{io::AsyncReadExt, process::ChildStdout};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    environment::Variables,
    reexec,
    runner::{Lifeline, Program, ProgramInput, Tethered},
    sandbox::Cell,
};

const KEPT_BYTES: usize = 1500;
/// Longer than a tether takes to end a tree.
const END_WAIT: Duration = Duration::from_secs(5);

/// Where such programs run.
#[derive(Clone)]
pub struct Quarters {
    pub cell: Arc<Cell>,
    pub directory: PathBuf,
    pub env: Variables,
}

/// Dropping it ends the program.
pub struct Companion {
    errors: Arc<Mutex<Vec<u8>>>,
    draining: AbortOnDropHandle<()>,
    lifeline: Lifeline,
}

impl Quarters {
    /// Runs a shell script, and gives its input and output.
    pub async fn start(
        &self,
        script: &str,
        args: Vec<String>,
    ) -> io::Result<(Companion, ProgramInput, ChildStdout)> {
        let program = Program {
            sandbox: self.cell.entry().clone(),
            program: "/bin/sh".into(),
            args: ["-c", script, "sh"].map(String::from).into_iter().chain(args).collect(),
            directory: self.directory.clone(),
            env: self.env.clone(),
        };
        let Tethered { stdin, stdout, mut stderr, lifeline } =
            Tethered::start(reexec::command("tether"), program, &self.cell).await?;
        let errors = Arc::<Mutex<Vec<u8>>>::default();
        let kept = Arc::clone(&errors);
        let draining = AbortOnDropHandle::new(tokio::spawn(async move {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
                let mut kept = kept.lock();
                kept.extend_from_slice(&chunk[..count]);
                let excess = kept.len().saturating_sub(KEPT_BYTES);
                kept.drain(..excess);
            }
        }));
        Ok((Companion { errors, draining, lifeline }, stdin, stdout))
    }
}

impl Companion {
    /// Ends the program, waits for that, and gives the end of its standard error.
    pub async fn end(self) -> String {
        drop(self.lifeline);
        tokio::time::timeout(END_WAIT, self.draining).await.ok();
        String::from_utf8_lossy(&self.errors.lock()).trim().to_owned()
    }
}
