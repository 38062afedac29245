//! What a call and a turn cost the database and the coordinator, for the capacity plan.

use std::time::Instant;

use longarm_tests::prelude::*;

use crate::{
    report::{DIRECT_CALL, PLAIN_TURN, Report, WORKING_TURN},
    rig::{
        model::Talk,
        stage::{EXECUTOR, Stage},
        usage,
    },
    sizes::Sizes,
};

const REST: Duration = Duration::from_secs(2);
/// Long enough for what is put off, such as acknowledging a result.
const AFTERWARDS: Duration = Duration::from_millis(500);

pub async fn run(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let stage = Stage::start(world, report).await?;
    let mut call = stage.caller(EXECUTOR)?;
    let turn = |calls| {
        let mut talk = Talk::new(&stage.coordinator, &stage.model, EXECUTOR)?;
        talk.begin("Please run the project's checks, and tell me which of them fail and why.")?;
        (0..calls).try_for_each(|_| talk.step().map(drop))?;
        talk.end()
    };
    measure(&stage, report, DIRECT_CALL, sizes.samples * 3, &mut || call().map(drop)).await?;
    measure(&stage, report, PLAIN_TURN, sizes.samples, &mut || turn(0)).await?;
    measure(&stage, report, WORKING_TURN, sizes.samples / 2, &mut || turn(5)).await?;
    stage.check_calls().await
}

/// The heartbeats and polls that would have happened anyway are measured first, and taken off.
async fn measure(
    stage: &Stage,
    report: &mut Report,
    title: &str,
    count: usize,
    work: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    let (database, coordinator) = (&stage.database, [stage.coordinator.process().pid()]);
    // Returns how many rests would have fitted in the time.
    let mut repeat = |count| {
        let began = Instant::now();
        (0..count).try_for_each(|_| work())?;
        std::thread::sleep(if count == 0 { REST } else { AFTERWARDS });
        anyhow::Ok(began.elapsed().div_duration_f64(REST))
    };
    repeat(10)?;
    let (resting, _) = database.during(async || repeat(0)).await?;
    let (stored, cpu) = (database.stored_bytes().await?, usage::cpu_ms(&coordinator));
    let (done, rests) = database.during(async || repeat(count)).await?;
    let (cpu, stored) = (usage::cpu_ms(&coordinator) - cpu, database.stored_bytes().await? - stored);
    let each = done.less(resting.times(rests)).times(1.0 / count as f64);

    let (logged, mut rests) = (count / 3, 0.0);
    let resting = database.statements(async || repeat(0).map(drop)).await?;
    let statements = database.statements(async || repeat(logged).map(|fitted| rests = fitted)).await?;
    report.values(
        title,
        "",
        [
            ("statements", (statements - resting * rests) / logged as f64),
            ("commits", each.commits),
            ("WAL bytes", each.wal_bytes),
            ("stored bytes", stored / count as f64),
            ("PostgreSQL CPU µs", each.cpu_ms * 1e3),
            ("coordinator CPU µs", cpu * 1e3 / count as f64),
        ],
    );
    Ok(())
}
