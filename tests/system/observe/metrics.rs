//! `/metrics`, and the alert rules, as Prometheus's own `promtool` judges them.

use std::path::{Path, PathBuf};

use futures_util::future::try_join_all;
use longarm_tests::telegram::Telegram;

use super::*;

const SCRAPERS_TOKEN: &str = "scraper-token-4e7a1c9d";

pub struct Scrape(String);

impl Scrape {
    pub fn get(&self, series: &str) -> Option<f64> {
        self.0.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    /// Each line must be there as it is.
    #[track_caller]
    fn assert_has(&self, lines: &str) {
        let missing = lines.lines().map(str::trim).filter(|line| self.0.lines().all(|it| it != *line));
        let missing = Vec::from_iter(missing);
        assert!(missing.is_empty(), "{missing:#?} are not in\n{}", self.0);
    }
}

pub async fn scrape(api: &Client) -> Result<Scrape> {
    let reply = within("a scrape", api.request(Method::GET, "/metrics").send()).await??.error_for_status()?;
    ensure!(reply.headers()["content-type"].to_str()?.starts_with("text/plain; version=0.0.4"));
    Ok(Scrape(reply.text().await?))
}

async fn scrape_when(api: &Client, series: &str, value: f64) -> Result<Scrape> {
    until_some(series, async || Ok(Some(scrape(api).await?).filter(|it| it.get(series) == Some(value)))).await
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn metrics_named_in(text: &str) -> Vec<&str> {
    let words = text.split(|it: char| !(it.is_ascii_alphanumeric() || it == '_'));
    words.filter(|word| word.starts_with("longarm_") || word.starts_with("process_")).collect()
}

#[tokio::test]
async fn promtool_passes_the_alert_rules_and_their_tests() -> Result<()> {
    let world = World::new()?;
    let promtool = || world.command("promtool").dir(in_repository("deploy/prometheus"));
    promtool().args(["check", "config", "--syntax-only", "prometheus.yaml"]).ok().await?;
    promtool().args(["check", "rules", "alerts.yaml"]).ok().await?;
    promtool().args(["test", "rules", "alerts.test.yaml"]).ok().await?;
    let read = |file| std::fs::read_to_string(in_repository("deploy/prometheus").join(file));
    let (rules, tests) = (read("alerts.yaml")?, read("alerts.test.yaml")?);
    for alert in rules.lines().filter_map(|line| line.trim().strip_prefix("- alert: ")) {
        assert!(tests.contains(&format!("alertname: {alert}\n")), "{alert} has no test");
    }
    world.finish()
}

#[tokio::test]
async fn a_busy_coordinator_gives_every_metric_that_the_rules_and_the_docs_name_in_a_form_that_promtool_accepts()
-> Result<()> {
    let (world, model, telegram) = (World::new()?, model().await?, Telegram::start().await?);
    let sink = Sink::start().await?;
    let builder = world.coordinator().model(&model).config(telegram.config(&[1001]));
    let settings = json!({
        "models": {"default": {"price": {"input": 1000, "output": 10_000}}},
        "local_executor": {"shell": {"mode": "allowlist"}},
    });
    let api = builder.config(settings).command(|serve| sink.receive(serve)).start().await?;
    scrape(&api).await?.assert_has(
        r#"longarm_calls_total{outcome="unknown"} 0
        longarm_turns_total{status="failed"} 0
        longarm_pool_queued_commands{pool=""} 0"#,
    );
    for message in ["echo fine", "ls missing", "refuse this", "invent made_up", "hostname"] {
        api.ask(message).await?;
    }
    assert!(api.get("/v1/made_up").await.is_err());
    let job = json!({"name": "later", "description": "A job.", "schedule": "in 2 hours"});
    assert_eq!(api.tool("create_automation", job).await?["ok"], true);

    let invitation = api.cli(["executors", "invite", "build", "--pool", "--json"]).json().await?;
    let member =
        world.executor("member").config(json!({"capacity": 1})).start(text(&invitation["invite"]))?;
    scrape_when(&api, r#"longarm_pool_slots{pool="build"}"#, 1.0).await?;
    let hold = json!({"command": "until [ -e go ]; do sleep 0.05; done", "executor": "build"});
    let watch = async {
        let busy = scrape_when(&api, r#"longarm_pool_queued_commands{pool="build"}"#, 2.0).await?;
        world.write(member.workspace().join("go"), "").map(|_| busy)
    };
    let (_, busy) = tokio::try_join!(try_join_all((0..3).map(|_| api.tool("bash", hold.clone()))), watch)?;
    busy.assert_has(
        r#"longarm_pool_running_commands{pool="build"} 1
        longarm_executors{pool="build",state="online"} 1
        longarm_executors{pool="",state="online"} 1
        longarm_turns_total{status="done"} 3
        longarm_turns_total{status="failed"} 1
        longarm_approvals_pending 1
        longarm_automations{state="active"} 1
        longarm_calls_total{outcome="ok"} 2
        longarm_call_failures_total{tool="run_command"} 1
        longarm_call_duration_seconds_count{tool="unknown"} 1
        longarm_model_requests_total{model="scripted",outcome="answered"} 7
        longarm_model_errors_total{error="rejected",model="scripted"} 1
        longarm_model_tokens_total{kind="input",model="scripted"} 700
        longarm_model_tokens_total{kind="output",model="scripted"} 70
        longarm_http_requests_total{method="POST",route="/v1/conversations/{id}/messages",status="200"} 5
        longarm_http_requests_total{method="GET",route="other",status="404"} 1
        longarm_replicas 1
        longarm_config_last_reload_successful 1
        longarm_database_up 1"#,
    );
    let dollars = busy.get(r#"longarm_model_spend_dollars_total{model="scripted"}"#).context("no spend")?;
    assert!((dollars - 1.4).abs() < 1e-9 && !busy.0.contains("made_up"), "{}", busy.0);
    assert!(busy.get("process_resident_memory_bytes") > Some(1e6));
    world.command("promtool").args(["check", "metrics"]).stdin(busy.0.clone()).ok().await?;

    let given =
        Vec::from_iter(busy.0.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()));
    let rules = std::fs::read_to_string(in_repository("deploy/prometheus/alerts.yaml"))?;
    let page = std::fs::read_to_string(in_repository("docs/observability.md"))?;
    for name in metrics_named_in(&rules).into_iter().chain(metrics_named_in(&page)) {
        assert!(given.contains(&name), "there is no metric {name}");
    }
    for name in given {
        assert!(metrics_named_in(&page).contains(&name), "{name} is not in docs/observability.md");
    }

    world.write(api.home().join("longarm.yaml"), "no_such_key: 1")?;
    scrape_when(&api, "longarm_config_last_reload_successful", 0.0).await?;
    member.kill().await?;
    scrape_when(&api, r#"longarm_executors{pool="build",state="offline"}"#, 1.0).await?;
    world.finish()
}

#[tokio::test]
async fn a_scrapers_token_opens_only_the_metrics_and_does_so_while_the_database_is_down() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let relay = Relay::start(database.port()).await?;
    let builder = world.coordinator().config(json!({"database_url": database.url_through(relay.port())}));
    let api = builder.no_local_executor().env("LONGARM_METRICS_TOKEN", SCRAPERS_TOKEN).start().await?;
    api.cli(["users", "add", "dev"]).ok().await?;
    let members = api.cli(["tokens", "create", "--user", "dev"]).ok().await?;
    for (token, path, expected) in [
        (SCRAPERS_TOKEN, "/metrics", 200),
        (SCRAPERS_TOKEN, "/v1/status", 401),
        (members.trim(), "/metrics", 403),
        ("wrong", "/metrics", 401),
        ("", "/metrics", 401),
    ] {
        let reply = api.anonymous(Method::GET, path).bearer_auth(token).send().await?;
        assert_eq!(reply.status(), expected, "{path} with {token:?}");
    }

    let scraper = Client::new(api.url(), SCRAPERS_TOKEN)?;
    relay.freeze();
    let down = scrape_when(&scraper, "longarm_database_up", 0.0).await?;
    assert!(down.get("longarm_turns_queued").is_none() && down.get("longarm_turns_active").is_some());
    relay.thaw();
    scrape_when(&scraper, "longarm_turns_queued", 0.0).await?;

    let short = world.longarm(["config"]).env("LONGARM_METRICS_TOKEN", "short").output().await?;
    assert!(short.code == Some(1) && short.stderr.contains("`metrics_token` has fewer"), "{}", short.stderr);
    world.finish()
}
