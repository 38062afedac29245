//! A real PostgreSQL for unit tests: one server for the test process, and a database for each test.
//!
//! Everything here panics on failure, as a test should.

use std::{
    process::{Child, Command, Stdio},
    sync::LazyLock,
    time::Duration,
};

use uuid::Uuid;

use crate::{
    DatabaseSettings, DatabaseUrl, Membership, Signal, Signals, Store, Vault,
    connect::{Limit, Session},
    embedded::{Cluster, Programs},
};

/// Long enough for a machine that is busy compiling.
const PATIENCE: Duration = Duration::from_secs(60);

/// A replica that has joined a migrated database.
pub struct TestDb {
    pub store: Store,
    pub vault: Vault,
    url: DatabaseUrl,
    membership: Membership,
}

impl TestDb {
    /// The first replica of a new database.
    pub async fn new() -> Self {
        Self::join(empty_database().await).await
    }

    /// Another replica of the same database.
    pub async fn peer(&self) -> Self {
        Self::join(self.url.clone()).await
    }

    /// Another connection to the same database, which is not a live replica.
    pub async fn unjoined(&self) -> Store {
        connect(&self.url).await
    }

    /// Leaves as on shutdown. Dropping a `TestDb` is a crash instead.
    pub async fn retire(self) {
        self.membership.retire().await.expect("retiring");
    }

    async fn join(url: DatabaseUrl) -> Self {
        let store = connect(&url).await;
        let vault = store.open_vault(&"5e".repeat(32).parse().expect("a key")).await.expect("the vault");
        let membership = store.join(&store.replica().to_string()).await.expect("joining");
        Self { store, vault, url, membership }
    }
}

/// Waits for a signal that is `wanted`.
pub async fn next_signal(signals: &mut Signals, wanted: impl Fn(&Signal) -> bool) -> Signal {
    let search = async {
        loop {
            let signal = signals.next().await;
            if wanted(&signal) {
                return signal;
            }
        }
    };
    tokio::time::timeout(PATIENCE, search).await.expect("the signal never came")
}

/// A new database with no schema.
pub async fn empty_database() -> DatabaseUrl {
    static SERVER: LazyLock<Server> = LazyLock::new(Server::start);
    let url = tokio::task::spawn_blocking(|| SERVER.url.clone()).await.expect("starting PostgreSQL");
    let name = format!("test_{}", Uuid::now_v7().simple());
    let session = Session::open(&url, Limit::fixed(PATIENCE)).await.expect("connecting");
    session.run(&format!("CREATE DATABASE {name}")).await.expect("creating a database");
    url.with_database(&name)
}

async fn connect(url: &DatabaseUrl) -> Store {
    let timeout = (PATIENCE.as_secs() as u32).try_into().expect("not zero");
    Store::connect(url, &DatabaseSettings { timeout, ..DatabaseSettings::default() })
        .await
        .expect("migrating")
}

struct Server {
    url: DatabaseUrl,
    /// A static is never dropped. This shell cleans up when its input closes, however the tests end.
    _janitor: Child,
}

impl Server {
    fn start() -> Self {
        const JANITOR: &str = r#"trap '' INT TERM HUP; read _
            kill -QUIT "$(head -n 1 "$0/data/postmaster.pid")"; sleep 1; rm -rf "$0""#;
        let folder = std::env::temp_dir().join(format!("longarm-unit-{}", Uuid::now_v7().simple()));
        let janitor = Command::new("/bin/sh")
            .args(["-c", JANITOR])
            .arg(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("starting a shell");
        let programs = Programs::on_system(None).expect("these tests need PostgreSQL to be installed");
        let mut cluster = Cluster::open(&folder).expect("making a folder").disposable();
        cluster.ensure_running(&programs).expect("starting PostgreSQL");
        Self { url: cluster.url().expect("the server's address"), _janitor: janitor }
    }
}
