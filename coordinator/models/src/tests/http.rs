//! Requests over real connections: retries, failures and their messages.

use std::{convert::Infallible, time::Duration};

use axum::{
    Json,
    body::Body,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{
    sample,
    server::{Server, closed_port, models},
    sse,
};
use crate::{Api, Delta, Fault, Message, Model, ModelError, Reply, Request};

const KEY: &str = "sk-test-0123456789";

async fn model(url: &str, mut config: Value) -> Model {
    (config["base_url"], config["model"], config["api_key"]) = (json!(url), json!("m"), json!(KEY));
    models(config, &[]).unwrap().get(None).await.unwrap()
}

/// The outcome, and the deltas as text.
async fn ask(model: &Model, messages: &[Message]) -> (Result<Reply, ModelError>, Vec<String>) {
    let mut deltas = Vec::new();
    let outcome = model.complete(Request { system: "", tools: &[], messages }, |delta| match delta {
        Delta::Text(text) => deltas.push(text.to_owned()),
        Delta::Restart { wait, .. } => deltas.push(format!("restart after {wait:?}")),
    });
    (outcome.await, deltas)
}

fn error(status: u16, message: &str, retry_after: &str) -> Response {
    let body = Json(json!({"error": {"message": message}}));
    (StatusCode::from_u16(status).unwrap(), [("retry-after", retry_after)], body).into_response()
}

fn ok(api: Api) -> Response {
    sample(api).into_response()
}

fn then_silence(body: String) -> Response {
    Body::from_stream(stream::iter([Ok::<_, Infallible>(body)]).chain(stream::pending())).into_response()
}

#[tokio::test]
async fn each_api_is_sent_the_key_at_its_own_route() {
    for (api, base, path, header, prefix) in [
        (Api::OpenaiChat, "/v1/", "/v1/chat/completions", "authorization", "Bearer "),
        (Api::OpenaiChat, "/x/chat/completions?v=1", "/x/chat/completions?v=1", "authorization", "Bearer "),
        (Api::OpenaiResponses, "/v1", "/v1/responses", "authorization", "Bearer "),
        (Api::Anthropic, "", "/v1/messages", "x-api-key", ""),
        (Api::Anthropic, "/v1", "/v1/messages", "x-api-key", ""),
    ] {
        let server = Server::start([ok(api)]).await;
        let model = model(&format!("{}{base}", server.url), json!({"api": api})).await;
        assert_eq!(ask(&model, &[]).await.0.unwrap().text, "Größe.");
        let seen = &server.seen()[0];
        assert_eq!((&*seen.path, seen.headers[header].to_str().unwrap()), (path, &*format!("{prefix}{KEY}")));
        assert!(seen.body.as_object().unwrap().values().all(|value| !value.is_null()));
    }
}

#[tokio::test]
async fn extra_headers_and_fields_are_added_and_a_null_removes_a_field() {
    let server = Server::start([ok(Api::OpenaiChat)]).await;
    let config = json!({"headers": {"X-Title": "t"}, "extra_body": {"top_k": 3, "stream_options": null}});
    ask(&model(&server.url, config).await, &[]).await.0.unwrap();
    let seen = &server.seen()[0];
    assert_eq!(seen.headers["x-title"], "t");
    assert_eq!((&seen.body["top_k"], seen.body.get("stream_options")), (&json!(3), None));
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_for_as_long_as_the_server_asks() {
    let server = Server::start([error(429, "Slow down.", "0.05"), ok(Api::OpenaiChat)]).await;
    let (reply, deltas) = ask(&model(&server.url, json!({})).await, &[]).await;
    assert_eq!(reply.unwrap().text, "Größe.");
    assert_eq!(deltas, ["restart after 50ms", "Größe."]);
}

#[tokio::test]
async fn a_wait_of_an_hour_is_reported_instead() {
    let server = Server::start([error(429, "Slow down.", "3600")]).await;
    let error = ask(&model(&server.url, json!({})).await, &[]).await.0.unwrap_err();
    assert_eq!(error.fault(), Some(Fault::RateLimited));
    assert!(error.to_string().contains("3600 s"), "{error}");
}

#[tokio::test]
async fn retries_run_out_and_name_their_setting() {
    let server = Server::start([(); 3].map(|()| error(503, "Loading.", "0"))).await;
    let error = ask(&model(&server.url, json!({"retries": 2})).await, &[]).await.0.unwrap_err().to_string();
    assert!(
        error.contains("(3 tries): HTTP 503: Loading.") && error.contains("models.default.retries"),
        "{error}"
    );
}

#[tokio::test]
async fn a_reply_that_breaks_off_is_started_again_and_not_joined_to_the_next() {
    let half = sse(&[json!({"choices": [{"delta": {"content": "Half"}}]})]);
    let server = Server::start([half.into_response(), ok(Api::OpenaiChat)]).await;
    let (reply, deltas) = ask(&model(&server.url, json!({})).await, &[]).await;
    assert_eq!(reply.unwrap().text, "Größe.");
    assert!(matches!(&deltas[..], [half, restart, _] if half == "Half" && restart.starts_with("restart")));
}

#[tokio::test]
async fn a_refused_key_is_not_tried_again_and_not_shown() {
    for (status, fault) in [(401, Fault::Auth), (402, Fault::Payment)] {
        let server = Server::start([error(status, &format!("Bad key {KEY}.\x1b[2J"), "0")]).await;
        let url = server.url.replace("//", "//me:password@") + "/v1?key=query";
        let error = ask(&model(&url, json!({})).await, &[]).await.0.unwrap_err();
        assert_eq!((error.fault(), server.seen().len()), (Some(fault), 1));
        let shown = format!("{error} {error:?}");
        assert!(shown.contains("Bad key [hidden]."), "{shown}");
        assert!(![KEY, "password", "query", "\x1b"].iter().any(|it| shown.contains(it)), "{shown}");
    }
}

#[tokio::test]
async fn an_unreachable_server_is_named_with_the_cause_and_the_setting() {
    let (url, _closed) = closed_port();
    let model = model(&url, json!({"retries": 0})).await;
    for error in [ask(&model, &[]).await.0.unwrap_err(), model.check().await.unwrap_err()] {
        let message = error.to_string();
        assert!(
            [&url, "refused", "models.default.base_url"].iter().all(|it| message.contains(it)),
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_silent_server_times_out_but_one_that_has_finished_is_not_waited_for() {
    let finished = sample(Api::OpenaiChat) + "data: [DONE]\n\n";
    let server = Server::start([then_silence(": hello\n\n".into()), then_silence(finished)]).await;
    let hasty = model(&server.url, json!({"timeout": 1, "retries": 0})).await;
    let error = ask(&hasty, &[]).await.0.unwrap_err();
    assert!(error.to_string().contains("models.default.timeout"), "{error}");

    let patient = model(&server.url, json!({"timeout": 3600})).await;
    assert!(tokio::time::timeout(Duration::from_secs(60), ask(&patient, &[])).await.unwrap().0.is_ok());
}

#[tokio::test]
async fn thinking_that_the_provider_no_longer_accepts_is_left_out() {
    let stale = || error(400, "This thinking block is bound to a different conversation.", "");
    let server = Server::start([ok(Api::Anthropic), stale(), ok(Api::Anthropic), stale(), stale()]).await;
    let model = model(&server.url, json!({"api": "anthropic"})).await;
    let history = [Message::Assistant(ask(&model, &[]).await.0.unwrap())];
    assert!(ask(&model, &history).await.0.is_ok());
    assert_eq!(ask(&model, &history).await.0.unwrap_err().fault(), Some(Fault::Rejected));
    let signed: Vec<_> = server.seen().iter().map(|seen| seen.body.to_string().contains("SIG")).collect();
    assert_eq!(signed, [false, true, false, true, false]);
}

#[tokio::test]
async fn a_redirect_does_not_carry_the_key_elsewhere() {
    let elsewhere = Server::start([]).await;
    let redirect = (StatusCode::TEMPORARY_REDIRECT, [("location", &elsewhere.url)]).into_response();
    let server = Server::start([redirect]).await;
    assert!(ask(&model(&server.url, json!({"api": "anthropic"})).await, &[]).await.0.is_err());
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn the_check_finds_a_bad_key_and_forgives_a_missing_listing() {
    let server = Server::start([error(401, "No.", ""), error(404, "No.", "")]).await;
    let model = model(&server.url, json!({})).await;
    assert_eq!(model.check().await.unwrap_err().fault(), Some(Fault::Auth));
    model.check().await.unwrap();
}

#[tokio::test]
async fn a_reply_that_used_every_token_is_cut_off_whatever_the_server_calls_it() {
    let server = Server::start([ok(Api::OpenaiResponses)]).await;
    let model = model(&server.url, json!({"api": "openai-responses", "max_output_tokens": 5})).await;
    let reply = ask(&model, &[]).await.0.unwrap();
    assert!(reply.stop == crate::Stop::Length && reply.calls[0].arguments.is_err());
}
