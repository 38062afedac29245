//! The seeded fault test: users work while every part is killed, paused, cut off and partitioned, and a
//! checker then holds what happened against the promises. `docs/reliability.md` describes the method.
//!
//! `LONGARM_FAULT_SEED` chooses another seed. A seed fixes each process's faults and their lengths; how
//! they fall against the work is up to the machine.

mod checker;
mod client;
mod cluster;
mod crash_points;
mod history;
mod nemesis;
mod network;
mod recovery;
mod script;
mod workload;

use std::sync::atomic::{AtomicBool, Ordering};

use longarm_tests::prelude::*;
use tokio::time::{Instant, sleep};

use self::checker::{Report, Rule};
use self::cluster::{Cluster, Without};
use self::history::History;
use self::nemesis::Fault::{Cut, Kill, LoseLedger, Partition, Pause, Terminate};
use self::nemesis::{Deck, Nemesis, Plan};
use self::workload::Workload;

/// A run goes on until it has had both.
struct Quota {
    commands: usize,
    faults: usize,
}

#[tokio::test]
async fn nothing_is_lost_or_run_twice_in_a_short_storm() -> Result<()> {
    let replica = Deck { faults: &[Kill, Pause, Cut, Partition], rest: 3000..9000 };
    let plan = Plan {
        database: Deck { faults: &[Kill], rest: 12_000..20_000 },
        replicas: [replica.clone(), replica],
        executors: Deck { faults: &[Kill, Cut, Partition, Kill, Cut], rest: 1500..5000 },
    };
    let report = run(&plan, Quota { commands: 150, faults: 25 }, Without::Nothing).await?;
    ensure!(report.violations.is_empty() && report.calls >= 150, "{report}");
    Ok(())
}

#[tokio::test]
#[ignore = "takes about ten minutes: cargo test --test system long_storm -- --ignored --nocapture"]
async fn nothing_is_lost_or_run_twice_in_a_long_storm() -> Result<()> {
    let replica =
        Deck { faults: &[Kill, Kill, Kill, Terminate, Pause, Cut, Cut, Partition], rest: 3000..12_000 };
    let executors =
        &[Kill, Kill, Kill, Kill, Terminate, Cut, Cut, Cut, Cut, Cut, Partition, Pause, LoseLedger];
    let plan = Plan {
        database: Deck { faults: &[Kill, Kill, Kill, Terminate, Cut, Partition], rest: 15_000..40_000 },
        replicas: [replica.clone(), replica],
        executors: Deck { faults: executors, rest: 2000..9000 },
    };
    let report = run(&plan, Quota { commands: 5000, faults: 300 }, Without::Nothing).await?;
    ensure!(report.violations.is_empty() && report.calls >= 5000, "{report}");
    Ok(())
}

#[tokio::test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build can run without its ledger")]
async fn the_checker_fails_without_the_ledger() -> Result<()> {
    let executors = Deck { faults: &[Cut], rest: 500..1500 };
    let plan = Plan { database: Deck::SPARED, replicas: [Deck::SPARED, Deck::SPARED], executors };
    let report = run(&plan, Quota { commands: 50, faults: 9 }, Without::Ledger).await?;
    ensure!(report.broken_rules().contains(&Rule::RanOnce), "{report}");
    Ok(())
}

#[tokio::test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build can run without fencing")]
async fn the_checker_fails_without_fencing() -> Result<()> {
    let paused = Deck { faults: &[Pause], rest: 2000..3000 };
    let plan = Plan { database: Deck::SPARED, replicas: [paused, Deck::SPARED], executors: Deck::SPARED };
    let report = run(&plan, Quota { commands: 50, faults: 1 }, Without::Fencing).await?;
    ensure!(!report.violations.is_empty(), "{report}");
    Ok(())
}

async fn run(plan: &Plan, quota: Quota, without: Without) -> Result<Report> {
    let seed = std::env::var("LONGARM_FAULT_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let world = World::new()?;
    let model = ScriptedModel::answering(script::model(seed)).await?;
    let mut cluster = Cluster::start(&world, &model, without).await?;
    let (replicas, ran) = (cluster.clients(), cluster.ran_files());

    let (began, calm, stop) = (Instant::now(), AtomicBool::new(false), AtomicBool::new(false));
    let nemesis = Nemesis::new(seed, &calm);
    let workload = Workload { replicas: &replicas, seed, stop: &stop };
    let storm = async {
        nemesis.run(&mut cluster, plan).await?;
        stop.store(true, Ordering::Relaxed);
        Ok(())
    };
    let watch = async {
        while nemesis.struck().len() < quota.faults || ran.read().values().flatten().count() < quota.commands
        {
            sleep(Duration::from_millis(500)).await;
        }
        calm.store(true, Ordering::Relaxed);
        Ok(())
    };
    let ((mut conversations, direct_calls), (), ()) = tokio::try_join!(workload.run(), storm, watch)?;
    let took = began.elapsed();

    cluster.whole().await?;
    workload::read_back(&replicas, &mut conversations).await?;
    let report =
        checker::check(&History { conversations, direct_calls, ran: ran.read(), faults: nemesis.struck() });
    println!(
        "seed {seed}: {} faults in {} s: {:?}\n{report}",
        nemesis.struck().len(),
        took.as_secs(),
        nemesis.tally()
    );
    if report.violations.is_empty() || without != Without::Nothing {
        world.finish()?;
    }
    Ok(report)
}
