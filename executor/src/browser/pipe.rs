//! The DevTools protocol over a pipe: JSON messages, each ended by a NUL.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
};
use tokio_util::task::AbortOnDropHandle;

const MAX_MESSAGE_BYTES: u64 = 32 << 20;
const MAX_QUEUED: usize = 1024;
/// The session of the browser itself, as against a tab's.
pub const BROWSER: &str = "";

#[derive(Debug, thiserror::Error)]
pub enum BrowserError {
    #[error("The browser crashed, and its pages were lost. Opening a URL starts it again.")]
    Crashed,
    #[error("The page has closed.")]
    Closed,
    #[error("The page stopped answering (`tools.browser.timeout`), so it was closed.")]
    Stuck,
    #[error("The browser refused: {0}")]
    Refused(String),
    /// Says all that there is to say.
    #[error("{0}")]
    Other(String),
}

pub type Result<T, E = BrowserError> = std::result::Result<T, E>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    id: Option<u64>,
    result: Value,
    error: Option<Value>,
    pub method: String,
    pub params: Value,
    pub session_id: String,
}

struct Waiting {
    session: String,
    reply: oneshot::Sender<Result<Value>>,
}

pub struct Pipe {
    outgoing: mpsc::Sender<Vec<u8>>,
    last_id: AtomicU64,
    /// `None` once the browser is gone.
    waiting: Mutex<Option<HashMap<u64, Waiting>>>,
}

impl Pipe {
    /// The pipe works for as long as the handle is kept. `on_event` must not wait.
    pub fn open(
        mut input: impl AsyncWrite + Unpin + Send + 'static,
        output: impl AsyncRead + Unpin + Send + 'static,
        on_event: impl Fn(&Self, Message) + Send + 'static,
    ) -> (Arc<Self>, AbortOnDropHandle<()>) {
        let (outgoing, mut queue) = mpsc::channel::<Vec<u8>>(MAX_QUEUED);
        let pipe =
            Arc::new(Self { outgoing, last_id: AtomicU64::new(0), waiting: Some(HashMap::new()).into() });
        let this = Arc::clone(&pipe);
        let task = tokio::spawn(async move {
            let write = async {
                while let Some(message) = queue.recv().await
                    && input.write_all(&message).await.is_ok()
                {}
            };
            tokio::select! {
                () = write => {}
                () = this.read(output, on_event) => {}
            }
            this.waiting.lock().take();
        });
        (pipe, AbortOnDropHandle::new(task))
    }

    async fn read(&self, output: impl AsyncRead + Unpin, on_event: impl Fn(&Self, Message)) {
        let mut output = BufReader::new(output);
        loop {
            let mut bytes = Vec::new();
            let Ok(1..) = (&mut output).take(MAX_MESSAGE_BYTES).read_until(0, &mut bytes).await else {
                return;
            };
            // The pieces of a message that is too long are not JSON, so they are passed over.
            bytes.pop();
            let Some(message) = parse(&bytes) else { continue };
            let Some(id) = message.id else {
                on_event(self, message);
                continue;
            };
            if let Some(Waiting { reply, .. }) = self.forget(id) {
                let refused =
                    |error: Value| BrowserError::Refused(error["message"].as_str().unwrap_or("").into());
                reply.send(message.error.map(refused).map_or(Ok(message.result), Err)).ok();
            }
        }
    }

    fn forget(&self, id: u64) -> Option<Waiting> {
        self.waiting.lock().as_mut()?.remove(&id)
    }

    fn encode(&self, session: &str, method: &str, params: Value) -> (u64, Vec<u8>) {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let mut message = json!({"id": id, "method": method, "params": params});
        if session != BROWSER {
            message["sessionId"] = session.into();
        }
        (id, format!("{message}\0").into_bytes())
    }

    /// Sends a command whose outcome does not matter.
    pub fn tell(&self, session: &str, method: &str, params: Value) {
        self.outgoing.try_send(self.encode(session, method, params).1).ok();
    }

    pub async fn ask(&self, session: &str, method: &str, params: Value, patience: Duration) -> Result<Value> {
        let ((id, message), (reply, replied)) = (self.encode(session, method, params), oneshot::channel());
        let waiting = Waiting { session: session.into(), reply };
        self.waiting.lock().as_mut().ok_or(BrowserError::Crashed)?.insert(id, waiting);
        let exchange = async {
            self.outgoing.send(message).await.map_err(|_| BrowserError::Crashed)?;
            replied.await.map_err(|_| BrowserError::Crashed)?
        };
        let outcome = tokio::time::timeout(patience, exchange).await;
        self.forget(id);
        outcome.unwrap_or(Err(BrowserError::Stuck))
    }

    /// Fails what was asked of a tab that will never answer.
    pub fn abandon(&self, session: &str) {
        if let Some(waiting) = self.waiting.lock().as_mut() {
            for (_, Waiting { reply, .. }) in waiting.extract_if(|_, it| it.session == session) {
                reply.send(Err(BrowserError::Closed)).ok();
            }
        }
    }
}

/// JavaScript's strings may hold half of a surrogate pair, and Rust's may not. A dialog that was not heard of
/// would never be answered, so such a message is read with `?` for each half of every pair.
fn parse(bytes: &[u8]) -> Option<Message> {
    serde_json::from_slice(bytes).ok().or_else(|| {
        let mut plain = bytes.to_vec();
        for at in memchr::memmem::find_iter(bytes, b"\\ud") {
            if let Some([_, _, _, b'8'..=b'9' | b'a'..=b'f', _, _]) = bytes.get(at..at + 6) {
                plain[at + 2..at + 6].copy_from_slice(b"003f");
            }
        }
        serde_json::from_slice(&plain).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_does_not_hide_an_event() {
        let event = parse(br#"{"method": "Page.javascriptDialogOpening", "params": {"message": "a\ud83d"}}"#);
        assert_eq!(event.unwrap().params["message"], "a?");
    }
}
