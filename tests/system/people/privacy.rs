//! What is one user's is no other's, an owner's included.

use longarm_tests::prelude::*;

use super::*;

#[tokio::test]
async fn nobody_sees_or_touches_what_is_anothers() -> Result<()> {
    let world = World::new()?;
    let owner = world.coordinator().start().await?;
    let first = add_user(&owner, "first", json!({"executors": ["local"]})).await?;
    let second = add_user(&owner, "second", json!({"executors": ["local"]})).await?;
    let id = first.conversation(json!({})).await?;
    let turn = first.say(&id, "!echo private > note").await?;
    let sent = first.tool("send_file", json!({"path": "note"})).await?;
    let (turn, call, file) =
        (text(&turn["id"]), text(&sent["call_id"]), text(&sent["data"]["files"][0]["id"]));
    let requests = [
        (Method::GET, format!("/v1/conversations/{id}"), json!({})),
        (Method::GET, format!("/v1/conversations/{id}/events"), json!({})),
        (Method::GET, format!("/v1/conversations/{id}/files"), json!({})),
        (Method::PUT, format!("/v1/conversations/{id}/uploads/a"), json!({})),
        (Method::GET, format!("/v1/workspace/file?conversation={id}&path=note"), json!({})),
        (Method::GET, format!("/v1/workspace/entries?conversation={id}&path=note"), json!({})),
        (Method::GET, format!("/v1/workspace/checksum?conversation={id}&path=note"), json!({})),
        (Method::GET, format!("/v1/turns/{turn}"), json!({})),
        (Method::POST, format!("/v1/turns/{turn}/cancel"), json!({})),
        (Method::POST, format!("/v1/turns/{turn}/undo"), json!({"dry_run": true})),
        (Method::GET, format!("/v1/calls/{call}"), json!({})),
        (Method::POST, format!("/v1/calls/{call}/cancel"), json!({})),
        (Method::GET, format!("/v1/files/{file}"), json!({})),
        (Method::GET, format!("/v1/files/{file}/about"), json!({})),
        (Method::POST, "/v1/tools/todo_list".into(), json!({"conversation": id})),
        (Method::POST, format!("/v1/conversations/{id}/messages"), json!({"text": "!true"})),
    ];
    for (client, expected) in [(&second, 404), (&*owner, 404), (&first, 200)] {
        for (method, path, body) in &requests {
            assert_eq!(
                status(client, method.clone(), path, body.clone()).await?,
                expected,
                "{method} {path}"
            );
        }
    }
    let tokens = first.get("/v1/tokens").await?["tokens"].clone();
    assert_eq!(each(&tokens, "user"), json!(["first"]));
    assert_eq!(
        status(&second, Method::DELETE, &format!("/v1/tokens/{}", text(&tokens[0]["id"])), json!({})).await?,
        404
    );
    world.finish()
}

#[tokio::test]
async fn keys_lists_processes_and_private_folders_are_each_users_own() -> Result<()> {
    let world = World::new()?;
    let owner =
        world.coordinator().config(json!({"local_executor": {"private_workspaces": true}})).start().await?;
    let member = add_user(&owner, "dev", json!({"executors": ["local"]})).await?;
    let users = [("owner", &*owner), ("dev", &member)];
    let mut processes = Vec::new();
    for (name, client) in users {
        let add = client.request(Method::POST, "/v1/tools/todo_add").header("Idempotency-Key", "same");
        add.json(&json!({"arguments": {"text": name}})).send().await?.error_for_status()?;
        client.run(&format!("touch {name}")).await?;
        let started = client.tool("run_background", json!({"command": "sleep 600"})).await?;
        processes.push(json!({"process_id": started["data"]["process_id"]}));
    }
    for (index, (name, client)) in users.into_iter().enumerate() {
        assert_eq!(each(&client.tool("todo_list", json!({})).await?["data"]["items"], "text"), json!([name]));
        assert_eq!(client.run("ls").await?["data"]["stdout"], format!("{name}\n"));
        for conversation in [None, Some(client.conversation(json!({})).await?)] {
            let kill = json!({"arguments": processes[1 - index], "conversation": conversation});
            assert_eq!(client.post("/v1/tools/kill_process", kill).await?["ok"], false);
        }
        assert_eq!(client.tool("check_process", processes[index].clone()).await?["ok"], true);
    }
    world.finish()
}
