//! The agent as an OpenAI-compatible model.

mod answer;
mod exchange;
mod problem;
mod request;
#[cfg(test)]
mod tests;

use std::{convert::Infallible, time::Duration};

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{
        IntoResponse, Response,
        sse::{Event, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use serde::Serialize;

pub(crate) use self::problem::reshape;
use self::{answer::End, exchange::Exchange};
use crate::{
    Api,
    auth::Caller,
    error::ApiError,
    extract::{Body, Path},
    idempotency::Key,
    table::Routes,
    wire::{
        ChatChoice, ChatCompletion, ChatContent, ChatDelta, ChatMessage, ChatModel, ChatModels, ChatProblem,
        ChatRequest, ChatRole, ChatUsage, PromptTokens,
    },
};

const COMPLETIONS: &str = "/v1/chat/completions";
const MODELS: &str = "/v1/models";
/// The default agent's name as a model. The others follow it, after a slash.
const NAME: &str = "longarm";
const DEFAULT_AGENT: &str = "default";

pub(crate) fn routes() -> Routes {
    let fails = |operation: &mut crate::openapi::Operation| {
        operation.fails_with::<ChatProblem>("application/problem+json")
    };
    Routes::new("OpenAI-compatible")
        .post(COMPLETIONS, "Ask the agent, as a chat completion", complete)
        .gives_json::<ChatCompletion>(StatusCode::OK)
        .gives("text/event-stream")
        .with(fails)
        .get(MODELS, "List the agents, as models", models)
        .with(fails)
        .get("/v1/models/{model}", "Describe an agent, as a model", model)
        .with(fails)
        .speaking_openai()
}

async fn models(State(api): State<Api>) -> Result<Json<ChatModels>, ApiError> {
    let agents = api.agent.definitions().await?.agents.into_keys().filter(|name| name != DEFAULT_AGENT);
    let ids = [NAME.to_owned()].into_iter().chain(agents.map(|name| format!("{NAME}/{name}")));
    let data = ids.map(|id| ChatModel { id, object: "model".into(), created: 0, owned_by: NAME.into() });
    Ok(Json(ChatModels { object: "list".into(), data: data.collect() }))
}

async fn model(api: State<Api>, Path(id): Path<String>) -> Result<Json<ChatModel>, ApiError> {
    let found = models(api).await?.0.data.into_iter().find(|model| model.id == id);
    found.map(Json).ok_or_else(|| no_model(&id))
}

fn no_model(id: &str) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, format!("there is no model {id:?}\n  GET {MODELS} lists them."))
}

async fn complete(
    State(api): State<Api>,
    Caller(user): Caller,
    key: Key,
    headers: HeaderMap,
    Body(request): Body<ChatRequest>,
) -> Result<Response, ApiError> {
    // OpenAI's clients send no Idempotency-Key, but they do count their attempts.
    let retried = headers.get("x-stainless-retry-count").is_some_and(|count| count != "0");
    let exchange = Exchange::open(api, user, key, retried, &request).await?;
    let ids = [
        ("x-longarm-conversation", exchange.completion.conversation.to_string()),
        ("x-longarm-turn", exchange.answer.turn.to_string()),
    ];
    let streams = request.stream == Some(true);
    let blank = ChatCompletion {
        id: format!("chatcmpl-{}", exchange.completion.id.simple()),
        object: if streams { "chat.completion.chunk" } else { "chat.completion" }.into(),
        created: jiff::Timestamp::now().as_second(),
        model: request.model.unwrap_or(NAME.into()),
        choices: Vec::new(),
        usage: None,
    };
    let with_usage = request.stream_options.and_then(|options| options.include_usage) == Some(true);
    Ok(match streams {
        true => (ids, streamed(exchange, blank, with_usage)).into_response(),
        false => (ids, whole(exchange, blank).await).into_response(),
    })
}

async fn whole(mut exchange: Exchange, blank: ChatCompletion) -> Result<Json<ChatCompletion>, ApiError> {
    let end = loop {
        if let Some(end) = exchange.advance().await? {
            break end;
        }
    };
    let (finish_reason, tool_calls) = (Some(end.reason().into()), end.calls());
    let content = Some(exchange.answer.text.clone()).filter(|text| !text.is_empty() || tool_calls.is_none());
    let message = ChatMessage {
        role: ChatRole::Assistant,
        content: content.map(ChatContent::Text),
        tool_calls,
        tool_call_id: None,
    };
    let choice = ChatChoice { message: Some(message), finish_reason, ..ChatChoice::default() };
    Ok(Json(ChatCompletion { choices: vec![choice], usage: Some(usage(&exchange)), ..blank }))
}

fn usage(exchange: &Exchange) -> ChatUsage {
    let used = exchange.answer.usage;
    ChatUsage {
        prompt_tokens: used.input_tokens,
        completion_tokens: used.output_tokens,
        total_tokens: used.input_tokens.saturating_add(used.output_tokens),
        prompt_tokens_details: PromptTokens { cached_tokens: used.cached_tokens },
    }
}

fn streamed(exchange: Exchange, blank: ChatCompletion, with_usage: bool) -> Response {
    let opening =
        ChatDelta { role: Some(ChatRole::Assistant), content: Some(String::new()), tool_calls: None };
    let opening = chunk(&blank, opening, None);
    let rest = stream::unfold(Some((exchange, blank)), move |state| async move {
        let (mut exchange, blank) = state?;
        let (step, mut events) = (exchange.advance().await, Vec::new());
        if let Some(text) = exchange.answer.unsent(matches!(step, Ok(Some(_)))) {
            events.push(chunk(&blank, ChatDelta { content: Some(text), ..ChatDelta::default() }, None));
        }
        match step {
            Ok(None) => return Some((events, Some((exchange, blank)))),
            Ok(Some(end)) => {
                for (index, mut call) in end.calls().into_iter().flatten().enumerate() {
                    call.index = Some(index);
                    events.push(chunk(
                        &blank,
                        ChatDelta { tool_calls: Some(vec![call]), ..ChatDelta::default() },
                        None,
                    ));
                }
                events.push(chunk(&blank, ChatDelta::default(), Some(&end)));
                events.extend(
                    with_usage.then(|| event(&ChatCompletion { usage: Some(usage(&exchange)), ..blank })),
                );
            }
            Err(error) => events.push(event(&problem::shaped(error.problem()))),
        }
        events.push(Event::default().data("[DONE]"));
        Some((events, None))
    });
    let events = stream::iter([opening]).chain(rest.flat_map(stream::iter)).map(Ok::<_, Infallible>);
    let events = Sse::new(events).keep_alive(KeepAlive::new().interval(Duration::from_secs(10)));
    ([("x-accel-buffering", "no")], events).into_response()
}

fn chunk(blank: &ChatCompletion, delta: ChatDelta, end: Option<&End>) -> Event {
    let finish_reason = end.map(|end| end.reason().into());
    let choice = ChatChoice { delta: Some(delta), finish_reason, ..ChatChoice::default() };
    event(&ChatCompletion { choices: vec![choice], ..blank.clone() })
}

fn event(data: &impl Serialize) -> Event {
    Event::default().data(serde_json::json!(data).to_string())
}
