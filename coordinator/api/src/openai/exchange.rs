//! Finds the conversation that a request belongs to, delivers what is new in it, and follows the turn.
//! Each step can be repeated, so a retry takes them all again, on any replica.

use axum::http::StatusCode;
use longarm_agent::{AgentError, Output, Watch};
use longarm_store::{Attempt, Completion, MessageId, TurnId, User, derived_id};
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use super::{
    NAME,
    answer::{Answer, End, Manner, call_id},
    no_model,
    request::Asked,
};
use crate::{Api, error::ApiError, idempotency::Key, wire::ChatRequest};

pub(super) struct Exchange {
    pub completion: Completion,
    pub answer: Answer,
    api: Api,
    user: User,
    asked: Asked,
    watch: Watch,
    /// When to stop waiting for an approval.
    patient_until: Option<Instant>,
    _awaited: tokio_util::task::task_tracker::TaskTrackerToken,
}

impl Exchange {
    pub async fn open(
        api: Api,
        user: User,
        key: Key,
        retried: bool,
        request: &ChatRequest,
    ) -> Result<Self, ApiError> {
        let asked = Asked::read(request, &user.name, agent(&api, request.model.as_deref()).await?)?;
        let attempt = Attempt {
            id: key.id(),
            request: derived_id(&[json!([user.name, request]).to_string()]),
            retried: retried && key.0.is_none(),
            answers_calls: asked.results().next().is_some(),
        };
        let completion = place(&api, &asked, attempt).await?;
        if completion.request != attempt.request {
            return Err(AgentError::KeyReused.into());
        }
        let watch = api.agent.watch(completion.conversation, 0).await?;
        let turn = deliver(&api, &asked, completion).await?;
        let manner = match request.stream {
            _ if asked.wants_json => Manner::Json,
            Some(true) => Manner::Live,
            _ => Manner::Whole,
        };
        let answer = Answer::new(turn, completion.after, asked.written().next().is_some(), manner);
        let _awaited = api.shutdown.awaited.token();
        Ok(Self { completion, answer, api, user, asked, watch, patient_until: None, _awaited })
    }

    /// Reads the next thing that happens. An end is stored before it is returned, so the next request finds it.
    pub async fn advance(&mut self) -> Result<Option<End>, ApiError> {
        let usual = Instant::now() + self.api.agent.approval_hold();
        self.patient_until = (!self.answer.approvals.is_empty()).then(|| self.patient_until.unwrap_or(usual));
        let seen = tokio::select! {
            biased;
            () = self.api.shutdown.now.cancelled() => return Err(AgentError::Stopping.into()),
            seen = self.watch.next() => Some(seen?),
            () = sleep_until(self.patient_until.unwrap_or(usual)), if self.patient_until.is_some() => None,
        };
        let end = match seen {
            Some(seen) => self.answer.see(seen),
            None => Ok(self.lose_patience().await?),
        };
        let ending = match &end {
            Ok(None) => return Ok(None),
            Ok(Some(End::Calls(calls))) => {
                Some(self.asked.calls_ending(calls.iter().map(|call| call.id.as_str())))
            }
            Ok(Some(End::Said(_))) => Some(self.asked.ending(&self.answer.text)),
            Err(_) => None,
        };
        let seq = self.answer.seq.max(self.completion.after);
        self.api.store.end_completion(self.completion.id, ending, seq).await?;
        // Not a 5xx, which clients send again: the turn is over, and its tools have run.
        end.map_err(|why| ApiError::new(StatusCode::FAILED_DEPENDENCY, why))
    }

    async fn lose_patience(&mut self) -> Result<Option<End>, ApiError> {
        let mut pending = Vec::new();
        for asked in std::mem::take(&mut self.answer.approvals) {
            pending.extend(self.api.agent.approvals(&self.user, Some(asked.id())).await?);
        }
        Ok((!pending.is_empty()).then(|| self.answer.give_way(&pending)))
    }
}

/// Many clients cannot be told a model's name, so one that is not an agent's means the default agent.
async fn agent(api: &Api, model: Option<&str>) -> Result<Option<String>, ApiError> {
    let Some(model) = model.filter(|model| *model != NAME) else { return Ok(None) };
    let (agents, prefixed) = (api.agent.definitions().await?.agents, model.strip_prefix(&format!("{NAME}/")));
    match prefixed.unwrap_or(model) {
        name if agents.contains_key(name) => Ok(Some(name.into())),
        _ if prefixed.is_some() => Err(no_model(model)),
        _ => Ok(None),
    }
}

/// The request's first attempt, or else the conversation that ended as its history does, or else a new one.
async fn place(api: &Api, asked: &Asked, attempt: Attempt) -> Result<Completion, ApiError> {
    if let Some(earlier) = api.store.earlier_completion(attempt).await? {
        return Ok(earlier);
    }
    if let Some(ending) = asked.follows()
        && let Some(next) = api.store.completion_after(ending, attempt).await?
        && awaits_results(api, asked, next).await?
        && api.store.open_completion(next).await?
    {
        return Ok(next);
    }
    // A twin of this request may have got there first.
    if let Some(earlier) = api.store.earlier_completion(attempt).await? {
        return Ok(earlier);
    }
    let Attempt { id, request, .. } = attempt;
    let (new, history) =
        (Completion { id, conversation: id.into(), request, parent: None, after: 0 }, asked.history().await?);
    api.agent.create_conversation(new.conversation, &asked.settings).await?;
    api.agent.import(new.conversation, history).await?;
    Ok(match api.store.open_completion(new).await? {
        true => new,
        false => api.store.earlier_completion(attempt).await?.unwrap_or(new),
    })
}

/// False once the calls have timed out or been cancelled.
async fn awaits_results(api: &Api, asked: &Asked, next: Completion) -> Result<bool, ApiError> {
    if asked.results().next().is_none() {
        return Ok(true);
    }
    let waiting = api.agent.caller_calls(&asked.settings.user, Some(next.conversation)).await?;
    Ok(asked.results().all(|result| waiting.iter().any(|call| Some(call.id) == call_id(&result.answers))))
}

/// Returns the turn that answers. The user's words go first, so that the model reads them with the results.
async fn deliver(api: &Api, asked: &Asked, completion: Completion) -> Result<TurnId, ApiError> {
    let (conversation, id) = (completion.conversation, MessageId::from(derived_id(&[completion.id])));
    let mut turn = api.store.turn_of_message(id).await?;
    if turn.is_none() && asked.written().next().is_some() {
        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for line in asked.written() {
            texts.push(line.text.as_str());
            images.extend(line.images().await?);
        }
        let text = Some(texts.join("\n\n")).filter(|text| images.is_empty() || !text.trim().is_empty());
        turn = Some(
            api.agent
                .post_with_images(conversation, id, text.as_deref().unwrap_or("[image]"), &images)
                .await?,
        );
    }
    // In a new conversation, the results are part of its history.
    for result in asked.results().filter(|_| completion.parent.is_some()) {
        let Some(call) = call_id(&result.answers) else { continue };
        let output = Output { images: result.images().await?, ..Output::new(&result.text, json!({})) };
        api.agent.answer_call(call, &output).await?;
        if turn.is_none() {
            turn = api.store.call(call).await?.and_then(|call| call.turn);
        }
    }
    match turn {
        Some(turn) => Ok(turn),
        None => Ok(api.agent.inform(conversation, id, "Go on from what is above.").await?),
    }
}
