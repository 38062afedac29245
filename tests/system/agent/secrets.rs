//! Stored secrets, from the API to a command and back.

use longarm_tests::prelude::*;
use reqwest::Method;

use super::text;

const VALUE: &str = "tok-5f1c9a7e3b";

#[tokio::test]
async fn a_secret_reaches_only_its_command_and_no_model_event_or_log() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::call("bash", json!({"command": "echo $TOKEN | tee copy", "secrets": ["TOKEN"]})),
        Answer::calls([
            ("bash", json!({"command": "echo \"[$TOKEN]\"; head -c 5 copy; sleep 0.2; tail -c +6 copy"})),
            ("read_file", json!({"path": "copy"})),
            ("bash", json!({"command": "touch ran", "secrets": ["OTHER"]})),
        ]),
        Answer::text("done"),
    ])
    .await?;
    let api = world.coordinator().model(&model).start().await?;
    api.request(Method::PUT, "/v1/secrets/TOKEN")
        .json(&json!({"value": VALUE}))
        .send()
        .await?
        .error_for_status()?;
    let conversation = api.conversation(json!({})).await?;
    let mut events = api.events(&conversation, None).await?;
    api.say(&conversation, "go").await?;

    assert_eq!(std::fs::read_to_string(api.workspace().join("copy"))?.trim(), VALUE);
    let last = model.requests().pop().unwrap();
    let results = last.results();
    assert!(
        results[..3].iter().all(|result| result.contains("[secret]")) && results[1].contains("[]"),
        "{results:?}"
    );
    assert!(results[3].contains("no secret \"OTHER\"") && !api.workspace().join("ran").exists());

    let events = events.through(|event| event.name == "turn_ended").await?;
    let previews: String =
        events.iter().filter(|it| it.name == "output").map(|it| text(&it.data["text"])).collect();
    let listed = api.get("/v1/secrets").await?;
    for shown in
        [last.body.to_string(), format!("{events:?}"), previews, listed.to_string(), api.process().log()]
    {
        assert!(!shown.contains(VALUE), "{shown}");
    }
    world.finish()
}

#[tokio::test]
async fn a_fan_out_that_is_denied_on_one_executor_shows_no_secret_from_another() -> Result<()> {
    let world = World::new()?;
    let everywhere = Answer::call("bash", json!({"command": "hostname; cat copy", "all": true}));
    let model = ScriptedModel::start([everywhere, Answer::text("done")]).await?;
    let strict = json!({"local_executor": {"shell": {"mode": "allowlist"}}});
    let api = world.coordinator().model(&model).config(strict).start().await?;
    let free = world.executor("free").join(&api).await?;
    std::fs::write(free.workspace().join("copy"), VALUE)?;
    api.cli(["secrets", "set", "TOKEN"]).stdin(VALUE).ok().await?;

    assert_eq!(api.ask("go").await?["status"], "waiting");
    let approvals = api.get("/v1/approvals").await?;
    let approval = text(&approvals["approvals"][0]["id"]);
    api.post(&format!("/v1/approvals/{approval}"), json!({"decision": "deny"})).await?;
    let shown = model.request(1).await?.body.to_string();
    assert!(shown.contains("[secret]") && !shown.contains(VALUE), "{shown}");
    world.finish()
}
