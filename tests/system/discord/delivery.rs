//! Replies that Discord puts off, refuses or loses.

use longarm_tests::{
    discord::{BOT, CHANNEL, Discord, Failure, OWNER, THREAD},
    prelude::*,
};

use super::{HOME, echo, reported, times};

fn failure(request: String, holds: &'static str, status: u16, body: Value) -> Failure {
    Failure { request: (request, holds), status, body, after_acting: false }
}

fn creating(chat: u64) -> String {
    format!("POST channels/{chat}/messages")
}

#[tokio::test]
async fn a_reply_arrives_once_through_a_rate_limit_rejected_markup_and_a_lost_answer() -> Result<()> {
    let (world, discord, gate) = (World::new()?, Discord::start().await?, Gate::new());
    let streamed =
        Answer::text("A reply that is long enough to be shown before its end.").held_after(4, &gate);
    let model = ScriptedModel::answering(move |request| match request.last_user() {
        asked if asked.contains("slowly") => streamed.clone(),
        _ => echo(request),
    })
    .await?;
    let _api = super::coordinator(&world, &model, &discord).start().await?;
    discord.connected().await?;
    let too_many = json!({"message": "You are being rate limited.", "retry_after": 2.5, "global": true});
    discord.state().failures.extend([
        failure(format!("PATCH channels/{HOME}"), "its end", 429, too_many),
        failure(creating(CHANNEL), "**bold**", 400, json!({"code": 50_035, "message": "Invalid Form Body"})),
        Failure { after_acting: true, ..failure(creating(THREAD), "heard: once", 502, json!("Bad Gateway")) },
    ]);
    discord.say(OWNER, HOME, "slowly");
    discord.say(OWNER, CHANNEL, &format!("<@{BOT}> **bold**"));
    discord.say(OWNER, THREAD, &format!("<@{BOT}> once"));

    discord.shows(CHANNEL, r"heard: \*\*bold\*\*").await?;
    discord.until("the repeat", |state| (state.count(&creating(THREAD), 200) > 0).then_some(())).await?;
    assert_eq!(times(&discord, THREAD, "heard"), 1);

    let draft = discord.shows(HOME, "A").await?;
    let typing = format!("POST channels/{HOME}/typing");
    discord.until("typing", |state| (state.count(&typing, 204) > 0).then_some(())).await?;
    gate.open();
    assert_eq!(discord.shows(HOME, "before its end.").await?.id, draft.id);
    assert!(discord.state().failures.is_empty());
    discord.finish()?;
    world.finish()
}

#[tokio::test]
async fn an_outage_a_block_and_a_revoked_token_are_reported_and_lose_no_reply() -> Result<()> {
    let (world, discord) = (World::new()?, Discord::start().await?);
    let model = ScriptedModel::answering(echo).await?;
    let mut api = super::coordinator(&world, &model, &discord).start().await?;
    discord.until("the commands", |state| state.commands.first().cloned()).await?;

    discord.state().outage = true;
    discord.state().blocked.insert(HOME);
    discord.say(OWNER, HOME, "first");
    assert!(reported(&api, "failing").await?["fault"].to_string().contains("503"));
    discord.state().outage = false;
    until("the block to be reported", async || {
        Ok(api.cli(["status"]).output().await?.stdout.contains("blocked the bot"))
    })
    .await?;
    discord.say(OWNER, CHANNEL, &format!("<@{BOT}> elsewhere"));
    discord.shows(CHANNEL, "heard: elsewhere").await?;

    discord.state().blocked.clear();
    discord.state().revoked = true;
    discord.say(OWNER, HOME, "second");
    assert!(reported(&api, "stopped").await?["fault"].to_string().contains("channels.discord.token"));
    assert_eq!(api.ask("still here").await?["text"], "heard: still here");
    assert_eq!(api.process().log().matches("refuses the bot's token").count(), 1);
    assert!(discord.state().count("", 401) <= 2);

    discord.state().revoked = false;
    api.restart().await?;
    let second = discord.shows(HOME, "heard: second").await?;
    assert!(discord.shows(HOME, "heard: first").await?.id < second.id);
    discord.finish()?;
    world.finish()
}
