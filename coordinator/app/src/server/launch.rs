//! Starts the home folder's server in the background, once, however many clients ask at the same time.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use tokio::{
    process::Command,
    time::{Instant, sleep},
};

use super::{
    home::{Home, POLL, Record, State},
    logs,
    serve::Started,
    service,
};
use crate::{config::Config, terminal};

/// Covers a download of PostgreSQL by another client, and its recovery after a crash.
const PATIENCE: Duration = Duration::from_secs(600);
/// A wait longer than this is explained.
const QUIET: Duration = Duration::from_secs(5);
const CATCH_UP: Duration = Duration::from_secs(10);

/// Why the running server is not the one that would start now.
pub(super) fn outdated(record: &Record) -> Option<String> {
    let is_other = record.version != env!("CARGO_PKG_VERSION");
    is_other.then(|| format!("the running server is another version, {}", record.version))
}

/// Gives the server a moment to read a `longarm.yaml` that has only just changed, so that the command which
/// follows an edit runs under it.
pub(super) async fn caught_up(home: &Home, mut record: Record) -> Record {
    let deadline = Instant::now() + CATCH_UP;
    while record.config_changed != home.config_changed()
        && outdated(&record).is_none()
        && Instant::now() < deadline
    {
        sleep(POLL).await;
        let Ok(State::Ready(newer)) = home.state() else { break };
        record = newer;
    }
    record
}

/// Waits for a ready server, and returns whether this call had to start it.
pub(super) async fn ready(home: &Home, how: Started) -> Result<(Record, bool)> {
    if let State::Ready(record) = home.state()? {
        return Ok((caught_up(home, record).await, false));
    }
    // Of clients that arrive together, one starts the server and the rest then find it.
    let mut wait = Wait::new(home);
    let _turn = loop {
        match home.lock("start.lock", Duration::ZERO).await? {
            Some(turn) => break turn,
            None => wait.a_little().await?,
        }
    };
    let mut by_service = false;
    loop {
        match home.state()? {
            State::Ready(record) => return Ok((record, by_service)),
            State::Busy => wait.a_little().await?,
            State::Stopped if service::start(home).await? => by_service = true,
            State::Stopped => return Ok((start(home, how).await?, true)),
        }
    }
}

async fn start(home: &Home, how: Started) -> Result<Record> {
    // These two happen here, where there is a terminal for the error or the progress bar.
    let config = Config::load(home.path())?;
    if config.database_url.is_none() {
        longarm_store::embedded::prepare(home.path(), &config.database).await?;
    }
    home.forget_server();
    let (log, from) = logs::open(&home.log())?;
    let mut server = Command::new(std::env::current_exe()?)
        .args(["serve", "--started", how.word()])
        .env("LONGARM_HOME", home.path())
        .current_dir(home.path())
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()
        .context("could not start the server")?;
    let mut wait = Wait::new(home);
    loop {
        let exit = server.try_wait()?;
        match (home.state()?, exit) {
            (State::Ready(record), _) => return Ok(record),
            (State::Stopped, Some(exit)) => {
                let reason =
                    logs::failure(&home.log(), from).unwrap_or_else(|| format!("it ended with {exit}"));
                return Err(anyhow!(
                    "the server did not start: {reason}\n  Its log is {}.",
                    home.log().display()
                ));
            }
            _ => wait.a_little().await?,
        }
    }
}

struct Wait<'a> {
    home: &'a Home,
    since: Instant,
    explained: bool,
}

impl<'a> Wait<'a> {
    fn new(home: &'a Home) -> Self {
        Self { home, since: Instant::now(), explained: false }
    }

    async fn a_little(&mut self) -> Result<()> {
        let (waited, log) = (self.since.elapsed(), self.home.log());
        if waited > PATIENCE {
            bail!(
                "the server is not ready after {} s\n  See {}, or run `longarm down`.",
                waited.as_secs(),
                log.display()
            );
        }
        if waited > QUIET && !std::mem::replace(&mut self.explained, true) {
            terminal::note(format!("Waiting for the server to start. Its log is {}.", log.display()));
        }
        sleep(POLL).await;
        Ok(())
    }
}
