//! Previews and reminders through the real binaries, and what the tests of automations share with them.

mod automations;

use std::{collections::BTreeSet, fs};

use futures_util::{StreamExt, TryStreamExt, stream};
use longarm_tests::prelude::*;
use reqwest::Method;

/// What the assistant has said in a conversation.
pub async fn said(client: &Client, conversation: &str) -> Result<Vec<String>> {
    let page = client.get(&format!("/v1/conversations/{conversation}?limit=1000")).await?;
    let said = page["messages"].as_array().into_iter().flatten().filter(|it| it["role"] == "assistant");
    Ok(said.map(|it| text(&it["text"])).collect())
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// An automation's runs that have nothing left to do, oldest first, once they are as `wanted`.
pub async fn runs(
    client: &Client,
    automation: &Value,
    wanted: impl Fn(&[Value]) -> bool,
) -> Result<Vec<Value>> {
    until_some("an automation's runs", async || {
        let history = client.get(&format!("/v1/automations/{}/runs", text(&automation["id"]))).await?;
        let all = history["runs"].as_array().into_iter().flatten().rev();
        let ended: Vec<_> =
            all.filter(|run| run["ended_at"].is_string() && run["delivery"] != "pending").cloned().collect();
        Ok((!ended.is_empty() && wanted(&ended)).then_some(ended))
    })
    .await
}

async fn create(client: &Client, mut arguments: Value) -> Result<Value> {
    arguments["name"] = "job".into();
    arguments["description"] = arguments.get("description").cloned().unwrap_or("A job.".into());
    let reply = client.tool("create_automation", arguments).await?;
    anyhow::ensure!(reply["ok"] == true, "{reply}");
    Ok(reply["data"].clone())
}

async fn run_now(client: &Client, automation: &Value) -> Result<()> {
    let reply = client.tool("run_automation_now", json!({"automation_id": automation["id"]})).await?;
    anyhow::ensure!(reply["ok"] == true, "{reply}");
    Ok(())
}

async fn call_in(client: &Client, conversation: &str, tool: &str, arguments: Value) -> Result<Value> {
    client
        .post(&format!("/v1/tools/{tool}"), json!({"arguments": arguments, "conversation": conversation}))
        .await
}

#[tokio::test]
async fn a_preview_needs_no_server_and_gives_the_listed_times() -> Result<()> {
    let world = World::new()?;
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../../coordinator/schedule/src/when/cases.json"))?;
    for case in cases {
        let [when, zone, from] = ["when", "timezone", "from"].map(|name| text(&case[name]));
        let count = case["times"].as_array().map_or(1, Vec::len).to_string();
        let arguments =
            ["schedule", "preview", &when, "--timezone", &zone, "--from", &from, "--count", &count, "--json"];
        let output = world.longarm(arguments).env("TZ", "Asia/Tokyo").output().await?;
        match case["refused"] == true {
            true => assert!(
                output.code == Some(1) && output.stdout.is_empty() && output.stderr.lines().count() == 2,
                "{}",
                output.stderr
            ),
            false => {
                assert_eq!(serde_json::from_str::<Value>(&output.stdout)?, json!({"times": case["times"]}))
            }
        }
    }
    world.finish()
}

#[tokio::test]
async fn a_reminder_arrives_with_no_model_and_does_not_come_between_a_question_and_its_answer() -> Result<()>
{
    let world = World::new()?;
    let question = Answer::call("ask_user", json!({"question": "Which tea?"}));
    let model = ScriptedModel::start([question, Answer::text("Green it is."), Answer::text("Yes.")]).await?;
    let builder =
        world.coordinator().model(&model).config(json!({"timezone": "Asia/Kolkata"})).env("TZ", "UTC");
    let coordinator = builder.start().await?;
    let conversation = coordinator.conversation(json!({})).await?;
    assert_eq!(coordinator.say(&conversation, "Make tea.").await?["status"], "waiting");

    let remind = async |message: &str, when: &str| {
        call_in(&coordinator, &conversation, "set_reminder", json!({"message": message, "when": when})).await
    };
    let daily = remind("Stretch.", "every day at 9").await?["data"].clone();
    let times = daily["times"].as_array().cloned().unwrap_or_default();
    assert!(times.len() == 3 && times.iter().all(|at| text(at).ends_with("T09:00:00+05:30")), "{daily}");
    assert_eq!(
        coordinator.tool("cancel_reminder", json!({"reminder_id": daily["reminder_id"]})).await?["ok"],
        true
    );
    assert!(text(&remind("Never.", "at 5").await?["text"]).contains("5am or 5pm"));

    let soon = remind("!the kettle", "in 1 second").await?;
    runs(&coordinator, &soon["data"], |runs| runs[0]["delivery"] == "delivered").await?;
    assert_eq!(said(&coordinator, &conversation).await?, ["Which tea?", "!the kettle"]);
    assert_eq!(model.requests().len(), 1);
    assert_eq!(coordinator.tool("list_reminders", json!({})).await?["data"]["reminders"], json!([]));

    assert_eq!(coordinator.say(&conversation, "Green.").await?["text"], "Green it is.");
    coordinator.say(&conversation, "Did you remind me?").await?;
    assert!(model.request(2).await?.body.to_string().contains("!the kettle"));
    world.finish()
}

#[tokio::test]
async fn a_thousand_reminders_due_at_once_each_arrive_once_though_one_of_two_replicas_is_killed() -> Result<()>
{
    let world = World::new()?;
    let database = world.database().await?;
    let doomed = world.coordinator().database(&database).no_local_executor().start().await?;
    let survivor = world.coordinator().database(&database).no_local_executor().start().await?;
    let mut conversations = Vec::new();
    for _ in 0..10 {
        conversations.push(survivor.conversation(json!({})).await?);
    }
    let remind = async |n: usize, when: &str| {
        let arguments = json!({"message": n.to_string(), "when": when});
        call_in([&doomed, &survivor][n % 2], &conversations[n % 10], "set_reminder", arguments).await
    };
    stream::iter(0..1000).map(|n| remind(n, "in 1 day")).buffer_unordered(8).try_collect::<Vec<_>>().await?;
    // However slow the machine, all are due at one instant. The next reminder tells the replicas to look.
    database.sql("UPDATE automations SET next_at = now()").await?;
    remind(1000, "in 1 day").await?;

    let count = async |sql: &str| anyhow::Ok(database.sql(sql).await?.trim().parse::<u32>()?);
    let working = "SELECT count(DISTINCT replica) FROM automation_runs WHERE delivery = 'delivered'";
    until("both replicas to deliver", async || Ok(count(working).await? == 2)).await?;
    doomed.kill().await?;
    let left = "SELECT 1000 - count(*) FROM automation_runs WHERE delivery = 'delivered'";
    assert!(count(left).await? > 0, "the replica was killed too late to matter");
    until("every reminder", async || Ok(count(left).await? == 0)).await?;
    until("every turn", async || Ok(count("SELECT count(*) FROM turns WHERE ended_at IS NULL").await? == 0))
        .await?;

    for (index, conversation) in conversations.iter().enumerate() {
        let said = said(&survivor, conversation).await?;
        let wanted: BTreeSet<_> = (index..1000).step_by(10).map(|n| n.to_string()).collect();
        assert_eq!((said.len(), BTreeSet::from_iter(said)), (100, wanted));
    }
    assert_eq!(count("SELECT count(*) FROM journal WHERE entry LIKE '{\"message\"%'").await?, 1000);
    world.finish()
}
