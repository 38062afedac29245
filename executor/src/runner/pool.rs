//! The executor's side: runners that are started ahead of need, and connections to those at work.

use std::{
    collections::HashSet,
    fs,
    io::{self, IoSlice},
    mem::MaybeUninit,
    os::{
        fd::{BorrowedFd, OwnedFd},
        unix::net,
    },
    path::PathBuf,
    process::Stdio,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rustix::net::{RecvFlags, SendAncillaryBuffer, SendAncillaryMessage};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest, Lines},
    net::UnixStream,
};
use uuid::Uuid;

use super::{
    os::{SEND_FLAGS, with_short_path},
    protocol::{self, Order, Status},
};
use crate::{reexec, sandbox::MAX_FDS};

const MAX_IDLE: usize = 64;
/// How long a runner that a burst of commands called for waits for the next.
const SPARE_FOR: Duration = Duration::from_secs(30);

pub struct Pool {
    sockets: PathBuf,
    /// With when each fell idle, the latest last.
    idle: Mutex<Vec<(Instant, Connection)>>,
}

/// Dropping it ends an idle runner, and leaves a busy one to finish its job.
pub struct Connection {
    name: String,
    lines: Lines<BufReader<UnixStream>>,
}

impl Pool {
    pub fn new(sockets: PathBuf) -> Self {
        Self { sockets, idle: Mutex::default() }
    }

    /// An idle runner, or a new one. Blocks.
    pub fn take(&self) -> io::Result<Connection> {
        loop {
            let Some((_, mut runner)) = self.idle.lock().pop() else { return self.start() };
            // A runner whose socket was deleted could not be found again after a restart.
            if runner.is_alive() && self.sockets.join(&runner.name).exists() {
                return Ok(runner);
            }
            self.forget(&runner.name);
        }
    }

    /// Starts a runner if none is idle. Blocks.
    pub fn keep_one_ready(&self) -> io::Result<()> {
        self.take().map(|runner| self.give_back(runner))
    }

    pub fn give_back(&self, runner: Connection) {
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE {
            idle.push((Instant::now(), runner));
        }
    }

    /// Ends the runners that have long been idle by `now`, but for one.
    pub fn shrink(&self, now: Instant) {
        let mut idle = self.idle.lock();
        let stale = idle.partition_point(|(since, _)| now.duration_since(*since) > SPARE_FOR);
        let spare = stale.min(idle.len().saturating_sub(1));
        idle.drain(..spare);
    }

    /// The socket is bound here and not in the runner, so it is there before any entry names it.
    fn start(&self) -> io::Result<Connection> {
        let name = Uuid::now_v7().simple().to_string();
        let listener = with_short_path(&self.sockets, &name, net::UnixListener::bind)?;
        let (ours, theirs) = net::UnixStream::pair()?;
        let mut command = tokio::process::Command::from(reexec::command("runner"));
        command.arg(self.sockets.join(&name)).env_clear();
        command.stdin(OwnedFd::from(theirs)).stdout(OwnedFd::from(listener)).stderr(Stdio::null());
        // The runtime reaps a child that is dropped.
        command.spawn().inspect_err(|_| self.forget(&name))?;
        Connection::new(name, ours)
    }

    /// Reaches a runner that an earlier executor started. Fails if it is gone. Blocks.
    pub fn adopt(&self, name: &str, token: &str) -> io::Result<Connection> {
        let mut socket = with_short_path(&self.sockets, name, net::UnixStream::connect)?;
        io::Write::write_all(&mut socket, &protocol::encode(&Order::Attach(token.to_owned()))?)?;
        Connection::new(name.to_owned(), socket)
    }

    /// Removes the socket that a killed runner left. Blocks.
    pub fn forget(&self, name: &str) {
        fs::remove_file(self.sockets.join(name)).ok();
    }

    /// Removes every socket but these. Blocks.
    pub fn forget_others(&self, in_use: &HashSet<String>) -> io::Result<()> {
        let names =
            fs::read_dir(&self.sockets)?.flatten().filter_map(|file| file.file_name().into_string().ok());
        names.filter(|name| !in_use.contains(name)).for_each(|name| self.forget(&name));
        Ok(())
    }
}

impl Connection {
    pub(super) fn new(name: String, socket: net::UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { name, lines: BufReader::new(UnixStream::from_std(socket)?).lines() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn socket(&mut self) -> &mut UnixStream {
        self.lines.get_mut().get_mut()
    }

    fn is_alive(&mut self) -> bool {
        rustix::net::recv(self.socket(), &mut [0; 1], RecvFlags::PEEK) == Err(rustix::io::Errno::AGAIN)
    }

    pub async fn send(&mut self, order: &Order, fds: &[BorrowedFd<'_>]) -> io::Result<()> {
        let line = protocol::encode(order)?;
        let socket = self.socket();
        let send_first_part = || {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            if !fds.is_empty() && !control.push(SendAncillaryMessage::ScmRights(fds)) {
                return Err(io::Error::other("too many file descriptors for one job"));
            }
            Ok(rustix::net::sendmsg(&*socket, &[IoSlice::new(&line)], &mut control, SEND_FLAGS)?)
        };
        let sent = socket.async_io(Interest::WRITABLE, send_first_part).await?;
        socket.write_all(&line[sent..]).await
    }

    /// `None` once the runner is gone. Safe to cancel.
    pub async fn status(&mut self) -> Option<Status> {
        serde_json::from_str(&self.lines.next_line().await.ok()??).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_runners_of_a_burst_stay_for_a_while_and_the_last_one_for_good() {
        let pool = Pool::new(PathBuf::new());
        for number in 0..20 {
            pool.give_back(Connection::new(number.to_string(), net::UnixStream::pair().unwrap().0).unwrap());
        }
        let first_idle = pool.idle.lock()[0].0;
        pool.shrink(first_idle + SPARE_FOR);
        assert_eq!(pool.idle.lock().len(), 20);
        pool.shrink(Instant::now() + 2 * SPARE_FOR);
        assert_eq!(Vec::from_iter(pool.idle.lock().iter().map(|(_, runner)| runner.name())), ["19"]);
    }
}
