//! The tether: a small process between a long-lived program and whoever holds its standard streams.
//!
//! Unlike a command, such a program is of no use without its holder. The tether ends its whole tree once the
//! holder lets go or dies, which it learns from a socket, and so even after `kill -9`.

use std::{
    io::{self, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags},
    process::Signal,
};
use tokio::{
    net::unix::pipe,
    process::{ChildStderr, ChildStdout},
};

use super::{
    Connection,
    channel::{Channel, wait},
    protocol::{Order, Program},
    signals::Signals,
    tree::{self, Tree},
};
use crate::{
    config::ShellConfig,
    environment::{self, Variables},
    reexec,
    sandbox::{Cell, Launch},
};

/// How long a tree has to end by itself once its input has, and then after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
const GIVE_UP: Duration = Duration::from_secs(10);
const LOOK_AGAIN: Duration = Duration::from_millis(50);

pub type ProgramInput = pipe::Sender;

/// A running program. The last line of `stderr` says how it ended.
pub struct Tethered {
    pub stdin: ProgramInput,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
    /// Dropping it ends the program.
    pub lifeline: Lifeline,
}

pub struct Lifeline {
    _connection: Connection,
}

impl Tethered {
    /// Starts a program that this machine's owner configured, with no policy or sandbox. Of this process's
    /// variables it gets only the harmless ones. `prefix` is as for [`crate::main`].
    pub async fn unconfined(
        prefix: &[&str],
        program: String,
        args: Vec<String>,
        added: Variables,
        directory: PathBuf,
    ) -> io::Result<Self> {
        let mut env = environment::inherited(&ShellConfig::default(), environment::own_variables());
        env.extend(added);
        let cell = Cell::default();
        let program = Program { sandbox: cell.entry().clone(), program, args, directory, env };
        Self::start(reexec::command_behind(prefix, "tether"), program, &cell).await
    }

    pub(crate) async fn start(tether: Command, program: Program, cell: &Cell) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut tether = tokio::process::Command::from(tether);
        tether.env_clear().stdin(OwnedFd::from(theirs)).stdout(Stdio::piped()).stderr(Stdio::piped());
        // The runtime reaps a child that is dropped.
        let mut child = tether.spawn()?;
        drop(tether);
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (their_stdin, stdin) = io::pipe()?;
        let mut fds = cell.fds();
        fds.push(their_stdin.as_fd());
        let mut connection = Connection::new(String::new(), ours)?;
        connection.send(&Order::Tether(Box::new(program)), &fds).await?;
        let stdin = pipe::Sender::from_owned_fd(stdin.into())?;
        Ok(Self { stdin, stdout, stderr, lifeline: Lifeline { _connection: connection } })
    }
}

/// The tether's side. Its standard input is the socket, and the program shares its other two streams.
pub fn main() -> ExitCode {
    let ending = hold().unwrap_or_else(|error| error.to_string());
    writeln!(io::stderr(), "\n({ending})").ok();
    ExitCode::SUCCESS
}

fn hold() -> io::Result<String> {
    tree::detach()?;
    let signals = Signals::catch()?;
    let mut channel = Channel::new(rustix::io::fcntl_dupfd_cloexec(io::stdin(), 3)?.into())?;
    let mut tree = loop {
        if let Some(Order::Tether(program)) = channel.next_order() {
            break spawn(&program, channel.take_fds())?;
        }
        wait(&mut [channel.interest()], None)?;
        if !channel.receive() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    };
    while tree.status.is_none() && !signals.terminated() && channel.receive() {
        wait(&mut [channel.interest(), PollFd::new(&signals, PollFlags::IN)], None)?;
        signals.clear();
        tree.reap();
    }
    end(&mut tree, &signals)?;
    Ok(tree.status.map_or_else(|| "it could not be ended".into(), |status| status.to_string()))
}

fn spawn(program: &Program, mut fds: Vec<OwnedFd>) -> io::Result<Tree> {
    let Program { sandbox, program, args, directory, env } = program;
    let stdin = fds.pop().ok_or(io::ErrorKind::InvalidInput)?;
    let started = sandbox.command(fds, &Launch { program, args, env, directory }).and_then(|mut command| {
        command.stdin(stdin);
        Tree::spawn(command, false)
    });
    started.map_err(|error| {
        io::Error::other(format!("{program} could not be started in {}: {error}", directory.display()))
    })
}

fn end(tree: &mut Tree, signals: &Signals) -> io::Result<()> {
    let (since, mut warned) = (Instant::now(), false);
    while !tree.is_gone && since.elapsed() < GIVE_UP {
        if since.elapsed() > 2 * GRACE {
            tree.signal(&[Signal::KILL]);
        } else if !warned && (tree.status.is_some() || since.elapsed() > GRACE) {
            tree.signal(&[Signal::TERM, Signal::CONT]);
            warned = true;
        }
        wait(&mut [PollFd::new(signals, PollFlags::IN)], Some(LOOK_AGAIN))?;
        signals.clear();
        tree.reap();
    }
    Ok(())
}
