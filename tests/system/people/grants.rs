//! Executors and secrets, granted by user and by agent.

use longarm_tests::prelude::*;

use super::*;

#[tokio::test]
async fn every_way_to_an_executor_keeps_to_the_grants() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| match request.last_results().first() {
        Some(result) => Answer::text(*result),
        None => Answer::call("bash", json!({"command": "touch by-sub-agent"})),
    })
    .await?;
    let config = json!({"agents": {"boxed": {"executors": ["box"]}, "homely": {"executors": ["local"]}}});
    let owner = world.coordinator().model(&model).config(config).start().await?;
    let sandbox = world.executor("box").join(&owner).await?;
    world.write(owner.workspace().join("AGENTS.md"), "for the owner's eyes")?;
    let dev = add_user(&owner, "dev", json!({})).await?;
    assert_says(&dev.run("true").await?["text"], "no executor is granted");
    assert_eq!(dev.get("/v1/executors").await?["executors"], json!([]));

    owner.cli(["users", "set", "dev", "--executors", "box"]).ok().await?;
    let conversation = dev.conversation(json!({})).await?;
    for aim in [json!({}), json!({"executor": "box"}), json!({"executor": "os=*"}), json!({"all": true})] {
        for conversation in [None, Some(&conversation)] {
            let mut arguments = aim.clone();
            arguments["command"] = json!("touch here");
            let ran = dev
                .post("/v1/tools/bash", json!({"arguments": arguments, "conversation": conversation}))
                .await?;
            assert_eq!((&ran["ok"], &ran["executors"]), (&json!(true), &json!(["box"])), "{ran}");
        }
    }
    for (tool, arguments) in [
        ("bash", json!({"command": "touch here", "executor": "local"})),
        ("bash", json!({"command": "touch here", "executor": "name=local"})),
        ("bash", json!({"command": "touch here", "executor": "local", "all": true})),
        ("transfer_file", json!({"from": "box:here", "to": "local:here"})),
        ("transfer_file", json!({"from": "local:AGENTS.md", "to": "box:copy"})),
        ("delegate_task", json!({"objective": "Go.", "executor": "local"})),
    ] {
        assert_says(&dev.tool(tool, arguments).await?["text"], "is granted to this user and agent");
    }
    assert_eq!(
        status(&dev, Method::GET, "/v1/workspace/file?executor=local&path=AGENTS.md", json!({})).await?,
        403
    );
    assert_eq!(
        each(&dev.tool("list_executors", json!({})).await?["data"]["executors"], "name"),
        json!(["box"])
    );
    assert!(model.requests().iter().all(|request| !request.system.contains("owner's eyes")));

    // An agent's list narrows an owner too, and widens nobody.
    assert_eq!(
        owner.say(&owner.conversation(json!({"agent": "boxed"})).await?, "!touch boxed").await?["status"],
        "done"
    );
    let homely = dev.conversation(json!({"agent": "homely"})).await?;
    assert_says(&dev.say(&homely, "!touch here").await?["text"], "no executor is granted");
    assert!(sandbox.workspace().join("boxed").exists());
    assert_eq!(std::fs::read_dir(owner.workspace())?.count(), 1);

    owner.cli(["users", "set", "dev", "--executors"]).ok().await?;
    assert_says(&dev.say(&conversation, "!true").await?["text"], "no executor is granted");
    world.finish()
}

#[tokio::test]
async fn a_secret_is_the_owners_alone_until_it_is_granted() -> Result<()> {
    let world = World::new()?;
    let owner =
        world.coordinator().config(json!({"agents": {"careful": {"secrets": ["B"]}}})).start().await?;
    let dev = add_user(&owner, "dev", json!({"executors": ["*"]})).await?;
    for name in ["A", "B"] {
        status(&owner, Method::PUT, &format!("/v1/secrets/{name}"), json!({"value": "a-long-value"})).await?;
    }
    let usable = async |client: &Client, agent: Option<&str>| -> Result<String> {
        let (conversation, mut usable) = (client.conversation(json!({"agent": agent})).await?, String::new());
        for name in ["A", "B"] {
            let arguments = json!({"command": format!("test -n \"${name}\""), "secrets": [name]});
            let ran = client
                .post("/v1/tools/bash", json!({"arguments": arguments, "conversation": conversation}))
                .await?;
            usable.extend((ran["ok"] == true).then_some(name));
        }
        Ok(usable)
    };
    assert_eq!(
        [usable(&owner, None).await?, usable(&owner, Some("careful")).await?, usable(&dev, None).await?],
        ["AB", "B", ""]
    );
    owner.cli(["users", "set", "dev", "--secrets", "A"]).ok().await?;
    assert_eq!([usable(&dev, None).await?, usable(&dev, Some("careful")).await?], ["A", ""]);
    assert_eq!(each(&dev.get("/v1/secrets").await?["secrets"], "name"), json!(["A"]));
    world.finish()
}
