//! The tools that call outside services, each against a stand-in that follows the service's documents.

mod documents;
mod fetching;
mod home;
mod home_assistant;
mod images;
mod information;
mod reddit;
mod searching;
pub mod site;
mod social;
mod youtube;

use longarm_tests::prelude::*;

use self::site::{Canned, Site};

/// A coordinator with these `tools` settings and no executor.
async fn start(world: &World, tools: Value) -> Result<Coordinator> {
    world.coordinator().no_local_executor().config(json!({"tools": tools})).start().await
}

/// One tool with its arguments, and the path that it asks.
struct Contract<'a> {
    client: &'a Client,
    site: &'a Site,
    path: &'a str,
    tool: &'a str,
    arguments: Value,
}

impl Contract<'_> {
    async fn given(&self, replies: impl IntoIterator<Item = Canned>) -> Result<Value> {
        self.site.script(self.path, replies);
        self.client.tool(self.tool, self.arguments.clone()).await
    }

    async fn given_json(&self, reply: Value) -> Result<Value> {
        self.given([Canned::json(reply)]).await
    }

    /// A rate limit, a web page, a cut reply and JSON of another shape are each an error that names the service.
    async fn check_failures(&self, service: &str) -> Result<()> {
        fails(&self.given([Canned::rate_limit()]).await?, &[&format!("{service} is rate limiting")]);
        self.site.only(self.path);
        let malformed = [
            Canned::html("<html><p>Gateway"),
            Canned::of("application/json", "{\"a\": [1"),
            Canned::json(json!(7)),
        ];
        for reply in malformed {
            fails(&self.given([reply]).await?, &[&format!("{service} sent a reply that cannot be read")]);
        }
        Ok(())
    }
}

fn text(result: &Value) -> &str {
    result["text"].as_str().unwrap_or_default()
}

#[track_caller]
fn says(result: &Value, words: &[&str]) {
    assert_eq!(result["ok"], true, "{result:#}");
    assert_has(result, words);
}

#[track_caller]
fn fails(result: &Value, words: &[&str]) {
    assert_eq!(result["ok"], false, "{result:#}");
    assert_has(result, words);
}

#[track_caller]
fn assert_has(result: &Value, words: &[&str]) {
    for words in words {
        assert!(text(result).contains(words), "{words:?} is not in:\n{}", text(result));
    }
}

/// Answers the approval that a call asked for, and gives the call's result.
async fn decide(client: &Client, asked: &Value, decision: &str) -> Result<Value> {
    answer(client, asked, decision).await?;
    outcome(client, asked).await
}

async fn answer(client: &Client, asked: &Value, decision: &str) -> Result<Value> {
    let id = asked["approval_id"].as_str().with_context(|| format!("no approval was asked: {asked}"))?;
    client.post(&format!("/v1/approvals/{id}"), json!({"decision": decision})).await
}

async fn outcome(client: &Client, asked: &Value) -> Result<Value> {
    let path = format!("/v1/calls/{}?wait=10", asked["call_id"].as_str().context("no call")?);
    until_some("the call's result", async || {
        Ok(Some(client.get(&path).await?).filter(|it| it["ok"].is_boolean()))
    })
    .await
}

#[tokio::test]
async fn a_tool_that_lacks_its_credential_is_not_offered_and_says_what_it_lacks() -> Result<()> {
    let world = World::new()?;
    let coordinator = start(&world, json!({"imagegen": {"enabled": true}})).await?;
    let tools = coordinator.get("/v1/tools").await?;
    let tool = |name: &str| tools["tools"].as_array().into_iter().flatten().find(|it| it["name"] == name);
    for (name, variable) in [
        ("get_ha_state", "HASS_TOKEN"),
        ("set_ha_state", "HASS_TOKEN"),
        ("post_mastodon_status", "MASTODON_ACCESS_TOKEN"),
        ("read_mastodon_timeline", "MASTODON_ACCESS_TOKEN"),
        ("post_zweet_status", "X_API_KEY"),
        ("generate_image", "FAL_KEY"),
    ] {
        let tool = tool(name).context(name)?;
        assert!(tool["enabled"] == false && tool["lacks"].to_string().contains(variable), "{tool}");
    }
    let keyless = "search_web fetch_url image_search get_weather get_news read_wikipedia read_reddit \
        read_reddit_post search_youtube get_youtube_transcript";
    for name in keyless.split(' ') {
        assert_eq!(tool(name).context(name)?["enabled"], true, "{name}");
    }
    world.finish()
}
