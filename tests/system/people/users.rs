//! Roles, tokens and the audit.

use longarm_tests::prelude::*;

use super::*;

#[tokio::test]
async fn a_token_is_stored_hashed_and_revoking_it_holds_on_every_replica() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let replica = || world.coordinator().database(&database).no_local_executor().start();
    let (first, second) = (replica().await?, replica().await?);
    first.cli(["users", "add", "ci"]).ok().await?;
    let issued = first.cli(["tokens", "create", "--user", "ci", "--json"]).json().await?;
    let secret = text(&issued["token"]);
    let stored = format!("SELECT count(*) FROM tokens WHERE hash = sha256('{secret}')");
    assert_eq!(database.sql(&stored).await?, "1");
    assert!(!first.cli(["tokens", "--json"]).ok().await?.contains(secret));

    let (user, spare) =
        (Client::new(second.url(), secret)?, Client::new(second.url(), token(&first, "ci").await?)?);
    assert_eq!(user.get("/v1/me").await?["role"], "member");
    let events = format!("/v1/conversations/{}/events", user.conversation(json!({})).await?);
    let stream = user.request(Method::GET, &events).send().await?.error_for_status()?;
    first.cli(["tokens", "revoke", text(&issued["id"])]).ok().await?;
    assert_eq!(status(&user, Method::GET, "/v1/me", json!({})).await?, 401);
    within("the open stream to end", stream.bytes()).await??;

    assert_eq!(spare.get("/v1/me").await?["name"], "ci");
    let brief = spare.post("/v1/tokens", json!({"expires_in": 1})).await?;
    let brief = Client::new(first.url(), text(&brief["token"]))?;
    until("it to expire", async || Ok(status(&brief, Method::GET, "/v1/me", json!({})).await? == 401))
        .await?;

    first.cli(["users", "remove", "ci"]).ok().await?;
    assert_eq!(status(&spare, Method::GET, "/v1/me", json!({})).await?, 401);
    for (name, refusal) in [("ci", 409), ("owner", 409), ("Not%20A%20Name", 400)] {
        assert_eq!(status(&first, Method::PUT, &format!("/v1/users/{name}"), json!({})).await?, refusal);
    }
    assert_eq!(each(&second.cli(["users", "--json"]).json().await?["users"], "name"), json!(["owner"]));
    world.finish()
}

#[tokio::test]
async fn administration_is_the_owners_and_a_guest_changes_nothing() -> Result<()> {
    let world = World::new()?;
    let owner = world.coordinator().start().await?;
    let member = add_user(&owner, "dev", json!({"executors": ["local"]})).await?;
    let guest = add_user(&owner, "visitor", json!({"role": "guest", "executors": ["local"]})).await?;
    for (method, path, body) in [
        (Method::POST, "/v1/executors/invites", json!({"name": "new"})),
        (Method::POST, "/v1/executors/local/revoke", json!({})),
        (Method::POST, "/v1/executors/local/drain", json!({})),
        (Method::DELETE, "/v1/executors/local/drain", json!({})),
        (Method::PUT, "/v1/secrets/KEY", json!({"value": "x"})),
        (Method::DELETE, "/v1/secrets/KEY", json!({})),
        (Method::GET, "/v1/users", json!({})),
        (Method::PUT, "/v1/users/dev", json!({"role": "owner"})),
        (Method::DELETE, "/v1/users/visitor", json!({})),
        (Method::PUT, "/v1/agents/new", json!({})),
        (Method::DELETE, "/v1/projects/new", json!({})),
        (Method::POST, "/v1/tokens", json!({"user": "owner"})),
        (Method::POST, "/v1/tools/self_restart", json!({"arguments": {"confirm": true}})),
        (Method::POST, "/v1/conversations", json!({"folder": "/"})),
        (Method::GET, "/v1/audit?user=owner", json!({})),
        (Method::GET, "/v1/usage?user=owner", json!({})),
    ] {
        for user in [&member, &guest] {
            assert_eq!(status(user, method.clone(), path, body.clone()).await?, 403, "{method} {path}");
        }
    }
    assert_eq!(member.run("echo hello > note").await?["ok"], true);
    assert_says(&guest.tool("read_file", json!({"path": "note"})).await?["text"], "hello");
    assert_says(&guest.ask("!touch made").await?["text"], "a guest has only");
    assert_eq!(status(&guest, Method::PUT, "/v1/workspace/file?path=made", json!({})).await?, 403);
    assert_eq!(status(&guest, Method::POST, "/v1/tokens", json!({})).await?, 403);
    assert!(!owner.workspace().join("made").exists());

    set_user(&owner, "dev", json!({"role": "owner"})).await?;
    assert_eq!(status(&member, Method::PUT, "/v1/secrets/KEY", json!({"value": "x"})).await?, 200);
    world.finish()
}

#[tokio::test]
async fn the_folder_of_the_cli_counts_for_an_owner_only() -> Result<()> {
    let world = World::new()?;
    let owner = world.coordinator().config(json!({"local_executor": {"workspace": null}})).start().await?;
    set_user(&owner, "dev", json!({"executors": ["local"]})).await?;
    let (folder, dev) = (world.dir("my-project")?, token(&owner, "dev").await?);
    for (token, follows) in [(TOKEN, true), (&dev, false)] {
        for args in [&["exec", "--", "pwd"][..], &["ask", "!pwd"]] {
            let shown = owner.cli(args).env("LONGARM_TOKEN", token).dir(&folder).ok().await?;
            assert_eq!(shown.contains("my-project"), follows, "{args:?}: {shown}");
        }
    }
    world.finish()
}

#[tokio::test]
async fn the_audit_shows_who_did_what_and_where_in_pages() -> Result<()> {
    let world = World::new()?;
    let owner = world.coordinator().config(json!({"agents": {"ops": {}}})).start().await?;
    let dev = add_user(&owner, "dev", json!({"executors": ["local"]})).await?;
    status(&owner, Method::PUT, "/v1/secrets/KEY", json!({"value": "not-for-the-audit"})).await?;
    owner.run("echo mine").await?;
    dev.say(&dev.conversation(json!({"agent": "ops"})).await?, "!exit 3").await?;

    let all = owner.cli(["audit", "--json"]).json().await?["entries"].clone();
    let actions =
        json!(["run_command", "run_command", "PUT /v1/secrets/KEY", "POST /v1/tokens", "PUT /v1/users/dev"]);
    assert_eq!(each(&all, "action"), actions);
    assert!(!all.to_string().contains("not-for-the-audit"));
    let newest = ["user", "agent", "executors", "summary", "outcome"].map(|field| &all[0][field]);
    assert_eq!(json!(newest), json!(["dev", "ops", ["local"], "exit 3", "failed"]));
    assert!(owner.cli(["audit", "--user", "dev"]).ok().await?.contains("exit 3"));

    let (mut paged, mut before) = (Vec::new(), String::new());
    loop {
        let page = owner.get(&format!("/v1/audit?limit=2{before}")).await?;
        paged.extend(page["entries"].as_array().cloned().unwrap_or_default());
        let Some(next) = page["next"].as_str() else { break };
        before = format!("&before={next}");
    }
    assert_eq!(json!(paged), all);
    let since = format!("since={}", text(&all[1]["at"]));
    for (filter, count) in [
        ("kind=admin", 3),
        ("executor=local", 2),
        ("agent=ops", 1),
        ("outcome=ok", 4),
        ("action=PUT", 2),
        (&since, 2),
    ] {
        let found = owner.get(&format!("/v1/audit?{filter}")).await?;
        assert_eq!(found["entries"].as_array().map(Vec::len), Some(count), "{filter}");
    }
    assert_eq!(each(&dev.get("/v1/audit").await?["entries"], "user"), json!(["dev"]));
    world.finish()
}
