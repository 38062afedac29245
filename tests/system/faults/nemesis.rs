//! Strikes faults. Each process has a seeded sequence of its own, so the faults of different processes
//! overlap freely: both replicas may be down at once, or an executor may return while the database is away.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures_util::future::try_join_all;
use longarm_tests::prelude::*;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::cluster::Cluster;
use super::network::Machine;

/// A replica that is silent for 8 s is counted dead. In milliseconds, like every range here.
const PAST_A_LEASE: Range<u64> = 10_000..13_000;
const BRIEFLY: Range<u64> = 0..1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// `kill -9`, then a restart.
    Kill,
    /// SIGTERM or a clean shutdown, then a restart.
    Terminate,
    /// SIGSTOP for longer than a lease, then SIGCONT.
    Pause,
    /// Its TCP connections are reset.
    Cut,
    /// nftables drops its packets, to and from some of its peers or all.
    Partition,
    /// `kill -9`, then a restart with its ledger deleted.
    LoseLedger,
}

/// The faults for one kind of process. Each process shuffles them and works through them, again and again.
#[derive(Clone)]
pub struct Deck {
    pub faults: &'static [Fault],
    /// How long the process is left alone before each.
    pub rest: Range<u64>,
}

#[derive(Clone)]
pub struct Plan {
    pub database: Deck,
    pub replicas: [Deck; 2],
    pub executors: Deck,
}

pub struct Nemesis<'a> {
    seed: u64,
    stop: &'a AtomicBool,
    began: Instant,
    struck: Mutex<Vec<(String, Fault, Instant)>>,
}

enum Victim<'a> {
    Database(&'a mut Postgres),
    Replica(&'a mut Coordinator),
    Executor(&'a mut Executor),
}

impl Deck {
    pub const SPARED: Self = Self { faults: &[], rest: 0..1 };
}

impl<'a> Nemesis<'a> {
    pub fn new(seed: u64, stop: &'a AtomicBool) -> Self {
        Self { seed, stop, began: Instant::now(), struck: Mutex::default() }
    }

    /// Every fault so far, with its victim's name and when it began.
    pub fn struck(&self) -> Vec<(String, Fault, Instant)> {
        self.struck.lock().clone()
    }

    /// How often each fault has struck each kind of process.
    pub fn tally(&self) -> BTreeMap<(&'static str, Fault), usize> {
        let mut tally = BTreeMap::new();
        for (name, fault, _) in self.struck() {
            let kind = ["database", "replica"].into_iter().find(|kind| name.starts_with(kind));
            *tally.entry((kind.unwrap_or("executor"), fault)).or_default() += 1;
        }
        tally
    }

    /// Strikes until told to stop, and ends each fault that is under way.
    pub async fn run(&self, cluster: &mut Cluster, plan: &Plan) -> Result<()> {
        let replicas: Vec<_> = cluster.replicas.iter().map(|(_, machine)| machine.clone()).collect();
        let executors = cluster.executors.iter().map(|(_, machine)| machine);
        let everyone: Vec<_> = executors.chain(&replicas).chain([&cluster.database.1]).cloned().collect();

        let (postgres, machine) = &mut cluster.database;
        let mut lanes =
            vec![("database".to_owned(), Victim::Database(postgres), &*machine, &replicas, &plan.database)];
        for (index, (replica, machine)) in cluster.replicas.iter_mut().enumerate() {
            lanes.push((
                format!("replica {index}"),
                Victim::Replica(replica),
                machine,
                &everyone,
                &plan.replicas[index],
            ));
        }
        for (executor, machine) in &mut cluster.executors {
            lanes.push((
                executor.name().to_owned(),
                Victim::Executor(executor),
                machine,
                &replicas,
                &plan.executors,
            ));
        }
        let mut seeds = fastrand::Rng::with_seed(self.seed);
        let lanes = lanes.into_iter().map(|(name, victim, machine, peers, deck)| {
            let peers = peers.iter().filter(|peer| peer.address != machine.address).collect();
            self.torment(Lane { name, victim, machine, peers, rng: seeds.fork() }, deck)
        });
        try_join_all(lanes).await.map(drop)
    }

    async fn torment(&self, mut lane: Lane<'_>, deck: &Deck) -> Result<()> {
        let mut faults = deck.faults.to_vec();
        while !faults.is_empty() {
            lane.rng.shuffle(&mut faults);
            for &fault in &faults {
                lane.hold(deck.rest.clone()).await;
                if self.stop.load(Ordering::Relaxed) {
                    return Ok(());
                }
                println!("{:6.1} s  {fault:?}: {}", self.began.elapsed().as_secs_f64(), lane.name);
                self.struck.lock().push((lane.name.clone(), fault, Instant::now()));
                lane.strike(fault).await.with_context(|| format!("{fault:?} of {}", lane.name))?;
            }
        }
        Ok(())
    }
}

struct Lane<'a> {
    name: String,
    victim: Victim<'a>,
    machine: &'a Machine,
    peers: Vec<&'a Machine>,
    rng: fastrand::Rng,
}

impl Lane<'_> {
    async fn strike(&mut self, fault: Fault) -> Result<()> {
        let process = self.victim.process();
        if !process.is_running() {
            bail!("it had already ended, with {}:\n{}", process.wait().await?, process.log());
        }
        match fault {
            Fault::Cut => return self.machine.cut().await,
            Fault::Partition => return self.partition().await,
            Fault::Pause => {
                process.pause()?;
                self.hold(PAST_A_LEASE).await;
                return self.victim.process().resume();
            }
            Fault::Terminate => self.victim.terminate().await?,
            Fault::Kill | Fault::LoseLedger => self.victim.kill().await?,
        }
        self.hold(BRIEFLY).await;
        match &mut self.victim {
            Victim::Database(postgres) => postgres.start().await,
            Victim::Replica(replica) => replica.respawn().await,
            Victim::Executor(executor) => {
                if fault == Fault::LoseLedger {
                    let ledger = executor.home().join("ledger");
                    // Runners that are still writing there would make a removal fail half way.
                    std::fs::rename(&ledger, ledger.with_extension(self.rng.u64(..).to_string()))?;
                }
                executor.restart().await
            }
        }
    }

    async fn partition(&mut self) -> Result<()> {
        self.rng.shuffle(&mut self.peers);
        let others = &self.peers[..self.rng.usize(1..=self.peers.len())];
        let partition = self.machine.partition(others, self.rng.u8(..4) == 0).await?;
        self.hold(2000..PAST_A_LEASE.end + 5000).await;
        partition.heal().await
    }

    async fn hold(&mut self, millis: Range<u64>) {
        sleep(Duration::from_millis(self.rng.u64(millis))).await;
    }
}

impl Victim<'_> {
    fn process(&self) -> &Process {
        match self {
            Self::Database(postgres) => postgres.process(),
            Self::Replica(replica) => replica.process(),
            Self::Executor(executor) => executor.process(),
        }
    }

    async fn kill(&self) -> Result<()> {
        match self {
            Self::Database(postgres) => postgres.kill().await,
            _ => self.process().kill().await,
        }
    }

    async fn terminate(&self) -> Result<()> {
        if let Self::Database(postgres) = self {
            return postgres.stop().await;
        }
        self.process().signal(Signal::TERM)?;
        self.process().wait().await.map(drop)
    }
}
