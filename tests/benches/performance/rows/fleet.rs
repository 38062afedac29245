//! Many real executors on one coordinator: what each costs, and how soon all are back after a crash.

use std::time::Instant;

use longarm_tests::prelude::*;

use crate::{
    report::{IDLE_EXECUTOR, Report, short},
    rig::{database::Work, stage::Stage, usage},
    sizes::Sizes,
};

/// How many start at once.
const WAVE: usize = 50;
const LOOK_EVERY: Duration = Duration::from_millis(500);
const SETTLE: Duration = Duration::from_secs(2);
const GIVE_UP: Duration = Duration::from_secs(300);
const CHECKED: usize = 20;

pub async fn run(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let mut stage = Stage::start(world, report).await?;
    let count = sizes.executors as f64;
    let invite = stage.coordinator.cli(["executors", "invite", "many", "--pool", "--json"]).json().await?;
    let invite = invite["invite"].as_str().context("no invite was printed")?;
    let (quiet_database, quiet_cpu) = at_rest(&stage, sizes.idle / 3).await?;
    // The code that a link runs is mapped once, whatever the number of executors.
    let alone = usage::own_mb(stage.coordinator.process().pid());
    let each = |stage: &Stage| (usage::own_mb(stage.coordinator.process().pid()) - alone) * 1e3 / count;

    for started in 1..=sizes.executors {
        // With no shared workspace, none starts a runner before its first call.
        world.executor("member").config(json!({"private_workspaces": true})).start(invite)?;
        if started % WAVE == 0 || started == sizes.executors {
            let linked = "SELECT count(link) FROM executors WHERE pool IS NOT NULL";
            until("a wave to connect", async || Ok(stage.database.number(linked).await? == started as f64))
                .await?;
        }
    }
    let (database, cpu) = at_rest(&stage, sizes.idle).await?;
    let joined = each(&stage);

    let began = Instant::now();
    stage.coordinator.restart().await?;
    let names = loop {
        let list = stage.coordinator.get("/v1/executors").await?;
        let members = list["executors"].as_array().into_iter().flatten().filter(|it| it["pool"] == "many");
        let online: Vec<_> = members.filter(|it| it["online"] == true).map(|it| it["name"].clone()).collect();
        if online.len() == sizes.executors {
            break online;
        }
        ensure!(began.elapsed() < GIVE_UP, "only {} are back after {GIVE_UP:?}", online.len());
        tokio::time::sleep(LOOK_EVERY).await;
    };
    let (back, returned) = (began.elapsed().as_secs_f64(), each(&stage));
    for name in names.iter().step_by(names.len().div_ceil(CHECKED)) {
        stage.caller(name.as_str().unwrap_or_default())?()?;
    }

    let cost = database.less(quiet_database).times(1.0 / count);
    report.values(
        "Coordinator memory for each executor",
        "KB",
        [("after joining", joined), ("after a restart", returned)],
    );
    report.values(
        IDLE_EXECUTOR,
        "",
        [
            ("commits", cost.commits),
            ("WAL bytes", cost.wal_bytes),
            ("PostgreSQL CPU µs", cost.cpu_ms * 1e3),
            ("coordinator CPU µs", (cpu - quiet_cpu) * 1e3 / count),
        ],
    );
    let (work, worst) = (format!("{} connected executors", short(count)), joined.max(returned));
    report.judge(
        &work,
        "Under 100 KB of coordinator memory each",
        format!("{} KB", short(worst)),
        worst / 100.0,
    );
    report.judge(&work, "All back within 30 s of a restart", format!("{} s", short(back)), back / 30.0);
    Ok(())
}

/// The database's work and the coordinator's milliseconds, in each second of doing nothing.
async fn at_rest(stage: &Stage, spell: Duration) -> Result<(Work, f64)> {
    let coordinator = [stage.coordinator.process().pid()];
    tokio::time::sleep(SETTLE).await;
    let rest = async || {
        let before = usage::cpu_ms(&coordinator);
        tokio::time::sleep(spell).await;
        Ok(usage::cpu_ms(&coordinator) - before)
    };
    let (work, cpu) = stage.database.during(rest).await?;
    Ok((work.times(1.0 / spell.as_secs_f64()), cpu / spell.as_secs_f64()))
}
