//! SIGTERM.

use std::{cell::Cell, collections::BTreeSet};

use futures_util::future::try_join_all;

use super::*;

const USERS: usize = 6;

#[tokio::test]
async fn a_stop_waits_for_model_requests_and_once_calls_and_not_for_commands() -> Result<()> {
    let (world, shop, gate) = (World::new()?, Shop::start().await?, Gate::new());
    let model = ScriptedModel::start([
        Answer::call("bash", slow()).and_call("order", json!({})),
        Answer::text("Paid for once.").held(&gate),
        Answer::text("Both are in."),
    ])
    .await?;
    let builder = world.coordinator().model(&model).config(shop.config());
    let mut api = builder.config(json!({"shutdown": {"grace": 600}})).start().await?;
    let calling = api.send(&api.conversation(json!({})).await?, "call").await?;
    until("both calls", async || Ok((runs(api.workspace()), shop.orders()) == (1, 1))).await?;
    let asking = api.send(&api.conversation(json!({})).await?, "ask").await?;
    model.request(1).await?;

    api.process().signal(Signal::TERM)?;
    api.process().logged("shutdown.grace").await?;
    assert!(!api.is_ready().await);
    gate.open();
    assert_eq!(api.turn(&asking).await?["text"], "Paid for once.");
    let late = api.tool("order", json!({})).await?;
    assert_eq!(shop.orders(), 1, "{late}");
    shop.open.send_replace(true);
    assert!(api.process().wait().await?.success());

    world.write(api.workspace().join("go"), "")?;
    api.restart().await?;
    assert_eq!(api.turn(&calling).await?["text"], "Both are in.");
    let results = model.request(2).await?.results().concat();
    assert!(results.contains("whole") && results.contains("receipt"), "{results}");
    let late = api.get(&format!("/v1/calls/{}?wait=60", late["call_id"].as_str().context("no id")?)).await?;
    assert_says(late, "receipt");
    assert_eq!((model.requests().len(), shop.orders(), runs(api.workspace())), (3, 2, 1));

    // The grace is a limit.
    model.push(Answer::text("Never sent.").held(&Gate::new()));
    api.edit_config(json!({"shutdown": {"grace": 1}}))?;
    reload(&api).await?;
    api.send(&api.conversation(json!({})).await?, "hang").await?;
    model.request(3).await?;
    api.process().signal(Signal::TERM)?;
    assert!(api.process().wait().await?.success());
    assert_says(api.process().log(), "is over");
    world.finish()
}

/// No client tries anything twice, so one refused or broken request fails the test.
#[tokio::test]
async fn a_rolling_restart_under_load_fails_no_request_and_repeats_nothing() -> Result<()> {
    let (world, shop) = (World::new()?, Shop::start().await?);
    shop.open.send_replace(true);
    let model = ScriptedModel::answering(|request| {
        let mark = request.last_user().rsplit(char::is_whitespace).next().unwrap_or_default();
        let answer = match request.rounds() {
            0 => Answer::call(
                "bash",
                json!({"command": format!("echo {mark} >> runs; sleep 0.2; echo whole")}),
            )
            .and_call("order", json!({})),
            _ => Answer::text(request.last_results().concat()),
        };
        answer.drip(Duration::from_millis(30))
    })
    .await?;
    let database = world.database().await?;
    let replica =
        || world.coordinator().no_local_executor().database(&database).model(&model).config(shop.config());
    let (first, second) = tokio::try_join!(replica().start(), replica().start())?;
    let home = world.executor("home").join(&first).await?;
    let balancer = Balancer::probing(&[first.url(), second.url()]).await?;
    let api = Client::new(balancer.url(), TOKEN)?;

    let (turns, is_over) = (Cell::new(0), Cell::new(false));
    let user = async |user: usize| {
        for round in (0..).take_while(|_| !is_over.get()) {
            let turn = api.ask(&format!("job {user}-{round}")).await?;
            let text = turn["text"].as_str().unwrap_or_default();
            ensure!(turn["status"] == "done" && text.contains("whole") && text.contains("receipt"), "{turn}");
            turns.set(turns.get() + 1);
        }
        Ok(())
    };
    let more_turns = async || {
        let enough = turns.get() + USERS;
        until("more turns", async || Ok(turns.get() >= enough)).await
    };
    let roll = async {
        for mut replica in [first, second] {
            more_turns().await?;
            replica.process().signal(Signal::TERM)?;
            ensure!(replica.process().wait().await?.success());
            ensure!(!replica.process().log().contains("is over"), "{}", replica.process().log());
            replica.restart().await?;
        }
        more_turns().await?;
        is_over.set(true);
        Ok(())
    };
    tokio::try_join!(try_join_all((0..USERS).map(user)), roll)?;

    let ran = std::fs::read_to_string(home.workspace().join("runs"))?;
    let counts = [ran.lines().count(), BTreeSet::from_iter(ran.lines()).len(), shop.orders()];
    assert_eq!((counts, model.requests().len()), ([turns.get(); 3], turns.get() * 2));
    println!("{} turns", turns.get());
    world.finish()
}
