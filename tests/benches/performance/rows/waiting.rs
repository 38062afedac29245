//! Many turns at once, all waiting for a model that has not begun to answer.

use futures_util::{StreamExt, TryStreamExt, stream};
use longarm_tests::prelude::*;

use crate::{
    report::{Report, short},
    rig::{stage::Stage, usage},
    sizes::Sizes,
};

const SENDERS: usize = 16;
const CONNECTIONS: &str =
    "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";

pub async fn run(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let (gate, count) = (Gate::new(), sizes.waiting_turns);
    let answer = Answer::text("Done.").held(&gate);
    let model = ScriptedModel::answering(move |_| answer.clone()).await?;
    let config = json!({"local_executor": false, "models": {"default": model.config(Api::Chat)}});
    let Stage { coordinator, database, .. } = Stage::with(world, report, config).await?;
    let pid = coordinator.process().pid();

    let send =
        async |_| coordinator.send(&coordinator.conversation(json!({})).await?, "Take your time.").await;
    let turns: Vec<_> = stream::iter(0..count).map(send).buffer_unordered(SENDERS).try_collect().await?;
    model.request(count - 1).await?;
    let mut connections = database.number(CONNECTIONS).await?;
    let (spell, before) = (sizes.idle / 6, usage::cpu_ms(&[pid]));
    tokio::time::sleep(spell).await;
    let (waiting, busy) =
        (usage::resident_mb(pid), (usage::cpu_ms(&[pid]) - before) / spell.as_secs_f64() / 10.0);

    gate.open();
    for turn in &turns {
        let ended = coordinator.turn(turn).await?;
        ensure!(ended["status"] == "done" && ended["text"] == "Done.", "a turn ended as {ended}");
    }
    connections = connections.max(database.number(CONNECTIONS).await?);
    let peak = usage::peak_mb(pid);

    let work = format!("{} turns waiting on a slow model", short(count as f64));
    report.values(
        &work,
        "",
        [("MB while waiting", waiting), ("MB at the peak", peak), ("% of a core", busy)],
    );
    let figure = format!("{} MB, on {connections}", short(peak));
    report.judge(
        &work,
        "Under 300 MB, on 20 database connections",
        figure,
        (peak / 300.0).max(connections / 20.0),
    );
    Ok(())
}
