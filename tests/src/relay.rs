//! A TCP relay between loopback ports, which a test can cut or silence.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use anyhow::Result;
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpSocket, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::watch,
    task::JoinSet,
};

/// Dropping it closes its port and its connections.
pub struct Relay {
    port: u16,
    state: watch::Sender<State>,
    carried: Arc<AtomicU64>,
    _task: JoinSet<()>,
}

/// A loopback port, here or in the network namespace of a process.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub port: u16,
    pub inside: Option<u32>,
}

#[derive(Clone, Copy, Default)]
struct State {
    /// Nothing is passed on once this many bytes have been.
    frozen_at: Option<u64>,
    cuts: u64,
}

impl Relay {
    /// Leads from a free port to `target`.
    pub async fn start(target: u16) -> Result<Self> {
        Self::on(TcpListener::bind("127.0.0.1:0").await?, target)
    }

    pub(crate) fn on(listener: TcpListener, port: u16) -> Result<Self> {
        Self::between(listener, Target { port, inside: None })
    }

    pub(crate) fn between(listener: TcpListener, target: Target) -> Result<Self> {
        let port = listener.local_addr()?.port();
        let (state, carried) = (watch::Sender::new(State::default()), Arc::default());
        let mut task = JoinSet::new();
        task.spawn(accept(listener, target, state.subscribe(), Arc::clone(&carried)));
        Ok(Self { port, state, carried, _task: task })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Closes the connections that are open now. New ones are still taken.
    pub fn cut(&self) {
        self.state.send_modify(|state| state.cuts += 1);
    }

    /// Passes nothing on, not even a close, until [`Self::thaw`].
    pub fn freeze(&self) {
        self.freeze_after(0);
    }

    /// Freezes once about this many more bytes have passed.
    pub fn freeze_after(&self, bytes: u64) {
        self.state.send_modify(|state| state.frozen_at = Some(self.carried() + bytes));
    }

    pub fn is_frozen(&self) -> bool {
        self.state.borrow().frozen_at.is_some_and(|limit| self.carried() >= limit)
    }

    pub fn thaw(&self) {
        self.state.send_modify(|state| state.frozen_at = None);
    }

    /// The bytes passed on so far, in both directions.
    pub fn carried(&self) -> u64 {
        self.carried.load(Ordering::Relaxed)
    }
}

async fn accept(
    listener: TcpListener,
    target: Target,
    state: watch::Receiver<State>,
    carried: Arc<AtomicU64>,
) {
    let mut connections = JoinSet::new();
    while let Ok((near, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        let (state, carried) = (state.clone(), carried.clone());
        let cuts = state.borrow().cuts;
        connections.spawn(async move {
            let mut changes = state.clone();
            tokio::select! {
                _ = carry(near, target, &state, &carried) => {}
                _ = changes.wait_for(|state| state.cuts != cuts) => {}
            }
        });
    }
}

async fn carry(
    mut near: TcpStream,
    target: Target,
    state: &watch::Receiver<State>,
    carried: &AtomicU64,
) -> io::Result<()> {
    thawed(state, carried).await;
    let socket = match target.inside {
        Some(pid) => {
            TcpSocket::from_std_stream(crate::host::socket_in(pid).map_err(io::Error::other)?.into())
        }
        None => TcpSocket::new_v4()?,
    };
    let mut far = socket.connect(([127, 0, 0, 1], target.port).into()).await?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    let ((from_near, to_near), (from_far, to_far)) = (near.split(), far.split());
    tokio::try_join!(copy(from_near, to_far, state, carried), copy(from_far, to_near, state, carried))
        .map(drop)
}

async fn copy(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    state: &watch::Receiver<State>,
    carried: &AtomicU64,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let read = from.read(&mut buffer).await;
        thawed(state, carried).await;
        let length = read?;
        if length == 0 {
            return to.shutdown().await;
        }
        to.write_all(&buffer[..length]).await?;
        carried.fetch_add(length as u64, Ordering::Relaxed);
    }
}

async fn thawed(state: &watch::Receiver<State>, carried: &AtomicU64) {
    _ = state
        .clone()
        .wait_for(|state| state.frozen_at.is_none_or(|limit| carried.load(Ordering::Relaxed) < limit))
        .await;
}
