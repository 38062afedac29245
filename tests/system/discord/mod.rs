//! Discord, against a stand-in that enforces its documented limits and errors.

mod buttons;
mod delivery;
mod gateway;
mod journey;
mod talking;

use longarm_tests::{
    discord::{Discord, OWNER, direct},
    prelude::*,
};

/// The owner's direct chat with the bot.
const HOME: u64 = direct(OWNER);

/// Answers "heard: " and the user's first line.
fn echo(request: &ModelRequest) -> Answer {
    Answer::text(format!("heard: {}", request.last_user().lines().next().unwrap_or_default()))
}

/// A coordinator with no executor, whose bot knows `OWNER`.
fn coordinator(world: &World, model: &ScriptedModel, discord: &Discord) -> CoordinatorBuilder {
    world.coordinator().model(model).no_local_executor().config(discord.config(&[OWNER]))
}

/// How many of the bot's messages in a chat hold `text`.
fn times(discord: &Discord, chat: u64, text: &str) -> usize {
    discord.state().posted(chat).iter().filter(|it| it.content().contains(text)).count()
}

/// Waits until the channel is reported in this state, and returns the report.
async fn reported(api: &Client, state: &str) -> Result<Value> {
    until_some(&format!("Discord to be {state}"), async || {
        Ok(Some(api.get("/v1/channels").await?["channels"][0].clone()).filter(|it| it["state"] == state))
    })
    .await
}

/// Has the owner say something, and waits for its echo.
async fn exchange(discord: &Discord, text: &str) -> Result<()> {
    discord.say(OWNER, HOME, text);
    discord.shows(HOME, &format!("heard: {text}")).await.map(drop)
}
