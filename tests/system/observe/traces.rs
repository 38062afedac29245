//! What a trace holds: from each way in, across replicas and crashes, and with or without text.

use longarm_tests::telegram::Telegram;

use super::*;

const POST: &str = "POST /v1/conversations/{id}/messages";
const TURN: &str = "invoke_agent default";
const CHAT: &str = "chat scripted";
const CALL: &str = "execute_tool run_command";
const RPC: &str = "longarm.v1.Executor/Run";
const RUN: &str = "run run_command";
/// In everything that people, the model and commands write.
const PRIVATE: &str = "marmalade";
const RECEIVERS_KEY: &str = "receiver-key-7d1e5a";

async fn check_a_message(api: &Coordinator, sink: &Sink) -> Result<()> {
    let turn = ask_in_trace(api, 1, &format!("echo {PRIVATE}; env; exit 3")).await?;
    assert!(
        text(&turn["text"]).contains("PATH=") && !text(&turn["text"]).contains("OTEL_EXPORTER_OTLP_HEADERS")
    );
    let trace = sink.trace_with(Some(1), &[POST, TURN, CALL, RPC, RUN]).await?;
    let conversation = ("gen_ai.conversation.id", text(&turn["conversation"]));
    trace.one(POST).assert_has(&[("http.response.status_code", "200"), ("service.name", "longarm")]);
    trace.one(TURN).assert_has(&[("gen_ai.operation.name", "invoke_agent"), conversation]);
    let chats = trace.all(CHAT);
    assert!(chats.len() == 2 && chats.iter().all(|chat| chat.parent == trace.one(TURN).id), "{trace:#?}");
    chats[0].assert_has(&[
        ("gen_ai.operation.name", "chat"),
        ("gen_ai.provider.name", "openai"),
        ("gen_ai.request.model", "scripted"),
        ("gen_ai.usage.input_tokens", "100"),
        ("gen_ai.usage.output_tokens", "10"),
        ("server.address", "127.0.0.1"),
        conversation,
    ]);
    let (call, run) = (trace.one(CALL), trace.one(RUN));
    call.assert_has(&[("gen_ai.operation.name", "execute_tool"), ("error.type", "failed"), conversation]);
    run.assert_has(&[
        ("service.name", "longarm-executor"),
        ("process.exit.code", "3"),
        ("gen_ai.tool.call.id", call.get("gen_ai.tool.call.id")),
    ]);
    assert!(call.failed && !trace.one(TURN).failed && run.get("process.pid") != call.get("process.pid"));
    Ok(())
}

async fn check_failures(api: &Coordinator, sink: &Sink) -> Result<()> {
    assert!(text(&ask_in_trace(api, 2, &format!("refuse {PRIVATE}")).await?["error"]).contains(PRIVATE));
    let trace = sink.trace_with(Some(2), &[POST, TURN, CHAT]).await?;
    assert!(trace.one(TURN).failed && trace.one(CHAT).get("error.type") == "rejected", "{trace:#?}");
    ask_in_trace(api, 3, &format!("invent {PRIVATE}")).await?;
    sink.trace_with(Some(3), &[POST, TURN, "execute_tool unknown"]).await?;
    assert!(api.get(&format!("/v1/{PRIVATE}?{PRIVATE}")).await.is_err());
    sink.trace_with(None, &["GET"]).await.map(drop)
}

async fn check_other_ways_in(api: &Coordinator, sink: &Sink, telegram: &Telegram) -> Result<()> {
    let command = format!("echo {PRIVATE}");
    let arguments = json!({"command": command});
    ask_in_trace(api, 10, &format!("delegate {command}")).await?;
    api.cli(["ask", &command]).env("TRACEPARENT", traceparent(11)).ok().await?;
    api.cli(["exec", "--", &command]).env("TRACEPARENT", traceparent(12)).ok().await?;
    post_under(api, &traceparent(13), "/v1/tools/bash", json!({"arguments": arguments})).await?;
    let chat = json!({"model": "longarm", "messages": [{"role": "user", "content": command}]});
    post_under(api, &traceparent(14), "/v1/chat/completions", chat).await?;
    let mut mcp = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call"});
    mcp["params"] = json!({"name": "ask_agent", "arguments": {"message": command}});
    post_under(api, &traceparent(15), "/mcp", mcp.clone()).await?;
    mcp["params"] =
        json!({"name": "run_command", "arguments": arguments, "_meta": {"traceparent": traceparent(16)}});
    api.post("/mcp", mcp).await?;
    let job = json!({"name": PRIVATE, "description": PRIVATE, "schedule": "in 1 second", "command": command});
    assert_eq!(api.tool("create_automation", job).await?["ok"], true);
    telegram.say(1001, &format!("!{command}"));

    for (id, above) in [
        (Some(10), &[POST, TURN, "execute_tool delegate_task", TURN][..]),
        (Some(11), &[POST, TURN]),
        (Some(12), &["POST /v1/exec"]),
        (Some(13), &["POST /v1/tools/{name}"]),
        (Some(14), &["POST /v1/chat/completions", TURN]),
        (Some(15), &["POST /mcp", "tools/call", TURN]),
        (Some(16), &["tools/call"]),
        (None, &["fire automation"]),
        (None, &["process telegram", TURN]),
    ] {
        sink.trace_with(id, &[above, &[CALL, RPC, RUN]].concat()).await?.one(CALL);
    }
    Ok(())
}

#[tokio::test]
async fn each_way_in_gives_one_trace_down_to_the_command_and_no_span_holds_any_text() -> Result<()> {
    let (world, sink, model) = (World::new()?, Sink::start().await?, model().await?);
    let telegram = Telegram::start().await?;
    let builder = world.coordinator().model(&model).config(telegram.config(&[1001]));
    let api = builder
        .config(json!({"local_executor": {"shell": {"pass_env": ["OTEL_*"]}}}))
        .command(|serve| sink.receive(serve))
        .env("OTEL_EXPORTER_OTLP_HEADERS", format!("authorization=Bearer%20{RECEIVERS_KEY}"))
        .env("LONGARM_LOG_FORMAT", "json")
        .start()
        .await?;
    check_a_message(&api, &sink).await?;
    check_failures(&api, &sink).await?;
    check_other_ways_in(&api, &sink, &telegram).await?;

    let (exported, log) = (sink.everything(), api.process().log());
    for hidden in [PRIVATE, RECEIVERS_KEY, TOKEN, ScriptedModel::KEY, "You are"] {
        assert!(!exported.contains(hidden) && !log.contains(hidden), "{hidden} is shown");
    }
    assert!(
        sink.posts().iter().all(|post| post.headers["authorization"] == format!("Bearer {RECEIVERS_KEY}"))
    );

    // The local executor writes to the same log.
    let lines = log.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    assert!(
        lines.iter().all(|line| ["timestamp", "level", "message"].iter().all(|key| line[key].is_string()))
    );
    let trace = sink.trace_with(Some(1), &[POST]).await?;
    for span in [trace.one(TURN), trace.one(RUN)] {
        assert!(
            lines.iter().any(|line| line["trace_id"] == span.trace && line["span_id"] == span.id),
            "{log}"
        );
    }
    world.finish()
}

#[tokio::test]
async fn a_trace_stays_one_through_a_relay_an_approval_and_a_crash() -> Result<()> {
    let (world, sink, model) = (World::new()?, Sink::start().await?, model().await?);
    let database = world.database().await?;
    let replica = |name: &str| {
        let builder = world.coordinator().database(&database).model(&model).no_local_executor();
        builder.command(|serve| sink.receive(serve)).env("OTEL_SERVICE_NAME", name).start()
    };
    let mut first = replica("first").await?;
    let executor = world.executor("home").config(json!({"shell": {"mode": "allowlist"}}));
    let home = executor.command(|run| sink.receive(run)).join(&first).await?;
    let wait = "hostname > started; until test -e go; do sleep 0.05; done";
    let turn = send_in_trace(&first, 1, wait).await?;
    assert_eq!(first.turn(&turn).await?["status"], "waiting");
    let direct = json!({"arguments": {"command": "hostname"}});
    let direct = post_under(&first, &traceparent(2), "/v1/tools/run_command", direct).await?;
    let approve = async |api: &Client, id: &Value| {
        api.post(&format!("/v1/approvals/{}", text(id)), json!({"decision": "approve"})).await
    };
    approve(&first, &first.get("/v1/approvals").await?["approvals"][0]["id"]).await?;
    until("the command to start", async || Ok(home.workspace().join("started").exists())).await?;

    let second = replica("second").await?;
    post_under(&second, &traceparent(3), "/v1/tools/bash", json!({"arguments": {"command": "ls"}})).await?;
    let relayed = sink.trace_with(Some(3), &["POST /v1/tools/{name}", CALL, RPC, RUN]).await?;
    relayed.one(RPC).assert_has(&[("longarm.relayed", "true"), ("longarm.executor", "home")]);

    // A new start in the same place tells the second replica at once that the first is dead.
    sink.trace_with(Some(2), &["POST /v1/tools/{name}"]).await?;
    first.change_command(|serve| serve.env("OTEL_SERVICE_NAME", "restarted"));
    first.restart().await?;
    second.online("home").await?;
    world.write(home.workspace().join("go"), "")?;
    assert_eq!(second.turn(&turn).await?["status"], "done");
    approve(&second, &direct["approval_id"]).await?;

    let trace = sink.trace_with(Some(1), &[POST, TURN, CALL, RPC, RUN]).await?;
    let services =
        Vec::from_iter(trace.all(CHAT).into_iter().map(|chat| chat.get("service.name") == "first"));
    assert_eq!(services, [true, false]);
    assert!(trace.all(CHAT).iter().all(|chat| chat.parent == trace.one(TURN).id));
    trace.one(CALL).assert_has(&[("longarm.approval", "once"), ("longarm.outcome", "ok")]);
    let trace = sink.trace_with(Some(2), &["POST /v1/tools/{name}", CALL, RPC, RUN]).await?;
    assert_ne!(trace.one(CALL).get("service.name"), "first");
    world.finish()
}

#[tokio::test]
async fn text_is_exported_once_that_is_asked_for_with_secrets_masked_and_is_never_logged() -> Result<()> {
    const STORED: &str = "stored-secret-91c4";
    let (world, sink, model) = (World::new()?, Sink::start().await?, model().await?);
    let builder = world.coordinator().model(&model).command(|serve| sink.receive(serve));
    let api = builder
        .env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY")
        .env("OTEL_EXPORTER_OTLP_HEADERS", format!("x-key={RECEIVERS_KEY}"))
        .env("LONGARM_LOG_FORMAT", "json")
        .start()
        .await?;
    let stored = api.request(Method::PUT, "/v1/secrets/KEY").json(&json!({"value": STORED}));
    stored.send().await?.error_for_status()?;
    ask_in_trace(&api, 1, &format!("echo {PRIVATE} {STORED} {TOKEN} {RECEIVERS_KEY}")).await?;

    let trace = sink.trace_with(Some(1), &[POST, TURN, CALL]).await?;
    let shown = format!("{PRIVATE} [secret] [secret] [secret]");
    let parsed = |span: &sink::Span, key| serde_json::from_str::<Value>(span.get(key));
    assert_eq!(parsed(trace.one(CALL), "gen_ai.tool.call.arguments")?["command"], format!("echo {shown}"));
    assert!(trace.one(CALL).get("gen_ai.tool.call.result").contains(&shown));
    let chat = trace.all(CHAT)[1];
    let (input, output) = (parsed(chat, "gen_ai.input.messages")?, parsed(chat, "gen_ai.output.messages")?);
    let roles = Vec::from_iter(input.as_array().into_iter().flatten().map(|message| text(&message["role"])));
    assert!(roles.ends_with(&["user", "assistant", "tool"]), "{input}");
    assert!(text(&output[0]["parts"][0]["content"]).contains(&shown) && output[0]["finish_reason"] == "stop");
    assert!([STORED, TOKEN, RECEIVERS_KEY].iter().all(|secret| !sink.everything().contains(secret)));
    assert!(!api.process().log().contains(PRIVATE));
    world.finish()
}
