//! Capacity, and the queue in front of it.

use std::collections::BTreeSet;
use std::fs;

use futures_util::future::try_join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};

use super::*;

const HOLD: &str = "touch started; until [ -e go ]; do sleep 0.05; done";

fn has_started(member: &Member) -> bool {
    member.executor.workspace().join("started").exists()
}

fn let_go(member: &Member) -> Result<()> {
    Ok(fs::write(member.executor.workspace().join("go"), "")?)
}

async fn until_queued(api: &Client, count: usize) -> Result<()> {
    until("commands to queue", async || Ok(api.get("/v1/status").await?["queued_commands"] == count)).await
}

#[tokio::test]
async fn eight_executors_of_capacity_one_run_eight_commands_at_once_and_queue_the_rest() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let members = try_join_all((0..8).map(|_| pool.add(json!({"capacity": 1})))).await?;
    let batch = try_join_all((0..24).map(|_| run_on(&pool.coordinator, BUILD, HOLD)));
    let watch = async {
        until("all eight to be busy", async || Ok(members.iter().all(has_started))).await?;
        until_queued(&pool.coordinator, 16).await?;
        members.iter().try_for_each(let_go)
    };
    let (results, ()) = tokio::try_join!(batch, watch)?;
    assert!(results.iter().all(|result| result["ok"] == true), "{results:#?}");
    assert_eq!(results.iter().map(place).collect::<BTreeSet<_>>().len(), 8);
    pool.world.finish()
}

#[tokio::test]
async fn two_replicas_together_never_exceed_an_executors_capacity() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let second = pool.replica().await?;
    let _members = try_join_all((0..2).map(|_| pool.add(json!({"capacity": 1})))).await?;
    // `mkdir` fails while another command is between it and `rmdir`.
    let alone = "mkdir lock && sleep 0.05 && rmdir lock";
    let replicas = [&pool.coordinator, &second].into_iter().cycle();
    let results = try_join_all(replicas.take(40).map(|replica| run_on(replica, BUILD, alone))).await?;
    assert!(results.iter().all(|result| result["ok"] == true), "{results:#?}");
    pool.world.finish()
}

#[tokio::test]
async fn a_full_queue_answers_429_and_a_new_member_takes_what_was_queued() -> Result<()> {
    let pool = Pool::new(json!({"pools": {"queue_limit": 2}})).await?;
    let api = &pool.coordinator;
    let busy = pool.add(json!({"capacity": 1})).await?;
    let rest = async {
        until("the slot to be taken", async || Ok(has_started(&busy))).await?;
        let queued = try_join_all((0..2).map(|_| run_on(api, BUILD, "true")));
        let overflow = async {
            until_queued(api, 2).await?;
            let call = json!({"arguments": {"command": "touch shed", "executor": BUILD}});
            let refused = api.request(Method::POST, "/v1/tools/run_command").json(&call).send().await?;
            assert_eq!(refused.status(), StatusCode::TOO_MANY_REQUESTS);
            assert!(refused.headers().contains_key("retry-after"));
            assert!(refused.text().await?.contains("pools.queue_limit"));
            // Only commands take slots.
            assert_eq!(api.tool("list_directory", json!({"executor": BUILD})).await?["ok"], true);
            pool.add(json!({"capacity": 1})).await
        };
        let (results, added) = tokio::try_join!(queued, overflow)?;
        assert!(results.iter().all(|result| place(result) == added.name), "{results:#?}");
        assert!([&busy, &added].iter().all(|member| !member.executor.workspace().join("shed").exists()));
        let_go(&busy)
    };
    tokio::try_join!(run_on(api, BUILD, HOLD), rest)?;
    pool.world.finish()
}

#[tokio::test]
async fn a_conversation_with_one_command_is_not_kept_behind_anothers_many() -> Result<()> {
    let pool = Pool::new(json!({})).await?;
    let api = &pool.coordinator;
    let member = pool.add(json!({"capacity": 1})).await?;
    let ((greedy, _), (modest, _)) = (pool.conversation("true").await?, pool.conversation("true").await?);
    let rest = async {
        until("the slot to be taken", async || Ok(has_started(&member))).await?;
        let many: FuturesUnordered<_> = (0..6).map(|_| run_in(api, &greedy, "printf g >> order")).collect();
        let late = async {
            until_queued(api, 6).await?;
            let release = async { until_queued(api, 7).await.and_then(|()| let_go(&member)) };
            tokio::try_join!(run_in(api, &modest, "printf m >> order"), release)
        };
        tokio::join!(many.count(), late).1
    };
    tokio::try_join!(run_on(api, BUILD, HOLD), rest)?;
    assert_eq!(fs::read_to_string(member.executor.workspace().join("order"))?, "gmggggg");
    pool.world.finish()
}
