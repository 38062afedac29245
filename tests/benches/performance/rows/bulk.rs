//! Copying a large file, streaming it as a command's output, and a small call meanwhile.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::PathBuf,
    process::{Command, Stdio},
    thread,
    time::Instant,
};

use longarm_tests::prelude::*;

use super::{LONGARM, OPENSSH};
use crate::{
    report::{Report, short},
    rig::{
        program,
        sampling::{PAUSE, Samples, Subject, interleave},
        ssh::{FAST_CIPHER, HOST, Shared, Ssh},
        stage::{EXECUTOR, Stage},
        usage,
    },
    sizes::Sizes,
};

/// The file repeats this many random bytes. It is a prime, so a misplaced buffer cannot match.
const PERIOD: usize = 1_000_003;
/// Memory is flat if no process grows by more.
const FLAT_MB: f64 = 32.0;

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Upload,
    Download,
    Stream,
}

/// One file in the executor's workspace, which is every subject's source.
struct Payload {
    source: PathBuf,
    copy: PathBuf,
    pattern: Vec<u8>,
    bytes: u64,
}

pub async fn speed(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let (stage, ssh) = (Stage::start(world, report).await?, Ssh::start(world).await?);
    let (usual, fast) = (ssh.connect(ssh.port(), &[]).await?, ssh.connect(ssh.port(), &FAST_CIPHER).await?);
    let payload = Payload::new(&stage, sizes.bytes)?;
    let size = format!("{} GB", short(sizes.bytes as f64 / 1e9));
    let servers = [stage.coordinator.process().pid(), stage.executor.process().pid()];
    let (idle, mut peaks) = (servers.map(usage::own_mb), [0.0_f64; 3]);
    for (work, title, peer) in [
        (Work::Upload, format!("Copying {size} to an executor"), "scp"),
        (Work::Download, format!("Copying {size} from an executor"), "scp"),
        (Work::Stream, format!("Streaming {size} of output"), "ssh"),
    ] {
        let mut commands =
            [payload.ours(work, &stage)?, payload.theirs(work, &usual)?, payload.theirs(work, &fast)?];
        let mut all: [Samples; 3] = Default::default();
        for _ in 0..sizes.rounds {
            for (index, command) in commands.iter_mut().enumerate() {
                let took = payload.transfer(work, command, |pid| {
                    // The same looks are taken during the peers' turns, so that they cost each subject alike.
                    let now = [servers[0], servers[1], pid].map(usage::own_mb);
                    peaks
                        .iter_mut()
                        .zip(now)
                        .filter(|_| index == 0)
                        .for_each(|(peak, now)| *peak = peak.max(now));
                    Ok(())
                })?;
                all[index].push(sizes.bytes as f64 / 1e6 / took.as_secs_f64());
            }
        }
        let tuned = format!("{peer}, AES-GCM");
        report.samples(&title, "MB/s", [LONGARM, peer, &tuned].into_iter().zip(&all)).plot();
        let rates = all.map(|it| it.median());
        let [ours, usual, fast] = rates.map(short);
        let figure = format!("{ours} MB/s, to its {usual} ({fast} with AES-GCM)");
        report.judge(&title, &format!("At least as fast as `{peer}`"), figure, rates[1] / rates[0]);
    }
    let [coordinator, executor] = [0, 1].map(|index| peaks[index] - idle[index]);
    let client_mb = peaks[2];
    let grown = [("the coordinator's growth", coordinator), ("the executor's growth", executor)];
    report.values("Peak memory in transfers", "MB", grown.into_iter().chain([("the CLI", client_mb)]));
    let worst = coordinator.max(executor).max(client_mb);
    let goal = format!("Flat: no process grows by {FLAT_MB} MB");
    report.judge("Memory in those transfers", &goal, format!("At most {} MB", short(worst)), worst / FLAT_MB);
    Ok(())
}

pub async fn small_call(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let (stage, ssh) = (Stage::start(world, report).await?, Ssh::start(world).await?);
    let (ssh, payload) = (ssh.connect(ssh.port(), &[]).await?, Payload::new(&stage, sizes.bytes)?);
    let (mut ours, mut theirs) = (stage.caller(EXECUTOR)?, ssh.caller()?);
    let [our_idle, their_idle] = interleave([&mut ours, &mut theirs], sizes.samples / 2, 1)?;
    let during = |work, mut command, call: Subject| {
        let mut samples = Samples::default();
        payload.transfer(work, &mut command, |_| call().map(|took| samples.push_time(took)))?;
        anyhow::Ok(samples)
    };
    let mut ratios = Vec::new();
    for (work, way) in [(Work::Upload, "to"), (Work::Download, "from")] {
        let ours = during(work, payload.ours(work, &stage)?, &mut ours)?;
        let theirs = during(work, payload.theirs(work, &ssh)?, &mut theirs)?;
        report.times(
            &format!("A small call during a copy {way} its executor"),
            [(LONGARM, &ours), (OPENSSH, &theirs)],
        );
        ratios.push(ours.median() / our_idle.median());
    }
    report.times("The same call with no copy", [(LONGARM, &our_idle), (OPENSSH, &their_idle)]);
    let figure = format!("{} times, and {} in the other direction", short(ratios[0]), short(ratios[1]));
    let goal = "Median at most 3 times its idle value";
    report.judge("A small call during that copy", goal, figure, ratios[0].max(ratios[1]) / 3.0);
    Ok(())
}

impl Payload {
    fn new(stage: &Stage, bytes: u64) -> Result<Self> {
        let mut pattern = vec![0; PERIOD];
        fastrand::Rng::with_seed(1).fill(&mut pattern);
        let [source, copy] = ["source", "copy"].map(|name| stage.executor.workspace().join(name));
        let mut file = File::create(&source)?;
        for start in (0..bytes).step_by(PERIOD) {
            file.write_all(&pattern[..PERIOD.min((bytes - start) as usize)])?;
        }
        file.sync_all()?;
        Ok(Self { source, copy, pattern, bytes })
    }

    fn ours(&self, work: Work, stage: &Stage) -> Result<Command> {
        let cli = &stage.coordinator;
        program::plain(match work {
            Work::Upload => cli.cli(["cp"]).arg(&self.source).arg(format!("{EXECUTOR}:copy")),
            Work::Download => cli.cli(["cp", &format!("{EXECUTOR}:source")]).arg(&self.copy),
            Work::Stream => cli.cli(["exec", "--on", EXECUTOR, "--", "cat", "source"]),
        })
    }

    fn theirs(&self, work: Work, ssh: &Shared) -> Result<Command> {
        let [source, copy] = [&self.source, &self.copy].map(|path| format!("{HOST}:{}", path.display()));
        program::plain(match work {
            Work::Upload => ssh.client("scp").arg(&self.source).arg(copy),
            Work::Download => ssh.client("scp").arg(source).arg(&self.copy),
            Work::Stream => ssh.client("ssh").args([HOST, "cat"]).arg(&self.source),
        })
    }

    /// Times a command and checks every byte. Until it ends, `meanwhile` gets its process id after each pause.
    fn transfer(
        &self,
        work: Work,
        command: &mut Command,
        mut meanwhile: impl FnMut(u32) -> Result<()>,
    ) -> Result<Duration> {
        let began = Instant::now();
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let (pid, stdout) = (child.id(), child.stdout.take().context("it has no output")?);
        let took = thread::scope(|scope| {
            let ended = scope.spawn(|| {
                let streamed = if work == Work::Stream { self.check(stdout) } else { Ok(()) };
                let output = child.wait_with_output()?;
                ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
                streamed.map(|()| began.elapsed())
            });
            while !ended.is_finished() {
                meanwhile(pid)?;
                thread::sleep(PAUSE);
            }
            ended.join().ok().context("the check panicked")?
        })?;
        if work != Work::Stream {
            self.check(File::open(&self.copy)?)?;
            fs::remove_file(&self.copy)?;
            // The next subject must not pay for what this one left unwritten.
            rustix::fs::syncfs(File::open(&self.source)?)?;
        }
        Ok(took)
    }

    fn check(&self, mut arrived: impl Read) -> Result<()> {
        let (mut buffer, mut position) = (vec![0; 256 << 10], 0);
        loop {
            let expected = &self.pattern[(position % PERIOD as u64) as usize..];
            let room = expected.len().min(buffer.len());
            let count = arrived.read(&mut buffer[..room])?;
            ensure!(buffer[..count] == expected[..count], "what arrived differs after byte {position}");
            position += count as u64;
            if count == 0 {
                ensure!(position == self.bytes, "{position} of {} bytes arrived", self.bytes);
                return Ok(());
            }
        }
    }
}
