//! Connections that end, sessions that are lost, and replicas that take turns.

use longarm_tests::{
    discord::{BOT, CHANNEL, Discord, OWNER, STRANGER, THREAD},
    prelude::*,
};

use super::{HOME, echo, exchange, reported, times};

#[tokio::test]
async fn one_replica_holds_the_bot_and_its_successor_reads_what_no_session_delivered() -> Result<()> {
    let (world, discord) = (World::new()?, Discord::start().await?);
    let (model, database) = (ScriptedModel::answering(echo).await?, world.database().await?);
    let replica = || super::coordinator(&world, &model, &discord).database(&database);
    discord.say(OWNER, THREAD, &format!("<@{BOT}> from before the first start"));
    let first = replica().start().await?;
    discord.connected().await?;
    let _second = replica().start().await?;
    exchange(&discord, "one").await?;
    assert_eq!(discord.state().connections.len(), 1);

    first.kill().await?;
    discord.state().expire_sessions();
    discord.say(OWNER, HOME, "two");
    for _ in 0..120 {
        discord.say(STRANGER, CHANNEL, "more than a page of talk");
    }
    discord.say(OWNER, CHANNEL, &format!("<@{BOT}> three"));
    discord.say(OWNER, THREAD, &format!("<@{BOT}> four"));

    for (chat, text) in [(HOME, "heard: two"), (CHANNEL, "heard: three"), (THREAD, "heard: four")] {
        discord.shows(chat, text).await?;
    }
    assert_eq!((times(&discord, HOME, "heard"), times(&discord, THREAD, "heard")), (2, 1));
    assert!(model.requests().iter().all(|it| !it.body.to_string().contains("before the first start")));
    assert_eq!(discord.state().identifies.len(), 2);
    discord.finish()?;
    world.finish()
}

#[tokio::test]
async fn it_resumes_after_a_break_backs_off_while_the_gateway_keeps_closing_and_stops_on_a_fatal_code()
-> Result<()> {
    let (world, discord) = (World::new()?, Discord::start().await?);
    let model = ScriptedModel::answering(echo).await?;
    let api = super::coordinator(&world, &model, &discord).start().await?;
    reported(&api, "connected").await?;

    discord.state().disconnect(None);
    exchange(&discord, "said during a break").await?;
    discord.state().broadcast(&json!({"op": 7, "d": null}));
    discord.until("a second resume", |state| (state.resumes == 2).then_some(())).await?;

    discord.state().closing_with = Some(4000);
    discord.state().disconnect(Some(4000));
    assert!(reported(&api, "failing").await?["fault"].to_string().contains("4000"));
    discord.state().closing_with = Some(4014);
    assert!(reported(&api, "stopped").await?["fault"].to_string().contains("Message Content"));

    let connections = discord.state().connections.clone();
    let [.., before, last] = connections[..] else { bail!("too few connections") };
    assert!(last - before > Duration::from_secs(1), "it did not back off");
    assert_eq!(api.ask("still here").await?["text"], "heard: still here");
    assert_eq!((times(&discord, HOME, "heard: said"), discord.state().identifies.len()), (1, 1));
    assert_eq!(discord.state().connections.len(), connections.len());
    discord.finish()?;
    world.finish()
}

#[tokio::test]
async fn it_starts_no_session_that_would_get_the_token_reset() -> Result<()> {
    let (world, discord) = (World::new()?, Discord::start().await?);
    discord.state().sessions_left = 0;
    let api = world.coordinator().no_local_executor().config(discord.config(&[OWNER])).start().await?;
    assert!(reported(&api, "failing").await?["fault"].to_string().contains("sessions"));
    assert!(discord.state().connections.is_empty());
    discord.state().sessions_left = 1000;
    assert_eq!(reported(&api, "connected").await?["fault"], Value::Null);
    discord.finish()?;
    world.finish()
}

#[tokio::test]
async fn a_reload_resumes_the_session_and_spends_no_login() -> Result<()> {
    let (world, discord) = (World::new()?, Discord::start().await?);
    let model = ScriptedModel::answering(echo).await?;
    let api = super::coordinator(&world, &model, &discord);
    let api = api.start().await?;
    discord.connected().await?;
    exchange(&discord, "one").await?;
    api.cli(["reload"]).ok().await?;
    exchange(&discord, "two").await?;
    assert_eq!((times(&discord, HOME, "heard"), discord.state().identifies.len()), (2, 1));
    discord.finish()?;
    world.finish()
}
