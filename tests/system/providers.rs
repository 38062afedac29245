//! Model servers that are found, that fail, and that stream sloppily, as the user meets them.

use std::sync::Arc;

use longarm_tests::prelude::*;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::{TlsAcceptor, rustls::ServerConfig};

#[tokio::test]
async fn each_recorded_stream_runs_exactly_its_calls() -> Result<()> {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../coordinator/models/cases/streams.json"))?;
    let world = World::new()?;
    let model = ScriptedModel::answering(|_| Answer::text("Next.")).await?;
    let coordinator = world.coordinator().model(&model).start().await?;
    for case in cases {
        model.push(Answer::raw(case["stream"].as_str().context("a case has a stream")?));
        let conversation = coordinator.conversation(json!({})).await?;
        let turn = coordinator.say(&conversation, "Go.").await?;
        assert_eq!(turn["text"], case["text"].as_str().unwrap_or("Next."), "{}: {turn}", case["name"]);

        let mut events = coordinator.events(&conversation, None).await?;
        let events = events.through(|event| event.name == "turn_ended").await?;
        let ran = |id: &Value| events.iter().any(|it| it.data["call_id"] == *id && it.data["ok"] == true);
        let calls = events.iter().filter(|it| it.name == "call_started" && ran(&it.data["call_id"]));
        let calls: Value =
            calls.map(|it| json!({"name": it.data["tool"], "arguments": it.data["arguments"]})).collect();
        assert_eq!(calls, case["calls"], "{}", case["name"]);
    }
    assert!(!coordinator.workspace().join("half").exists());
    world.finish()
}

#[tokio::test]
async fn an_unreachable_model_fails_the_turn_with_its_address_and_the_setting() -> Result<()> {
    let world = World::new()?;
    let url = format!("http://127.0.0.1:{}/v1", world.free_port()?);
    let config = json!({"models": {"default": {"base_url": url, "model": "absent", "retries": 1}}});
    let coordinator = world.coordinator().config(config).start().await?;

    let asked = coordinator.cli(["ask", "Hello."]).output().await?;
    assert_eq!((asked.code, &*asked.stdout), (Some(1), ""));
    for part in [&url, "cannot be reached", "models.default.base_url"] {
        assert!(asked.stderr.contains(part), "{part:?} is not in {}", asked.stderr);
    }
    world.finish()
}

#[tokio::test]
async fn a_refused_key_is_tried_once_and_shown_nowhere() -> Result<()> {
    let world = World::new()?;
    let refusal = format!("Incorrect API key provided: {}", ScriptedModel::KEY);
    let model = ScriptedModel::answering(move |_| Answer::status(401, &refusal)).await?;
    let coordinator = world.coordinator().model(&model).env("LONGARM_LOG", "trace").start().await?;

    let asked = coordinator.cli(["ask", "Hello."]).output().await?;
    assert_eq!((asked.code, model.requests().len()), (Some(1), 1));
    assert!(asked.stderr.contains("401") && asked.stderr.contains("models.default.api_key"), "{asked:?}");
    assert!(!(asked.stderr + &coordinator.process().log()).contains(ScriptedModel::KEY));
    world.finish()
}

#[tokio::test]
async fn a_rate_limited_model_is_not_asked_again_before_it_said() -> Result<()> {
    let world = World::new()?;
    let limited = Answer::status(429, "Slow down.").header("retry-after", "2");
    let model = ScriptedModel::start([limited, Answer::text("Thank you.")]).await?;
    let coordinator = world.coordinator().model(&model).no_local_executor().start().await?;

    assert_eq!(coordinator.ask("Hello.").await?["text"], "Thank you.");
    let requests = model.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(2));
    world.finish()
}

#[tokio::test]
async fn nothing_is_kept_or_run_from_a_reply_whose_connection_dropped() -> Result<()> {
    let world = World::new()?;
    let first = Answer::text("Lost.").and_call("run_command", json!({"command": "touch lost"}));
    // By then the call is whole, but the reply is not.
    let model = ScriptedModel::start([first.cut_after(5), Answer::text("Whole.")]).await?;
    let coordinator = world.coordinator().model(&model).start().await?;

    assert_eq!(coordinator.ask("Go.").await?["text"], "Whole.");
    assert_eq!(model.request(0).await?.body, model.request(1).await?.body);
    assert!(!coordinator.workspace().join("lost").exists());
    world.finish()
}

#[tokio::test]
async fn a_providers_usual_variables_are_enough_and_commands_do_not_inherit_the_key() -> Result<()> {
    let world = World::new()?;
    let model =
        ScriptedModel::start([Answer::call("run_command", json!({"command": "env"})), Answer::text("Hi.")])
            .await?;
    let coordinator = world.coordinator().env("ANTHROPIC_API_KEY", ScriptedModel::KEY);
    let coordinator = coordinator.env("ANTHROPIC_BASE_URL", model.base_url()).start().await?;

    assert_eq!(coordinator.ask("Hello.").await?["text"], "Hi.");
    let request = model.request(1).await?;
    assert_eq!((request.api, request.headers["x-api-key"].to_str()?), (Api::Anthropic, ScriptedModel::KEY));
    assert!(request.results()[0].contains("PATH=") && !request.results()[0].contains("ANTHROPIC_API_KEY"));
    world.finish()
}

#[tokio::test]
async fn with_no_model_ask_says_how_to_name_one_and_finds_an_ollama_that_starts_later() -> Result<()> {
    let world = World::new()?;
    let address = format!("127.0.0.1:{}", world.free_port()?);
    let coordinator = world.coordinator().env("OLLAMA_HOST", &address).start().await?;

    let asked = coordinator.cli(["ask", "Hello."]).output().await?;
    assert_eq!(asked.code, Some(1));
    assert!(asked.stderr.contains("OPENAI_API_KEY") && asked.stderr.contains("longarm.yaml"), "{asked:?}");

    let _ollama = ScriptedModel::on(TcpListener::bind(address).await?, |_| Answer::text("Hi."))?;
    let asked = coordinator.cli(["ask", "Hello."]).output().await?;
    assert_eq!((asked.code, &*asked.stdout), (Some(0), "Hi.\n"));
    assert!(
        asked.stderr.contains("only 4096 tokens") && asked.stderr.contains("OLLAMA_CONTEXT_LENGTH"),
        "{asked:?}"
    );
    world.finish()
}

#[tokio::test]
async fn a_server_is_sent_nothing_until_its_certificate_is_trusted() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([Answer::text("Hi.")]).await?;
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    #[allow(deprecated, reason = "ring is the only provider that is built")]
    let tls = ServerConfig::builder().with_no_client_auth();
    let tls = tls.with_single_cert(vec![issued.cert.der().clone()], issued.signing_key.into())?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let config =
        json!({"models": {"default": {"base_url": format!("https://{}/v1", listener.local_addr()?)}}});
    let mut front = JoinSet::new();
    front.spawn(end_tls(listener, Arc::new(tls).into(), model.port()));
    let mut coordinator =
        world.coordinator().model(&model).config(config).no_local_executor().start().await?;

    let turn = coordinator.ask("Hello.").await?;
    assert!(turn["error"].to_string().contains("SSL_CERT_FILE") && model.requests().is_empty(), "{turn}");

    let roots = world.write("roots.pem", issued.cert.pem())?;
    coordinator.change_command(|serve| serve.env("SSL_CERT_FILE", roots));
    coordinator.restart().await?;
    assert_eq!(coordinator.ask("Hello.").await?["text"], "Hi.");
    world.finish()
}

/// Ends TLS in front of a port, for one connection at a time.
pub async fn end_tls(listener: TcpListener, tls: TlsAcceptor, port: u16) -> Result<()> {
    loop {
        if let Ok(mut near) = tls.accept(listener.accept().await?.0).await {
            let mut far = TcpStream::connect(("127.0.0.1", port)).await?;
            _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
        }
    }
}

#[tokio::test]
async fn a_proxy_carries_requests_to_other_hosts_and_none_to_loopback() -> Result<()> {
    let world = World::new()?;
    let near = ScriptedModel::start([Answer::text("Directly.")]).await?;
    let proxy = ScriptedModel::start([Answer::text("By proxy.")]).await?;
    let far = json!({"models": {"far": {"base_url": "http://model.invalid/v1", "model": "far"}}});
    let proxy_url = format!("http://127.0.0.1:{}", proxy.port());
    let coordinator = world.coordinator().model(&near).config(far).env("http_proxy", &proxy_url);
    let coordinator = coordinator.no_local_executor().start().await?;

    assert_eq!(coordinator.cli(["ask", "Hello."]).env("http_proxy", &proxy_url).ok().await?, "Directly.\n");
    let conversation = coordinator.conversation(json!({"model": "far"})).await?;
    assert_eq!(coordinator.say(&conversation, "Hello.").await?["text"], "By proxy.");
    world.finish()
}
