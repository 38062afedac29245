//! Links that break, go silent, or are dialled by the coordinator.

use std::time::Instant;

use super::*;

#[tokio::test]
async fn a_link_cut_in_the_middle_of_a_command_gives_one_run_and_its_whole_output() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let home = world.executor("home").on(&world.host().await?).join(&coordinator).await?;
    let count = Count::start(&coordinator, &home).await?;
    for cuts in 1..=3 {
        home.relay().context("no relay")?.cut();
        until_links(&home, cuts + 1).await?;
    }
    count.finish().await?;
    world.finish()
}

#[tokio::test]
async fn a_half_open_link_shows_offline_within_30_seconds_and_comes_back_by_itself() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let quiet = world.executor("quiet").join(&coordinator).await?;
    let silent_command = Count::start(&coordinator, &quiet).await?;
    let laptop = world.executor("laptop").on(&world.host().await?).join(&coordinator).await?;
    let relay = laptop.relay().context("no relay")?;

    relay.freeze();
    let frozen = Instant::now();
    coordinator.offline("laptop").await?;
    assert!(frozen.elapsed() < Duration::from_secs(30));
    laptop.process().logged("nothing arrived").await?;
    relay.thaw();
    assert_reaches(&coordinator, "laptop", &laptop).await?;

    // The other link carried no call's bytes for as long, and was not mistaken for dead.
    silent_command.finish().await?;
    assert_eq!(links(&quiet), 1);
    world.finish()
}

#[tokio::test]
async fn an_executor_that_lost_power_takes_its_name_back_from_its_old_link() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let relay = Relay::start(coordinator.executors_port()).await?;
    let mut home = world
        .executor("home")
        .start(&invite(&coordinator, &["home", "--address", &loopback(relay.port())]).await?)?;
    until("it to learn the other addresses", async || {
        Ok(identity(&home).is_ok_and(|it| it["learned_addresses"][0].is_string()))
    })
    .await?;

    // The coordinator never hears that the old process ended.
    relay.freeze();
    home.restart().await?;
    until_links(&home, 1).await?;
    assert_reaches(&coordinator, "home", &home).await?;
    world.finish()
}

#[tokio::test]
async fn the_coordinator_dials_an_executor_that_listens() -> Result<()> {
    let world = World::new()?;
    let mut coordinator = world.coordinator().no_local_executor().start().await?;
    let address = loopback(world.free_port()?);
    let invite = invite(&coordinator, &["server", "--dial", &address]).await?;
    assert_gives_up(&world.executor("server").start(&invite)?, &["--listen"]).await?;

    let listening =
        || world.executor("server").command(|run| run.args(["--listen", &address])).start(&invite);
    let mistaken = world.executor("other").command(|run| run.args(["--listen", &address]));
    assert_gives_up(&mistaken.start(&coordinator.invite("other").await?)?, &["--dial"]).await?;
    let mut server = listening()?;
    assert_reaches(&coordinator, "server", &server).await?;
    assert_gives_up(&listening()?, &["cannot listen on", "connect.listen"]).await?;

    server.restart().await?;
    until_links(&server, 1).await?;
    assert_reaches(&coordinator, "server", &server).await?;

    // A caller that says nothing does not keep the coordinator out.
    let _silent = tokio::net::TcpStream::connect(&address).await?;
    coordinator.restart().await?;
    assert_reaches(&coordinator, "server", &server).await?;
    world.finish()
}

#[tokio::test]
async fn while_the_database_is_away_links_stay_up_and_newcomers_wait() -> Result<()> {
    let world = World::new()?;
    let mut postgres = world.postgres().await?;
    let coordinator =
        world.coordinator().no_local_executor().database(&postgres.database().await?).start().await?;
    let home = world.executor("home").join(&coordinator).await?;
    let invite = coordinator.invite("late").await?;

    postgres.stop().await?;
    let late = world.executor("late").start(&invite)?;
    late.process().logged("cannot reach its database").await?;
    postgres.start().await?;
    assert_reaches(&coordinator, "late", &late).await?;
    assert_reaches(&coordinator, "home", &home).await?;
    assert_eq!(links(&home), 1);
    world.finish()
}

#[tokio::test]
async fn a_call_to_an_offline_executor_waits_then_names_it_and_runs_nowhere_else() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().config(json!({"calls": {"offline_wait": 2}})).start().await?;
    let mut home = world.executor("home").join(&coordinator).await?;
    home.kill().await?;
    coordinator.offline("home").await?;

    let began = Instant::now();
    let result = coordinator.tool("run_command", json!({"command": "touch ran", "executor": "home"})).await?;
    let text = result["text"].as_str().unwrap_or_default();
    assert!(text.contains(r#""home" is offline (last seen"#) && text.contains("nothing was run"), "{result}");
    assert!(began.elapsed() >= Duration::from_secs(2));

    home.restart().await?;
    assert_reaches(&coordinator, "home", &home).await?;
    assert!(!home.workspace().join("ran").exists() && !coordinator.workspace().join("ran").exists());
    world.finish()
}
