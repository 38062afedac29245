//! Traces, metrics, alert rules and JSON logs.

mod exit;
mod export;
mod metrics;
mod receiver;
mod sink;
mod traces;

use longarm_tests::prelude::*;

use self::sink::Sink;

/// A span in the caller's own process.
const CALLERS_SPAN: &str = "00f067aa0ba902b7";

fn trace_id(number: u32) -> String {
    format!("4bf92f3577b34da6a3ce929d{number:08x}")
}

fn traceparent(number: u32) -> String {
    format!("00-{}-{CALLERS_SPAN}-01", trace_id(number))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Runs a message as a command, or delegates it if it starts with `delegate`, and repeats the result.
async fn model() -> Result<ScriptedModel> {
    ScriptedModel::answering(|request| {
        let order = request.last_user().lines().next().unwrap_or_default();
        match (request.rounds(), order.split_once(' ')) {
            (0, Some(("delegate", rest))) => Answer::call("delegate_task", json!({"objective": rest})),
            (0, Some(("refuse", rest))) => Answer::status(400, rest),
            (0, Some(("invent", name))) => Answer::call(name, json!({})),
            (0, _) => Answer::call("bash", json!({"command": order})),
            _ => Answer::text(request.last_results().concat()),
        }
    })
    .await
}

async fn post_under(api: &Client, traceparent: &str, path: &str, body: Value) -> Result<Value> {
    let request = api.request(Method::POST, path).header("traceparent", traceparent).json(&body);
    Ok(within(path, request.send()).await??.error_for_status()?.json().await?)
}

/// Sends a message to a new conversation as part of a trace, and returns its turn's id.
async fn send_in_trace(api: &Client, number: u32, message: &str) -> Result<String> {
    let path = format!("/v1/conversations/{}/messages", api.conversation(json!({})).await?);
    Ok(text(&post_under(api, &traceparent(number), &path, json!({"text": message})).await?["turn_id"]).into())
}

async fn ask_in_trace(api: &Client, number: u32, message: &str) -> Result<Value> {
    api.turn(&send_in_trace(api, number, message).await?).await
}
