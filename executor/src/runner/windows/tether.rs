//! A long-lived program that is of no use without whoever holds its standard streams.
//!
//! No process stands between them here: the holder has the program's job object, which ends with it.

use std::{
    io,
    process::{Command, Stdio},
    time::Duration,
};

use tokio::{
    process::{ChildStderr, ChildStdin, ChildStdout},
    sync::oneshot,
};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::{protocol::Program, tree::Tree};
use crate::{
    calls::blocking,
    sandbox::{Cell, Launch},
};

/// How long a tree has to end by itself once its input has.
const GRACE: Duration = Duration::from_secs(1);

pub type ProgramInput = ChildStdin;

/// A running program.
pub struct Tethered {
    pub stdin: ProgramInput,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
    /// Dropping it ends the program.
    pub lifeline: Lifeline,
}

pub struct Lifeline {
    _held: oneshot::Sender<()>,
}

impl Tethered {
    pub(crate) async fn start(_tether: Command, program: Program, _cell: &Cell) -> io::Result<Self> {
        let Program { sandbox, program, args, directory, env } = program;
        let (tree, mut child) = blocking(move || {
            let launch = Launch { program: &program, args: &args, env: &env, directory: &directory };
            let started = sandbox.command(Vec::new(), &launch).and_then(|mut command| {
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
                Tree::spawn(command, CREATE_NO_WINDOW, sandbox.limits())
            });
            started.map_err(|error| {
                io::Error::other(format!(
                    "{program} could not be started in {}: {error}",
                    directory.display()
                ))
            })
        })
        .await?;
        let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = streams.ok_or(io::ErrorKind::BrokenPipe)?;
        let (held, let_go) = oneshot::channel();
        // The lifeline owns this task.
        tokio::spawn(async move {
            tokio::select! {
                _ = child.wait() => {}
                _ = let_go => drop(tokio::time::timeout(GRACE, child.wait()).await),
            }
            tree.kill();
        });
        Ok(Self { stdin, stdout, stderr, lifeline: Lifeline { _held: held } })
    }
}
