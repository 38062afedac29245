//! `longarm ask '!true'` as a person on a laptop runs it: with no settings, and no server started by hand.

use longarm_tests::prelude::*;

use super::LONGARM;
use crate::{
    report::{Report, short},
    rig::{
        database::Embedded,
        program,
        sampling::{Samples, interleave},
        ssh::{HOST, Ssh},
    },
    sizes::Sizes,
};

pub async fn run(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let ask = world.longarm(["ask", "!true"]);
    let echoed = world.longarm(["ask", "!echo $((6 * 7))"]).ok().await?;
    ensure!(echoed.contains("42"), "a command printed {echoed:?}");
    Embedded::of(world, &world.path("longarm"))?.check_durable().await?;
    let mut cold = Samples::default();
    for _ in 0..sizes.rounds + 2 {
        world.longarm(["down"]).ok().await?;
        cold.push_time(program::time(&mut ask.clone().into_std())?);
    }

    let ssh = Ssh::start(world).await?;
    let (mut ours, mut shared) =
        (program::timer(program::plain(ask)?), ssh.connect(ssh.port(), &[]).await?.caller()?);
    // What `ask` cannot do without: the program's start, and a call outside any conversation.
    let mut start = program::timer(program::plain(world.longarm(["--version"]))?);
    let mut exec = program::timer(program::plain(world.longarm(["exec", "--", "true"]))?);
    let [warm, shared, start, exec] =
        interleave([&mut ours, &mut shared, &mut start, &mut exec], sizes.samples / 3, 1)?;
    let mut fresh = program::timer(program::plain(ssh.client("ssh", ssh.port()).args([HOST, "true"]))?);
    let [fresh] = interleave([&mut fresh], sizes.rounds * 3, 1)?;

    report.times("`longarm ask '!true'`, cold", [(LONGARM, &cold)]);
    let work = "`longarm ask '!true'`, warm";
    report.times(work, [(LONGARM, &warm), ("ssh, shared", &shared), ("ssh, new connection", &fresh)]).plot();
    report.times("Parts of that", [("`longarm --version`", &start), ("`longarm exec -- true`", &exec)]);
    let seconds = cold.median() / 1e3;
    report.judge("`longarm ask '!true'`, cold", "Under 2 s", format!("{} s", short(seconds)), seconds / 2.0);
    let [ours, theirs, fresh] = [&warm, &shared, &fresh].map(|it| short(it.median()));
    let figure = format!("{ours} ms, to its {theirs} on a shared connection ({fresh} on a new one)");
    report.judge(work, "At most `ssh host true`", figure, warm.median() / shared.median());
    Ok(())
}
