//! One job in a runner, from starting the command until its last descendant has ended.

use std::{
    io,
    os::{
        fd::OwnedFd,
        unix::{net::UnixListener, process::ExitStatusExt},
    },
    path::PathBuf,
    time::{Duration, Instant},
};

use longarm_config::Mask;
use rustix::{
    event::{PollFd, PollFlags},
    process::Signal,
};

use super::{
    channel::{Channel, wait},
    protocol::{Job, Order, Status, Stdin},
    signals::Signals,
    stdio::{self, Input, Source},
    tree::Tree,
};
use crate::{
    ledger::{self, Close, Exit, Record, Stop},
    sandbox::Launch,
    spool::Writer,
};

/// How long a tree has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
const KILL_AGAIN: Duration = Duration::from_millis(50);
/// A process that became another user, or is stuck in the kernel, must not hold the result back for ever.
const GIVE_UP: Duration = Duration::from_secs(10);
/// Descendants such as the `tee` of `> >(tee log)` end just after the command, and are not worth tracking.
const LINGER: Duration = Duration::from_millis(50);
/// A quick command then wakes the executor only once, and a chatty one cannot keep it busy.
const REPORT_EVERY: Duration = Duration::from_millis(3);
/// The most that a pipe holds.
const PIPE_CAPACITY: usize = 1 << 20;
const MAX_ATTACH_BYTES: usize = 4096;

struct Running {
    token: String,
    entry: PathBuf,
    tree: Tree,
    input: Input,
    sources: Vec<Source>,
    spool: Writer,
    buffer: Vec<u8>,
    pace: Option<u64>,
    read: u64,
    timeout: Option<Instant>,
    linger: Option<Instant>,
    next_report: Instant,
    stopping: Option<(Stop, Instant)>,
    exit: Option<Exit>,
    executor: Option<Channel>,
    /// Whether `executor` is still the one that started this runner.
    first_executor: bool,
    /// A connection that has yet to show the token.
    caller: Option<Channel>,
}

/// Runs a job to its end. Gives the channel back if another job may come on it.
pub fn run(
    job: Job,
    fds: Vec<OwnedFd>,
    mut channel: Channel,
    listener: &UnixListener,
    signals: &Signals,
) -> io::Result<Option<Channel>> {
    let (tree, input, sources) = match start(&job, fds) {
        Ok(started) => started,
        Err(error) => {
            let (exit, close) = (job.failure(&error), Close::default());
            ledger::append(&job.entry, &[Record::Exited(exit.clone()), Record::Closed(close)]).ok();
            let status = Status { exit: Some(exit), close: Some(close), free: true, ..Status::default() };
            return channel.report_last(&status).map(|()| Some(channel));
        }
    };
    let mut running = Running {
        token: job.token,
        entry: job.entry,
        tree,
        input,
        sources,
        spool: Writer::new(job.spool, job.keep).with_lag(job.pace.unwrap_or(0)),
        buffer: Vec::new(),
        pace: job.pace,
        read: 0,
        timeout: job.timeout_ms.and_then(|ms| Instant::now().checked_add(Duration::from_millis(ms))),
        linger: None,
        next_report: Instant::now() + REPORT_EVERY,
        stopping: None,
        exit: None,
        executor: Some(channel),
        first_executor: true,
        caller: None,
    };
    while !running.is_over() {
        running.step(listener, signals)?;
    }
    running.close(signals)
}

fn start(job: &Job, fds: Vec<OwnedFd>) -> io::Result<(Tree, Input, Vec<Source>)> {
    let terminal = job.stdin == Stdin::Terminal;
    let screen = terminal.then(|| job.sandbox.open_terminal(&fds, super::os::TERMINAL_FLAGS)).transpose()?;
    let mask = Mask::new(job.secrets.iter().filter_map(|name| job.env.get(name)).map(String::as_str));
    let (streams, input, sources) = stdio::open(job.stdin.clone(), screen, &mask)?;
    Ok((spawn(job, fds, streams, terminal)?, input, sources))
}

fn spawn(job: &Job, fds: Vec<OwnedFd>, streams: [OwnedFd; 3], on_terminal: bool) -> io::Result<Tree> {
    let Job { sandbox, program, args, env, directory, .. } = job;
    #[cfg(target_os = "linux")]
    if let Some(confinement) = sandbox.under_landlock().filter(|_| !on_terminal && program.starts_with('/')) {
        let entrance = confinement.entrance(fds, directory)?;
        return super::vfork::spawn(program, args, sandbox.variables(env), &streams, &entrance).map(Tree::of);
    }
    let mut command = sandbox.command(fds, &Launch { program, args, env, directory })?;
    let [stdin, stdout, stderr] = streams;
    command.stdin(stdin).stdout(stdout).stderr(stderr);
    Tree::spawn(command, on_terminal)
}

impl Running {
    fn is_over(&self) -> bool {
        self.tree.is_gone || self.stopping.is_some_and(|(_, since)| since.elapsed() > GIVE_UP)
    }

    fn step(&mut self, listener: &UnixListener, signals: &Signals) -> io::Result<()> {
        self.obey();
        self.input.flush();
        let deadline = self.report().into_iter().chain(self.next_deadline()).min();

        let flowing = self.is_flowing();
        let mut fds = vec![PollFd::new(signals, PollFlags::IN), PollFd::new(listener, PollFlags::IN)];
        fds.extend(self.executor.iter().chain(&self.caller).map(Channel::interest));
        fds.extend(self.sources.iter().filter(|_| flowing).filter_map(Source::interest));
        fds.extend(self.input.interest());
        wait(&mut fds, deadline.map(|at| at.saturating_duration_since(Instant::now())))?;
        let someone_calls = !fds[1].revents().is_empty();

        if flowing {
            for source in &mut self.sources {
                source.pump(&mut self.buffer, &mut self.spool);
            }
        }
        if self.executor.take_if(|executor| !executor.receive()).is_some() {
            self.first_executor = false;
        }
        if someone_calls {
            self.caller = listener.accept().and_then(|(socket, _)| Channel::new(socket)).ok();
        }
        self.admit_caller();
        signals.clear();
        self.tree.reap();
        if signals.terminated() {
            self.stop(Stop::Shutdown);
        }
        self.keep_time();
        Ok(())
    }

    /// Tells the executor what has changed, or returns when to do so.
    fn report(&mut self) -> Option<Instant> {
        let (status, now) = (self.status(), Instant::now());
        let executor = self.executor.as_mut().filter(|executor| !executor.has_reported(&status))?;
        if now < self.next_report && !executor.is_backed_up() {
            return Some(self.next_report);
        }
        executor.report(&status);
        self.next_report = now + REPORT_EVERY;
        None
    }

    /// A paced command blocks on its full pipe until its reader catches up.
    fn is_flowing(&self) -> bool {
        self.exit.is_some() || self.pace.is_none_or(|pace| self.spool.end() < self.read.saturating_add(pace))
    }

    fn obey(&mut self) {
        while let Some(order) = self.executor.as_mut().and_then(Channel::next_order) {
            match order {
                Order::Cancel => self.stop(Stop::Cancel),
                Order::Input { text, close } => self.input.push(&text, close),
                Order::Read(offset) => self.read = self.read.max(offset),
                Order::Start(_) | Order::Attach(_) | Order::Tether(_) => {}
            }
        }
    }

    fn admit_caller(&mut self) {
        let Some(mut caller) = self.caller.take() else { return };
        let is_open = caller.receive();
        match caller.next_order() {
            Some(Order::Attach(token)) if token == self.token => {
                (self.executor, self.first_executor) = (Some(caller), false);
            }
            None if is_open && caller.buffered() < MAX_ATTACH_BYTES => self.caller = Some(caller),
            _ => {}
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        match self.stopping {
            Some((_, since)) => Some((since + GRACE).max(Instant::now() + KILL_AGAIN)),
            None => self.linger.or(self.timeout),
        }
    }

    fn keep_time(&mut self) {
        let now = Instant::now();
        match self.stopping {
            _ if self.tree.is_gone => {}
            Some((_, since)) if now >= since + GRACE => self.tree.signal(&[Signal::KILL]),
            Some(_) => {}
            None if self.tree.status.is_some() && self.exit.is_none() => {
                let deadline = *self.linger.get_or_insert(now + LINGER);
                if now >= deadline {
                    self.leave_running();
                }
            }
            None if self.timeout.is_some_and(|timeout| now >= timeout) => self.stop(Stop::Timeout),
            None => {}
        }
    }

    fn stop(&mut self, reason: Stop) {
        if self.stopping.is_none() && !self.tree.is_gone {
            self.stopping = Some((reason, Instant::now()));
            // A stopped process only sees SIGTERM once it is continued.
            self.tree.signal(&[Signal::TERM, Signal::CONT]);
        }
    }

    /// The command is done, so its timeout no longer applies to what it chose to leave behind.
    fn leave_running(&mut self) {
        self.drain();
        (self.linger, self.timeout) = (None, None);
        let exit = self.describe_exit(true);
        // With a full disk this fails, and the executor still hears of it in the status.
        ledger::append(&self.entry, &[Record::Exited(exit.clone())]).ok();
        self.exit = Some(exit);
    }

    /// Spools what the pipes hold now, without waiting for whoever else may have them open.
    fn drain(&mut self) {
        for source in &mut self.sources {
            let mut total = 0;
            while total < PIPE_CAPACITY {
                match source.pump(&mut self.buffer, &mut self.spool) {
                    0 => break,
                    count => total += count,
                }
            }
        }
    }

    fn describe_exit(&self, left_running: bool) -> Exit {
        let signal = self.tree.status.map_or(Some(libc::SIGKILL), |status| status.signal());
        let code = self.tree.status.and_then(|status| status.code()).unwrap_or(128 + signal.unwrap_or(0));
        let stopped = self.stopping.map(|(reason, _)| reason);
        Exit { code, signal, failure: None, stopped, output: self.spool.end(), left_running }
    }

    fn status(&self) -> Status {
        Status {
            pid: Some(self.tree.root()),
            output: self.spool.end(),
            pending_input: self.input.pending(),
            exit: self.exit.clone(),
            ..Status::default()
        }
    }

    fn close(mut self, signals: &Signals) -> io::Result<Option<Channel>> {
        self.drain();
        self.sources.iter_mut().for_each(|source| source.close(&mut self.spool));
        let close = Close { output: self.spool.end(), stopped: self.stopping.map(|(reason, _)| reason) };
        let exit = self.exit.take().unwrap_or_else(|| self.describe_exit(false));
        ledger::append(&self.entry, &[Record::Exited(exit.clone()), Record::Closed(close)]).ok();

        let free = self.first_executor && self.tree.is_gone && !signals.terminated();
        let status =
            Status { exit: Some(exit), close: Some(close), pending_input: None, free, ..self.status() };
        if let Some(executor) = &mut self.executor {
            executor.report_last(&status)?;
        }
        Ok(self.executor.filter(|_| free))
    }
}
