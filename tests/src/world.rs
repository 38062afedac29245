//! One test's own folder, ports, environment and processes.

use std::{
    ffi::OsStr,
    fs::{self, Permissions},
    net::{TcpListener, UdpSocket},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{Binaries, Cmd, Process, binaries, janitor::Janitor};

/// The API token of every coordinator that a [`crate::CoordinatorBuilder`] starts.
pub const TOKEN: &str = "test-token-5c1f0e7a9b3d4c68a2e4";
/// Their `LONGARM_SECRET_KEY`.
pub const SECRET_KEY: &str = "6c6f6e6761726d2074657374206b65792c206e6f7420612073656372657421ff";

const LOG_LINES_SHOWN: usize = 60;

/// Clones are the same world. It is cleared away when the last is dropped.
#[derive(Clone)]
pub struct World(Arc<Inner>);

struct Inner {
    root: PathBuf,
    /// Where the default home's server listens, and a port on which nothing does.
    ports: [u16; 3],
    finished: AtomicBool,
    count: AtomicU32,
    user_namespace: OnceCell<Process>,
    janitor: Janitor,
    /// After the janitor, so that they are held until their users have gone.
    reservations: Mutex<Vec<UdpSocket>>,
}

impl World {
    pub fn new() -> Result<Self> {
        // Short, since Unix sockets live under it. Open, since PostgreSQL may run as another user.
        let root = tempfile::Builder::new().prefix("longarm-").tempdir_in("/tmp")?.keep().canonicalize()?;
        let janitor = Janitor::start(&root)?;
        fs::set_permissions(&root, Permissions::from_mode(0o755))?;
        for folder in ["home", "logs", "work"] {
            fs::create_dir(root.join(folder))?;
        }
        let reserved = [reserve_port()?, reserve_port()?, reserve_port()?];
        Ok(Self(Arc::new(Inner {
            root,
            ports: reserved.each_ref().map(|(port, _)| *port),
            finished: AtomicBool::new(false),
            count: AtomicU32::new(0),
            user_namespace: OnceCell::new(),
            janitor,
            reservations: Mutex::new(reserved.into_iter().map(|(_, socket)| socket).collect()),
        })))
    }

    /// Marks the test as passed. A world that ends without this prints the end of each log.
    pub fn finish(&self) -> Result<()> {
        self.0.finished.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.root.join(relative)
    }

    /// Makes a folder in the world.
    pub fn dir(&self, relative: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.path(relative);
        fs::create_dir_all(&path)?;
        Ok(path)
    }

    /// Writes a file, and makes its folders. An absolute path is taken as it is.
    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        fs::write(&path, content)?;
        Ok(path)
    }

    /// A port that no other test, in any process, is given while this world lasts.
    pub fn free_port(&self) -> Result<u16> {
        let (port, socket) = reserve_port()?;
        self.0.reservations.lock().push(socket);
        Ok(port)
    }

    /// A program with a clean environment, to be run in `work`. Every home folder is inside the world,
    /// no default port is used or probed, and no model is fetched.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Cmd {
        let [http, executors, closed] = self.0.ports.map(|port| format!("127.0.0.1:{port}"));
        let path = std::env::var("PATH").unwrap_or_default();
        Cmd::new(self.clone(), program)
            .dir(self.path("work"))
            .env("PATH", format!("{path}:/usr/sbin:/sbin"))
            .env("LANG", "C.UTF-8")
            .env("HOME", self.path("home"))
            .env("LONGARM_HOME", self.path("longarm"))
            .env("LONGARM_EXECUTOR_HOME", self.path("longarm-executor"))
            .env("LONGARM_LISTEN__HTTP", http)
            .env("LONGARM_LISTEN__EXECUTORS", executors)
            .env("HF_HUB_OFFLINE", "1")
            .env("OLLAMA_HOST", closed)
            .envs(std::env::var_os("LONGARM_LOG").map(|filter| ("LONGARM_LOG", filter)))
    }

    /// The CLI, with its home in the folder `longarm`, where it starts a server on demand.
    pub fn longarm(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
        self.binary(|binaries| &binaries.longarm).args(args)
    }

    /// The executor's program, with its home in the folder `longarm-executor`.
    pub fn longarm_executor(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
        self.binary(|binaries| &binaries.executor).args(args)
    }

    fn binary(&self, choose: fn(&Binaries) -> &PathBuf) -> Cmd {
        self.command(choose(binaries().unwrap_or_else(|error| panic!("{error:#}"))))
    }

    /// `name` with a number that makes it unique in this world.
    pub(crate) fn numbered(&self, name: &str) -> String {
        format!("{name}-{}", self.0.count.fetch_add(1, Ordering::Relaxed) + 1)
    }

    pub(crate) fn adopt(&self, command: &mut Command) {
        self.0.janitor.mark(command);
    }

    pub(crate) fn user_namespace(&self) -> &OnceCell<Process> {
        &self.0.user_namespace
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if !*self.finished.get_mut() {
            print_logs(&self.root, 3);
            eprintln!("LONGARM_TEST_KEEP=1 keeps {}", self.root.display());
        }
    }
}

/// Picks a port below the range that the kernel hands out by itself. Holding the UDP port of the same
/// number tells other tests that it is taken, also while its server is down.
fn reserve_port() -> Result<(u16, UdpSocket)> {
    let reserve = |port| {
        let socket = UdpSocket::bind(("127.0.0.1", port)).ok()?;
        TcpListener::bind(("127.0.0.1", port)).ok().map(|_| (port, socket))
    };
    (0..1000).find_map(|_| reserve(fastrand::u16(20_000..32_000))).context("found no free port")
}

fn print_logs(folder: &Path, depth: u32) {
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else { continue };
        if metadata.is_dir() && depth > 0 {
            print_logs(&path, depth - 1);
        } else if path.extension().is_some_and(|it| it == "log") && (1..64 << 20).contains(&metadata.len()) {
            let log = fs::read(&path).unwrap_or_default();
            let log = String::from_utf8_lossy(&log);
            let lines: Vec<_> = log.lines().collect();
            let last = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            eprintln!("----- {}\n{}", path.display(), last.join("\n"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_daemon_with_no_parent_session_or_environment_ends_with_its_world() -> Result<()> {
        let world = World::new()?;
        let script = "setsid env -i sleep 600 >/dev/null 2>&1 & echo $!";
        let pid = world.command("sh").args(["-c", script]).ok().await?.trim().parse()?;
        let folder = world.path("");
        let other = World::new()?;
        let bystander = other.command("sleep").arg("600").spawn("bystander")?;
        assert!(crate::is_alive(pid));

        world.finish()?;
        drop(world);
        assert!(!crate::is_alive(pid) && !folder.exists());
        assert!(bystander.is_running());
        other.finish()
    }
}
