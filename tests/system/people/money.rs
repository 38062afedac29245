//! Usage and caps. Each scripted reply counts 100 tokens in and 10 out.

use longarm_tests::prelude::*;

use super::*;

/// One reply costs 0.125 dollars.
fn priced(caps: Value) -> Value {
    json!({"models": {"default": {"price": {"input": 1000, "output": 2500}}}, "caps": caps})
}

/// A model that never stops calling tools, and begins by starting three sub-agents if it is told to.
async fn tireless() -> Result<ScriptedModel> {
    ScriptedModel::answering(|request| match request.rounds() {
        0 if request.body.to_string().contains("Fan out") => {
            Answer::calls(["a", "b", "c"].map(|name| ("delegate_task", json!({"objective": name}))))
        }
        round => {
            Answer::call("todo_add", json!({"text": format!("step {round}")})).drip(Duration::from_millis(10))
        }
    })
    .await
}

#[tokio::test]
async fn every_request_to_a_model_is_recorded_with_its_cost() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::text("too long for reflex").out_of_tokens(),
        Answer::call("delegate_task", json!({"objective": "Look."})),
        Answer::text("the sub-agent's report"),
        Answer::text("done"),
    ])
    .await?;
    let config = json!({"models": {"reflex": model.config(Api::Chat)}});
    let owner = world.coordinator().model(&model).config(priced(json!({}))).config(config).start().await?;
    let dev = add_user(&owner, "dev", json!({})).await?;
    let conversation = dev.conversation(json!({})).await?;
    assert_eq!(dev.say(&conversation, "hello").await?["text"], "done");
    let report =
        owner.cli(["usage", "--by", "purpose", "--conversation", &conversation, "--json"]).json().await?;
    let columns = ["key", "requests", "input_tokens", "output_tokens", "dollars", "unpriced"];
    assert_eq!(
        json!(columns.map(|column| each(&report["usage"], column))),
        json!([["deliberate", "reflex"], [3, 1], [300, 100], [30, 10], [0.375, 0.0], [0, 1]])
    );

    // A try that breaks off and one that is cancelled are never counted by the provider.
    let (gate, talk) = (Gate::new(), owner.conversation(json!({"model": "default"})).await?);
    model.push(Answer::text("these words break off early").cut_after(3));
    model.push(Answer::text("whole"));
    model.push(Answer::text("never sent").held(&gate));
    owner.say(&talk, "One.").await?;
    let turn = owner.send(&talk, "Two.").await?;
    model.request(6).await?;
    owner.post(&format!("/v1/turns/{turn}/cancel"), json!({})).await?;
    let usage = owner.get("/v1/usage?user=owner&by=outcome").await?;
    assert_eq!(each(&usage["usage"], "key"), json!(["answered", "cancelled"]));
    assert!(
        usage["total"]["estimated"] == 2 && usage["total"]["input_tokens"].as_u64() > Some(1000),
        "{usage}"
    );

    let page = owner.get("/v1/usage?limit=1").await?;
    assert_eq!(json!([page["next"], page["total"]["requests"]]), json!(["dev", 6]));
    assert_eq!(each(&owner.get("/v1/usage?after=dev").await?["usage"], "key"), json!(["owner"]));
    assert_eq!(each(&dev.get("/v1/usage").await?["usage"], "key"), json!(["dev"]));
    assert_eq!(owner.get("/v1/usage?until=2000-01-01").await?["total"]["requests"], 0);
    assert!(owner.cli(["usage", "--user", "dev"]).ok().await?.contains("0.3750"));
    world.finish()
}

#[tokio::test]
async fn a_summary_is_recorded_too() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|_| Answer::text("word ".repeat(300))).await?;
    let window = json!({"models": {"default": {"context_tokens": 8000}}});
    let owner = world.coordinator().no_local_executor().model(&model).config(window).start().await?;
    let conversation = owner.conversation(json!({})).await?;
    for message in ["One.", "Two.", "Three.", "Four.", "/compact"] {
        owner.say(&conversation, message).await?;
    }
    let report = owner.get("/v1/usage?by=purpose").await?;
    assert_eq!(each(&report["usage"], "key"), json!(["deliberate", "summary"]));
    assert_eq!(report["total"]["requests"], model.requests().len());
    world.finish()
}

#[tokio::test]
async fn each_cap_ends_the_turn_and_names_its_setting() -> Result<()> {
    let world = World::new()?;
    let model = tireless().await?;
    let caps = json!({
        "turn": {"tokens": 200},
        "conversation": {"dollars": 0.375},
        "user": {"tokens": 400},
        "users": {"dev": {"dollars": 0.1}},
        "day": {"tokens": 600},
    });
    let owner = world.coordinator().no_local_executor().model(&model).config(priced(caps)).start().await?;
    let (dev, late) = (add_user(&owner, "dev", json!({})).await?, add_user(&owner, "late", json!({})).await?);
    let conversation = owner.conversation(json!({})).await?;
    for (client, conversation, setting, requests) in [
        (&*owner, conversation.clone(), "`caps.turn.tokens` is 200", 2),
        (&*owner, conversation, "`caps.conversation.dollars` is 0.375", 3),
        (&*owner, owner.conversation(json!({})).await?, "`caps.user.tokens` is 400", 4),
        (&dev, dev.conversation(json!({})).await?, "`caps.users.dev.dollars` is 0.1", 5),
        (&late, late.conversation(json!({})).await?, "`caps.day.tokens` is 600", 6),
    ] {
        assert_says(&client.say(&conversation, "Work.").await?["error"], setting);
        assert_eq!(model.requests().len(), requests, "{setting}");
    }
    assert_eq!(owner.tool("todo_list", json!({})).await?["ok"], true, "what needs no model still works");
    world.finish()
}

#[tokio::test]
async fn a_cap_is_passed_by_less_than_one_request_across_sub_agents_and_replicas() -> Result<()> {
    let world = World::new()?;
    let (model, database) = (tireless().await?, world.database().await?);
    let caps = priced(json!({"turn": {"tokens": 600}, "day": {"dollars": 1.55}}));
    let replica = || {
        world.coordinator().database(&database).no_local_executor().model(&model).config(caps.clone()).start()
    };
    let replicas = [replica().await?, replica().await?];
    assert_says(&replicas[0].ask("Fan out.").await?["error"], "caps.turn.tokens");
    assert_eq!(model.requests().len(), 6);
    assert_eq!(each(&replicas[1].get("/v1/usage?by=turn").await?["usage"], "requests"), json!([6]));

    let turns =
        futures_util::future::try_join_all((0..8).map(|index| replicas[index % 2].ask("Work."))).await?;
    assert!(turns.iter().all(|turn| text(&turn["error"]).contains("stopped by a cap")), "{turns:?}");
    assert_eq!(model.requests().len(), 13);
    assert_eq!(replicas[0].get("/v1/usage?by=day").await?["total"]["dollars"], 1.625);
    world.finish()
}

#[tokio::test]
async fn a_request_that_a_crash_cut_off_is_counted_and_holds_up_no_other() -> Result<()> {
    let world = World::new()?;
    let gate = Gate::new();
    let model = ScriptedModel::start([Answer::text("lost").held(&gate), Answer::text("done")]).await?;
    let caps = priced(json!({"day": {"tokens": 20_000}}));
    let mut owner = world.coordinator().no_local_executor().model(&model).config(caps).start().await?;
    let turn = owner.send(&owner.conversation(json!({})).await?, "Go.").await?;
    model.request(0).await?;
    owner.restart().await?;
    assert_eq!(owner.turn(&turn).await?["text"], "done");
    let usage = owner.get("/v1/usage?by=outcome").await?["usage"].clone();
    assert_eq!(
        json!([each(&usage, "key"), each(&usage, "estimated")]),
        json!([["answered", "unsettled"], [0, 1]])
    );
    world.finish()
}

#[tokio::test]
async fn a_money_cap_needs_a_price_for_every_model() -> Result<()> {
    let world = World::new()?;
    let mut config = priced(json!({"user": {"dollars": 5}}));
    config["models"]["spare"] = json!({"model": "any"});
    let check = world.longarm(["config"]).env("LONGARM_HOME", world.path("priced"));
    world.dir("priced")?;
    world.write("priced/longarm.yaml", config.to_string())?;
    let refused = check.output().await?;
    assert_eq!(refused.code, Some(1));
    assert_says(&json!(refused.stderr), "`caps.user.dollars` caps money, but `models.spare` has no `price`");

    config["caps"] = json!({"user": {"tokens": 5}});
    world.write("priced/longarm.yaml", config.to_string())?;
    assert_eq!(check.output().await?.code, Some(0));
    world.finish()
}
