//! What a server sends unasked: progress, news of its tools, and questions.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleClient, Service,
    model::{
        ClientConfig, ClientResult, CustomResult, ErrorCode, ProgressToken, RequestId, ServerNotification,
        ServerRequest,
    },
    service::{InboundStreamOrigin, NotificationContext, RequestContext, RequestHandle},
};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{Caller, Event};
use crate::clip;

const MAX_OPEN_QUESTIONS: usize = 64;

#[derive(Default)]
pub(crate) struct Inbox {
    pub tools_changed: Arc<Notify>,
    pub(super) open_questions: AtomicUsize,
    listeners: Mutex<Vec<Listener>>,
}

#[derive(Clone)]
struct Listener {
    request: RequestId,
    token: ProgressToken,
    caller: Caller,
    progressed: Arc<Notify>,
}

/// Keeps a request among the listeners.
pub(super) struct Listening<'a> {
    inbox: &'a Inbox,
    request: RequestId,
    pub progressed: Arc<Notify>,
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.inbox.listeners.lock().retain(|listener| listener.request != self.request);
    }
}

impl Inbox {
    pub(super) fn listen(&self, handle: &RequestHandle<RoleClient>, caller: &Caller) -> Listening<'_> {
        let (request, token, progressed) =
            (handle.id.clone(), handle.progress_token.clone(), Arc::<Notify>::default());
        let listener = Listener {
            request: request.clone(),
            token,
            caller: caller.clone(),
            progressed: progressed.clone(),
        };
        self.listeners.lock().push(listener);
        Listening { inbox: self, request, progressed }
    }

    /// Only Streamable HTTP says which request a question belongs to. Otherwise it is the latest, unless that
    /// could put one person's question to another.
    fn addressee(&self, origin: Option<&InboundStreamOrigin>) -> Option<Listener> {
        let listeners = self.listeners.lock();
        if let Some(InboundStreamOrigin::OutboundRequest(request)) = origin {
            return listeners.iter().find(|listener| listener.request == *request).cloned();
        }
        let last = listeners.last()?;
        listeners.iter().all(|other| other.caller.audience == last.caller.audience).then(|| last.clone())
    }

    async fn ask(&self, params: &Value, context: &RequestContext<RoleClient>) -> Option<Value> {
        let listener = self.addressee(context.extensions.get())?;
        let mut result = None;
        if self.open_questions.fetch_add(1, Ordering::Relaxed) < MAX_OPEN_QUESTIONS {
            result = context.ct.run_until_cancelled(listener.caller.ask(params)).await;
        }
        listener.progressed.notify_one();
        self.open_questions.fetch_sub(1, Ordering::Relaxed);
        result
    }
}

pub(super) struct Client {
    pub info: ClientConfig,
    pub inbox: Arc<Inbox>,
}

impl Service<RoleClient> for Client {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request.method() {
            "ping" => Ok(ClientResult::empty(())),
            "elicitation/create" if self.info.capabilities.elicitation.is_some() => {
                let result = self.inbox.ask(&json!(request)["params"], &context).await;
                Ok(ClientResult::CustomResult(CustomResult::new(
                    result.unwrap_or(json!({"action": "cancel"})),
                )))
            }
            other => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, clip(other, 100), None)),
        }
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        match notification {
            ServerNotification::ToolListChangedNotification(_) => self.inbox.tools_changed.notify_one(),
            ServerNotification::ProgressNotification(notification) => {
                let progress = notification.params;
                let listeners = self.inbox.listeners.lock();
                if let Some(listener) = listeners.iter().find(|it| it.token == progress.progress_token) {
                    let total = progress.total.map(|total| format!("/{total}")).unwrap_or_default();
                    let line =
                        format!("{}{total} {}", progress.progress, progress.message.unwrap_or_default());
                    listener.caller.events.try_send(Event::Progress(line.trim_end().into())).ok();
                    listener.progressed.notify_one();
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        self.info.clone()
    }
}
