//! PostgreSQL, two replicas and three executors, each a real process on a machine of its own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use longarm_tests::prelude::*;

use super::client::Replicas;
use super::network::{Machine, Network};
use super::script::{EXECUTORS, RAN_FILE};

/// A safeguard to leave out, which only debug builds allow. The checker must notice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Without {
    Nothing,
    Ledger,
    Fencing,
}

pub struct Cluster {
    pub database: (Postgres, Machine),
    pub replicas: Vec<(Coordinator, Machine)>,
    pub executors: Vec<(Executor, Machine)>,
    /// The ways from the test to the replicas, and from them to the model. No fault touches these.
    _relays: Vec<Relay>,
}

impl Cluster {
    pub async fn start(world: &World, model: &ScriptedModel, without: Without) -> Result<Self> {
        let mut network = Network::new(world).await?;
        let (mut postgres, machine) = (world.postgres().await?, network.machine().await?);
        let url = postgres.database().await?.url().replace("127.0.0.1", &machine.address);
        postgres.move_to(&machine.host).await?;
        let database = (postgres, machine);

        let (mut replicas, mut relays) = (Vec::new(), Vec::new());
        for _ in 0..2 {
            let machine = network.machine().await?;
            let config = json!({
                "database_url": url,
                "listen": {"executors": format!("{}:7421", machine.address)},
                // No outage here is long enough to excuse a call.
                "calls": {"offline_wait": 600},
            });
            let mut builder = world.coordinator().model(model).no_local_executor().config(config);
            if without == Without::Fencing {
                builder = builder.env("LONGARM_TEST_NO_FENCING", "1");
            }
            let replica = builder.command(|command| command.on(&machine.host)).spawn().await?;
            relays.extend([
                machine.host.reach(model.port()).await?,
                machine.host.expose(replica.http_port()).await?,
            ]);
            replicas.push((replica, machine));
        }
        for (replica, _) in &replicas {
            replica.ready().await?;
        }

        let mut executors = Vec::new();
        for (name, (replica, _)) in EXECUTORS.into_iter().zip(replicas.iter().cycle()) {
            let machine = network.machine().await?;
            // The capacity is small enough that the replicas compete for slots.
            let config = json!({"labels": {"pool": "faults"}, "capacity": 8});
            let mut builder = world.executor(name).config(config).on(&machine.host);
            if without == Without::Ledger {
                builder = builder.env("LONGARM_FAULT", "no-ledger");
            }
            executors.push((builder.start(&replica.invite(name).await?)?, machine));
        }
        let cluster = Self { database, replicas, executors, _relays: relays };
        cluster.whole().await?;
        Ok(cluster)
    }

    /// Waits until both replicas are ready and show every executor online.
    pub async fn whole(&self) -> Result<()> {
        for (replica, _) in &self.replicas {
            replica.ready().await?;
            for name in EXECUTORS {
                replica.online(name).await?;
            }
        }
        Ok(())
    }

    pub fn clients(&self) -> Replicas {
        Replicas(self.replicas.iter().map(|(replica, _)| replica.client()).collect())
    }

    pub fn ran_files(&self) -> RanFiles {
        RanFiles::of(self.executors.iter().map(|(executor, _)| executor))
    }
}

pub struct RanFiles(Vec<(String, PathBuf)>);

impl RanFiles {
    pub fn of<'a>(executors: impl IntoIterator<Item = &'a Executor>) -> Self {
        let file = |executor: &Executor| (executor.name().to_owned(), executor.workspace().join(RAN_FILE));
        Self(executors.into_iter().map(file).collect())
    }

    /// The ids that commands have appended on each executor.
    pub fn read(&self) -> BTreeMap<String, Vec<String>> {
        let ids =
            |file| std::fs::read_to_string(file).unwrap_or_default().lines().map(str::to_owned).collect();
        self.0.iter().map(|(executor, file)| (executor.clone(), ids(file))).collect()
    }
}
