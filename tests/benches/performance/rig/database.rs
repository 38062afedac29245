//! Looks into a coordinator's embedded PostgreSQL with PostgreSQL's own clients.

use std::{
    fs,
    path::{Path, PathBuf},
};

use longarm_tests::prelude::*;

use super::usage;

const TMPFS: u64 = 0x0102_1994;

pub struct Embedded {
    world: World,
    folder: PathBuf,
    programs: PathBuf,
}

/// Running totals, or their change.
#[derive(Clone, Copy)]
pub struct Work {
    /// Transactions that wrote.
    pub commits: f64,
    pub wal_bytes: f64,
    pub cpu_ms: f64,
}

impl Work {
    pub fn less(self, other: Self) -> Self {
        Self {
            commits: self.commits - other.commits,
            wal_bytes: self.wal_bytes - other.wal_bytes,
            cpu_ms: self.cpu_ms - other.cpu_ms,
        }
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            commits: self.commits * factor,
            wal_bytes: self.wal_bytes * factor,
            cpu_ms: self.cpu_ms * factor,
        }
    }
}

impl Embedded {
    pub fn of(world: &World, home: &Path) -> Result<Self> {
        Ok(Self { world: world.clone(), folder: home.join("postgres"), programs: postgres_programs()? })
    }

    fn client(&self, program: &str) -> Result<Cmd> {
        let password = fs::read_to_string(self.folder.join("password"))?;
        let command = self.world.command(self.programs.join(program)).env("PGHOST", self.folder.join("data"));
        Ok(command.envs([("PGUSER", "longarm"), ("PGDATABASE", "postgres"), ("PGPASSWORD", password.trim())]))
    }

    pub async fn sql(&self, sql: &str) -> Result<String> {
        Ok(self.client("psql")?.args(["-XAtqc", sql]).ok().await?.trim_end().to_owned())
    }

    pub async fn number(&self, sql: &str) -> Result<f64> {
        let text = self.sql(sql).await?;
        text.parse().with_context(|| format!("`{sql}` gave {text:?}"))
    }

    pub async fn check_durable(&self) -> Result<String> {
        let settings =
            self.sql("SELECT current_setting('fsync'), current_setting('synchronous_commit')").await?;
        ensure!(settings == "on|on", "fsync and synchronous_commit are {settings}");
        let is_in_memory =
            u64::try_from(rustix::fs::statfs(&self.folder)?.f_type).is_ok_and(|it| it == TMPFS);
        ensure!(!is_in_memory, "{} is in memory, where no commit is durable", self.folder.display());
        let version = self.sql("SELECT split_part(current_setting('server_version'), ' ', 1)").await?;
        Ok(format!("PostgreSQL {version}, with `fsync` and `synchronous_commit` on"))
    }

    /// The server's processes.
    pub fn family(&self) -> Result<Vec<u32>> {
        let record = fs::read_to_string(self.folder.join("data/postmaster.pid"))?;
        Ok(usage::family(record.lines().next().unwrap_or_default().parse()?))
    }

    /// What the server does while `work` runs, not counting these questions.
    pub async fn during<T>(&self, work: impl AsyncFnOnce() -> Result<T>) -> Result<(Work, T)> {
        let before = self.written().await?;
        let cpu_ms = usage::cpu_ms(&self.family()?);
        let outcome = work().await?;
        let cpu_ms = usage::cpu_ms(&self.family()?) - cpu_ms;
        Ok((Work { cpu_ms, ..self.written().await?.less(before) }, outcome))
    }

    async fn written(&self) -> Result<Work> {
        let commits = self.number("SELECT pg_snapshot_xmax(pg_current_snapshot())").await?;
        let wal_bytes = self.number("SELECT pg_current_wal_insert_lsn() - '0/0'").await?;
        Ok(Work { commits, wal_bytes, cpu_ms: 0.0 })
    }

    /// Tables and indexes, once dead rows have been cleared.
    pub async fn stored_bytes(&self) -> Result<f64> {
        self.sql("VACUUM").await?;
        self.number("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables").await
    }

    /// How many statements the server is sent while `work` runs, by its own log. Logging them takes time.
    pub async fn statements(&self, work: impl AsyncFnOnce() -> Result<()>) -> Result<f64> {
        let log = self.folder.join("postgres.log");
        self.sql("ALTER SYSTEM SET log_statement = 'all'").await?;
        self.sql("SELECT pg_reload_conf()").await?;
        let start = fs::read(&log)?.len();
        work().await?;
        let logged = String::from_utf8_lossy(&fs::read(&log)?[start..]).into_owned();
        self.sql("ALTER SYSTEM RESET log_statement").await?;
        self.sql("SELECT pg_reload_conf()").await?;
        Ok((logged.matches("LOG:  execute ").count() + logged.matches("LOG:  statement: ").count()) as f64)
    }

    /// How many times a second `clients` can run one prepared statement, back to back.
    pub async fn rate(&self, sql: &str, clients: usize, seconds: usize) -> Result<f64> {
        let script = self.world.write("pgbench.sql", sql)?;
        let options = ["-nMprepared".to_owned(), format!("-c{clients}"), format!("-T{seconds}")];
        let printed = self.client("pgbench")?.args(options).arg("-f").arg(script).ok().await?;
        let rate = printed.split_once("tps = ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        rate.with_context(|| format!("pgbench printed no rate:\n{printed}"))
    }
}
