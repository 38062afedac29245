//! Calls that a client makes itself, outside any turn.

use std::{sync::Arc, time::Duration};

use longarm_store::{CallId, ConversationId, Finished, Owed, StoredCall, UserName};
use tokio::{sync::oneshot, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{Approval, Call, Home, Request, Settled, Watcher, active::Working, delegate::DELEGATED, path};
use crate::{
    Agent, AgentError, Output, Scope, Settings, ToolError,
    agent::{Shared, persist},
    error::{decode, encode},
    news::CALL_DUE,
};

/// How long a repeated request waits for the first one's result before it is told to collect it by id.
const REPEAT_WAIT: Duration = Duration::from_secs(3600);
/// How often a streamed call shows that its client is still there.
const ATTEND: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct DirectCall {
    pub id: CallId,
    /// Whether the client chose the id, so that this may be a repeat.
    pub repeatable: bool,
    pub conversation: Option<ConversationId>,
    pub request: Request,
}

#[derive(Clone, Debug)]
pub enum CallState {
    Done(Output),
    Asking(Approval),
    /// With the reason, if it waits for an executor.
    Unfinished(Option<String>),
}

impl Agent {
    /// Makes a call, which goes on if the caller goes away. A repeat waits for the first one's result.
    pub async fn call(&self, direct: DirectCall) -> Result<CallState, AgentError> {
        self.call_within(direct, None).await
    }

    /// As [`Self::call`], but after `wait` it returns a call that is stored and unfinished.
    pub async fn call_within(
        &self,
        direct: DirectCall,
        wait: Option<Duration>,
    ) -> Result<CallState, AgentError> {
        let (call, working) = self.admit(direct).await?;
        if !working.first || !call.is_unrecorded() {
            drop(working);
            return match self.call_state(call.id, wait.unwrap_or(REPEAT_WAIT)).await {
                Ok(state @ CallState::Unfinished(_)) => record(&call).await.map(|()| state),
                Err(AgentError::NotFound(_)) => Err(AgentError::Overloaded {
                    why: "the first request with this key was refused, and nothing ran\n  Send it again."
                        .into(),
                    retry_after: Duration::from_secs(1),
                }),
                state => state,
            };
        }
        let (call, (sender, mut receiver)) = (Arc::new(call), oneshot::channel());
        let running = call.clone();
        self.0.spawn(async move {
            let _ = sender.send(run(&running).await);
            drop(working);
        });
        let ended = match wait {
            Some(wait) => tokio::time::timeout(wait, &mut receiver).await.ok(),
            None => Some(receiver.await),
        };
        match ended {
            // It waits for time or for a sub-agent, as a row.
            Some(Ok(Ok(CallState::Unfinished(None)))) => {
                self.call_state(call.id, wait.unwrap_or(REPEAT_WAIT)).await
            }
            Some(Ok(state)) => state,
            Some(Err(_)) if call.is_unrecorded() => Err(AgentError::Stopping),
            // Giving out the id acknowledges the call, so it must be stored even if it is still queued.
            _ => record(&call).await.map(|()| CallState::Unfinished(None)),
        }
    }

    /// Makes or resumes a call whose output goes to a client. If this is dropped, the command is held
    /// back until the client returns.
    pub async fn stream(&self, direct: DirectCall, client: Watcher) -> Result<CallState, AgentError> {
        let (mut call, _working) = self.admit(direct).await?;
        call.watcher = client;
        if let Some(Some(result)) = call.read(|stored| stored.result.clone()) {
            // The tail of the output may have been lost on its way, and the executor still has it.
            if call.progress().is_some() && call.read(|stored| stored.owed) == Some(Some(Owed::Release)) {
                path::drive(&call).await?;
            }
            return Ok(CallState::Done(decode("a call's result", &result)?));
        }
        let attend = async {
            loop {
                if !call.is_unrecorded() {
                    let _ = self.0.store.attend_call(call.id).await;
                }
                tokio::time::sleep(ATTEND).await;
            }
        };
        tokio::select! {
            biased;
            () = self.0.stopping.cancelled() => Err(AgentError::Stopping),
            () = attend => Err(AgentError::Stopping),
            state = run(&call) => state,
        }
    }

    async fn admit(&self, direct: DirectCall) -> Result<(Call, Working), AgentError> {
        let limit = self.0.config.calls.max_direct;
        if self.0.calls.len() >= limit.get() as usize && self.0.calls.token(direct.id).is_none() {
            return Err(AgentError::overloaded("too many calls are running", "calls.max_direct", limit));
        }
        // An outage is ridden out once a call is under way. Until then, the caller should hear of it.
        let stored = match direct.repeatable || !self.0.store.is_healthy() {
            true => self.0.store.call(direct.id).await?,
            false => None,
        };
        let call = self.direct(direct.id, direct.conversation, direct.request.unwrapped()).await?;
        let working = Working::on(&self.0, call.id, &call.scope.user.name);
        let call = call.cancelled_by(working.cancel.clone());
        match stored {
            Some(stored) if call.matches(&stored) => call.remember(stored),
            Some(_) => return Err(AgentError::KeyReused),
            None => match call.own_tool().await {
                Ok(Some(tool)) => self.0.registry.allows(tool, &call.scope).map_err(AgentError::Forbidden)?,
                Ok(None) => {
                    return Err(AgentError::NotFound(self.0.registry.no_such_tool(&call.request.name)));
                }
                Err(ToolError::Store(error)) => return Err(error.into()),
                // Its source is in trouble, which the call's result will say.
                Err(_) => {}
            },
        }
        Ok((call, working))
    }

    pub(super) async fn direct(
        &self,
        id: CallId,
        conversation: Option<ConversationId>,
        request: Request,
    ) -> Result<Call, AgentError> {
        let mut scope = match conversation {
            Some(conversation) => self.scope(conversation).await?,
            None => Scope::of(
                self.0.user(&request.user).await?,
                Settings { shell: request.shell.clone(), ..Settings::default() },
            ),
        };
        // Outside a conversation, only a tool that may start a sub-agent needs to know the agents and tasks.
        if conversation.is_none()
            && self.0.registry.built_in(&request.name).is_some_and(|tool| tool.spec().top_level)
        {
            Arc::make_mut(&mut scope.persona).definitions = self.definitions().await?.into();
        }
        let home = Home::Direct(scope.new_call(id, &request, &self.0.registry));
        Ok(Call::new(self.0.clone(), id, scope, request, home))
    }

    /// Any call, as soon as it has a result or waits for approval, or as it is after `wait`.
    pub async fn call_state(&self, id: CallId, wait: Duration) -> Result<CallState, AgentError> {
        let deadline = Instant::now() + wait;
        let mut listener = self.0.news.listen(id);
        let mut found = false;
        loop {
            let running_here = self.0.calls.token(id).is_some();
            match self.0.store.call(id).await {
                Ok(Some(StoredCall { result: Some(result), .. })) => {
                    return Ok(CallState::Done(decode("a call's result", &result)?));
                }
                Ok(Some(StoredCall { question: Some(_), decision: None, .. })) => {
                    if let Some(approval) = self.approval_of(id).await? {
                        return Ok(CallState::Asking(approval));
                    }
                }
                Ok(Some(StoredCall { progress: Some(progress), .. })) if progress == DELEGATED => {
                    for child in self.0.store.running_children(id).await? {
                        if let Some(approval) = self.approvals_in(child).await?.pop() {
                            return Ok(CallState::Asking(approval));
                        }
                    }
                }
                Ok(None) if !running_here => return Err(AgentError::missing("call", id)),
                Err(error) if !(found && error.is_unavailable()) => return Err(error.into()),
                _ => {}
            }
            found = true;
            if !self.wait_until(deadline, listener.changed()).await {
                return Ok(CallState::Unfinished(None));
            }
        }
    }

    /// Whose a call is. A streamed call gives out its id before it is stored, so this replica's own
    /// are looked at first.
    pub async fn call_user(&self, id: CallId) -> Result<Option<UserName>, AgentError> {
        Ok(match self.0.calls.user(id) {
            Some(user) => Some(user),
            None => self.0.store.call(id).await?.map(|call| call.user),
        })
    }

    /// Asks a direct call to stop. It does nothing to one that has its result.
    pub async fn cancel_call(&self, id: CallId) -> Result<(), AgentError> {
        if let Some(turn) = self.0.store.call(id).await?.and_then(|call| call.turn) {
            let why =
                format!("call {id} belongs to a turn\n  Cancel that with POST /v1/turns/{turn}/cancel.");
            return Err(AgentError::Conflict(why));
        }
        self.0.store.request_call_cancel(id).await?;
        self.0.calls.token(id).inspect(CancellationToken::cancel);
        self.0.store.signal(CALL_DUE, "");
        Ok(())
    }
}

async fn record(call: &Call) -> Result<(), AgentError> {
    path::record(call).await.map_err(|error| match error {
        ToolError::Store(error) => error.into(),
        _ => AgentError::KeyReused,
    })
}

/// Drives a direct call, and stores its result if it gets one.
pub(super) async fn run(call: &Call) -> Result<CallState, AgentError> {
    let Shared { store, news, .. } = &*call.shared;
    let state = match path::drive(call).await? {
        Settled::Asking { approval, .. } => CallState::Asking(approval),
        Settled::Parked { why, .. } => CallState::Unfinished(Some(why)),
        Settled::Waiting { .. } | Settled::Handed { .. } => CallState::Unfinished(None),
        Settled::Done { output, owed } => {
            record(call).await?;
            let owed = owed.or(matches!(call.watcher, Watcher::Client { .. }).then_some(Owed::Release));
            let result = encode(&output);
            let finished = Finished { result: &result, outcome: output.outcome() };
            let first = persist(store, || store.finish_call(call.id, finished, owed)).await?;
            if owed.is_none() {
                call.release();
            }
            match first.filter(|first| *first != result) {
                Some(first) => CallState::Done(decode("a call's result", &first)?),
                None => CallState::Done(output),
            }
        }
    };
    news.changed(call.id);
    Ok(state)
}
