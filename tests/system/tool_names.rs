//! Every tool answers under each of its names, with each name's own spelling of the arguments.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use longarm_tests::{prelude::*, telegram::Telegram};

use crate::outside::site::Site;

const OWNER: i64 = 1001;

/// Every outside service is at `site`.
fn settings(site: &str) -> Value {
    let at = json!({"base_url": site});
    let key = "not-a-real-key";
    json!({
        "timezone": "UTC",
        "presence": {"tool_activity": false},
        "agents": {"helper": {"activities": {"review": {"description": "Read"}}}},
        "tasks": {"chore": {"instructions": "Do it."}},
        "tools": {
            "skills": {"clawhub_url": site},
            "voice": {"openai": at},
            "web": {"duckduckgo": at, "allow_hosts": ["127.0.0.1"]},
            "weather": at,
            "news": at,
            "wikipedia": at,
            "youtube": at,
            "reddit": {"base_url": site, "client_id": key, "client_secret": key},
            "iot": {"base_url": site, "token": key},
            "imagegen": {"enabled": true, "sd_webui": at},
            "social": {
                "mastodon": {"base_url": site, "access_token": key},
                "x": {"base_url": site, "api_key": key, "api_secret": key, "access_token": key, "access_token_secret": key},
            },
        },
    })
}

/// Makes the call that it is told to make, and repeats its result.
fn obey(request: &ModelRequest) -> Answer {
    let order = request.last_user().split_once("CALL ").and_then(|(_, order)| order.split_once(' '));
    match order.and_then(|(name, arguments)| Some((name, serde_json::from_str(arguments).ok()?))) {
        Some((name, arguments)) if request.rounds() == 0 => Answer::call(name, arguments),
        Some(_) => Answer::text(format!("Result: {}", request.last_results().concat())),
        None => Answer::text("\"All done\""),
    }
}

/// A call's result, approved if need be. A refusal is a failed one.
async fn call(client: &Client, name: &str, body: Value) -> Result<Value> {
    let result = match client.post(&format!("/v1/tools/{name}"), body).await {
        Ok(result) => result,
        Err(refusal) => return Ok(json!({"ok": false, "text": format!("{refusal:#}")})),
    };
    let (Some(approval), Some(id)) = (result["approval_id"].as_str(), result["call_id"].as_str()) else {
        return Ok(result);
    };
    client.post(&format!("/v1/approvals/{approval}"), json!({"decision": "approve"})).await?;
    let path = format!("/v1/calls/{id}?wait=10");
    until_some("its result", async || Ok(Some(client.get(&path).await?).filter(|it| it["ok"].is_boolean())))
        .await
}

#[tokio::test]
async fn every_tool_answers_under_each_of_its_names() -> Result<()> {
    let world = World::new()?;
    let (site, telegram) = (Site::start().await?, Telegram::start().await?);
    let model = ScriptedModel::answering(obey).await?;
    let builder = world.coordinator().model(&model).config(telegram.config(&[OWNER]));
    let coordinator = builder.config(settings(&site.at(""))).start().await?;
    let skill = coordinator.home().join("skills/greet");
    world.write(skill.join("greet.sh"), "echo hello $1")?;
    world.write(skill.join("SKILL.md"), "---\nname: greet\ndescription: Greets\n---\nRun greet.sh.\n")?;
    let has_skill = async || Ok(coordinator.get("/v1/skills").await?.to_string().contains("Greets"));
    until("the skill to be seen", has_skill).await?;
    telegram.exchange(OWNER, "hello", "All done").await?;
    let conversation = coordinator.conversation(json!({})).await?;

    let table = Path::new(env!("CARGO_MANIFEST_DIR")).join("system/fixtures/tool_calls.txt");
    let table = fs::read_to_string(table)?;
    let mut values = BTreeMap::from([("$site".to_owned(), site.at(""))]);
    let (mut caller, mut called, mut wrong) = ("", BTreeSet::new(), Vec::new());
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (name, rest) = line.split_once(' ').context("a line has a name")?;
        if name == "@" {
            caller = rest;
            continue;
        }
        let succeeds = rest.contains(" -> ");
        let (arguments, expected) =
            rest.split_once(if succeeds { " -> " } else { " -x " }).context(line.to_owned())?;
        let arguments =
            values.iter().fold(arguments.to_owned(), |text, (name, value)| text.replace(name, value));
        let result = if caller == "model" {
            json!({"ok": true, "text": coordinator.ask(&format!("CALL {name} {arguments}")).await?.to_string()})
        } else {
            let (arguments, conversation) =
                (arguments.parse::<Value>()?, (caller != "owner").then_some(&conversation));
            call(&coordinator, name, json!({"arguments": arguments, "conversation": conversation})).await?
        };
        if result["ok"] != succeeds || !result["text"].as_str().is_some_and(|text| text.contains(expected)) {
            wrong.push(format!("{line}\n  gave {result}"));
        }
        for part in [&result["data"], &result] {
            let ids = part.as_object().into_iter().flatten().filter(|(key, _)| key.ends_with("_id"));
            values.extend(ids.filter_map(|(key, id)| Some((format!("${key}"), id.as_str()?.to_owned()))));
        }
        called.insert(name);
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));

    let catalogue = coordinator.get("/v1/tools").await?;
    let tools = catalogue["tools"].as_array().context("no tools")?;
    let names =
        tools.iter().flat_map(|tool| tool["aliases"].as_array().into_iter().flatten().chain([&tool["name"]]));
    let names: BTreeSet<_> = names.filter_map(Value::as_str).collect();
    let unmatched: Vec<_> = names.symmetric_difference(&called).collect();
    assert!(unmatched.is_empty(), "tool_calls.txt and the catalogue differ in {unmatched:?}");
    world.finish()
}
