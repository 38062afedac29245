//! The main job with a real model, served by llama.cpp over each of its three APIs.
//!
//! The model is tiny, so it is told each step.
//! This proves the wire, and not how well a model works alone.

use std::time::Instant;

use longarm_tests::prelude::*;

use crate::main_job::{assert_passed_on, home_machine};

/// What is asked, and what the result of one of the turn's calls must hold.
const STEPS: [(&str, &str); 3] = [
    ("Read the file calc.py.", "return a - b"),
    ("In the file calc.py, use str_replace to replace \"a - b\" with \"a + b\".", "calc.py"),
    ("Run the command: python3 test_calc.py", "1 test passed"),
];

async fn fixes_the_project(api: Api) -> Result<()> {
    let world = World::new()?;
    let variable =
        |name| std::env::var(name).with_context(|| format!("set {name}, as tests/real-model does"));
    let port = world.free_port()?;
    let llama = world
        .command(variable("LONGARM_TEST_LLAMA_SERVER")?)
        .args(["--model", &variable("LONGARM_TEST_GGUF")?, "--port", &port.to_string()])
        .args([
            "--host",
            "127.0.0.1",
            "--jinja",
            "--offline",
            "--ctx-size",
            "8192",
            "--parallel",
            "1",
            "--temp",
            "0",
        ])
        .envs(
            std::env::vars()
                .filter(|(name, _)| name.starts_with("LLAMA_ARG_") || name.ends_with("_NUM_THREADS")),
        )
        .spawn("llama")?;
    let server = Client::new(format!("http://127.0.0.1:{port}"), "")?;
    llama.until("load its model", || async { server.get("/health").await.is_ok() }).await?;

    let model =
        json!({"api": api.name(), "base_url": format!("{}/v1", server.url()), "max_output_tokens": 300});
    let config = json!({"models": {"default": model}});
    let coordinator = world.coordinator().config(config).no_local_executor().start().await?;
    let (host, home) = home_machine(&world, &coordinator).await?;
    let conversation = coordinator.conversation(json!({})).await?;
    let mut events = coordinator.events(&conversation, None).await?;

    for (message, expected) in STEPS {
        println!("[{}] user: {message}", api.name());
        let began = Instant::now();
        let turn = format!("/v1/turns/{}?wait=30", coordinator.send(&conversation, message).await?);
        // On a few cores a turn can outlast the harness's patience. The model's own timeout bounds this.
        while matches!(coordinator.get(&turn).await?["status"].as_str(), Some("queued" | "running")) {}
        let status = coordinator.get(&turn).await?;
        assert_eq!(status["status"], "done", "{status}");

        let events = events.through(|event| event.name == "turn_ended").await?;
        events.iter().for_each(print);
        println!("  ({:.1?})", began.elapsed());
        let mut results = events.iter().filter(|it| it.name == "call_finished" && it.data["ok"] == true);
        assert!(
            results.any(|it| it.data["text"].to_string().contains(expected)),
            "no call gave {expected:?}"
        );
    }
    assert_passed_on(&host, home.workspace())?;
    world.finish()
}

fn print(Event { name, data, .. }: &Event) {
    match name.as_str() {
        "call_started" => println!("  call: {} {}", data["tool"], data["arguments"]),
        "call_finished" => println!("  result from {}: {}", data["executors"], data["text"]),
        "reply" | "notice" if data["text"] != "" => println!("  {name}: {}", data["text"]),
        _ => {}
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp and a model: run tests/real-model"]
async fn llama_cpp_fixes_a_project_through_chat_completions() -> Result<()> {
    fixes_the_project(Api::Chat).await
}

#[tokio::test]
#[ignore = "needs llama.cpp and a model: run tests/real-model"]
async fn llama_cpp_fixes_a_project_through_responses() -> Result<()> {
    fixes_the_project(Api::Responses).await
}

#[tokio::test]
#[ignore = "needs llama.cpp and a model: run tests/real-model"]
async fn llama_cpp_fixes_a_project_through_anthropic_messages() -> Result<()> {
    fixes_the_project(Api::Anthropic).await
}
