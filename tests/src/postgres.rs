//! Real PostgreSQL servers: one that all tests share, and private ones to break.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, getuid, kill_process};
use tokio::sync::OnceCell;

use crate::{Cmd, Host, Process, World, wait::Pause, within};

const USER: &str = "longarm";
const NOBODY: u32 = 65534;

pub struct Postgres {
    world: World,
    programs: PathBuf,
    data: PathBuf,
    port: u16,
    password: String,
    process: Process,
    host: Option<Host>,
}

/// An empty database of its own. Coordinators that are given the same one are replicas.
#[derive(Clone)]
pub struct Database {
    name: String,
    port: u16,
    password: String,
    psql: Cmd,
}

impl World {
    /// A new database in the server that this run's tests share.
    pub async fn database(&self) -> Result<Database> {
        // Never dropped: its janitor acts when this process exits.
        static SHARED: OnceCell<Postgres> = OnceCell::const_new();
        SHARED.get_or_try_init(|| async { World::new()?.postgres().await }).await?.database().await
    }

    /// A server of this world's own.
    pub async fn postgres(&self) -> Result<Postgres> {
        self.postgres_from(postgres_programs()?).await
    }

    /// The same, with pgvector. It is installed from conda-forge, which needs `micromamba`.
    pub async fn postgres_with_pgvector(&self) -> Result<Postgres> {
        self.postgres_from(crate::peers::conda(&["postgresql=18", "pgvector=0.8"]).await?.join("bin")).await
    }

    async fn postgres_from(&self, programs: PathBuf) -> Result<Postgres> {
        let folder = self.dir(self.numbered("postgres"))?;
        if getuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY))?;
        }
        let (data, port) = (folder.join("data"), self.free_port()?);
        let password = uuid::Uuid::now_v7().simple().to_string();
        let password_file = self.write(folder.join("password"), &password)?;
        unprivileged(self, &programs.join("initdb"))
            .args(["--no-sync", "--locale=C", "--encoding=UTF8", "--auth=password", "--username", USER])
            .args([Path::new("--pwfile"), &password_file, &data])
            .ok()
            .await?;
        fs::remove_file(password_file)?;
        // Killing a process loses nothing that it wrote, so only a power cut would need fsync.
        let settings = format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n\
             fsync = off\nmax_connections = 400\nshared_buffers = 32MB\ndynamic_shared_memory_type = mmap\n"
        );
        fs::write(data.join("postgresql.auto.conf"), settings)?;
        let process = spawn(self, &programs, &data, None)?;
        let postgres = Postgres { world: self.clone(), programs, data, port, password, process, host: None };
        postgres.ready().await?;
        Ok(postgres)
    }
}

impl Postgres {
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The data folder, whose `postgresql.auto.conf` and `pg_hba.conf` apply from the next start.
    pub fn data(&self) -> &Path {
        &self.data
    }

    /// The postmaster.
    pub fn process(&self) -> &Process {
        &self.process
    }

    pub async fn database(&self) -> Result<Database> {
        let database = self.open(&self.world.numbered("test").replace('-', "_"));
        self.open("postgres").sql(&format!("CREATE DATABASE {}", database.name)).await?;
        Ok(database)
    }

    /// `kill -9` of the postmaster and all its backends.
    pub async fn kill(&self) -> Result<()> {
        if !self.process.is_running() {
            return Ok(());
        }
        // While it is stopped it neither starts a child nor frees a dead one's id.
        self.process.pause()?;
        for child in children_of(self.process.pid()) {
            _ = kill_process(child, Signal::KILL);
        }
        self.process.kill().await
    }

    /// A clean shutdown that does not wait for clients.
    pub async fn stop(&self) -> Result<()> {
        self.process.signal(Signal::INT)?;
        self.process.wait().await.map(drop)
    }

    /// Starts it again after [`Self::kill`] or [`Self::stop`], and waits until it takes queries.
    pub async fn start(&mut self) -> Result<()> {
        within("PostgreSQL to start again", async {
            let mut pause = Pause::default();
            loop {
                self.process = spawn(&self.world, &self.programs, &self.data, self.host.as_ref())?;
                match self.ready().await {
                    // A killed backend has not yet let go of the old memory.
                    Err(_) if self.process.log().contains("still in use") => pause.wait().await,
                    outcome => return outcome,
                }
            }
        })
        .await?
    }

    /// Restarts it in a host's namespace, where it listens on every address. Make its databases first.
    pub async fn move_to(&mut self, host: &Host) -> Result<()> {
        self.stop().await?;
        fs::write(self.data.join("pg_hba.conf"), "host all all all password\n")?;
        self.host = Some(host.clone());
        self.start().await
    }

    async fn ready(&self) -> Result<()> {
        self.process.logged("ready to accept connections").await
    }

    fn open(&self, name: &str) -> Database {
        let psql = self.world.command(self.programs.join("psql")).env("PGPASSWORD", &self.password);
        let psql =
            psql.args(["-XAtq", "-h", "127.0.0.1", "-p", &self.port.to_string(), "-U", USER, "-d", name]);
        Database { name: name.to_owned(), port: self.port, password: self.password.clone(), psql }
    }
}

impl Database {
    pub fn url(&self) -> String {
        self.url_through(self.port)
    }

    /// Its URL by way of a relay or a pooler on another loopback port.
    pub fn url_through(&self, port: u16) -> String {
        format!("postgres://{USER}:{}@127.0.0.1:{port}/{}", self.password, self.name)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Runs SQL, and returns a line for each row with `|` between columns.
    pub async fn sql(&self, sql: &str) -> Result<String> {
        Ok(self.psql.clone().args(["-c", sql]).ok().await?.trim_end().to_owned())
    }

    /// Runs SQL with no deadline.
    pub async fn slow_sql(&self, sql: &str) -> Result<()> {
        let output =
            tokio::process::Command::from(self.psql.clone().args(["-c", sql]).into_std()).output().await?;
        anyhow::ensure!(output.status.success(), "psql failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}

fn spawn(world: &World, programs: &Path, data: &Path, host: Option<&Host>) -> Result<Process> {
    let program = programs.join("postgres");
    let command = match host {
        None => unprivileged(world, &program),
        Some(host) => {
            // Whoever enters a host is root there, and can give that up only afterwards.
            let demote = if getuid().is_root() {
                format!("setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups")
            } else {
                format!("unshare --map-user={NOBODY} --map-group={NOBODY}")
            };
            world.command(program).dir("/").args(["-h", "*"]).under(demote.split(' ')).on(host)
        }
    };
    command.arg("-D").arg(data).spawn("postgres")
}

/// PostgreSQL refuses to run as root.
fn unprivileged(world: &World, program: &Path) -> Cmd {
    let command = world.command(program).dir("/");
    if getuid().is_root() { command.user(NOBODY) } else { command }
}

/// The folder of PostgreSQL's programs: on `PATH`, or where Debian keeps them.
pub fn postgres_programs() -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders = std::env::split_paths(&path).chain(debian.map(|version| version.path().join("bin")));
    folders
        .find(|folder| ["initdb", "postgres", "psql"].iter().all(|name| folder.join(name).is_file()))
        .context("the tests need PostgreSQL's initdb, postgres and psql: install it, or put them on PATH")
}

fn children_of(parent: u32) -> Vec<Pid> {
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        (stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse() == Ok(parent)).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_killed_server_starts_again_with_its_data() -> Result<()> {
        let world = World::new()?;
        let mut postgres = world.postgres().await?;
        let database = postgres.database().await?;
        database.sql("CREATE TABLE kept AS SELECT 7").await?;
        postgres.kill().await?;
        assert!(database.sql("SELECT 1").await.is_err());
        postgres.start().await?;
        assert_eq!(database.sql("TABLE kept").await?, "7");
        world.finish()
    }
}
