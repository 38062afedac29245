//! The runner's job, from starting the command until its last descendant has ended.

use std::{io, path::PathBuf, process::Stdio, time::Duration};

use futures_util::future::OptionFuture;
use longarm_config::Mask;
use tokio::{
    process::Child,
    signal::windows::{ctrl_break, ctrl_c, ctrl_shutdown},
    time::{Instant, sleep_until, timeout},
};

use super::{
    door::{Channel, Door},
    protocol::{Job, Order, Status, Stdin},
    stdio::{Input, Source},
    tree::{KILLED, Tree},
};
use crate::{
    ledger::{self, Close, Exit, Record, Stop},
    sandbox::Launch,
    spool::{Stream, Writer},
};

/// A process that is stuck in the kernel must not hold the result back for ever.
const GIVE_UP: Duration = Duration::from_secs(10);
/// How long descendants have to end with the command, and its pipes to empty, before they count as left running.
const LINGER: Duration = Duration::from_millis(250);
/// Windows does not promise a message when a job empties, so the runner asks: often while a result waits for
/// that, and seldom about what was left running.
const LOOK_SOON: Duration = Duration::from_millis(5);
const LOOK_LATER: Duration = Duration::from_secs(1);
/// The pipes end with the tree, unless a service was handed one.
const DRAIN_WAIT: Duration = Duration::from_secs(5);

struct Running {
    entry: PathBuf,
    tree: Tree,
    child: Child,
    pid: Option<i32>,
    /// The exit code of the command's own process, and when it ended.
    ended: Option<(i32, Instant)>,
    input: Input,
    sources: [Source; 2],
    spool: Writer,
    pace: Option<u64>,
    read: u64,
    timeout: Option<Instant>,
    stopping: Option<(Stop, Instant)>,
    exit: Option<Exit>,
    executor: Option<Channel>,
}

pub async fn run(job: Job, executor: Channel, mut door: Door) -> io::Result<()> {
    // The command shares this process's hidden console, and what it sends there is not meant for its runner.
    let (_interrupts, _breaks, mut shutdown) = (ctrl_c()?, ctrl_break()?, ctrl_shutdown()?);
    let (tree, mut child) = match start(&job) {
        Ok(started) => started,
        Err(error) => {
            let (exit, close) = (job.failure(&error), Close::default());
            ledger::append(&job.entry, &[Record::Exited(exit.clone()), Record::Closed(close)]).ok();
            executor.report_last(Status { exit: Some(exit), close: Some(close), ..Status::default() }).await;
            return Ok(());
        }
    };
    let mask = Mask::new(job.secrets.iter().filter_map(|name| job.env.get(name)).map(String::as_str));
    let mut running = Running {
        entry: job.entry,
        tree,
        pid: child.id().map(u32::cast_signed),
        ended: None,
        input: Input::new(child.stdin.take(), job.stdin),
        sources: [
            Source::new(child.stdout.take(), Stream::Stdout, &mask),
            Source::new(child.stderr.take(), Stream::Stderr, &mask),
        ],
        child,
        spool: Writer::new(job.spool, job.keep).with_lag(job.pace.unwrap_or(0)),
        pace: job.pace,
        read: 0,
        timeout: job.timeout_ms.and_then(|ms| Instant::now().checked_add(Duration::from_millis(ms))),
        stopping: None,
        exit: None,
        executor: Some(executor),
    };
    while !running.is_over() {
        running.keep_time();
        tokio::select! {
            () = running.step() => {}
            Some(caller) = door.caller() => running.executor = Some(caller),
            _ = shutdown.recv() => running.stop(Stop::Shutdown),
        }
    }
    running.close().await;
    Ok(())
}

fn start(job: &Job) -> io::Result<(Tree, Child)> {
    let Job { program, args, env, directory, sandbox, stdin, .. } = job;
    if *stdin == Stdin::Terminal {
        return Err(io::Error::other("an executor on Windows has no terminals. Leave `terminal` out"));
    }
    let mut command = sandbox.command(Vec::new(), &Launch { program, args, env, directory })?;
    command.stdin(Input::stream_for(stdin)).stdout(Stdio::piped()).stderr(Stdio::piped());
    Tree::spawn(command, 0, sandbox.limits())
}

impl Running {
    fn is_over(&self) -> bool {
        self.ended.is_some() && self.tree.is_gone()
            || self.stopping.is_some_and(|(_, since)| since.elapsed() > GIVE_UP)
    }

    /// Waits for one thing to happen. Safe to cancel.
    async fn step(&mut self) {
        self.executor.iter().for_each(|executor| executor.report(self.status()));
        let (deadline, flowing) = (self.next_deadline(), self.is_flowing());
        let [stdout, stderr] = &mut self.sources;
        tokio::select! {
            count = stdout.read(), if flowing => stdout.spool(count, &mut self.spool),
            count = stderr.read(), if flowing => stderr.spool(count, &mut self.spool),
            () = self.input.feed() => {}
            status = self.child.wait(), if self.ended.is_none() => {
                self.ended = Some((status.ok().and_then(|it| it.code()).unwrap_or(KILLED), Instant::now()));
            }
            Some(order) = OptionFuture::from(self.executor.as_mut().map(Channel::next_order)) => match order {
                Some(Order::Cancel) => self.stop(Stop::Cancel),
                Some(Order::Input { text, close }) => self.input.push(&text, close),
                Some(Order::Read(offset)) => self.read = self.read.max(offset),
                Some(_) => {}
                None => self.executor = None,
            },
            Some(()) = OptionFuture::from(deadline.map(sleep_until)) => {}
        }
    }

    /// A paced command blocks on its full pipe until its reader catches up.
    fn is_flowing(&self) -> bool {
        self.ended.is_some() || self.pace.is_none_or(|pace| self.spool.end() < self.read.saturating_add(pace))
    }

    fn next_deadline(&self) -> Option<Instant> {
        match (self.stopping, self.ended, &self.exit) {
            (None, None, _) => self.timeout,
            (None, _, Some(_)) => Some(Instant::now() + LOOK_LATER),
            _ => Some(Instant::now() + LOOK_SOON),
        }
    }

    /// Once the command is done, its timeout no longer applies to what it chose to leave behind.
    fn keep_time(&mut self) {
        match self.ended {
            _ if self.stopping.is_some() || self.exit.is_some() => {}
            Some((_, at)) if at.elapsed() > LINGER => {
                let exit = self.describe_exit(true);
                // With a full disk this fails, and the executor still hears of it in the status.
                ledger::append(&self.entry, &[Record::Exited(exit.clone())]).ok();
                self.exit = Some(exit);
            }
            None if self.timeout.is_some_and(|at| Instant::now() >= at) => self.stop(Stop::Timeout),
            _ => {}
        }
    }

    fn stop(&mut self, reason: Stop) {
        self.stopping.get_or_insert((reason, Instant::now()));
        self.tree.kill();
    }

    fn describe_exit(&self, left_running: bool) -> Exit {
        let (code, stopped) = (self.ended.map_or(KILLED, |(code, _)| code), self.stopping.map(|it| it.0));
        Exit { code, stopped, output: self.spool.end(), left_running, ..Exit::default() }
    }

    fn status(&self) -> Status {
        Status {
            pid: self.pid,
            output: self.spool.end(),
            pending_input: self.input.pending(),
            exit: self.exit.clone(),
            ..Status::default()
        }
    }

    async fn close(mut self) {
        for source in &mut self.sources {
            let deadline = Instant::now() + DRAIN_WAIT;
            while source.is_open() {
                let count = timeout(deadline - Instant::now(), source.read()).await.unwrap_or(0);
                source.spool(count, &mut self.spool);
            }
        }
        let close = Close { output: self.spool.end(), stopped: self.stopping.map(|(reason, _)| reason) };
        let exit = self.exit.take().unwrap_or_else(|| self.describe_exit(false));
        ledger::append(&self.entry, &[Record::Exited(exit.clone()), Record::Closed(close)]).ok();
        let status = Status { exit: Some(exit), close: Some(close), pending_input: None, ..self.status() };
        if let Some(executor) = self.executor {
            executor.report_last(status).await;
        }
    }
}
