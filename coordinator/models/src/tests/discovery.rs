//! Finding a model from the settings, the environment or Ollama.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::server::{Server, closed_port, models};
use crate::ModelError;

fn reply(body: Value) -> Response {
    Json(body).into_response()
}

async fn found(default: Value, variables: &[(&str, &str)]) -> String {
    models(default, variables).unwrap().get(None).await.unwrap().to_string()
}

#[tokio::test]
async fn a_providers_key_is_enough() {
    let openai = [("ANTHROPIC_API_KEY", " "), ("OPENAI_API_KEY", "k"), ("DEEPSEEK_API_KEY", "k")];
    assert!(found(json!({}), &openai).await.ends_with("(openai-responses at https://api.openai.com/v1)"));
    let chosen = found(json!({"model": "mine"}), &[("ANTHROPIC_API_KEY", "k")]).await;
    assert_eq!(chosen, "mine (anthropic at https://api.anthropic.com/v1)");
}

#[tokio::test]
async fn a_base_url_variable_takes_the_key_to_its_server() {
    let server = Server::start([reply(json!({"data": [{"id": "embed"}, {"id": "local"}]}))]).await;
    let model = found(json!({}), &[("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", &server.url)]).await;
    assert_eq!(model, format!("local (openai-chat at {})", server.url));
    assert_eq!(server.seen()[0].headers["authorization"], "Bearer k");
}

#[tokio::test]
async fn a_providers_key_is_never_sent_to_another_server() {
    let server = Server::start([reply(json!({"data": [{"id": "local"}]}))]).await;
    let config = json!({"api": "openai-chat", "base_url": server.url});
    assert!(found(config, &[("OPENAI_API_KEY", "k")]).await.starts_with("local "));
    assert!(!server.seen()[0].headers.contains_key("authorization"));
}

#[tokio::test]
async fn ollama_is_found_once_it_runs_and_a_model_with_tools_is_chosen() {
    let server = Server::start([
        StatusCode::SERVICE_UNAVAILABLE.into_response(),
        reply(json!({"models": [{"name": "plain"}, {"name": "handy"}]})),
        reply(json!({"capabilities": ["completion"]})),
        reply(json!({"capabilities": ["completion", "tools", "vision"]})),
    ])
    .await;
    let models = models(json!({}), &[("OLLAMA_HOST", server.url.trim_start_matches("http://"))]).unwrap();
    assert!(matches!(models.get(None).await, Err(ModelError::NoModel { .. })));
    for _ in 0..2 {
        let model = models.get(None).await.unwrap();
        assert_eq!(model.to_string(), format!("handy (openai-chat at {}/v1)", server.url));
        assert!(model.supports_vision());
    }
}

#[tokio::test]
async fn with_no_model_the_message_says_how_to_name_one() {
    let (url, _closed) = closed_port();
    let models = models(json!({}), &[("OLLAMA_HOST", &url)]).unwrap();
    let message = models.get(None).await.unwrap_err().to_string();
    assert!(
        crate::KEY_VARIABLES.iter().chain(&["longarm.yaml", &url]).all(|it| message.contains(it)),
        "{message}"
    );
    assert!(models.get(Some("fast")).await.unwrap_err().to_string().contains("Use one of: default"));
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    for (config, named) in [
        (json!({"base_url": "localhost:11434/v1"}), "models.default.base_url"),
        (json!({"api_key": "sk-private"}), "base_url"),
        (json!({"api": "anthropic", "api_key": "sk-private\nmore"}), "models.default.api_key"),
    ] {
        let message = models(config, &[]).err().unwrap().to_string();
        assert!(message.contains(named) && !message.contains("sk-private"), "{message}");
    }
}
