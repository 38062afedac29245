//! `longarm.yaml`.

use std::{fs, os::unix::fs::symlink};

use longarm_tests::telegram::Telegram;

use super::*;

async fn config_state(api: &Client) -> Result<Value> {
    Ok(api.get("/v1/status").await?["config"].take())
}

async fn until_zone(api: &Client, zone: &str) -> Result<()> {
    until(zone, async || Ok(api.tool("get_current_time", json!({})).await?.to_string().contains(zone))).await
}

#[tokio::test]
async fn work_under_way_ends_once_and_its_next_step_takes_the_new_settings() -> Result<()> {
    let (world, shop, gate) = (World::new()?, Shop::start().await?, Gate::new());
    let old = ScriptedModel::start([
        Answer::call("bash", slow()).and_call("order", json!({})),
        Answer::text("From the old model.").held(&gate),
    ])
    .await?;
    let new = ScriptedModel::start([Answer::text("From the new model.")]).await?;
    let api = world.coordinator().model(&old).config(shop.config()).start().await?;

    let conversation = api.conversation(json!({})).await?;
    let mut events = api.events(&conversation, None).await?;
    let calling = api.send(&conversation, "call").await?;
    until("both calls", async || Ok((runs(api.workspace()), shop.orders()) == (1, 1))).await?;
    let asking = api.send(&api.conversation(json!({})).await?, "ask").await?;
    old.request(1).await?;
    let exec = api.cli(["exec", "--", SLOW]).spawn("exec")?;
    let meanwhile = async {
        until("the other commands", async || Ok(runs(api.workspace()) == 3)).await?;
        api.edit_config(json!({
            "models": {"default": new.config(Api::Chat)},
            "custom_tools": null,
            "local_executor": {"labels": {"tier": "new"}, "shell": {"deny": ["seq"]}},
        }))?;
        for _ in 0..3 {
            reload(&api).await?;
        }
        assert_says(api.run("seq 3").await?, "shell.deny");
        let by_label = api.tool("run_command", json!({"command": "true", "executor": "tier=new"})).await?;
        assert_eq!(by_label["ok"], true, "{by_label}");
        assert!(api.tool("order", json!({})).await.is_err());
        gate.open();
        shop.open.send_replace(true);
        world.write(api.workspace().join("go"), "")
    };
    let (waiting, _) = tokio::try_join!(api.tool("run_command", slow()), meanwhile)?;

    assert_eq!(waiting["data"]["stdout"], "whole\n");
    assert!(exec.wait().await?.success() && exec.log() == "whole\n", "{}", exec.log());
    assert_eq!(api.turn(&asking).await?["text"], "From the old model.");
    assert_eq!(api.turn(&calling).await?["text"], "From the new model.");
    events.until(|event| event.data.to_string().contains("From the new model.")).await?;
    let results = new.request(0).await?.results().concat();
    assert!(results.contains("whole") && results.contains("receipt"), "{results}");
    assert_eq!(
        (old.requests().len(), new.requests().len(), shop.orders(), runs(api.workspace())),
        (2, 1, 1, 3)
    );
    let log = api.process().log();
    assert_eq!(
        (log.matches("is ready at").count(), log.matches("executor connected").count()),
        (1, 1),
        "{log}"
    );
    world.finish()
}

#[tokio::test]
async fn a_file_that_fails_any_check_changes_nothing_and_is_reported() -> Result<()> {
    let world = World::new()?;
    let api = world.coordinator().config(json!({"timezone": "Asia/Tokyo"})).start().await?;
    let file = api.home().join("longarm.yaml");
    let (good, loaded_at) = (fs::read(&file)?, config_state(&api).await?["loaded_at"].take());
    let sound = json!({
        "timezone": "Europe/Oslo",
        "local_executor": {"shell": {"deny": ["seq"]}},
        "mcp_servers": {"notes": {"command": "false"}},
        "heartbeat": {"enabled": true},
    });
    for (mistake, named) in [
        (json!({"modles": {}}), "`models`"),
        (json!({"cognition": {"deliberate": {"fallback": ["absent"]}}}), "absent"),
        (json!({"fleet": {"advertise": ["no port"]}}), "fleet.advertise"),
        (json!({"default_executor": "=x"}), "default_executor"),
        (json!({"local_executor": {"workspace": file}}), "local_executor"),
        (json!({"approvals": [{"tools": ["teleport"]}]}), "teleport"),
        (json!({"agents": {"helper": {"groups": ["levitate"]}}}), "levitate"),
    ] {
        fs::write(&file, &good)?;
        api.edit_config(sound.clone())?;
        api.edit_config(mistake)?;
        let refused = api.cli(["reload"]).output().await?;
        assert!(refused.code == Some(1) && refused.stderr.contains(named), "{refused:?}");
        assert_says(api.tool("get_current_time", json!({})).await?, "Asia/Tokyo");
        assert_eq!(api.run("seq 1").await?["ok"], true);
        assert_eq!(api.get("/v1/mcp/servers").await?["servers"], json!([]));
        assert!(!api.get("/v1/automations").await?.to_string().contains("heartbeat"));
    }
    assert_eq!(config_state(&api).await?["loaded_at"], loaded_at);
    assert_says(api.process().log(), "was not reloaded");
    assert_says(api.cli(["status"]).ok().await?, "levitate");
    let doctor = api.cli(["doctor"]).output().await?;
    assert!(doctor.code == Some(1) && doctor.stdout.contains("levitate"), "{doctor:?}");

    // A grant may name a server that comes with it.
    api.edit_config(json!({"agents": {"helper": {"groups": ["mcp_notes"]}}, "database": {"pool_size": 3}}))?;
    let reloaded = api.cli(["reload", "--json"]).json().await?;
    assert_eq!(
        (&reloaded["error"], &reloaded["needs_restart"]),
        (&Value::Null, &json!(["database.pool_size"]))
    );
    assert_says(api.cli(["status"]).ok().await?, "a restart is needed");
    assert_says(api.tool("get_current_time", json!({})).await?, "Europe/Oslo");
    assert_says(api.get("/v1/automations").await?, "heartbeat");
    assert_says(api.get("/v1/mcp/servers").await?, "notes");
    assert_says(api.run("seq 1").await?, "shell.deny");
    world.finish()
}

#[tokio::test]
async fn sighup_a_rename_and_a_swapped_symlink_each_reload_and_a_missing_file_does_not() -> Result<()> {
    let world = World::new()?;
    let api = world.coordinator().no_local_executor().start().await?;
    let (at, file) = (|name: &str| api.home().join(name), api.home().join("longarm.yaml"));
    api.process().signal(Signal::HUP)?;
    api.process().logged("reloaded longarm.yaml").await?;

    api.edit_config(json!({"timezone": "Asia/Tokyo", "local_executor": {"workspace": api.workspace()}}))?;
    until_zone(&api, "Asia/Tokyo").await?;
    assert_eq!(api.run("pwd").await?["ok"], true);

    let text = fs::read_to_string(&file)?;
    fs::remove_file(&file)?;
    api.process().logged("gone or empty").await?;
    assert_says(api.tool("get_current_time", json!({})).await?, "Asia/Tokyo");

    // As the kubelet updates a ConfigMap's volume.
    symlink("..data/longarm.yaml", &file)?;
    for (folder, zone) in [("..1", "Asia/Seoul"), ("..2", "Asia/Dubai")] {
        world.write(at(folder).join("longarm.yaml"), text.replace("Asia/Tokyo", zone))?;
        symlink(folder, at("..data_tmp"))?;
        fs::rename(at("..data_tmp"), at("..data"))?;
        until_zone(&api, zone).await?;
    }
    until("the error to be cleared", async || Ok(config_state(&api).await?["error"].is_null())).await?;

    let switch_off = async {
        until("the command", async || Ok(runs(api.workspace()) == 1)).await?;
        api.edit_config(json!({"local_executor": false}))?;
        reload(&api).await?;
        assert_eq!(api.run("pwd").await?["ok"], false);
        world.write(api.workspace().join("go"), "")
    };
    api.edit_config(json!({"local_executor": {"shell": {"mode": "full-access"}}}))?;
    reload(&api).await?;
    assert_eq!(tokio::try_join!(api.tool("run_command", slow()), switch_off)?.0["data"]["stdout"], "whole\n");
    api.offline("local").await?;
    world.finish()
}

#[tokio::test]
async fn a_change_during_an_outage_is_taken_once_the_database_is_back() -> Result<()> {
    let world = World::new()?;
    let mut postgres = world.postgres().await?;
    let api = world.coordinator().no_local_executor().database(&postgres.database().await?);
    let api = api.config(json!({"database": {"timeout": 3}})).start().await?;
    postgres.stop().await?;
    api.edit_config(json!({"timezone": "Asia/Tokyo"}))?;
    api.process().logged("was not reloaded").await?;
    postgres.start().await?;
    api.process().logged("reloaded longarm.yaml").await?;
    api.ready().await?;
    until_zone(&api, "Asia/Tokyo").await?;
    world.finish()
}

#[tokio::test]
async fn a_bot_comes_with_a_reload_and_says_nothing_twice_across_more() -> Result<()> {
    const OWNER: i64 = 1001;
    let (world, telegram) = (World::new()?, Telegram::start().await?);
    let model =
        ScriptedModel::answering(|request| Answer::text(format!("Heard {}", request.last_user()))).await?;
    let api = world.coordinator().no_local_executor().model(&model).start().await?;
    api.edit_config(telegram.config(&[OWNER]))?;
    reload(&api).await?;
    let words = ["apple", "birch", "cedar"];
    for word in words {
        telegram.say(OWNER, word);
        until("the answer", async || {
            reload(&api).await?;
            Ok(telegram.sent(OWNER).iter().any(|sent| sent.text.contains(word)))
        })
        .await?;
    }
    until("the outbox to empty", async || Ok(api.get("/v1/status").await?["channels"][0]["pending"] == 0))
        .await?;
    assert_eq!((telegram.sent(OWNER).len(), model.requests().len()), (words.len(), words.len()));
    world.finish()
}
