//! One PostgreSQL data folder and the server on it. Everything here blocks.
//!
//! Every PostgreSQL process inherits an open, locked descriptor of the cluster's folder. The lock says
//! whether any of them is alive, which a process id cannot. On Linux the server also reaches its files
//! through that descriptor, so it needs no right to the folders above, and its socket's path is short.

use std::{
    fs::{self, File, TryLockError},
    os::{
        fd::{AsRawFd, RawFd},
        unix::{
            fs::{OpenOptionsExt, PermissionsExt},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{Child, Command},
    thread::sleep,
    time::{Duration, Instant},
};

use longarm_config::Secret;
use rustix::process::{Pid, Signal, kill_process};

use super::{
    account::Account,
    error::{Context, EmbeddedError},
    programs::Programs,
};
use crate::DatabaseUrl;

/// Moves the folder from standard input to descriptor 9, where children inherit it too.
const LAUNCHER: &str = r#"exec "$@" 9<&0 </dev/null"#;
const INHERITED: RawFd = 9;

const POLL: Duration = Duration::from_millis(10);
/// Recovery after a crash replays the write-ahead log, which takes a while on a slow disk.
const START_LIMIT: Duration = Duration::from_secs(120);
const STOP_LIMIT: Duration = Duration::from_secs(20);

pub(super) const LOG: &str = "postgres.log";

const SETTINGS: &[&str] = &[
    "listen_addresses=",
    "port=5432",
    "unix_socket_permissions=0700",
    "cluster_name=longarm",
    // systemd removes a user's shared memory objects when they log out.
    "dynamic_shared_memory_type=mmap",
    "jit=off",
    "max_wal_size=256MB",
    "log_checkpoints=off",
    // The detail of an error quotes the row.
    "log_error_verbosity=terse",
];

pub(crate) struct Cluster {
    folder: PathBuf,
    /// Stays with this folder even if it is deleted, and another server takes its path.
    handle: File,
    password: Secret,
    durable: bool,
    /// The server, if this process started it rather than adopted it.
    child: Option<Child>,
}

impl Cluster {
    pub(crate) fn open(folder: &Path) -> Result<Self, EmbeddedError> {
        fs::create_dir_all(folder).could_not("create", folder)?;
        // PostgreSQL's user passes through. What is inside is private by its own modes.
        fs::set_permissions(folder, fs::Permissions::from_mode(0o711)).could_not("protect", folder)?;
        let random: [u8; 32] = ring::rand::generate(&ring::rand::SystemRandom::new())
            .map_err(|_| crate::StoreError::NoRandomness)?
            .expose();
        let file = folder.join("password");
        let password =
            longarm_config::read_or_create_private(&file, || hex::encode(random)).could_not("read", &file)?;
        let handle = File::open(folder).could_not("open", folder)?;
        Ok(Self { folder: folder.to_owned(), handle, password, durable: true, child: None })
    }

    /// For tests: never waits for the disk, and takes many connections.
    pub(crate) fn disposable(self) -> Self {
        Self { durable: false, ..self }
    }

    pub(crate) fn url(&self) -> Result<DatabaseUrl, EmbeddedError> {
        let folder = File::open(&self.folder).could_not("open", &self.folder)?;
        let socket_folder = self.path_through(folder.as_raw_fd()).join("data");
        Ok(DatabaseUrl::embedded(&socket_folder, folder, self.password.expose())?)
    }

    /// Adopts the running server or starts one, making the data first if need be.
    pub(crate) fn ensure_running(&mut self, programs: &Programs) -> Result<(), EmbeddedError> {
        let (deadline, mut started) = (Instant::now() + START_LIMIT, false);
        while Instant::now() < deadline {
            match self.claim()? {
                None if self.postmaster().is_some_and(|(_, ready)| ready) => return Ok(()),
                None => sleep(POLL),
                Some(_) if started => return Err(self.failure("did not start")),
                Some(claim) => {
                    // A folder that was deleted meanwhile must not be made anew.
                    self.pinned().join("password").metadata().could_not("find", &self.folder)?;
                    if !self.folder.join("data").exists() {
                        self.initialise(programs, &claim)?;
                    }
                    self.launch(programs, &claim)?;
                    started = true;
                }
            }
        }
        Err(self.failure("is taking too long to start"))
    }

    /// Whether any of the server's processes is alive.
    pub(super) fn is_running(&mut self) -> Result<bool, EmbeddedError> {
        Ok(self.claim()?.is_none())
    }

    /// Asks for a fast shutdown, then for an immediate one. Neither loses a commit.
    pub(super) fn stop(&mut self) -> Result<(), EmbeddedError> {
        for signal in [Signal::INT, Signal::QUIT] {
            let (deadline, mut sent) = (Instant::now() + STOP_LIMIT, false);
            while Instant::now() < deadline {
                if !self.is_running()? {
                    return Ok(());
                }
                // If the folder was deleted, so was the file that names the process.
                let pid = self.postmaster().map(|(pid, _)| pid).or(self.child.as_ref().map(Pid::from_child));
                sent = sent || pid.is_some_and(|pid| kill_process(pid, signal).is_ok());
                sleep(POLL);
            }
        }
        Err(self.failure("did not stop"))
    }

    /// The folder's lock, unless a PostgreSQL process holds it.
    fn claim(&mut self) -> Result<Option<File>, EmbeddedError> {
        let folder = File::open(self.pinned()).could_not("open", &self.folder)?;
        self.child.take_if(|child| !matches!(child.try_wait(), Ok(None)));
        match folder.try_lock() {
            Ok(()) => Ok(Some(folder)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).could_not("lock", &self.folder),
        }
    }

    /// The server's main process, and whether it takes connections.
    fn postmaster(&self) -> Option<(Pid, bool)> {
        let text = fs::read_to_string(self.pinned().join("data/postmaster.pid")).ok()?;
        let pid = Pid::from_raw(text.lines().next()?.parse().ok().filter(|pid| *pid > 0)?)?;
        is_postgres(pid).then(|| (pid, text.lines().nth(7).is_some_and(|status| status.trim() == "ready")))
    }

    /// Makes the data under another name first, so that a crash leaves none rather than half.
    fn initialise(&self, programs: &Programs, claim: &File) -> Result<(), EmbeddedError> {
        let (account, inside) = (Account::for_new_data()?, self.path_through(INHERITED));
        let (fresh, password) = (self.folder.join("data.new"), self.folder.join("password.new"));
        longarm_config::write_private(&password, self.password.expose().as_bytes())
            .and_then(|()| account.give(&password))
            .could_not("write", &password)?;
        // Not every system has the first, which knows the cases of letters beyond ASCII.
        for character_types in ["--lc-ctype=C.UTF-8", "--lc-ctype=C"] {
            let _ = fs::remove_dir_all(&fresh);
            fs::create_dir(&fresh).and_then(|()| account.give(&fresh)).could_not("create", &fresh)?;
            let mut initdb = self.command(&programs.folder.join("initdb"), account, claim)?;
            initdb
                .args(["--username=longarm", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"])
                .args([character_types, "--no-instructions"])
                .args((!self.durable).then_some("--no-sync"))
                .arg("--pwfile")
                .arg(inside.join("password.new"))
                .arg(inside.join("data.new"));
            if initdb.status().could_not("run initdb in", &programs.folder)?.success() {
                let _ = fs::remove_file(&password);
                let renamed = fs::rename(&fresh, self.folder.join("data")).and_then(|()| claim.sync_all());
                return renamed.could_not("rename", &fresh);
            }
        }
        Err(self.failure("could not create its data"))
    }

    fn launch(&mut self, programs: &Programs, claim: &File) -> Result<(), EmbeddedError> {
        let (data, inside) = (self.folder.join("data"), self.path_through(INHERITED).join("data"));
        let account = Account::for_data(&data)?;
        account.give(&data).could_not("change the owner of", &data)?;
        if self.postmaster().is_none() {
            // PostgreSQL would take a zombie, or a stranger with the old id, for a live server.
            let _ = fs::remove_file(data.join("postmaster.pid"));
            let _ = fs::remove_file(data.join(".s.PGSQL.5432.lock"));
        }
        let mut postgres = self.command(&programs.folder.join("postgres"), account, claim)?;
        postgres.arg("-D").arg(&inside).arg("-k").arg(format!("\"{}\"", inside.display()));
        let mode: &[&str] = if self.durable { &["fsync=on"] } else { &["fsync=off", "max_connections=400"] };
        postgres.args(SETTINGS.iter().chain(mode).flat_map(|setting| ["-c", setting]));
        // Only so that `ps` shows whose server this is.
        postgres.arg("-c").arg(format!("longarm.folder={}", self.folder.display()));
        self.child = Some(postgres.spawn().could_not("run postgres in", &programs.folder)?);
        Ok(())
    }

    /// A program that holds the lock, writes to the log, and sees none of the coordinator's secrets.
    fn command(&self, program: &Path, account: Account, claim: &File) -> Result<Command, EmbeddedError> {
        let path = self.log();
        let log =
            File::options().create(true).append(true).mode(0o600).open(&path).could_not("open", &path)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", LAUNCHER, "sh"]).arg(program).current_dir("/").env_clear();
        command.envs(["PATH", "HOME"].iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        // Ctrl-C is for the coordinator, which needs the database while it shuts down.
        command.process_group(0);
        command.stdin(claim.try_clone().could_not("open", &self.folder)?);
        command.stdout(log.try_clone().could_not("open", &path)?).stderr(log);
        account.assume(&mut command);
        Ok(command)
    }

    /// The folder's path for a process that has it open as `descriptor`.
    fn path_through(&self, descriptor: RawFd) -> PathBuf {
        if has_proc() { format!("/proc/self/fd/{descriptor}").into() } else { self.folder.clone() }
    }

    fn pinned(&self) -> PathBuf {
        self.path_through(self.handle.as_raw_fd())
    }

    fn log(&self) -> PathBuf {
        self.folder.join(LOG)
    }

    fn failure(&self, what: &'static str) -> EmbeddedError {
        let text = String::from_utf8_lossy(&fs::read(self.log()).unwrap_or_default()).into_owned();
        let lines: Vec<_> = text.lines().filter(|line| !line.is_empty()).collect();
        let tail = format!("  {}", lines[lines.len().saturating_sub(6)..].join("\n  "));
        EmbeddedError::Failed { what, log: self.log(), tail }
    }
}

/// The major version that made the cluster's data, if there is any.
pub(super) fn data_version(folder: &Path) -> Option<u32> {
    fs::read_to_string(folder.join("data/PG_VERSION")).ok()?.trim().parse().ok()
}

fn has_proc() -> bool {
    cfg!(target_os = "linux") && Path::new("/proc/self/fd").exists()
}

fn is_postgres(pid: Pid) -> bool {
    if !has_proc() {
        return rustix::process::test_kill_process(pid).is_ok();
    }
    let status = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    status.contains("(postgres) ") && !status.contains("(postgres) Z")
}
