//! The executor's side: starts runners, and connects to those at work.

#![expect(unsafe_code, reason = "asks which process serves a pipe")]

use std::{
    collections::HashSet,
    io::{self, Read},
    os::windows::{
        io::{AsRawHandle, BorrowedHandle},
        process::CommandExt,
    },
    path::PathBuf,
    process::{Child, Stdio},
    sync::Once,
    time::{Duration, Instant},
};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    net::windows::named_pipe::{ClientOptions, NamedPipeClient},
};
use uuid::Uuid;
use windows_sys::Win32::{
    Foundation::ERROR_PIPE_BUSY,
    System::{
        Pipes::GetNamedPipeServerProcessId,
        Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW},
    },
};

use super::{
    protocol::{self, Order, Status},
    tree::keep_own_streams,
};
use crate::reexec;

/// How long a runner has to offer its pipe again after another caller.
const BUSY_WAIT: Duration = Duration::from_secs(5);

/// It keeps nothing: a named pipe goes with its process, and no runner is idle.
pub struct Pool;

/// Dropping it leaves the runner to finish its job.
pub struct Connection {
    /// The pipe's id and the runner's pid.
    name: String,
    lines: Lines<BufReader<NamedPipeClient>>,
    /// What is left of the first line to a runner that an earlier executor started.
    greeting: Vec<u8>,
}

impl Pool {
    pub fn new(_sockets: PathBuf) -> Self {
        Self
    }

    /// A new runner. Blocks.
    pub fn take(&self) -> io::Result<Connection> {
        let id = Uuid::now_v7().simple().to_string();
        let mut runner = start(&id)?;
        runner.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?.read_exact(&mut [0])?;
        Connection::open(format!("{id}-{}", runner.id()), Vec::new())
    }

    pub fn keep_one_ready(&self) -> io::Result<()> {
        Ok(())
    }

    pub fn give_back(&self, _runner: Connection) {}

    pub fn shrink(&self, _now: std::time::Instant) {}

    /// Reaches a runner that an earlier executor started. Fails if it is gone. Blocks.
    pub fn adopt(&self, name: &str, token: &str) -> io::Result<Connection> {
        Connection::open(name.to_owned(), protocol::encode(&Order::Attach(token.to_owned()))?)
    }

    pub fn forget(&self, _name: &str) {}

    pub fn forget_others(&self, _in_use: &HashSet<String>) -> io::Result<()> {
        Ok(())
    }
}

fn pipe(id: &str) -> String {
    format!(r"\\.\pipe\longarm-{id}")
}

/// A console of its own keeps the runner from Ctrl-C, and from a window that is closed. It also leaves the
/// executor's job object, where that is allowed.
fn start(id: &str) -> io::Result<Child> {
    static WARNING: Once = Once::new();
    keep_own_streams();
    let mut command = reexec::command("runner");
    command.arg(pipe(id)).env_clear().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    if let Some(windows) = std::env::var_os("SystemRoot") {
        command.env("SystemRoot", &windows).current_dir(windows);
    }
    match command.creation_flags(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB).spawn() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            let runner = command.creation_flags(CREATE_NO_WINDOW).spawn()?;
            WARNING.call_once(|| {
                tracing::warn!(
                    "this executor is in a job object that commands cannot leave, so they end with it"
                );
            });
            Ok(runner)
        }
        started => started,
    }
}

impl Connection {
    fn open(name: String, greeting: Vec<u8>) -> io::Result<Self> {
        let (id, pid) = name.split_once('-').ok_or(io::ErrorKind::NotFound)?;
        let since = Instant::now();
        let is_busy = |error: &io::Error| error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32);
        let pipe = loop {
            match ClientOptions::new().open(pipe(id)) {
                Err(error) if is_busy(&error) && since.elapsed() < BUSY_WAIT => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                opened => break opened?,
            }
        };
        // Any user can take the name of a pipe whose runner has ended.
        let mut server = 0;
        // SAFETY: the handle is open.
        unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &raw mut server) };
        if server.to_string() != pid {
            return Err(io::Error::other("another process serves the runner's pipe"));
        }
        Ok(Self { name, lines: BufReader::new(pipe).lines(), greeting })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    async fn greet(&mut self) -> io::Result<()> {
        while !self.greeting.is_empty() {
            let count = self.lines.get_mut().write(&self.greeting).await?;
            self.greeting.drain(..count);
        }
        Ok(())
    }

    /// No sandbox has handles here.
    pub async fn send(&mut self, order: &Order, _handles: &[BorrowedHandle<'_>]) -> io::Result<()> {
        self.greet().await?;
        self.lines.get_mut().write_all(&protocol::encode(order)?).await
    }

    /// `None` once the runner is gone. Safe to cancel.
    pub async fn status(&mut self) -> Option<Status> {
        self.greet().await.ok()?;
        serde_json::from_str(&self.lines.next_line().await.ok()??).ok()
    }
}
