//! An installation with something of everything, and the check that it is all still there.
//!
//! [`check`] also runs on what earlier releases recorded, so it may ask only for what their `content` names.

use ring::hmac;

use super::*;

/// Rows for the tables that hold them only for a moment, or only with an outside service.
const OTHER_ROWS: &str = r"
    CREATE TEMPORARY VIEW one AS SELECT id, conversation, turn FROM calls WHERE turn IS NOT NULL ORDER BY id LIMIT 1;
    INSERT INTO workspace_notices (conversation, target, reason) SELECT conversation, 'pool=gone', 'It was replaced' FROM one;
    INSERT INTO executors (name, revoked_at) VALUES ('revoked', now());
    INSERT INTO workspaces (conversation, executor, targets, private, incarnation)
        SELECT conversation, 'revoked', '{pool=old}', false, 'gone' FROM one;
    INSERT INTO drains (executor) VALUES ('revoked');
    INSERT INTO last_restart (call) SELECT id FROM one;
    INSERT INTO recoveries (conversation) SELECT conversation FROM one;
    INSERT INTO skill_limits SELECT conversation, 'installed', '{run_command}', 'hash' FROM one;
    INSERT INTO caller_calls SELECT id, '{}', now(), '{}' FROM one;
    INSERT INTO message_images SELECT conversation, id, '[]' FROM one;
    INSERT INTO mcp_servers (key, trouble) VALUES ('key', E'a tab\t, a line\n and a \\.');
    INSERT INTO mcp_logins (key) VALUES ('key');
    INSERT INTO mcp_questions (call, replica, after, result) SELECT id, id, 0, '{}' FROM one;
    INSERT INTO mcp_calls (id, work, fingerprint, settled) SELECT id, id, id, true FROM one;
    INSERT INTO voices VALUES ('owner', 'piper', 'en_GB-alba-medium');
    INSERT INTO chat_lines (id, chat, sender, text) SELECT gen_random_uuid(), id, 'Owner', 'Hello' FROM chats;
    INSERT INTO chat_uploads (id, platform, conversation, name, size, awaited, expires_at)
        SELECT id, 'discord', conversation, 'late.txt', 0, false, now() FROM one;
    INSERT INTO restores VALUES (gen_random_uuid(), '2020-01-01', '2020-01-02')";

const SKILL: &str = "---\nname: installed\ndescription: A skill in the database.\n---\nDo.\n";
const MESSAGE: &str = "Grüße, 世界 \\N \t a NUL \0 and \\.";

/// Needs the careful model and an executor named `home`. Returns what [`check`] needs.
pub async fn fill(api: &Coordinator) -> Result<Value> {
    let conversation = api.conversation(json!({"executor": "home"})).await?;
    api.say(&conversation, MESSAGE).await?;
    let turn = api.say(&conversation, "run echo kept > note.txt; echo written").await?;
    put(api, "/v1/secrets/DEPLOY_KEY", json!({"value": "the-first-value"})).await?;
    put(api, "/v1/memory/knowledge/Keys", json!({"markdown": "The spare key is under the geranium."}))
        .await?;
    put(
        api,
        "/v1/custom-tools/greet",
        json!({"description": "Greets.", "command": "echo greeted", "executor": "home"}),
    )
    .await?;
    put(api, "/v1/agents/reviewer", json!({"description": "Reviews."})).await?;
    api.cli(["users", "add", "dev"]).ok().await?;
    let token = api.cli(["tokens", "create", "--user", "dev"]).ok().await?;
    let job =
        json!({"name": "weekly", "description": "A job.", "schedule": "every 7 days", "command": "true"});
    let job = tool(api, "create_automation", job).await?;
    let webhook = api.post(&format!("/v1/automations/{}/webhook", text(&job["id"])), json!({})).await?;
    Ok(json!({
        "conversation": conversation, "turn": turn["id"], "token": token.trim(), "automation": job["id"], "webhook": webhook,
    }))
}

/// Gives a row to every table that [`fill`] leaves empty. It needs a chat that has been written in.
pub async fn fill_the_rest(
    world: &World,
    api: &Coordinator,
    database: &Database,
    content: &Value,
) -> Result<()> {
    let skill = world.write("work/installed/SKILL.md", SKILL)?;
    api.cli(["skills", "add"]).arg(skill.parent().context("no folder")?).ok().await?;
    api.cli(["pair", "--user", "dev"]).ok().await?;
    api.cli(["rotate", "ca"]).ok().await?;
    tool(api, "todo_add", json!({"text": "Buy milk"})).await?;
    tool(api, "send_file", json!({"path": "note.txt", "executor": "home"})).await?;
    tool(api, "run_automation_now", json!({"automation_id": content["automation"]})).await?;
    crate::schedules::runs(api, &json!({"id": content["automation"]}), |_| true).await?;
    api.post(
        "/v1/chat/completions",
        json!({"model": "longarm", "messages": [{"role": "user", "content": "Hi"}]}),
    )
    .await?;
    let compacted = api.conversation(json!({})).await?;
    for said in ["Something to summarise.", "And more.", "/compact"] {
        api.say(&compacted, said).await?;
    }
    // A search first takes in what has been said.
    api.get("/v1/memory/search?query=geranium").await?;
    let embedded =
        "SELECT EXISTS (SELECT FROM episode_claims) AND bool_and(embedding IS NOT NULL) FROM passage_vectors";
    until("memory to be indexed", async || Ok(database.sql(embedded).await? == "t")).await?;
    database.sql(OTHER_ROWS).await.map(drop)
}

pub async fn check(api: &Client, content: &Value) -> Result<()> {
    api.online("home").await?;
    let conversation = text(&content["conversation"]);
    let transcript = api.get(&format!("/v1/conversations/{conversation}")).await?;
    ensure!(transcript["messages"][0]["text"] == MESSAGE, "{transcript}");
    let turn = api.turn(text(&content["turn"])).await?;
    ensure!(turn["status"] == "done" && text(&turn["text"]).contains("written"), "{turn}");
    // The whole journal is read, and new rows follow the old ones.
    let turn = api.say(conversation, "run echo again").await?;
    let transcript = api.get(&format!("/v1/conversations/{conversation}")).await?;
    ensure!(text(&turn["text"]).contains("again"), "{turn}");
    ensure!(
        items(&transcript["messages"]).last().is_some_and(|it| it["text"] == turn["text"]),
        "{transcript}"
    );

    let found = api.get("/v1/memory/search?query=geranium").await?;
    ensure!(found["hits"].to_string().contains("The spare key is under"), "{found}");
    ensure!(secret_is(api, "the-first-value").await?, "the secret did not open");
    ensure!(
        text(&api.tool("greet", json!({})).await?["text"]).contains("greeted"),
        "the custom tool is gone"
    );
    ensure!(api.get("/v1/agents").await?.to_string().contains("reviewer"), "the agent is gone");
    Client::new(api.url(), text(&content["token"]))?.get("/v1/tools").await?;

    let (webhook, body) = (&content["webhook"], uuid::Uuid::now_v7().to_string());
    let signature =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, text(&webhook["secret"]).as_bytes()), body.as_bytes());
    let hook = api.anonymous(Method::POST, text(&webhook["path"]));
    let hook = hook.header("x-hub-signature-256", format!("sha256={}", hex::encode(signature))).body(body);
    let run = hook.send().await?.error_for_status()?.json::<Value>().await?["run_id"].take();
    let is_done = |runs: &[Value]| runs.iter().any(|it| it["id"] == run && it["status"] == "done");
    crate::schedules::runs(api, &json!({"id": content["automation"]}), is_done).await.map(drop)
}
