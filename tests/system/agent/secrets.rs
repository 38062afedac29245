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
