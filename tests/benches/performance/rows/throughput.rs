//! Calls per second from many callers at once.

use std::{thread, time::Instant};

use longarm_tests::prelude::*;

use super::{BARE, LONGARM, OPENSSH, SWE_REX};
use crate::{
    report::{Report, short},
    rig::{
        program,
        sampling::Samples,
        ssh::Ssh,
        stage::{EXECUTOR, Stage},
        swe_rex,
    },
    sizes::Sizes,
};

const CALLERS: usize = 16;
const SPELL: Duration = Duration::from_secs(1);
const REST: Duration = Duration::from_millis(200);

pub async fn run(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let (stage, ssh) = (Stage::start(world, report).await?, Ssh::start(world).await?);
    let (ssh, rex) = (ssh.connect(ssh.port(), &[]).await?, swe_rex::start(world).await?);
    let mut all: [Samples; 4] = Default::default();
    for round in 0..=sizes.rounds + 2 {
        let rates = [
            rate(|| Ok(program::bare_spawn()))?,
            rate(|| stage.caller(EXECUTOR))?,
            rate(|| swe_rex::caller(rex))?,
            rate(|| ssh.caller())?,
        ];
        // The first round opens connections and fills caches.
        if round > 0 {
            all.iter_mut().zip(rates).for_each(|(samples, rate)| samples.push(rate));
        }
    }
    let work = format!("Calls per second from {CALLERS} callers");
    report.samples(&work, "/s", [BARE, LONGARM, SWE_REX, OPENSSH].into_iter().zip(&all)).plot();
    let [_, ours, rex, ssh] = all.map(|it| it.median());
    let lead = ours / rex.max(ssh);
    let figure = format!("{}, {} times", short(ours), short(lead));
    report.judge(&work, "At least twice the better of OpenSSH and SWE-ReX", figure, 2.0 / lead);
    Ok(())
}

fn rate<C: FnMut() -> Result<Duration> + Send>(caller: impl Fn() -> Result<C>) -> Result<f64> {
    let callers = (0..CALLERS).map(|_| caller()).collect::<Result<Vec<_>>>()?;
    thread::sleep(REST);
    let began = Instant::now();
    let keep_calling = |mut call: C| {
        let mut calls = 0;
        while began.elapsed() < SPELL {
            call()?;
            calls += 1;
        }
        anyhow::Ok(calls)
    };
    let calls: u32 = thread::scope(|scope| {
        let threads = Vec::from_iter(callers.into_iter().map(|call| scope.spawn(|| keep_calling(call))));
        threads.into_iter().map(|it| it.join().ok().context("a caller panicked")?).sum::<Result<_>>()
    })?;
    Ok(f64::from(calls) / began.elapsed().as_secs_f64())
}
