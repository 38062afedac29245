//! What the HTTP server does when it is full, and a transcript's pages.

use longarm_tests::prelude::*;

#[tokio::test]
async fn streams_count_against_the_cap_on_connections_and_probes_still_answer() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| Answer::text(request.last_user().to_uppercase())).await?;
    let builder = world.coordinator().model(&model).no_local_executor();
    let api = builder.config(json!({"listen": {"max_connections": 8}})).start().await?;
    let id = api.conversation(json!({})).await?;
    for text in ["one", "two"] {
        api.say(&id, text).await?;
    }
    let path = format!("/v1/conversations/{id}?limit=3");
    let (forwards, last) = (api.get(&path).await?, api.get(&format!("{path}&newest=true")).await?);
    let first = api.get(&format!("{path}&newest=true&after={}", last["next"])).await?;
    assert_eq!(
        (&last["messages"][1], &last["messages"][2]),
        (&forwards["messages"][2], &forwards["messages"][1])
    );
    assert_eq!((&first["messages"], &first["next"]), (&json!([forwards["messages"][0]]), &Value::Null));

    let (mut streams, events) = (Vec::new(), format!("/v1/conversations/{id}/events"));
    let refusal = loop {
        match api.request(Method::GET, &events).send().await? {
            stream if stream.status() == StatusCode::OK && streams.len() < 8 => streams.push(stream),
            other => break other,
        }
    };
    assert_eq!(refusal.status(), StatusCode::TOO_MANY_REQUESTS);
    assert!(refusal.text().await?.contains("listen.max_connections") && !streams.is_empty());
    assert!(api.is_ready().await);

    drop(streams);
    until("a request to be served", async || Ok(api.get("/v1/status").await.is_ok())).await?;
    world.finish()
}
