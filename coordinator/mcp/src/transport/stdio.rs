//! A program's standard streams, with one message on each line. Any other line is taken for its log.

use std::{collections::BTreeMap, io, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::mpsc,
};
use tokio_util::task::AbortOnDropHandle;

use super::{MESSAGE_COST, Pace, reading};
use crate::McpError;

const TAIL_BYTES: usize = 1500;
/// How long a program's last words may take after its output has ended.
const LAST_WORDS: Duration = Duration::from_secs(3);
const BYTES_PER_COST: usize = 512;

/// Holds credentials, so it has no `Debug`.
pub struct Program {
    pub executor: Option<String>,
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub folder: Option<String>,
}

pub struct Pipes {
    pub stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub stderr: Box<dyn AsyncRead + Send + Unpin>,
    /// Dropping it ends the program and all that it started.
    pub lifeline: Box<dyn Send>,
}

/// Starts programs, here or on an executor.
pub trait Launcher: Send + Sync + 'static {
    fn launch(&self, program: Program) -> BoxFuture<'_, Result<Pipes, McpError>>;
}

/// The end of what a server logged, and of what there is to say about it.
#[derive(Default)]
pub(crate) struct Tail(Mutex<Vec<u8>>);

impl Tail {
    pub fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock();
        kept.extend_from_slice(&bytes[bytes.len().saturating_sub(2 * TAIL_BYTES)..]);
        if kept.len() > 2 * TAIL_BYTES {
            let excess = kept.len() - TAIL_BYTES;
            // Whole lines go where they can, so that no half of a credential is left for the mask to miss.
            let line = kept[excess..].iter().position(|byte| *byte == b'\n').unwrap_or(0);
            kept.drain(..excess + line);
        }
    }

    /// `finding`, with the last lines below it.
    pub fn after(&self, finding: &str) -> String {
        let text = String::from_utf8_lossy(&self.0.lock()).into_owned();
        let mut lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines.dedup();
        let last = &lines[lines.len().saturating_sub(12)..];
        [&[finding], last].concat().join("\n  ")
    }
}

pub(crate) struct Stdio {
    stdin: Arc<tokio::sync::Mutex<Box<dyn AsyncWrite + Send + Unpin>>>,
    messages: mpsc::Receiver<ServerJsonRpcMessage>,
    /// Owns the lifeline.
    _reader: AbortOnDropHandle<()>,
}

impl Stdio {
    pub fn new(Pipes { stdin, stdout, stderr, lifeline }: Pipes, tail: Arc<Tail>, max_bytes: u32) -> Self {
        let (sender, messages) = mpsc::channel(4);
        let reader = tokio::spawn(async move {
            let _lifeline = lifeline;
            let log = AbortOnDropHandle::new(tokio::spawn(read_log(stderr, tail.clone())));
            match read_messages(stdout, &sender, &tail, max_bytes).await {
                Ok(()) => drop(tokio::time::timeout(LAST_WORDS, log).await),
                Err(why) => tail.push(format!("\n(it was stopped because {why})\n").as_bytes()),
            }
        });
        Self { stdin: Arc::new(stdin.into()), messages, _reader: AbortOnDropHandle::new(reader) }
    }
}

async fn read_log(mut stderr: impl AsyncRead + Unpin, tail: Arc<Tail>) {
    let (mut buffer, mut pace) = (vec![0; 16 << 10], Pace::new());
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        tail.push(&buffer[..count]);
        pace.admit(1 + count / BYTES_PER_COST).await;
    }
}

async fn read_messages(
    stdout: impl AsyncRead + Unpin,
    sender: &mpsc::Sender<ServerJsonRpcMessage>,
    tail: &Tail,
    max_bytes: u32,
) -> Result<(), String> {
    let (mut stdout, mut pace) = (BufReader::new(stdout), Pace::new());
    loop {
        let mut line = Vec::new();
        let read = (&mut stdout).take(u64::from(max_bytes) + 1).read_until(b'\n', &mut line).await;
        let Ok(count @ 1..) = read else { return Ok(()) };
        if count > max_bytes as usize {
            return Err(format!("it sent a message of over {max_bytes} bytes (`mcp.max_message_bytes`)"));
        }
        let cost = if line.contains(&b'{') { MESSAGE_COST } else { 1 } + count / BYTES_PER_COST;
        match reading::line(&line) {
            Some(message) => drop(sender.send(message).await),
            None => tail.push(&line),
        }
        if !pace.admit(cost).await {
            return Err("it floods its output".into());
        }
    }
}

impl Transport<RoleClient> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let stdin = self.stdin.clone();
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            stdin.lock().await.write_all(&line).await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
