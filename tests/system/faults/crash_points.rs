//! Kills the coordinator at each durable write of one turn, just before it and just after, and checks
//! the history each time. The turn has two calls at once, one of which needs an approval.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use longarm_tests::prelude::*;

use super::client::Replicas;
use super::cluster::RanFiles;
use super::history::{Conversation, History};
use super::script::{Job, POOL, Speech};
use super::{checker, workload};

const SWITCH: &str = "LONGARM_TEST_CRASH_AT";
/// The message, its reading, two answers, two bindings, the question, the decision, two results, the end.
const FEWEST_WRITES: usize = 11;

#[tokio::test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build has crash points")]
async fn a_turn_survives_a_crash_before_each_write() -> Result<()> {
    // An answer that had arrived and was not yet stored must be asked for again.
    crash_at_each_write("before", 3).await
}

#[tokio::test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build has crash points")]
async fn a_turn_survives_a_crash_after_each_write_and_asks_the_model_nothing_twice() -> Result<()> {
    crash_at_each_write("after", 2).await
}

async fn crash_at_each_write(side: &str, most_requests: usize) -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(script()).await?;
    let mut coordinator = world.coordinator().model(&model).no_local_executor().start().await?;
    let member =
        world.executor("ant").config(json!({"labels": {"pool": "faults"}})).join(&coordinator).await?;
    let strict = json!({"shell": {"mode": "allowlist", "allow": ["echo", "exit"]}});
    let strict = world.executor("bee").config(strict).join(&coordinator).await?;
    let (replicas, ran) = (Replicas(vec![coordinator.client()]), RanFiles::of([&member, &strict]));

    let mut history = History::default();
    for write in 1.. {
        coordinator.change_command(|command| command.env(SWITCH, format!("{side}:{write}")));
        coordinator.restart().await?;
        coordinator.change_command(|command| command.env_remove(SWITCH));
        // A call that had to wait for its executor would add writes of its own.
        tokio::try_join!(coordinator.online("ant"), coordinator.online("bee"))?;

        let asked = model.requests().len();
        let mut turn = std::pin::pin!(converse(&replicas));
        let (conversation, crashed) = tokio::select! {
            conversation = &mut turn => (conversation?, false),
            ended = coordinator.process().wait() => {
                ended?;
                coordinator.restart().await?;
                (turn.await?, true)
            }
        };
        history.conversations.push(conversation);
        history.ran = ran.read();
        let (report, requests) = (checker::check(&history), model.requests().len() - asked);
        ensure!(report.violations.is_empty() && report.calls == 2 * write, "{side} write {write}: {report}");
        ensure!(requests <= most_requests, "{side} write {write}: the model was asked {requests} times");
        if !crashed {
            println!("crashed {side} each of {} writes", write - 1);
            ensure!(write > FEWEST_WRITES, "the turn had only {} crash points", write - 1);
            break;
        }
    }
    world.finish()
}

fn script() -> impl Fn(&ModelRequest) -> Answer + Send + Sync + 'static {
    let numbers = AtomicU64::new(0);
    move |request| {
        let speech =
            Speech::answering(request, numbers.fetch_add(1, Ordering::Relaxed), request.rounds() > 0);
        let quick_job = |target: &&str| {
            let mut jobs = (0..).map(|index| Job::new(&format!("a{}-{index}", speech.number)));
            jobs.find(|job| job.target == *target && job.millis < 100)
        };
        speech.with_calls([POOL, "bee"].iter().filter(|_| !speech.last).filter_map(quick_job))
    }
}

async fn converse(replicas: &Replicas) -> Result<Conversation> {
    let mut conversation = workload::open(replicas).await?;
    let turn = workload::send(replicas, &mut conversation).await?;
    let waiting = workload::await_turn(replicas, &turn).await?;
    let approvals = replicas.get("/v1/approvals").await?;
    let approval =
        approvals["approvals"][0]["id"].as_str().with_context(|| format!("nothing to approve: {waiting}"))?;
    replicas.post(&format!("/v1/approvals/{approval}"), json!({"decision": "approve"})).await?;
    conversation.seen_turns.push((workload::await_turn(replicas, &turn).await?, Instant::now()));
    workload::read_back(replicas, std::slice::from_mut(&mut conversation)).await?;
    Ok(conversation)
}
