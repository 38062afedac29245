//! One call at a time: through the API, in mid-turn, and over a long line.

use longarm_tests::prelude::*;

use super::{BARE, LONGARM, OPENSSH, SWE_REX};
use crate::{
    report::{Report, short},
    rig::{
        delay,
        model::Talk,
        program,
        sampling::interleave,
        ssh::Ssh,
        stage::{EXECUTOR, Stage, default_policy},
        swe_rex,
    },
    sizes::Sizes,
};

pub async fn round_trip(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let (stage, ssh) = (Stage::start(world, report).await?, Ssh::start(world).await?);
    let mut ssh = ssh.connect(ssh.port(), &[]).await?.caller()?;
    let mut rex = swe_rex::caller(swe_rex::start(world).await?)?;
    let (mut bare, mut ours) = (program::bare_spawn(), stage.caller(EXECUTOR)?);
    for (pace, burst) in [("after a pause", 1), ("back to back", 30)] {
        let all = interleave([&mut bare, &mut ours, &mut rex, &mut ssh], sizes.samples, burst)?;
        let work = format!("Round trip of `true`, {pace}");
        report.times(&work, [BARE, LONGARM, SWE_REX, OPENSSH].into_iter().zip(&all)).plot();
        let [bare, ours, rex, ssh] = all.map(|it| it.median());
        let [time, ratio, rex_ratio, ssh_ratio] = [ours, ours / bare, rex / bare, ssh / bare].map(short);
        report.judge(
            &work,
            "At most 2 times a bare spawn",
            format!("{time} ms, {ratio} times"),
            ours / bare / 2.0,
        );
        let figure = format!("{ratio} times, to their {rex_ratio} and {ssh_ratio}");
        report.judge(&work, "Ahead of SWE-ReX and OpenSSH", figure, ours / rex.min(ssh));
    }
    Ok(())
}

pub async fn mid_turn(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let stage = Stage::start(world, report).await?;
    let mut talk = Talk::new(&stage.coordinator, &stage.model, EXECUTOR)?;
    let [direct, step] =
        interleave([&mut stage.caller(EXECUTOR)?, &mut || talk.step_anywhere()], sizes.samples, 1)?;
    stage.check_calls().await?;
    let work = "From a model's call to its next request";
    report.times(work, [("in mid-turn", &step), ("through the API", &direct)]);
    let more = step.median() - direct.median();
    let figure = format!("{} ms, {} ms more", short(step.median()), short(more));
    report.judge(work, "At most 2 ms more than the round trip", figure, more / 2.0);
    Ok(())
}

pub async fn link_delay(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let (stage, ssh) = (Stage::start(world, report).await?, Ssh::start(world).await?);
    let address = format!("127.0.0.1:{}", delay::start(stage.coordinator.executors_port())?);
    let far =
        world.executor("far").config(default_policy()).config(json!({"connect": {"addresses": [address]}}));
    far.join(&stage.coordinator).await?;
    let mut near = Talk::new(&stage.coordinator, &stage.model, EXECUTOR)?;
    let mut far = Talk::new(&stage.coordinator, &stage.model, "far")?;
    let rex = swe_rex::start(world).await?;
    let [line, near, far, near_rex, far_rex, near_ssh, far_ssh] = interleave(
        [
            &mut delay::ping(delay::start(delay::echo()?)?)?,
            &mut || near.step_anywhere(),
            &mut || far.step_anywhere(),
            &mut swe_rex::caller(rex)?,
            &mut swe_rex::caller(delay::start(rex)?)?,
            &mut ssh.connect(ssh.port(), &[]).await?.caller()?,
            &mut ssh.connect(delay::start(ssh.port())?, &[]).await?.caller()?,
        ],
        sizes.samples / 6,
        1,
    )?;
    stage.check_calls().await?;
    let work = format!("The same with {} ms of link delay", delay::ROUND_TRIP.as_millis());
    let subjects = [("the line alone", &line), (LONGARM, &far), (SWE_REX, &far_rex), (OPENSSH, &far_ssh)];
    report.times("A call over a delayed link", subjects).plot();
    let trips = [(&far, near), (&far_rex, near_rex), (&far_ssh, near_ssh)]
        .map(|(far, near)| (far.median() - near.median()) / line.median());
    report.values("Network round trips in a call", "", [LONGARM, SWE_REX, OPENSSH].into_iter().zip(trips));
    let figure = format!("{} ms, {} round trips", short(far.median()), short(trips[0]));
    // Trips come whole, so anything nearer to one than to two is one.
    report.judge(&work, "One network round trip per call", figure, trips[0].round().max(1.0));
    Ok(())
}
