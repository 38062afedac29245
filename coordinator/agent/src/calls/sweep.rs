//! Takes up direct calls that nobody is working on, and settles what finished calls are owed.

use std::{sync::Arc, time::Duration};

use longarm_store::{Owed, Signal, Signals, Store, StoredCall};

use super::{Request, active::Working, direct::run, path};
use crate::{Agent, AgentError, Registered, ToolError, error::decode, news::CALL_DUE, succession::Line};

const POLL: Duration = Duration::from_secs(1);
const BATCH: u32 = 100;
/// How long a streamed command is held back for a client that went away, before it runs on unread.
const CLIENT_WAIT: Duration = Duration::from_secs(300);
/// How often a stop is tried again, in case the news of an executor's return was lost.
const STOP_RETRY: Duration = Duration::from_secs(60);

pub(crate) async fn sweep(store: Store, line: Arc<Line>) {
    let mut signals = store.signals();
    while let Some(shared) = line.latest() {
        let claimed = shared.store.claim_calls(&shared.calls.ids(), BATCH).await.unwrap_or_else(|error| {
            tracing::debug!("no calls were claimed: {error}");
            Vec::new()
        });
        let mut started = 0;
        for stored in claimed {
            let working = Working::on(&shared, stored.id, &stored.user);
            if stored.cancel_requested {
                working.cancel.cancel();
            }
            if working.first {
                started += 1;
                let agent = Agent(shared.clone());
                shared.spawn(async move {
                    let id = stored.id;
                    if let Err(error) = take_up(&agent, stored, &working).await {
                        tracing::warn!("call {id} was not taken up: {error}");
                        tokio::time::sleep(path::RETRY).await;
                    }
                });
            }
        }
        if started < BATCH {
            let _ = tokio::time::timeout(POLL, due(&mut signals)).await;
        }
    }
}

async fn due(signals: &mut Signals) {
    while matches!(signals.next().await, Signal::Message { topic, .. } if &*topic != CALL_DUE) {}
}

async fn take_up(agent: &Agent, stored: StoredCall, working: &Working) -> Result<(), AgentError> {
    if stored.result.is_some() {
        return settle(agent, &stored).await;
    }
    let request: Request = decode("a call", &stored.request)?;
    if request.streamed && !stored.cancel_requested && stored.waited < CLIENT_WAIT {
        return Ok(agent.0.store.park_call(stored.id, None, CLIENT_WAIT, CLIENT_WAIT).await?);
    }
    let call =
        agent.direct(stored.id, stored.conversation, request).await?.cancelled_by(working.cancel.clone());
    call.remember(stored);
    run(&call).await.map(drop)
}

async fn settle(agent: &Agent, stored: &StoredCall) -> Result<(), AgentError> {
    let store = &agent.0.store;
    if let Some(progress) = &stored.progress
        && let Some(tool) = tool_of(agent, stored).await?
    {
        if stored.owed == Some(Owed::Stop)
            && let Err(ToolError::Later { executor, .. }) = tool.handler.stop(stored.id, progress).await
        {
            let waiting_for = executor.as_deref().unwrap_or("*");
            return Ok(store.park_call(stored.id, Some(waiting_for), Duration::ZERO, STOP_RETRY).await?);
        }
        tool.handler.release(stored.id, progress);
    }
    Ok(store.owe(&[stored.id], None).await?)
}

/// `None` if its source no longer has it.
async fn tool_of(agent: &Agent, stored: &StoredCall) -> Result<Option<Arc<Registered>>, AgentError> {
    let registry = &agent.0.registry;
    if let Some(tool) = registry.built_in(&stored.tool) {
        return Ok(Some(tool.clone()));
    }
    let call = agent.direct(stored.id, stored.conversation, decode("a call", &stored.request)?).await?;
    match registry.look_up(&stored.tool, &call.scope).await {
        Err(ToolError::Store(error)) => Err(error.into()),
        found => Ok(found.unwrap_or_default()),
    }
}
