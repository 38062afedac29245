//! The coordinator's home folder: its credentials, and the lock and record of the server that runs in it.

use std::{
    fs::{self, File, TryLockError},
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow, ensure};
use longarm_api::wire::ConfigState;
use longarm_config::{Secret, Source};
use rustix::process::Pid;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

const TOKEN: &str = "token";
const SECRET_KEY: &str = "secret_key";
/// Locked for as long as a server runs, and holding its `Owner`.
const LOCK: &str = "server.lock";
/// Present from when that server is ready until it begins to stop.
const RECORD: &str = "server.json";

pub const POLL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Home(PathBuf);

/// What a ready server says about itself.
#[derive(Clone, Deserialize, Serialize)]
pub struct Record {
    pub url: String,
    /// The address that executors dial.
    pub executors: String,
    pub database: String,
    pub embedded: bool,
    pub version: String,
    /// When the `longarm.yaml` that it last read had been changed.
    pub config_changed: Option<SystemTime>,
    /// What came of reading that again.
    #[serde(default)]
    pub config: ConfigState,
}

/// The process that holds the lock.
#[derive(Deserialize, Serialize)]
pub struct Owner {
    pub pid: u32,
    /// A process id from inside a container means some other process outside it.
    pid_namespace: Option<PathBuf>,
}

pub enum State {
    Stopped,
    /// Starting or stopping.
    Busy,
    Ready(Record),
}

impl Home {
    pub fn locate() -> Result<Self> {
        let home = Self(longarm_config::coordinator_home()?);
        if home.0.is_file() {
            return Err(home.unusable(&ErrorKind::NotADirectory.into()));
        }
        Ok(home)
    }

    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("server.log")
    }

    pub fn create(&self) -> Result<()> {
        longarm_config::create_private_dir(&self.0).map_err(|error| self.unusable(&error))
    }

    /// For commands that leave private files here, which under `sudo` would shut the coordinator's user out.
    pub fn require_own(&self) -> Result<()> {
        let is_anothers = self.0.metadata().is_ok_and(|folder| folder.uid() != 0);
        ensure!(
            !(is_anothers && rustix::process::geteuid().is_root()),
            "{} is another user's, who could not read what root writes there\n  Run this as that user.",
            self.0.display()
        );
        Ok(())
    }

    pub fn config_changed(&self) -> Option<SystemTime> {
        Source::coordinator(&self.0).file().metadata().and_then(|file| file.modified()).ok()
    }

    /// The owner's token for a server, which generates one if need be.
    pub fn token(&self) -> Result<Secret> {
        let token = variable("LONGARM_TOKEN").map_or_else(|| self.generated(TOKEN), Ok)?;
        ensure!(
            !token.is_empty() && token.expose().bytes().all(|byte| byte.is_ascii_graphic()),
            "the API token is empty, or has spaces or other characters that an HTTP header cannot carry\n  \
             Change LONGARM_TOKEN, or unset it and delete {} to have one generated.",
            self.0.join(TOKEN).display()
        );
        Ok(token)
    }

    /// The owner's token for a client.
    pub fn existing_token(&self) -> Result<Secret> {
        let file = self.0.join(TOKEN);
        match variable("LONGARM_TOKEN")
            .map_or_else(|| fs::read_to_string(&file).map(|text| text.trim().into()), Ok)
        {
            Ok(token) => Ok(token),
            Err(error) => Err(anyhow!(
                "there is no API token: LONGARM_TOKEN is not set, and {} cannot be read ({error})\n  \
                 Set LONGARM_TOKEN to the value that the server was started with.",
                file.display()
            )),
        }
    }

    /// The secret key, and whether it was generated just now.
    pub fn secret_key(&self) -> Result<(Secret, bool)> {
        if let Some(key) = variable("LONGARM_SECRET_KEY") {
            return Ok((key, false));
        }
        let new = !self.0.join(SECRET_KEY).exists();
        Ok((self.generated(SECRET_KEY)?, new))
    }

    /// The one in the home folder, whatever the environment says. None is generated.
    pub fn stored_secret_key(&self) -> Option<Secret> {
        fs::read_to_string(self.secret_key_file()).ok().map(|text| text.trim().into())
    }

    pub fn secret_key_file(&self) -> PathBuf {
        self.0.join(SECRET_KEY)
    }

    pub fn token_file(&self) -> PathBuf {
        self.0.join(TOKEN)
    }

    /// Reads what [`Self::secret_key`] gave. A rotation rewrites the file that it came from, if any.
    pub fn parse_secret_key(&self, text: &Secret) -> Result<longarm_store::SecretKey> {
        let file = variable("LONGARM_SECRET_KEY").is_none().then(|| self.secret_key_file());
        Ok(text.expose().parse::<longarm_store::SecretKey>()?.kept_in(file))
    }

    fn generated(&self, name: &str) -> Result<Secret> {
        let random: [u8; 32] = ring::rand::generate(&ring::rand::SystemRandom::new())
            .map_err(|_| anyhow!("the system gave no random numbers"))?
            .expose();
        self.create()?;
        longarm_config::read_or_create_private(&self.0.join(name), || hex::encode(random))
            .map_err(|error| self.unusable(&error))
    }

    pub fn state(&self) -> Result<State> {
        let lock = match File::open(self.0.join(LOCK)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(State::Stopped),
            other => other.map_err(|error| self.unusable(&error))?,
        };
        match lock.try_lock_shared() {
            Ok(()) => Ok(State::Stopped),
            Err(TryLockError::WouldBlock) => Ok(self.read(RECORD).map_or(State::Busy, State::Ready)),
            Err(TryLockError::Error(error)) => Err(self.unusable(&error)),
        }
    }

    /// Meaningful only while the state is not `Stopped`.
    pub fn owner(&self) -> Option<Owner> {
        self.read(LOCK)
    }

    /// Takes the home for this process, unless another still has it after `patience`. Some is always
    /// needed, because a client that checks the state holds the lock for a moment.
    pub async fn claim(&self, patience: Duration) -> Result<Option<Claim>> {
        let Some(lock) = self.lock(LOCK, patience).await? else { return Ok(None) };
        self.forget_server();
        let owner = Owner { pid: std::process::id(), pid_namespace: pid_namespace() };
        fs::write(self.0.join(LOCK), serde_json::to_vec(&owner)?).map_err(|error| self.unusable(&error))?;
        Ok(Some(Claim { home: self.clone(), lock }))
    }

    pub async fn lock(&self, name: &str, patience: Duration) -> Result<Option<File>> {
        self.create()?;
        let file = File::options().create(true).append(true).open(self.0.join(name));
        let (file, deadline) = (file.map_err(|error| self.unusable(&error))?, Instant::now() + patience);
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(file)),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(POLL).await,
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(self.unusable(&error)),
            }
        }
    }

    /// Removes the record, whose port may by now be another home's.
    pub fn forget_server(&self) {
        let _ = fs::remove_file(self.0.join(RECORD));
    }

    fn read<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.0.join(name)).ok()?).ok()
    }

    fn unusable(&self, error: &std::io::Error) -> anyhow::Error {
        anyhow!(
            "cannot use the home folder {}: {error}\n  Set LONGARM_HOME to a folder that this user can write to.",
            self.0.display()
        )
    }
}

/// The right to run the one server of a home folder.
pub struct Claim {
    home: Home,
    lock: File,
}

impl Claim {
    pub fn announce(&self, record: &Record) -> Result<()> {
        ensure!(!self.is_void(), "the home folder {} was deleted", self.home.0.display());
        longarm_config::write_private(&self.home.0.join(RECORD), &serde_json::to_vec(record)?)
            .map_err(|error| self.home.unusable(&error))
    }

    /// Sends new clients away, before the server stops answering them.
    pub fn withdraw(&self) {
        if !self.is_void() {
            self.home.forget_server();
        }
    }

    /// Whether the home folder was deleted under this server, so that no client can find or stop it.
    pub fn is_void(&self) -> bool {
        rustix::fs::fstat(&self.lock).is_ok_and(|lock| lock.st_nlink == 0)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.withdraw();
        // The id must not outlive the lock: it could be another process's by the time that it is read.
        let _ = self.lock.set_len(0);
    }
}

impl Owner {
    /// The process, if this one can name it.
    pub fn process(&self) -> Option<Pid> {
        Pid::from_raw(self.pid.try_into().ok()?).filter(|_| self.pid_namespace == pid_namespace())
    }
}

fn pid_namespace() -> Option<PathBuf> {
    fs::read_link("/proc/self/ns/pid").ok()
}

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<Secret> {
    std::env::var(name).ok().map(|value| Secret::new(value.trim())).filter(|value| !value.is_empty())
}
