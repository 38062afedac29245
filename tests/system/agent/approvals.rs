//! Approvals, from the API.

use longarm_tests::prelude::*;
use reqwest::Method;

use super::text;

/// `hostname` is not on the default allowlist.
const ASKS: &str = "hostname >> runs";

fn allowlist() -> Value {
    json!({"local_executor": {"shell": {"mode": "allowlist"}}})
}

fn runs(folder: &std::path::Path) -> usize {
    std::fs::read_to_string(folder.join("runs")).unwrap_or_default().lines().count()
}

async fn pending(api: &Client) -> Result<Vec<Value>> {
    Ok(api.get("/v1/approvals").await?["approvals"].as_array().cloned().unwrap_or_default())
}

async fn decide(api: &Client, decision: Value) -> Result<Value> {
    let pending = pending(api).await?;
    assert_eq!(pending.len(), 1, "{pending:?}");
    api.post(&format!("/v1/approvals/{}", text(&pending[0]["id"])), decision).await
}

#[tokio::test]
async fn a_pending_approval_can_be_answered_after_a_crash() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::calls([("bash", json!({"command": ASKS})), ("bash", json!({"command": "echo free"}))]),
        Answer::text("done"),
    ])
    .await?;
    let mut api = world.coordinator().model(&model).config(allowlist()).start().await?;
    let turn = api.ask("go").await?;
    assert_eq!((text(&turn["status"]), runs(api.workspace())), ("waiting", 0));
    until("the turn to be only a row", async || Ok(api.get("/v1/status").await?["active_turns"] == 0))
        .await?;

    api.restart().await?;
    let asked = &pending(&api).await?[0];
    assert_eq!((&asked["arguments"], &asked["executors"]), (&json!({"command": ASKS}), &json!(["local"])));
    decide(&api, json!({"decision": "approve"})).await?;
    assert_eq!(api.turn(text(&turn["id"])).await?["text"], "done");
    assert_eq!((runs(api.workspace()), model.requests().len()), (1, 2));
    world.finish()
}

#[tokio::test]
async fn an_approval_for_a_conversation_covers_that_exact_call_only() -> Result<()> {
    let world = World::new()?;
    let api = world.coordinator().config(allowlist()).start().await?;
    let (conversation, command) = (api.conversation(json!({})).await?, format!("!{ASKS}"));
    for decision in [json!({"decision": "approve"}), json!({"decision": "approve", "scope": "conversation"})]
    {
        let turn = api.say(&conversation, &command).await?;
        assert_eq!(turn["status"], "waiting");
        decide(&api, decision).await?;
        assert_eq!(api.turn(text(&turn["id"])).await?["status"], "done");
    }
    assert_eq!(api.say(&conversation, &command).await?["status"], "done");

    let other = api.say(&conversation, "!hostname -s >> runs").await?;
    decide(&api, json!({"decision": "deny"})).await?;
    assert!(text(&api.turn(text(&other["id"])).await?["text"]).starts_with("denied by the user"));

    let elsewhere = api.ask(&command).await?;
    let approval = format!("/v1/approvals/{}", text(&pending(&api).await?[0]["id"]));
    assert_eq!(
        api.post(&format!("/v1/turns/{}/cancel", text(&elsewhere["id"])), json!({})).await?["status"],
        "cancelled"
    );
    assert_eq!(
        api.request(Method::POST, &approval).json(&json!({"decision": "approve"})).send().await?.status(),
        409
    );
    assert_eq!((runs(api.workspace()), pending(&api).await?.len()), (3, 0));
    world.finish()
}

#[tokio::test]
async fn an_approval_that_nobody_answers_becomes_a_denial() -> Result<()> {
    let world = World::new()?;
    let api = world
        .coordinator()
        .config(allowlist())
        .config(json!({"calls": {"approval_timeout": 1}}))
        .start()
        .await?;
    let call = format!("/v1/calls/{}", text(&api.run(ASKS).await?["call_id"]));
    let turn =
        format!("/v1/turns/{}", api.send(&api.conversation(json!({})).await?, &format!("!{ASKS}")).await?);
    for path in [call, turn] {
        until("a denial", async || {
            Ok(text(&api.get(&path).await?["text"]).contains("calls.approval_timeout"))
        })
        .await?;
    }
    assert_eq!(runs(api.workspace()), 0);
    world.finish()
}

#[tokio::test]
async fn a_fan_out_asks_once_and_does_not_repeat_where_it_already_ran() -> Result<()> {
    let world = World::new()?;
    let api = world.coordinator().config(allowlist()).start().await?;
    let free = world.executor("free").join(&api).await?;
    for (decision, ok, ran_locally) in [("deny", false, 0), ("approve", true, 1)] {
        let reply = api
            .request(Method::POST, "/v1/tools/bash")
            .json(&json!({"arguments": {"command": ASKS, "all": true}}));
        let reply = reply.send().await?;
        assert_eq!(reply.status(), 202);
        let call = reply.json::<Value>().await?;
        assert_eq!(decide(&api, json!({"decision": decision})).await?["id"], call["approval_id"]);
        let result = api.get(&format!("/v1/calls/{}?wait=60", text(&call["call_id"]))).await?;
        assert!(result["ok"] == ok && text(&result["text"]).contains("[free: ok]"), "{result}");
        assert_eq!((runs(api.workspace()), runs(free.workspace())), (ran_locally, 1 + ran_locally));
    }
    world.finish()
}
