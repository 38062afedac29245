//! The fleet as a whole: real TLS, real PostgreSQL, and executors that run nothing.

mod calls;
mod enrolment;
mod presence;
mod stand_in;

use std::{ops::Deref, time::Duration};

use longarm_link::Invite;
use longarm_store::testing::TestDb;
use tokio::net::TcpListener;

use self::stand_in::{Connection, StandIn};
use crate::{Fleet, FleetConfig, InviteRequest, Listen};

/// Long enough for a machine that is busy compiling.
const PATIENCE: Duration = Duration::from_secs(60);

async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("it never happened")
}

struct Replica {
    fleet: Fleet,
    db: TestDb,
}

impl Replica {
    async fn new() -> Self {
        Self::on(TestDb::new().await, FleetConfig::default()).await
    }

    async fn peer(&self) -> Self {
        Self::on(self.db.peer().await, FleetConfig::default()).await
    }

    async fn on(db: TestDb, config: FleetConfig) -> Self {
        let listen = Listen { executors: TcpListener::bind("127.0.0.1:0").await.unwrap(), http: None };
        Self { fleet: Fleet::start(config, listen, db.store.clone(), &db.vault).await.unwrap(), db }
    }

    async fn invite_for(&self, name: &str) -> Invite {
        self.invite_with(InviteRequest { name: name.to_owned(), ..InviteRequest::default() }).await
    }

    async fn invite_with(&self, request: InviteRequest) -> Invite {
        self.invite(request).await.unwrap().invite.parse().unwrap()
    }

    /// A new executor, online at this replica.
    async fn join(&self, name: &str) -> (StandIn, Connection) {
        let mut executor = StandIn::new();
        executor.redeem(self, &self.invite_for(name).await).await.unwrap();
        let connection = executor.attach(self).await.unwrap();
        self.until_online(name, true).await;
        (executor, connection)
    }

    async fn until_online(&self, name: &str, online: bool) {
        let mut roster = self.watch();
        soon(roster.wait_for(|roster| roster.get(name).is_some_and(|it| it.online) == online)).await.unwrap();
    }
}

impl Deref for Replica {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}
