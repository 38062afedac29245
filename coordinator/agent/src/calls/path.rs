//! The one path: grant check, validation, approval by rule, the tool and its own approval,
//! cancellation. Starting a call and resuming
//! it are the same code.

use std::{panic::AssertUnwindSafe, pin::pin, time::Duration};

use futures_util::FutureExt;
use longarm_store::{Decision, NewApproval, Owed};
use longarm_toolspec::{Arguments, Effect};

use super::{Approval, Call, approvals};
use crate::{
    AgentError, Ask, Output, Question, Registered, ToolError, Verdict,
    agent::recover,
    error::{decode, encode},
};

/// How often a call that waits for an executor looks for it, in case the news of its return was lost.
pub(super) const RETRY: Duration = Duration::from_secs(8);
/// How long a stopped command has to report its result.
const STOP_WAIT: Duration = Duration::from_secs(15);

/// As far as a call can go for now.
#[derive(Debug)]
pub(crate) enum Settled {
    /// The caller stores this, and then calls [`Call::release`] if nothing is owed.
    Done {
        output: Output,
        owed: Option<Owed>,
    },
    Asking {
        approval: Approval,
        expires_in: Duration,
    },
    Parked {
        why: String,
        retry_in: Duration,
    },
    Handed {
        arguments: Arguments,
        retry_in: Duration,
    },
    Waiting {
        retry_in: Duration,
        question: Option<Question>,
    },
}

impl From<Output> for Settled {
    fn from(output: Output) -> Self {
        Self::Done { output, owed: None }
    }
}

/// Takes a call as far as it can go, riding out database outages.
pub(crate) async fn drive(call: &Call) -> Result<Settled, AgentError> {
    let attempt = crate::observe::call::Attempt::at(call);
    let settled = longarm_telemetry::within(attempt.context(), Box::pin(persevere(call))).await?;
    if let Settled::Done { output, .. } = &settled {
        attempt.finished(call, &call.shared.registry, output).await;
    }
    Ok(settled)
}

async fn persevere(call: &Call) -> Result<Settled, AgentError> {
    loop {
        match advance(call).await {
            Ok(Some(settled)) => return Ok(settled),
            Ok(None) => {}
            Err(ToolError::Store(error)) if error.is_unavailable() => recover(&call.shared.store).await,
            Err(ToolError::Store(error)) => return Err(error.into()),
            Err(ToolError::IdTaken) => return Err(AgentError::KeyReused),
            Err(ToolError::Overloaded { why, retry_after }) if call.is_unrecorded() => {
                return Err(AgentError::Overloaded { why, retry_after });
            }
            Err(error @ ToolError::Overloaded { .. }) => {
                return Ok(Output::verdict(Verdict::NotRun, error.to_string()).into());
            }
            Err(error) => return Ok(Output::failure(error.to_string()).into()),
        }
    }
}

/// `None` means that the call moved on, and should be looked at again.
async fn advance(call: &Call) -> Result<Option<Settled>, ToolError> {
    let (tool, arguments) = match admit(call).await {
        Ok(admitted) => admitted,
        Err(ToolError::Later { executor, why }) if !call.cancel.is_cancelled() => {
            return park(call, executor, why).await;
        }
        Err(why @ (ToolError::ForModel(_) | ToolError::Later { .. })) => {
            return Ok(Some(match call.progress() {
                Some(_) => {
                    Settled::Done { output: Output::unknown(&why.to_string()), owed: Some(Owed::Stop) }
                }
                None => Output::verdict(Verdict::NotRun, why.to_string()).into(),
            }));
        }
        Err(error) => return Err(error),
    };
    if let Some(question) = call.read(|stored| stored.question.clone()).flatten()
        && !call.is_approved()
    {
        return ask(call, tool, &arguments, decode("an approval", &question)?).await;
    }
    if call.read(|stored| {
        stored.progress.is_none() && stored.rule_approval.is_none() && stored.question.is_none()
    }) != Some(false)
        && let Some(question) = call.shared.rules.question(&call.scope, &tool.spec())
    {
        return ask(call, tool, &arguments, question).await;
    }
    let attempt = AssertUnwindSafe(attempt(call, tool, arguments.clone())).catch_unwind().await;
    match attempt
        .unwrap_or_else(|_| Ok(Output::unknown(&format!("{} failed inside longarm", tool.name())).into()))
    {
        Err(ToolError::NeedsApproval(question)) if !call.is_approved() => {
            ask(call, tool, &arguments, question).await
        }
        Err(ToolError::Later { executor, why }) => park(call, executor, why).await,
        Err(ToolError::Wait { retry_in, question }) => {
            put_aside(call, retry_in).await?;
            Ok(Some(Settled::Waiting { retry_in, question }))
        }
        // A direct call is put aside after it has looked, so it can miss a result that came in between.
        Err(ToolError::ForCaller { arguments, retry_in }) => {
            put_aside(call, retry_in.min(RETRY)).await?;
            Ok(Some(Settled::Handed { arguments, retry_in }))
        }
        Err(ToolError::Relay { approval, retry_in }) => {
            put_aside(call, retry_in.min(RETRY)).await?;
            Ok(Some(Settled::Asking { approval: *approval, expires_in: retry_in }))
        }
        settled => settled.map(Some),
    }
}

/// A call that is under way was admitted before, and its result must be collected whatever has changed.
async fn admit(call: &Call) -> Result<(&Registered, Arguments), ToolError> {
    let (registry, request) = (&call.shared.registry, &call.request);
    let tool = tokio::select! {
        biased;
        tool = call.own_tool() => tool?,
        () = call.cancelled(), if call.progress().is_none() => {
            return Err(ToolError::for_model("cancelled before it started"));
        }
    };
    let tool = tool.ok_or_else(|| ToolError::ForModel(registry.no_such_tool(&request.name)))?;
    if call.progress().is_none() {
        registry.allows(tool, &call.scope).map_err(ToolError::ForModel)?;
    }
    if let Some(why) = &request.broken {
        return Err(ToolError::for_model(why));
    }
    Ok((tool, tool.accept(&request.name, request.arguments.clone()).map_err(ToolError::ForModel)?))
}

async fn park(call: &Call, executor: Option<String>, why: String) -> Result<Option<Settled>, ToolError> {
    record(call).await?;
    let waiting_for = executor.as_deref().unwrap_or("*");
    call.shared.store.park_call(call.id, Some(waiting_for), call.waited(), RETRY).await?;
    Ok(Some(Settled::Parked { why, retry_in: RETRY }))
}

pub(super) async fn record(call: &Call) -> Result<(), ToolError> {
    if call.is_unrecorded() { call.open(None, &[]).await } else { Ok(()) }
}

/// A turn's call needs nothing here, since its conversation comes back to it.
async fn put_aside(call: &Call, retry_in: Duration) -> Result<(), ToolError> {
    if call.scope.turn.is_none() {
        record(call).await?;
        call.shared.store.park_call(call.id, None, Duration::ZERO, retry_in).await?;
    }
    Ok(())
}

async fn ask(
    call: &Call,
    tool: &Registered,
    arguments: &Arguments,
    ask: Ask,
) -> Result<Option<Settled>, ToolError> {
    let refuse = |verdict, why: &str| {
        let output = Output::verdict(verdict, format!("{why}\n{}", ask.so_far).trim_end());
        Ok(Some(Output { executors: ask.executors.clone(), ..output }.into()))
    };
    if call.cancel.is_cancelled() {
        return refuse(Verdict::Cancelled, "cancelled while it waited for approval, so it was not run");
    }
    record(call).await?;
    let subject = approvals::subject(tool.name(), arguments, &ask);
    let lifetime = Duration::from_secs(call.shared.config.calls.approval_timeout.get().into());
    let id = approvals::id(call.id, ask.by_rule);
    let new = NewApproval { id, call: call.id, subject: &subject, question: &encode(&ask), lifetime };
    let stored = call.shared.store.ask_approval(new).await?;
    let (decision, expires_in, current) = (stored.decision, stored.expires_in, stored.approval == Some(id));
    call.remember(stored);
    match decision {
        // Another replica has taken the call on to its other question.
        _ if !current => Ok(None),
        Some(Decision::Once | Decision::Conversation) if ask.by_rule => {
            call.shared.store.pass_rule(id).await?;
            call.reload().await?;
            Ok(None)
        }
        Some(Decision::Once | Decision::Conversation) => Ok(None),
        Some(Decision::Denied) => {
            refuse(Verdict::Denied, &format!("denied by the user, so it was not run ({})", ask.reason))
        }
        Some(Decision::Expired) => refuse(
            Verdict::Denied,
            &format!(
                "denied: nobody approved it within `calls.approval_timeout`, so it was not run ({})",
                ask.reason
            ),
        ),
        None if call.cancel.is_cancelled() => Ok(None),
        None => {
            let expires_at = jiff::Timestamp::now() + expires_in;
            let user = call.scope.user.name.clone();
            let approval = Approval::new(call.id, call.scope.conversation, user, &subject, ask, expires_at)?;
            Ok(Some(Settled::Asking { approval, expires_in }))
        }
    }
}

async fn attempt(call: &Call, tool: &Registered, arguments: Arguments) -> Result<Settled, ToolError> {
    let mut work = pin!(async {
        if tool.spec().effect == Effect::Once {
            call.hold_up_stop()?;
        }
        if tool.spec().effect == Effect::Once && !tool.handler.claims_its_run() && !call.claim().await? {
            return Ok(Output::unknown("the coordinator stopped while this call was running"));
        }
        let mut output = tool.handler.call(call, arguments).await?;
        if let Some(why) = crate::depth::excess([&output.data]) {
            output.data = serde_json::json!({ "left_out": why });
        }
        Ok::<_, ToolError>(output)
    });
    tokio::select! {
        biased;
        () = call.cancelled() => {}
        output = &mut work => return output.map(Settled::from),
    }
    // Progress that another replica saved meanwhile is caught by the stop that is owed.
    let cancelled = |text: &str| {
        let executors = call.read(|stored| stored.executors.clone()).unwrap_or_default();
        Settled::Done {
            output: Output { executors, ..Output::verdict(Verdict::Cancelled, text) },
            owed: Some(Owed::Stop),
        }
    };
    let Some(progress) = call.progress() else { return Ok(cancelled("cancelled before it started")) };
    call.stop_children().await?;
    if let Err(why) = tool.handler.stop(call.id, &progress).await {
        return Ok(cancelled(&format!("cancelled, but it may run on until it can be reached: {why}")));
    }
    Ok(match tokio::time::timeout(STOP_WAIT, work).await {
        Ok(Ok(output)) => output.into(),
        _ => cancelled("cancelled; it may have taken effect in part"),
    })
}
