//! Approvals by rule, and who may answer them.

use longarm_tests::prelude::*;

use super::*;

async fn pending(client: &Client) -> Result<Value> {
    until_some("an approval", async || Ok(client.get("/v1/approvals").await?["approvals"].get(0).cloned()))
        .await
}

async fn decide(client: &Client, approval: &Value, decision: Value) -> Result<u16> {
    status(client, Method::POST, &format!("/v1/approvals/{}", text(&approval["id"])), decision).await
}

fn approve() -> Value {
    json!({"decision": "approve"})
}

#[tokio::test]
async fn a_rule_guards_any_tool_and_only_an_owner_answers() -> Result<()> {
    let world = World::new()?;
    let rules = json!({"approvals": [{"tools": ["todo_add"], "roles": ["member"], "reason": "house rule"}]});
    let owner = world.coordinator().config(rules).start().await?;
    let (dev, other) =
        (add_user(&owner, "dev", json!({})).await?, add_user(&owner, "other", json!({})).await?);
    let deputy = add_user(&owner, "deputy", json!({"role": "owner"})).await?;
    assert_eq!(owner.tool("todo_add", json!({"text": "free"})).await?["ok"], true);

    for (decision, ok) in [("deny", false), ("approve", true)] {
        let call = dev.tool("use_tool", json!({"name": "todo_add", "arguments": {"text": decision}})).await?;
        let asked = pending(&dev).await?;
        assert_eq!(
            json!([asked["id"], asked["user"], asked["reason"]]),
            json!([call["approval_id"], "dev", "house rule"])
        );
        assert_eq!(other.get("/v1/approvals").await?["approvals"], json!([]));
        assert_eq!(
            status(&other, Method::GET, &format!("/v1/approvals/{}", text(&asked["id"])), json!({})).await?,
            404
        );
        assert_eq!(decide(&dev, &asked, approve()).await?, 403);
        assert_eq!(decide(&deputy, &asked, json!({"decision": decision})).await?, 200);
        let result = format!("/v1/calls/{}?wait=60", text(&call["call_id"]));
        assert_eq!(dev.get(&result).await?["ok"], ok);
    }
    assert_eq!(each(&dev.tool("todo_list", json!({})).await?["data"]["items"], "text"), json!(["approve"]));
    let audit = owner.get("/v1/audit?user=dev&action=todo_add").await?["entries"].clone();
    let shown = ["outcome", "approved_by", "denied_by"].map(|field| each(&audit, field));
    assert_eq!(json!(shown), json!([["ok", "denied"], [["deputy"], []], [null, "deputy"]]));
    world.finish()
}

#[tokio::test]
async fn a_rules_approval_does_not_answer_the_executors_question() -> Result<()> {
    let world = World::new()?;
    let config =
        json!({"approvals": [{"tools": ["shell"]}], "local_executor": {"shell": {"mode": "allowlist"}}});
    let mut owner = world.coordinator().config(config).start().await?;
    let conversation = owner.conversation(json!({})).await?;
    let turn = owner.send(&conversation, "!hostname >> runs").await?;
    let lasting = json!({"decision": "approve", "scope": "conversation"});
    let by_rule = pending(&owner).await?;
    assert_eq!((&by_rule["by_rule"], decide(&owner, &by_rule, lasting.clone()).await?), (&json!(true), 200));
    let by_executor = pending(&owner).await?;
    assert_eq!(json!([by_executor["by_rule"], by_executor["programs"]]), json!([false, ["hostname"]]));
    let mut events = owner.events(&conversation, None).await?;
    events.until(|event| event.data["approval"]["id"] == by_executor["id"]).await?;

    // Neither a crash nor a repeat of the first answer lifts the second question.
    owner.restart().await?;
    assert_eq!(decide(&owner, &by_rule, lasting).await?, 200);
    assert_eq!(pending(&owner).await?["id"], by_executor["id"]);
    assert!(!owner.workspace().join("runs").exists());
    decide(&owner, &by_executor, approve()).await?;
    assert_eq!(owner.turn(&turn).await?["status"], "done");

    // The rule's standing approval covers the rule alone.
    owner.send(&conversation, "!hostname >> runs").await?;
    assert_eq!(pending(&owner).await?["by_rule"], false);
    assert_eq!(std::fs::read_to_string(owner.workspace().join("runs"))?.lines().count(), 1);
    world.finish()
}

#[tokio::test]
async fn a_members_command_waits_for_an_owner_whatever_it_allows_itself() -> Result<()> {
    let world = World::new()?;
    let config = json!({"approvals": [{"tools": ["*"]}], "local_executor": {"shell": {"mode": "allowlist"}}});
    let owner = world.coordinator().config(config).start().await?;
    set_user(&owner, "dev", json!({"executors": ["local"]})).await?;
    let exec = owner
        .cli(["exec", "--allow", "hostname", "--", "hostname"])
        .env("LONGARM_TOKEN", token(&owner, "dev").await?);
    let approving = async {
        for by_rule in [true, false] {
            let asked = pending(&owner).await?;
            assert_eq!(asked["by_rule"], by_rule);
            owner.cli(["approvals", "approve", text(&asked["id"])]).ok().await?;
        }
        anyhow::Ok(())
    };
    let (output, ()) = tokio::try_join!(exec.output(), approving)?;
    assert!(output.code == Some(0) && output.stderr.contains("Waiting for an owner"), "{}", output.stderr);
    world.finish()
}

#[tokio::test]
async fn a_rule_for_a_tool_that_there_is_not_stops_the_start() -> Result<()> {
    let world = World::new()?;
    let rules = json!({"approvals": [{"tools": ["write_fiel"]}]});
    let coordinator = world.coordinator().no_local_executor().config(rules).spawn().await?;
    assert!(!coordinator.process().wait().await?.success());
    assert_says(&json!(coordinator.process().log()), "approvals[0].tools");
    world.finish()
}
