//! The private PostgreSQL that a coordinator runs in its home folder when it has no `database_url`.

mod account;
mod cluster;
mod conda;
mod error;
mod install;
mod programs;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub(crate) use cluster::Cluster;
pub use error::EmbeddedError;
pub(crate) use programs::Programs;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{DatabaseSettings, DatabaseUrl};

const FOLDER: &str = "postgres";
const CHECK: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(5);

/// A running server, which is started again if it dies. The caller must hold the home folder's lock.
pub struct Embedded {
    url: DatabaseUrl,
    stop: DropGuard,
    supervisor: JoinHandle<Result<(), EmbeddedError>>,
}

impl Embedded {
    /// Starts the server, or adopts the one that a killed coordinator left running.
    pub async fn start(home: &Path, settings: &DatabaseSettings) -> Result<Self, EmbeddedError> {
        let programs = programs(home, settings).await?;
        let (folder, found) = (home.join(FOLDER), programs.clone());
        let (url, cluster) = blocking(move || {
            let mut cluster = Cluster::open(&folder)?;
            cluster.ensure_running(&found)?;
            Ok::<_, EmbeddedError>((cluster.url()?, cluster))
        })
        .await?;
        tracing::info!(
            "the embedded PostgreSQL {} is running, from {}",
            programs.major,
            programs.folder.display()
        );
        let stop = CancellationToken::new();
        let supervisor = tokio::spawn(supervise(cluster, programs, stop.clone()));
        Ok(Self { url, stop: stop.drop_guard(), supervisor })
    }

    pub fn url(&self) -> &DatabaseUrl {
        &self.url
    }

    pub async fn stop(self) -> Result<(), EmbeddedError> {
        drop(self.stop);
        self.supervisor.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }
}

/// Stops a server that no coordinator looks after, and returns whether there was one.
pub async fn stop_orphan(home: &Path) -> Result<bool, EmbeddedError> {
    let folder = home.join(FOLDER);
    blocking(move || {
        if !folder.exists() {
            return Ok(false);
        }
        let mut cluster = Cluster::open(&folder)?;
        let running = cluster.is_running()?;
        cluster.stop().map(|()| running)
    })
    .await
}

/// Whether the home folder has a database, running or not.
pub fn has_data(home: &Path) -> bool {
    home.join(FOLDER).join("data").exists()
}

/// The way to the server that the home folder's coordinator runs.
pub async fn url_of_running(home: &Path) -> Result<DatabaseUrl, EmbeddedError> {
    let folder = home.join(FOLDER);
    blocking(move || Cluster::open(&folder)?.url()).await
}

/// Deletes a database that holds nothing and is stopped. Downloaded programs stay.
pub async fn discard_unused(home: &Path) -> std::io::Result<()> {
    let folder = home.join(FOLDER);
    blocking(move || {
        // Under this name, what a crash leaves of it is cleared away by the next start.
        std::fs::rename(folder.join("data"), folder.join("data.new"))?;
        std::fs::remove_dir_all(folder.join("data.new"))
    })
    .await
}

/// Installs PostgreSQL if [`Embedded::start`] would have to, showing progress on this process's terminal.
pub async fn prepare(home: &Path, settings: &DatabaseSettings) -> Result<(), EmbeddedError> {
    programs(home, settings).await.map(drop)
}

/// The server's log.
pub fn log_file(home: &Path) -> PathBuf {
    home.join(FOLDER).join(cluster::LOG)
}

/// Says which PostgreSQL the home folder uses, or will. It changes nothing.
pub async fn describe(home: &Path, settings: &DatabaseSettings) -> Result<String, EmbeddedError> {
    Ok(match choose(home, settings).await? {
        Choice::Found(found) => {
            format!("embedded PostgreSQL {} from {}", found.major, found.folder.display())
        }
        Choice::Download(_) => {
            format!("embedded PostgreSQL {}, to be downloaded at the first start", install::MAJOR)
        }
    })
}

enum Choice {
    Found(Programs),
    /// To this folder.
    Download(PathBuf),
}

async fn choose(home: &Path, settings: &DatabaseSettings) -> Result<Choice, EmbeddedError> {
    let (folder, chosen) = (home.join(FOLDER), settings.programs.clone());
    blocking(move || {
        let major = cluster::data_version(&folder);
        let fitting = |folder: &Path| Programs::at(folder).filter(|found| found.fits(major));
        if let Some(folder) = chosen {
            let wanted = major.map_or(format!("{} or newer", programs::OLDEST), |major| major.to_string());
            return fitting(&folder)
                .map(Choice::Found)
                .ok_or(EmbeddedError::WrongPrograms { folder, wanted });
        }
        // Data that downloaded programs made may use their extensions, so they stay ahead of the system's.
        let prefix = install::prefix(&folder);
        match (major.and_then(|_| fitting(&prefix.join("bin"))).or_else(|| Programs::on_system(major)), major)
        {
            (Some(found), _) => Ok(Choice::Found(found)),
            (None, Some(major)) if major != install::MAJOR => Err(EmbeddedError::VersionMissing(major)),
            (None, _) => Ok(fitting(&prefix.join("bin")).map_or(Choice::Download(prefix), Choice::Found)),
        }
    })
    .await
}

async fn programs(home: &Path, settings: &DatabaseSettings) -> Result<Programs, EmbeddedError> {
    let folder = home.join(FOLDER);
    blocking(move || Cluster::open(&folder)).await?;
    match choose(home, settings).await? {
        Choice::Found(programs) => Ok(programs),
        Choice::Download(prefix) => {
            install::install(&prefix, &settings.download_url).await?;
            blocking(move || Programs::at(&prefix.join("bin")).ok_or(EmbeddedError::DoesNotRun(prefix))).await
        }
    }
}

async fn supervise(
    mut cluster: Cluster,
    programs: Programs,
    stop: CancellationToken,
) -> Result<(), EmbeddedError> {
    let mut pause = CHECK;
    while stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_some() {
        let programs = programs.clone();
        (cluster, pause) = blocking(move || {
            let revived = cluster.is_running().and_then(|running| {
                if running {
                    return Ok(());
                }
                tracing::warn!("the embedded PostgreSQL has stopped, and is being started again");
                cluster.ensure_running(&programs)
            });
            (cluster, revived.inspect_err(|error| tracing::error!("{error}")).map_or(RETRY, |()| CHECK))
        })
        .await;
    }
    blocking(move || cluster.stop()).await
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}
