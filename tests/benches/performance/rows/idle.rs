//! Memory and processor time at rest, after some work has been done.

use longarm_tests::prelude::*;

use crate::{
    report::{Report, short},
    rig::{
        model::Talk,
        stage::{EXECUTOR, Stage, default_policy},
        usage,
    },
    sizes::Sizes,
};

const SETTLE: Duration = Duration::from_secs(7);

pub async fn run(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let stage = Stage::with(world, report, json!({"local_executor": default_policy()})).await?;
    for executor in [EXECUTOR, "local"] {
        let (mut call, mut talk) =
            (stage.caller(executor)?, Talk::new(&stage.coordinator, &stage.model, executor)?);
        (0..10).try_for_each(|_| call().and_then(|_| talk.step_anywhere()).map(drop))?;
        talk.end()?;
    }
    stage.check_calls().await?;
    tokio::time::sleep(SETTLE).await;

    let (coordinator, executor) = (stage.coordinator.process().pid(), stage.executor.process().pid());
    let families = || {
        let (postgres, mut local) = (stage.database.family()?, usage::family(coordinator));
        local.retain(|pid| *pid != coordinator && !postgres.contains(pid));
        anyhow::Ok([vec![coordinator], usage::family(executor), local, postgres])
    };
    let names = ["coordinator", "executor and its runners", "local executor and its runners", "PostgreSQL"];
    let before = families()?.map(|family| usage::cpu_ms(&family));
    tokio::time::sleep(sizes.idle).await;
    let families = families()?;
    let busy =
        [0, 1, 2, 3].map(|it| (usage::cpu_ms(&families[it]) - before[it]) / sizes.idle.as_secs_f64() / 10.0);
    let named =
        |measure: fn(u32) -> f64| [("coordinator", measure(coordinator)), ("executor", measure(executor))];
    report.values("Idle resident memory", "MB", named(usage::resident_mb));
    report.values("Idle private memory", "MB", named(usage::own_mb));
    let shared = families.each_ref().map(|family| usage::proportional_mb(family));
    let [own_coordinator, own_executor] = [coordinator, executor].map(|pid| short(usage::own_mb(pid)));
    let [coordinator, executor] = [coordinator, executor].map(usage::resident_mb);

    report.values("Idle proportional memory", "MB", names.into_iter().zip(shared));
    report.values("Idle CPU", "% of a core", names.into_iter().zip(busy));
    let figure = format!("{} MB, of which {own_executor} private", short(executor));
    report.judge("Idle memory of an executor", "10 MB", figure, executor / 10.0);
    let figure = format!(
        "{} MB, of which {own_coordinator} private; PostgreSQL, {} MB",
        short(coordinator),
        short(shared[3])
    );
    report.judge("Idle memory of the coordinator", "40 MB", figure, coordinator / 40.0);
    let (total, postgres) = (busy.iter().sum::<f64>(), busy[3]);
    let figure = format!("{}% with two executors, of which PostgreSQL {}%", short(total), short(postgres));
    report.judge("Idle CPU, all processes together", "Under 0.5% of a core", figure, total / 0.5);
    Ok(())
}
