//! The heartbeat and autonomous wake.

use std::fs;

use longarm_tests::prelude::*;

use crate::schedules::{runs, said, text};

async fn the_only_automation(client: &Client) -> Result<Value> {
    Ok(client.get("/v1/automations").await?["automations"][0].clone())
}

fn skipped_for(runs: &[Value], why: &str) -> bool {
    runs.iter().any(|run| run["status"] == "skipped" && text(&run["output"]).contains(why))
}

#[tokio::test]
async fn both_are_off_by_default() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let status = coordinator.tool("self_status", json!({})).await?["data"].clone();
    assert!(status["heartbeat"]["enabled"] == false && status["wake"]["enabled"] == false, "{status}");
    assert_eq!(status["scheduler"], json!({"automations": 0, "reminders": 0, "running": 0, "next": null}));
    assert_eq!(coordinator.tool("end_wake_session", json!({})).await?["ok"], false);
    world.finish()
}

#[tokio::test]
async fn a_heartbeat_asks_no_model_with_nothing_to_do_speaks_only_news_and_keeps_to_its_cap() -> Result<()> {
    let world = World::new()?;
    let model =
        ScriptedModel::start(["HEARTBEAT_OK", "The disk is full.", "The disk is full."].map(Answer::text))
            .await?;
    let config =
        json!({"heartbeat": {"enabled": true, "every": 1, "active_hours": "00:00-24:00", "max_per_day": 3}});
    let coordinator = world.coordinator().model(&model).config(config).start().await?;
    let heartbeat = the_only_automation(&coordinator).await?;
    fs::write(coordinator.workspace().join("HEARTBEAT.md"), "# Heartbeat\n- [ ]\n")?;
    runs(&coordinator, &heartbeat, |runs| runs.len() >= 3 && skipped_for(runs, "nothing to do")).await?;
    assert!(model.requests().is_empty());

    fs::write(coordinator.workspace().join("HEARTBEAT.md"), "# Heartbeat\n- [ ] check the disk\n")?;
    runs(&coordinator, &heartbeat, |runs| skipped_for(runs, "max_per_day")).await?;
    assert!(model.requests().len() == 3 && model.request(0).await?.last_user().contains("check the disk"));
    assert_eq!(said(&coordinator, &text(&heartbeat["deliver_to"])).await?, ["The disk is full."]);
    assert_eq!(coordinator.tool("self_status", json!({})).await?["data"]["heartbeat"]["enabled"], true);
    world.finish()
}

#[tokio::test]
async fn a_wake_session_runs_rounds_until_it_ends_itself_or_meets_a_limit() -> Result<()> {
    let world = World::new()?;
    let quiet = || Answer::text("NOTHING_TO_REPORT");
    let ends_itself = [Answer::text("Tidied."), Answer::call("end_wake_session", json!({"reason": "done"}))];
    let chatty = [Answer::text("One."), Answer::text("Two.")];
    let model =
        ScriptedModel::start(ends_itself.into_iter().chain(chatty).chain([quiet(), quiet(), quiet()]))
            .await?;
    let wake = json!({"enabled": true, "every": 1, "active_hours": "00:00-24:00", "min_gap": 3, "max_per_hour": 3, "max_rounds": 3});
    let coordinator = world.coordinator().model(&model).config(json!({ "wake": wake })).start().await?;
    let wake = the_only_automation(&coordinator).await?;

    let runs = runs(&coordinator, &wake, |runs| skipped_for(runs, "max_per_hour")).await?;
    let sessions: Vec<_> =
        runs.iter().filter(|run| run["status"] == "done").map(|run| text(&run["output"])).collect();
    let endings = ["end_wake_session", "max_messages", "max_rounds"];
    assert!(
        sessions.len() == 3 && sessions.iter().zip(endings).all(|(it, ending)| it.contains(ending)),
        "{sessions:?}"
    );
    assert!(skipped_for(&runs, "min_gap") && model.requests().len() == 7);
    assert_eq!(said(&coordinator, &text(&wake["deliver_to"])).await?, ["Tidied.", "One.", "Two."]);
    world.finish()
}
