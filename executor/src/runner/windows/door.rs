//! The runner's named pipe, and its end of a connection. It never waits for the executor, which may be
//! stopped or gone.

use std::{
    io::{self, Write},
    mem,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines, ReadHalf},
    net::windows::named_pipe::{NamedPipeServer, ServerOptions},
    sync::{mpsc, watch},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::protocol::{self, Job, Order, Status};

/// How long the executor has to connect, and a later one to show the token.
const GREETING_WAIT: Duration = Duration::from_secs(30);
const MAX_ATTACH_BYTES: u64 = 4096;
const MAX_CALLERS: usize = 16;
/// A chatty command cannot keep the executor busy.
const REPORT_EVERY: Duration = Duration::from_millis(10);
/// The ledger has the last status too.
const FAREWELL_WAIT: Duration = Duration::from_secs(2);

/// Where a restarted executor finds the runner. Only this user and administrators can write to such a pipe.
pub struct Door {
    admitted: mpsc::Receiver<Channel>,
    _listening: AbortOnDropHandle<io::Result<()>>,
}

pub struct Channel {
    orders: Lines<BufReader<ReadHalf<NamedPipeServer>>>,
    status: watch::Sender<Option<Status>>,
    reporting: AbortOnDropHandle<()>,
}

impl Door {
    /// Says on standard output that the pipe exists, and takes the job from the first to connect.
    pub async fn open(name: &Path) -> io::Result<(Self, Channel, Job)> {
        let first = ServerOptions::new().first_pipe_instance(true).create(name)?;
        writeln!(io::stdout())?;
        timeout(GREETING_WAIT, first.connect()).await??;
        let next = ServerOptions::new().create(name)?;
        let mut executor = Channel::new(first);
        let Some(Order::Start(job)) = executor.next_order().await else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        let (admit, admitted) = mpsc::channel(1);
        let listening = tokio::spawn(listen(name.to_owned(), next, job.token.clone(), admit));
        Ok((Self { admitted, _listening: AbortOnDropHandle::new(listening) }, executor, *job))
    }

    /// The next executor that has shown the job's token. Safe to cancel.
    pub async fn caller(&mut self) -> Option<Channel> {
        self.admitted.recv().await
    }
}

async fn listen(
    name: PathBuf,
    mut next: NamedPipeServer,
    token: String,
    admit: mpsc::Sender<Channel>,
) -> io::Result<()> {
    let mut callers = JoinSet::new();
    loop {
        let connected = next.connect().await;
        let mut caller = mem::replace(&mut next, ServerOptions::new().create(&name)?);
        while callers.try_join_next().is_some() {}
        if callers.len() == MAX_CALLERS {
            callers.shutdown().await;
        }
        let (token, admit) = (token.clone(), admit.clone());
        callers.spawn(async move {
            connected.ok()?;
            let line = timeout(GREETING_WAIT, first_line(&mut caller)).await.ok()?.ok()?;
            match serde_json::from_slice(&line).ok()? {
                Order::Attach(shown) if shown == token => admit.send(Channel::new(caller)).await.ok(),
                _ => None,
            }
        });
    }
}

/// Takes no byte of the orders that follow.
async fn first_line(pipe: &mut NamedPipeServer) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    BufReader::with_capacity(1, pipe.take(MAX_ATTACH_BYTES)).read_until(b'\n', &mut line).await?;
    Ok(line)
}

impl Channel {
    fn new(pipe: NamedPipeServer) -> Self {
        let (orders, mut output) = tokio::io::split(pipe);
        let (status, mut latest) = watch::channel(None::<Status>);
        let reporting = tokio::spawn(async move {
            while latest.changed().await.is_ok() {
                let line = protocol::encode(&*latest.borrow_and_update()).unwrap_or_default();
                if output.write_all(&line).await.is_err() {
                    return;
                }
                sleep(REPORT_EVERY).await;
            }
        });
        Self { orders: BufReader::new(orders).lines(), status, reporting: AbortOnDropHandle::new(reporting) }
    }

    /// `None` once the other end is gone. Safe to cancel.
    pub async fn next_order(&mut self) -> Option<Order> {
        loop {
            if let Ok(order) = serde_json::from_str(&self.orders.next_line().await.ok()??) {
                return Some(order);
            }
        }
    }

    /// Only the latest status is sent to an executor that is behind.
    pub fn report(&self, status: Status) {
        self.status.send_if_modified(|latest| latest.replace(status.clone()) != Some(status));
    }

    pub async fn report_last(self, status: Status) {
        self.report(status);
        drop(self.status);
        timeout(FAREWELL_WAIT, self.reporting).await.ok();
    }
}
