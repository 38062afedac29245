//! Streams one command's output, byte for byte. The reader's pace is the command's.

use std::time::Duration;

use axum::{
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{FutureExt, StreamExt, stream};
use longarm_agent::{AgentError, CallState, Chunk, DirectCall, Request, Watcher};
use tokio::{sync::mpsc, time::timeout};

use crate::{
    Api,
    auth::Caller,
    error::ApiError,
    extract::Body,
    idempotency::Key,
    table::Routes,
    wire::{Exec, Frame},
};

const IDLE: Duration = Duration::from_secs(5);

pub(super) fn routes() -> Routes {
    Routes::new("Tools")
        .post("/v1/exec", "Run a command, and stream its output in frames", exec)
        .gives("application/octet-stream")
}

async fn exec(
    State(api): State<Api>,
    Caller(user): Caller,
    key: Key,
    Body(Exec { arguments, shell, offsets }): Body<Exec>,
) -> Response {
    let shell = shell.map(Into::into);
    let request = Request {
        name: "run_command".into(),
        arguments,
        shell,
        user: user.name,
        streamed: true,
        ..Request::default()
    };
    let call_id = key.id();
    let call = DirectCall { id: call_id, repeatable: key.0.is_some(), conversation: None, request };

    let (chunks, receiver) = mpsc::channel(2);
    let agent = api.agent.clone();
    // A task of its own keeps the call attended while the reader is slow. It ends with the reply's body.
    let running = async move { agent.stream(call, Watcher::client(offsets, chunks)).await };
    let running = tokio::spawn(longarm_telemetry::within(longarm_telemetry::current(), running));
    let running = tokio_util::task::AbortOnDropHandle::new(running);

    let output = stream::unfold(receiver, async |mut receiver| {
        let parts = match timeout(IDLE, receiver.recv()).await {
            Ok(chunk) => {
                let Chunk { executor, stream, data, next_offset } = chunk?;
                vec![
                    Frame::Output { executor, stream: stream.into(), next_offset }.encode(data.len()),
                    Ok(data),
                ]
            }
            Err(_) => vec![Frame::Idle.encode(0)],
        };
        Some((stream::iter(parts), receiver))
    });
    let ending = running.map(|ended| last_frame(ended.unwrap_or(Err(AgentError::Stopping))).encode(0));
    let frames = stream::iter([Frame::Started { call_id }.encode(0)])
        .chain(output.flatten())
        .chain(ending.into_stream());
    let headers = [(header::CONTENT_TYPE.as_str(), "application/octet-stream"), ("x-accel-buffering", "no")];
    (headers, axum::body::Body::from_stream(frames)).into_response()
}

fn last_frame(ended: Result<CallState, AgentError>) -> Frame {
    match ended {
        Ok(CallState::Done(output)) => Frame::Finished { result: output.into() },
        Ok(CallState::Asking(approval)) => Frame::Approval { approval: approval.into() },
        Ok(CallState::Unfinished(why)) => why.map_or(Frame::Idle, |text| Frame::Notice { text }),
        Err(error) => Frame::Failed { problem: ApiError::from(error).problem() },
    }
}
