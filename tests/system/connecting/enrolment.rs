//! Invites and identities, and the message for each way of getting them wrong.

use std::{fs, os::unix::fs::PermissionsExt, time::SystemTime};

use super::*;

#[tokio::test]
async fn the_same_command_line_works_after_either_side_restarts() -> Result<()> {
    let world = World::new()?;
    let mut coordinator = world.coordinator().no_local_executor().start().await?;
    let mut home = world.executor("home").join(&coordinator).await?;
    let key = identity(&home)?["key"].clone();
    assert_eq!(fs::metadata(home.home().join("identity.json"))?.permissions().mode() & 0o777, 0o600);

    home.restart().await?;
    until_links(&home, 1).await?;
    assert_reaches(&coordinator, "home", &home).await?;
    coordinator.restart().await?;
    assert_reaches(&coordinator, "home", &home).await?;

    home.kill().await?;
    coordinator.offline("home").await?;
    world.longarm_executor(["run"]).env("LONGARM_EXECUTOR_HOME", home.home()).spawn("without-join")?;
    assert_reaches(&coordinator, "home", &home).await?;
    assert_eq!(identity(&home)?["key"], key);
    world.finish()
}

#[tokio::test]
async fn an_executor_that_died_before_it_stored_the_reply_redeems_its_invite_again() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let relay = Relay::start(coordinator.executors_port()).await?;
    relay.freeze();
    let mut home = world
        .executor("home")
        .start(&invite(&coordinator, &["home", "--address", &loopback(relay.port())]).await?)?;
    let enrolling = home.home().join("enrolling.json");
    let before_the_reply = until_some("the key to be stored", async || Ok(fs::read(&enrolling).ok())).await?;
    relay.thaw();
    coordinator.online("home").await?;

    home.kill().await?;
    coordinator.offline("home").await?;
    fs::remove_file(home.home().join("identity.json"))?;
    fs::write(&enrolling, before_the_reply)?;
    home.restart().await?;
    assert_reaches(&coordinator, "home", &home).await?;
    assert!(!enrolling.exists());
    world.finish()
}

#[tokio::test]
async fn a_used_expired_damaged_or_missing_invite_gets_its_own_message() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let brief = invite(&coordinator, &["late", "--expires-in", "1"]).await?;
    let expiry = SystemTime::now() + Duration::from_secs(1);
    let used = coordinator.invite("home").await?;
    let _home = world.executor("home").start(&used)?;
    coordinator.online("home").await?;
    until("the invite to expire", async || Ok(SystemTime::now() > expiry)).await?;

    for (text, phrases) in [
        (&*used, ["was already used", "longarm executors invite home"]),
        (&brief, ["expired at", "longarm executors invite late"]),
        (&used[..used.len() - 3], ["cut short", "Copy the whole"]),
        ("home", ["not an invite", "longarm executors invite"]),
        ("", ["has not joined", "--join"]),
    ] {
        assert_gives_up(&world.executor("other").start(text)?, &phrases).await?;
    }
    assert!(!coordinator.process().log().contains(&used));
    world.finish()
}

#[tokio::test]
async fn a_coordinator_with_another_authority_is_named_and_never_gets_the_secret() -> Result<()> {
    let world = World::new()?;
    let ours = world.coordinator().no_local_executor().start().await?;
    let other = world.coordinator().no_local_executor().start().await?;
    let misled = json!({"connect": {"addresses": [loopback(other.executors_port())]}});
    let invite = ours.invite("home").await?;

    let stray = world.executor("home").config(misled.clone()).start(&invite)?;
    assert_gives_up(&stray, &["another certificate authority", "was not sent", "new invite"]).await?;
    assert!(!other.process().log().contains("refused"));

    // One that is already enrolled keeps trying, since its own coordinator may come back.
    let mut home = world.executor("home").start(&invite)?;
    ours.online("home").await?;
    world.write(home.home().join("executor.yaml"), misled.to_string())?;
    home.restart().await?;
    home.process().logged("another certificate authority").await?;
    home.process().logged("make a new invite").await?;
    world.finish()
}

#[tokio::test]
async fn a_copy_of_a_live_executor_is_refused_and_the_original_stays() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let home = world.executor("home").join(&coordinator).await?;

    let namesake = world.executor("home").start(&coordinator.invite("home").await?)?;
    assert_gives_up(&namesake, &["cannot share a name"]).await?;
    world.write(world.dir("copy")?.join("identity.json"), identity(&home)?.to_string())?;
    let copy =
        world.longarm_executor(["run"]).env("LONGARM_EXECUTOR_HOME", world.path("copy")).output().await?;
    assert!(copy.code == Some(1) && copy.stderr.contains("cannot share a name"), "{}", copy.stderr);

    assert_reaches(&coordinator, "home", &home).await?;
    assert_eq!(links(&home), 1);
    world.finish()
}

#[tokio::test]
async fn an_invite_from_a_loopback_listener_says_what_to_change() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let printed = coordinator.cli(["executors", "invite", "home"]).output().await?;
    let setting = format!(r#"listen: {{ executors: "0.0.0.0:{}" }}"#, coordinator.executors_port());
    assert!(
        printed.stderr.contains("only on this machine") && printed.stderr.contains(&setting),
        "{}",
        printed.stderr
    );
    world.finish()
}

#[tokio::test]
async fn a_pool_member_keeps_its_name_when_the_pools_invite_is_replaced() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let first = invite(&coordinator, &["build", "--pool"]).await?;
    let members = [world.executor("build").start(&first)?, world.executor("build").start(&first)?];
    let online = async |count: usize| {
        until_some("the members", async || {
            let list = coordinator.get("/v1/executors").await?;
            let list = list["executors"].as_array().context("no list")?;
            let names: Vec<_> = list.iter().map(|member| member["name"].clone()).collect();
            let ready =
                list.iter().filter(|it| it["online"] == true && it["labels"]["pool"] == "build").count();
            Ok((ready == count).then_some(names))
        })
        .await
    };
    let names = online(2).await?;

    members[0].kill().await?;
    online(1).await?;
    let second = invite(&coordinator, &["build", "--pool"]).await?;
    world
        .longarm_executor(["run", "--join", &second])
        .env("LONGARM_EXECUTOR_HOME", members[0].home())
        .spawn("again")?;
    assert_eq!(online(2).await?, names);

    coordinator.cli(["executors", "revoke", "build"]).ok().await?;
    assert_gives_up(&members[1], &["was revoked"]).await?;
    world.finish()
}

#[tokio::test]
async fn certificates_renew_on_a_live_link_and_after_a_sleep_past_their_expiry() -> Result<()> {
    let world = World::new()?;
    let config = json!({"fleet": {"certificate_lifetime": 3}});
    let coordinator = world.coordinator().no_local_executor().config(config).start().await?;
    let mut home = world.executor("home").join(&coordinator).await?;
    let links_before = links(&home).max(1);
    for _ in 0..3 {
        let old = identity(&home)?["certificate"].clone();
        until("a new certificate", async || Ok(identity(&home)?["certificate"] != old)).await?;
    }
    assert_eq!(links(&home), links_before);

    home.kill().await?;
    let expiry = SystemTime::now() + Duration::from_secs(4);
    until("the certificate to expire", async || Ok(SystemTime::now() > expiry)).await?;
    home.restart().await?;
    home.process().logged("renewed the expired certificate").await?;
    assert_reaches(&coordinator, "home", &home).await?;
    world.finish()
}
