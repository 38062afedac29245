//! Names, selectors, the default executor and fan-out.

use super::*;

async fn labelled(pool: &Pool, name: &str, labels: Value) -> Result<Executor> {
    let config = json!({"labels": labels, "shell": {"env": {"WHO": name}}});
    pool.world.executor(name).config(config).join(&pool.coordinator).await
}

#[tokio::test]
async fn a_selector_reaches_only_executors_that_match_and_a_mistake_runs_nothing() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let api = &pool.coordinator;
    let _big = labelled(&pool, "big", json!({"gpu": "a100", "zone": "eu"})).await?;
    let _small = labelled(&pool, "small", json!({"zone": "eu"})).await?;
    for (target, expected) in [
        ("gpu=*", "big"),
        ("zone=eu, gpu!=a100", "small"),
        ("os=linux,!gpu", "small"),
        ("name=big|huge", "big"),
    ] {
        for _ in 0..2 {
            assert_eq!(stdout(&run_on(api, target, "echo $WHO").await?).trim(), expected, "{target}");
        }
    }
    let (first, second) = (run_on(api, "zone=eu", "true").await?, run_on(api, "zone=eu", "true").await?);
    assert_ne!(place(&first), place(&second));

    assert_says(
        &run_on(api, "zone=us", "true").await?,
        &["no executor matches \"zone=us\"", "nothing was run"],
    );
    assert_says(&run_on(api, "zone=", "true").await?, &["a value is missing"]);
    assert_says(&run_on(api, "bog", "true").await?, &["no executor named \"bog\""]);
    pool.world.finish()
}

#[tokio::test]
async fn the_default_is_the_only_executor_and_with_two_it_must_be_named() -> Result<()> {
    let mut pool = Pool::new(json!({})).await?;
    assert_says(&pool.coordinator.run("true").await?, &["there is no executor", "executors invite"]);
    let _home = labelled(&pool, "home", json!({})).await?;
    assert_eq!(place(&pool.coordinator.run("true").await?), "home");
    let office = labelled(&pool, "office", json!({})).await?;
    office.kill().await?;
    pool.coordinator.offline("office").await?;
    assert_says(&pool.coordinator.run("true").await?, &["home, office", "default_executor"]);

    pool.coordinator.change_command(|command| command.env("LONGARM_DEFAULT_EXECUTOR", "build"));
    pool.coordinator.restart().await?;
    let member = pool.add(json!({})).await?;
    assert_eq!(place(&pool.coordinator.run("true").await?), member.name);
    pool.world.finish()
}

#[tokio::test]
async fn a_fan_out_has_a_result_for_each_executor_that_matches() -> Result<()> {
    let call = json!({"command": "echo from $WHO", "executor": "role=web", "all": true});
    let model = ScriptedModel::start([Answer::call("run_command", call), Answer::text("done")]).await?;
    let pool = Pool::new(json!({"models": {"default": model.config(Api::Chat)}})).await?;
    let mut executors = Vec::new();
    for (name, role) in [("web1", "web"), ("web2", "web"), ("web3", "web"), ("db", "db")] {
        executors.push(labelled(&pool, name, json!({"role": role})).await?);
    }
    let printed =
        pool.coordinator.cli(["exec", "--on", "role=web", "--all", "--", "echo from $WHO"]).ok().await?;
    assert_eq!(printed.lines().count(), 3, "{printed}");
    assert!(["from web1", "from web2", "from web3"].iter().all(|line| printed.contains(line)), "{printed}");

    executors[2].kill().await?;
    pool.coordinator.offline("web3").await?;
    pool.coordinator.ask("ask them all").await?;
    let seen = json!({"text": model.request(1).await?.results().concat()});
    assert_says(&seen, &["from web1", "from web2", "\"web3\" is offline"]);
    assert!(!text(&seen["text"]).contains("from db"));
    pool.world.finish()
}
