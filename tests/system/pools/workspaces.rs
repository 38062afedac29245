//! A conversation keeps to its workspace, and is told when that is gone.

use std::collections::BTreeSet;
use std::fs;

use futures_util::future::try_join_all;

use super::*;

#[tokio::test]
async fn conversations_spread_over_a_pool_and_each_keeps_to_its_workspace_on_any_replica() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let second = pool.replica().await?;
    let members = try_join_all((0..3).map(|_| pool.add_private())).await?;
    let mut homes = BTreeSet::new();
    for number in 0..3 {
        let (id, first) = pool.conversation(&format!("echo {number} > mine")).await?;
        homes.insert(place(&first).to_owned());
        assert_eq!(stdout(&run_in(&second, &id, "cat *").await?), format!("{number}\n"));
        // A file tool, and another selector that its executor matches.
        let read = json!({"arguments": {"path": "mine", "executor": "os=linux"}, "conversation": id});
        let read = second.post("/v1/tools/read_file", read).await?;
        assert_eq!((&read["ok"], place(&read)), (&json!(true), place(&first)));
    }
    assert_eq!(homes.len(), members.len());

    // First calls that race on two replicas agree on one executor.
    for _ in 0..5 {
        let id = second.conversation(json!({"executor": BUILD})).await?;
        let replicas = [&pool.coordinator, &second].into_iter().cycle();
        let results = try_join_all(replicas.take(6).map(|replica| run_in(replica, &id, "true"))).await?;
        assert_eq!(results.iter().map(place).collect::<BTreeSet<_>>().len(), 1, "{results:#?}");
    }
    pool.world.finish()
}

#[tokio::test]
async fn when_its_member_vanishes_the_model_and_the_user_are_told_of_a_fresh_workspace() -> Result<()> {
    let look = Answer::call("run_command", json!({"command": "ls; echo looked"}));
    let model = ScriptedModel::start([look, Answer::text("done")]).await?;
    let config = json!({"models": {"default": model.config(Api::Chat)}, "pools": {"failover_after": 1}});
    let pool = Pool::new(config).await?;
    let api = &pool.coordinator;
    let lost = pool.add_private().await?;
    let (id, _) = pool.conversation("touch precious").await?;
    let other = pool.add_private().await?;
    lost.executor.kill().await?;
    api.offline(&lost.name).await?;

    assert_eq!(api.say(&id, "look").await?["text"], "done");
    let seen = json!({"text": model.request(1).await?.results().concat()});
    assert_says(&seen, &[&lost.name, "fresh workspace", &other.name, "looked"]);
    assert!(!text(&seen["text"]).contains("precious"));
    let told =
        |event: &Event| event.name == "notice" && text(&event.data["text"]).contains("fresh workspace");
    api.events(&id, Some("0")).await?.until(told).await?;
    assert!(!text(&run_in(api, &id, "true").await?["text"]).contains("fresh"));
    assert!(lost.folder_of(&id).join("precious").exists());
    pool.world.finish()
}

#[tokio::test]
async fn a_conversation_that_named_its_member_never_goes_to_another() -> Result<()> {
    let pool = Pool::new(json!({"pools": {"failover_after": 0}, "calls": {"offline_wait": 1}})).await?;
    let api = &pool.coordinator;
    let (named, other) = (pool.add_private().await?, pool.add_private().await?);
    let id = api.conversation(json!({"executor": named.name})).await?;
    assert_eq!(place(&run_in(api, &id, "true").await?), named.name);
    named.executor.kill().await?;
    api.offline(&named.name).await?;
    assert_says(&run_in(api, &id, "true").await?, &[&named.name, "is offline", "nothing was run"]);
    assert!(!other.folder_of(&id).exists());
    pool.world.finish()
}

#[tokio::test]
async fn a_member_that_comes_back_without_its_files_is_noticed_and_one_that_kept_them_is_not() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let api = &pool.coordinator;
    let mut member = pool.add_private().await?;
    let ((kept, _), (wiped, _)) = (pool.conversation("touch a").await?, pool.conversation("touch b").await?);
    member.executor.kill().await?;
    api.offline(&member.name).await?;
    fs::remove_dir_all(member.executor.home().join("ledger"))?;
    fs::remove_dir_all(member.folder_of(&wiped))?;
    member.executor.restart().await?;

    assert_says(&run_in(api, &wiped, "ls").await?, &["was replaced", "fresh workspace"]);
    let result = run_in(api, &kept, "ls").await?;
    assert!(stdout(&result) == "a\n" && !text(&result["text"]).contains("workspace"), "{result}");
    pool.world.finish()
}

#[tokio::test]
async fn an_idle_workspace_expires_unless_a_process_runs_in_it() -> Result<()> {
    let pool = Pool::new(json!({"pools": {"workspace_expiry": 2}})).await?;
    let api = &pool.coordinator;
    let member = pool.add_private().await?;
    let (serving, _) = pool.conversation("touch kept; sleep 600 &").await?;
    let (idle, _) = pool.conversation("touch old").await?;
    until("the idle one to be deleted", async || Ok(!member.folder_of(&idle).exists())).await?;
    assert_says(&run_in(api, &idle, "true").await?, &["pools.workspace_expiry", "fresh workspace"]);
    assert_eq!(stdout(&run_in(api, &serving, "ls").await?), "kept\n");
    pool.world.finish()
}

#[tokio::test]
async fn a_member_that_is_gone_leaves_the_list_and_may_join_again() -> Result<()> {
    let pool = Pool::new(json!({"pools": {"member_expiry": 1}})).await?;
    let api = &pool.coordinator;
    let laptop = pool.world.executor("laptop").join(api).await?;
    let mut member = pool.add_private().await?;
    let (id, _) = pool.conversation("true").await?;
    laptop.kill().await?;
    api.offline("laptop").await?;
    member.executor.kill().await?;
    until("the member to be removed", async || Ok(api.executor(&member.name).await?.is_none())).await?;
    assert!(api.executor("laptop").await?.is_some());

    let _other = pool.add_private().await?;
    assert_says(&run_in(api, &id, "true").await?, &[&member.name, "has left the fleet", "fresh workspace"]);
    member.executor.restart().await?;
    until("it to join again", async || {
        let list = api.get("/v1/executors").await?;
        Ok(list["executors"].as_array().into_iter().flatten().filter(|it| it["online"] == true).count() == 2)
    })
    .await?;
    pool.world.finish()
}
