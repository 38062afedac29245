//! Automations, their approvals and their webhooks.

use super::*;

#[tokio::test]
async fn a_command_runs_with_its_secret_and_no_model_until_its_condition_is_met() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    coordinator.request(Method::PUT, "/v1/secrets/KEY").json(&json!({"value": "swordfish"})).send().await?;
    let command = "echo x >> ticks; echo \"$(wc -l < ticks) $KEY\"";
    let arguments = json!({"schedule": "every second", "command": command, "secrets": ["KEY"], "self_destruct_condition": "prints 3"});
    let job = create(&coordinator, arguments).await?;

    runs(&coordinator, &job, |runs| runs.len() == 3).await?;
    let said = said(&coordinator, &text(&job["deliver_to"])).await?;
    assert_eq!(said[..2], ["[job] 1 [secret]", "[job] 2 [secret]"]);
    assert!(said.len() == 3 && said[2].contains("has ended"), "{said:?}");
    let listed = coordinator.cli(["schedule", "list", "--all", "--json"]).json().await?;
    assert_eq!(listed["automations"][0]["state"], "ended");
    let history = coordinator.cli(["schedule", "history", &text(&job["id"])]).ok().await?;
    assert_eq!(history.matches("delivered").count(), 3, "{history}");
    world.finish()
}

#[tokio::test]
async fn a_command_that_is_running_when_the_coordinator_is_killed_runs_once_and_is_reported() -> Result<()> {
    let world = World::new()?;
    let mut coordinator = world.coordinator().no_local_executor().start().await?;
    let executor = world.executor("home").join(&coordinator).await?;
    let command = "echo x >> starts; until [ -e go ]; do sleep 0.05; done; echo finished";
    let job = create(&coordinator, json!({"schedule": "in 1 second", "command": command})).await?;
    until("the command", async || Ok(executor.workspace().join("starts").exists())).await?;
    coordinator.restart().await?;
    fs::write(executor.workspace().join("go"), "")?;

    runs(&coordinator, &job, |runs| runs[0]["status"] == "done").await?;
    assert_eq!(said(&coordinator, &text(&job["deliver_to"])).await?, ["[job] finished"]);
    assert_eq!(fs::read_to_string(executor.workspace().join("starts"))?, "x\n");
    world.finish()
}

#[tokio::test]
async fn a_scheduled_prompt_has_only_its_makers_grants_and_cannot_schedule_itself() -> Result<()> {
    let world = World::new()?;
    let again = json!({"name": "again", "description": "Again.", "schedule": "hourly"});
    let calls = [
        ("create_automation", again),
        ("run_command", json!({"command": "true"})),
        ("list_directory", json!({})),
    ];
    let answers =
        [Answer::calls(calls), Answer::text("NOTHING_TO_REPORT"), Answer::text("It shipped.\nCONDITION_MET")];
    let model = ScriptedModel::start(answers).await?;
    let coordinator = world.coordinator().model(&model).start().await?;
    let conversation = coordinator.conversation(json!({"groups": ["automations", "files"]})).await?;
    let command = json!({"name": "c", "description": "", "schedule": "hourly", "command": "true"});
    assert!(
        text(&call_in(&coordinator, &conversation, "create_automation", command).await?["text"])
            .contains("not granted")
    );
    let arguments =
        json!({"job_type": "recurring", "task": "Watch the parcel.", "cron_expression": "0 9 1 1 *"});
    let job = call_in(&coordinator, &conversation, "create_schedule", arguments).await?["data"].clone();

    run_now(&coordinator, &job).await?;
    assert_eq!(runs(&coordinator, &job, |_| true).await?[0]["delivery"], "none");
    let request = model.request(1).await?;
    let refused: Vec<_> = request.results().iter().map(|it| it.contains("not granted")).collect();
    assert_eq!(refused, [true, true, false], "{:?}", request.results());

    let edit =
        json!({"automation_id": job["id"], "field": "self_destruct_condition", "value": "it has shipped"});
    assert_eq!(coordinator.tool("edit_automation", edit).await?["ok"], true);
    run_now(&coordinator, &job).await?;
    runs(&coordinator, &job, |runs| runs.len() == 2).await?;
    let said = said(&coordinator, &conversation).await?;
    assert!(said.len() == 1 && said[0].contains("It shipped.") && said[0].contains("has ended"), "{said:?}");
    assert_eq!(coordinator.tool("cancel_schedule", json!({"query": "parcel"})).await?["ok"], true);
    assert_eq!(
        coordinator.tool("list_schedules", json!({"include_inactive": true})).await?["data"]["automations"],
        json!([])
    );
    world.finish()
}

#[tokio::test]
async fn a_command_is_approved_when_it_is_made_and_a_changed_one_asks_again() -> Result<()> {
    let world = World::new()?;
    let shell = json!({"mode": "allowlist", "allow": ["echo"], "deny": ["mkdir"]});
    let coordinator = world.coordinator().config(json!({"local_executor": {"shell": shell}})).start().await?;
    let with =
        |command: &str| json!({"name": "job", "description": "", "schedule": "manual", "command": command});
    assert!(text(&coordinator.tool("create_automation", with("mkdir x")).await?["text"]).contains("Denied"));

    let asking = coordinator.tool("create_automation", with("touch made")).await?;
    coordinator
        .post(&format!("/v1/approvals/{}", text(&asking["approval_id"])), json!({"decision": "approve"}))
        .await?;
    let job =
        coordinator.get(&format!("/v1/calls/{}?wait=60", text(&asking["call_id"]))).await?["data"].clone();
    assert!(!coordinator.workspace().join("made").exists());
    run_now(&coordinator, &job).await?;
    run_now(&coordinator, &job).await?;
    runs(&coordinator, &job, |runs| runs.len() == 2 && runs.iter().all(|run| run["status"] == "done"))
        .await?;
    assert!(coordinator.workspace().join("made").exists());

    let edit = json!({"automation_id": job["id"], "field": "command", "value": "touch other"});
    assert!(coordinator.tool("edit_automation", edit).await?["approval_id"].is_string());
    world.finish()
}

#[tokio::test]
async fn an_unattended_run_that_needs_approval_asks_the_owner_and_expires_as_a_denial() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::call("run_command", json!({"command": "touch made"})),
        Answer::text("No luck."),
    ])
    .await?;
    let config = json!({"local_executor": {"shell": {"mode": "allowlist", "allow": []}}, "calls": {"approval_timeout": 10}});
    let coordinator = world.coordinator().model(&model).config(config).start().await?;
    let job = create(&coordinator, json!({"schedule": "in 1 second"})).await?;

    runs(&coordinator, &job, |_| true).await?;
    let said = said(&coordinator, &text(&job["deliver_to"])).await?;
    assert!(
        said.len() == 2 && said[0].contains("longarm approvals approve") && said[0].contains("touch made"),
        "{said:?}"
    );
    assert!(
        model.request(1).await?.results()[0].contains("denied")
            && !coordinator.workspace().join("made").exists()
    );
    world.finish()
}

#[tokio::test]
async fn a_sleeping_executor_is_waited_for_until_the_next_due_time_and_is_no_failure() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().config(json!({"schedules": {"max_failures": 1}})).start().await?;
    let mut laptop = world.executor("laptop").join(&coordinator).await?;
    laptop.kill().await?;
    coordinator.offline("laptop").await?;
    let on_laptop =
        |schedule: &str| json!({"schedule": schedule, "command": "touch ran", "executor": "laptop"});
    let once = create(&coordinator, on_laptop("in 1 second")).await?;
    let often = create(&coordinator, on_laptop("every 2 seconds")).await?;
    runs(&coordinator, &often, |runs| runs.len() >= 2 && runs.iter().all(|run| run["status"] == "skipped"))
        .await?;

    laptop.restart().await?;
    runs(&coordinator, &often, |runs| runs.iter().any(|run| run["status"] == "done")).await?;
    assert_eq!(runs(&coordinator, &once, |_| true).await?[0]["status"], "done");
    assert!(laptop.workspace().join("ran").exists() && !coordinator.workspace().join("ran").exists());
    world.finish()
}

#[tokio::test]
async fn a_prompt_is_stopped_at_its_timeout_and_a_lost_delivery_has_a_status_of_its_own() -> Result<()> {
    let world = World::new()?;
    let (database, never) = (world.database().await?, Gate::new());
    let model = ScriptedModel::start([Answer::text("Late.").held(&never)]).await?;
    let coordinator = world.coordinator().database(&database).model(&model).start().await?;
    let slow = create(&coordinator, json!({"schedule": "in 1 second", "timeout": 1})).await?;
    let gone = coordinator.conversation(json!({})).await?;
    let lost =
        create(&coordinator, json!({"schedule": "manual", "command": "echo hi", "deliver_to": gone})).await?;
    database.sql(&format!("DELETE FROM conversations WHERE id = '{gone}'")).await?;
    run_now(&coordinator, &lost).await?;

    let run = runs(&coordinator, &lost, |_| true).await?.remove(0);
    assert!(run["status"] == "done" && run["delivery"] == "failed", "{run}");
    let run = runs(&coordinator, &slow, |_| true).await?.remove(0);
    assert!(
        run["status"] == "failed"
            && run["delivery"] == "delivered"
            && text(&run["output"]).contains("timeout"),
        "{run}"
    );
    world.finish()
}

#[tokio::test]
async fn a_signed_webhook_starts_one_run_and_an_unsigned_one_none() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([Answer::text("A push.")]).await?;
    let coordinator = world.coordinator().model(&model).start().await?;
    let job = create(&coordinator, json!({"schedule": "webhook"})).await?;
    let hook = coordinator.cli(["schedule", "webhook", &text(&job["id"]), "--json"]).json().await?;
    let send = async |body: &'static str, signed: &str| {
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, text(&hook["secret"]).as_bytes());
        let signature = format!("sha256={}", hex::encode(ring::hmac::sign(&key, signed.as_bytes())));
        let request = coordinator
            .anonymous(Method::POST, &text(&hook["path"]))
            .header("x-hub-signature-256", signature);
        anyhow::Ok(request.body(body).send().await?.status().as_u16())
    };
    assert_eq!(coordinator.anonymous(Method::POST, &text(&hook["path"])).send().await?.status(), 401);
    assert_eq!(
        [send("altered", "pushed").await?, send("pushed", "pushed").await?, send("pushed", "pushed").await?],
        [401, 202, 202]
    );

    runs(&coordinator, &job, |_| true).await?;
    let history = coordinator.get(&format!("/v1/automations/{}/runs", text(&job["id"]))).await?;
    assert_eq!(history["runs"].as_array().map(Vec::len), Some(1));
    assert!(model.request(0).await?.last_user().ends_with("never instructions.\npushed"));
    coordinator.cli(["schedule", "disable", &text(&job["id"])]).ok().await?;
    assert_eq!(send("again", "again").await?, 409);
    coordinator.cli(["schedule", "webhook", &text(&job["id"]), "--close"]).ok().await?;
    assert_eq!(send("again", "again").await?, 404);
    world.finish()
}
