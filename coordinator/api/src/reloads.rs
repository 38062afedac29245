//! How the API reaches whoever reads `longarm.yaml`.

use tokio::sync::{mpsc, oneshot, watch};

use crate::wire::ConfigState;

/// Asks for a reload, and takes the state after it.
pub type ReloadRequest = oneshot::Sender<ConfigState>;

#[derive(Clone)]
pub struct Reloads {
    requests: mpsc::Sender<ReloadRequest>,
    state: watch::Receiver<ConfigState>,
}

impl Reloads {
    pub fn new(requests: mpsc::Sender<ReloadRequest>, state: watch::Receiver<ConfigState>) -> Self {
        Self { requests, state }
    }

    pub fn state(&self) -> ConfigState {
        self.state.borrow().clone()
    }

    /// `None` if the coordinator is stopping.
    pub(crate) async fn request(&self) -> Option<ConfigState> {
        let (request, answer) = oneshot::channel();
        self.requests.send(request).await.ok()?;
        answer.await.ok()
    }
}
