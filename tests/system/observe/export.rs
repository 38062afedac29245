//! The `OTEL_*` variables, and receivers that do not work.

use tokio::net::TcpListener;

use super::*;

async fn stop(api: &Coordinator) -> Result<()> {
    api.process().signal(Signal::TERM)?;
    ensure!(api.process().wait().await?.success());
    Ok(())
}

async fn run_under(api: &Client, traceparent: &str) -> Result<()> {
    let body = json!({"arguments": {"command": "true"}});
    ensure!(post_under(api, traceparent, "/v1/tools/run_command", body).await?["ok"] == true);
    Ok(())
}

#[tokio::test]
async fn the_standard_variables_hold_in_both_processes_and_spans_are_sent_at_shutdown() -> Result<()> {
    let (world, sink) = (World::new()?, Sink::start().await?);
    let variables = [
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*format!("{}/own/path", sink.url)),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=helper,team=a%2Cb"),
        ("OTEL_TRACES_SAMPLER", "parentbased_always_off"),
        ("OTEL_BSP_SCHEDULE_DELAY", "3600000"),
    ];
    let api = world.coordinator().command(|serve| sink.receive(serve).envs(variables)).start().await?;
    run_under(&api, &traceparent(1)).await?;
    run_under(&api, &traceparent(2).replace("-01", "-00")).await?;
    run_under(&api, "malformed").await?;
    assert!(sink.posts().is_empty());
    stop(&api).await?;

    let spans = sink.spans();
    assert!(spans.iter().all(|span| span.trace == trace_id(1) && span.get("team") == "a,b"), "{spans:#?}");
    let mut services = Vec::from_iter(spans.iter().map(|span| span.get("service.name")));
    services.sort_unstable();
    assert_eq!(services, ["helper", "helper", "helper", "helper-executor"]);
    assert!(sink.posts().iter().all(|it| it.path == "/own/path" && it.headers["content-encoding"] == "gzip"));
    world.finish()
}

#[tokio::test]
async fn nothing_is_sent_where_traces_are_switched_off_or_set_up_wrongly() -> Result<()> {
    let (world, sink) = (World::new()?, Sink::start().await?);
    let with_password = sink.url.replace("//", "//me:hunter2@");
    let cases = [
        ("OTEL_SDK_DISABLED", "TRUE", false),
        ("OTEL_TRACES_EXPORTER", "none", false),
        ("OTEL_TRACES_EXPORTER", "zipkin", true),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "carrier-pigeon", true),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &with_password, true),
    ];
    let database = world.database().await?;
    for (name, value, is_mistake) in cases {
        let builder = world.coordinator().database(&database).no_local_executor();
        let api = builder.command(|serve| sink.receive(serve).env(name, value)).start().await?;
        api.get("/v1/status").await?;
        stop(&api).await?;
        let log = api.process().log();
        assert_eq!(log.contains(&format!("no traces are sent: {name} must be")), is_mistake, "{log}");
        assert!(sink.posts().is_empty() && !log.contains("hunter2"), "{name}={value}");
    }
    world.finish()
}

#[tokio::test]
async fn a_receiver_that_never_answers_holds_up_no_call_and_no_shutdown() -> Result<()> {
    let (world, silent) = (World::new()?, TcpListener::bind("127.0.0.1:0").await?);
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*format!("http://{}", silent.local_addr()?)),
        // Longer than the test will wait for anything.
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "4"),
    ];
    let api = world.coordinator().command(|serve| serve.envs(variables)).start().await?;
    for number in 1..20 {
        run_under(&api, &traceparent(number)).await?;
    }
    let _held = within("an export", silent.accept()).await??;
    stop(&api).await?;
    world.finish()
}

#[tokio::test]
async fn a_dead_receiver_is_reported_once_and_spans_flow_again_when_it_is_back() -> Result<()> {
    let (world, sink) = (World::new()?, Sink::start().await?);
    let relay = Relay::start(sink.url.rsplit(':').next().unwrap().parse()?).await?;
    relay.freeze();
    let builder = world.coordinator().no_local_executor().command(|serve| sink.receive(serve));
    let api = builder
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://127.0.0.1:{}", relay.port()))
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "300")
        .start()
        .await?;
    until("two batches to fail", async || {
        api.get("/v1/status").await?;
        Ok(metrics::scrape(&api).await?.get(r#"longarm_trace_exports_total{result="failed"}"#) >= Some(2.0))
    })
    .await?;
    assert_eq!(api.process().log().matches("spans are being dropped").count(), 1);
    relay.thaw();
    until("an export to work", async || {
        api.get("/v1/status").await?;
        Ok(api.process().log().contains("takes spans again"))
    })
    .await?;
    sink.trace_with(None, &["GET /v1/status"]).await?;
    world.finish()
}
