//! A conversation as server-sent events.

use std::time::Duration;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{
        IntoResponse, Response,
        sse::{self, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use longarm_agent::{Agent, Seen};
use longarm_store::ConversationId;

use crate::{Api, error::ApiError, own::Own, present, table::Routes, wire::Event};

pub(super) fn routes() -> Routes {
    Routes::new("Conversations").get("/v1/conversations/{id}/events", "Follow a conversation", stream).with(
        |operation| {
            operation.header("Last-Event-ID", "The id of the last event received.");
            operation.gives_json::<Event>(StatusCode::OK, "text/event-stream");
        },
    )
}

async fn stream(
    State(api): State<Api>,
    Own(id): Own<ConversationId>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let last = headers.get("last-event-id").filter(|last| !last.is_empty());
    let after = match last.map(|last| last.to_str().ok().and_then(|last| last.parse::<u32>().ok())) {
        Some(after) => after.ok_or_else(|| {
            ApiError::invalid("Last-Event-ID must be the id of an event, which is a number")
        })?,
        None => 0,
    };
    let watch = api.agent.watch(id, after.into()).await?;
    let events = stream::unfold((watch, api.agent.clone()), async |(mut watch, agent)| {
        let seen =
            watch.next().await.inspect_err(|error| tracing::error!("events cannot be read: {error}")).ok()?;
        Some((encode(&agent, seen), (watch, agent)))
    });
    // Some clients and proxies show nothing, not even the headers, until a first byte of the body.
    let opening = stream::iter([Ok(sse::Event::default().comment(""))]);
    let events = opening.chain(events).take_until(api.shutdown.now.clone().cancelled_owned());
    Ok((
        [("x-accel-buffering", "no")],
        Sse::new(events).keep_alive(KeepAlive::new().interval(Duration::from_secs(10))),
    )
        .into_response())
}

fn encode(agent: &Agent, seen: Seen) -> Result<sse::Event, serde_json::Error> {
    let (encoded, event) = match seen {
        Seen::Entry { seq, turn, entry } => {
            (sse::Event::default().id(seq.to_string()), present::event(agent, turn, *entry))
        }
        Seen::Preview(preview) => (sse::Event::default(), Event::from((*preview).clone())),
    };
    let data = serde_json::to_value(event)?;
    Ok(encoded.event(data["type"].as_str().unwrap_or_default()).data(data.to_string()))
}
