//! Says when a running program should read its settings again, and keeps it from reading half a file.
//!
//! The file's path is looked at once a second. Unlike a kernel's watch, that follows renames and swapped
//! symlinks with no further work, and sees changes on network file systems and through a container's mounts.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use tokio::{task::spawn_blocking, time::sleep};

use crate::{ConfigError, Source, error::Origin};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A file that has changed must stay as it is for this long.
const SETTLE: Duration = Duration::from_millis(400);
/// How often a program that has the file open for writing is waited for. Some never close it.
const WRITER_LOOKS: u32 = 150;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// The file has changed, or SIGHUP came.
    Reload,
    /// SIGHUP came because the program's terminal was closed, so it should stop.
    TerminalClosed,
}

pub struct Follower {
    file: PathBuf,
    /// The file as it was last read.
    read: Option<Stamp>,
    /// Whether the settings in force came from a file with something in it.
    has_content: bool,
    had_terminal: bool,
    hangups: Hangups,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    modified: Option<SystemTime>,
    bytes: u64,
    /// A copy may keep the first two, and some build systems give every file one time.
    #[cfg(unix)]
    node: (u64, i64, i64),
}

impl Follower {
    /// Make it before the first read, so that no change is missed.
    pub fn new(source: &Source) -> Self {
        let (file, read) = (source.file().to_owned(), Stamp::of(source.file()));
        let had_terminal = io::stderr().is_terminal();
        Self { file, read, has_content: !is_empty(read), had_terminal, hangups: Hangups::default() }
    }

    /// From now on SIGHUP is a cue, and no longer ends the process.
    pub fn catch_hangups(&mut self) -> io::Result<()> {
        self.hangups.catch()
    }

    /// Safe to cancel. After [`Cue::Reload`], call [`Self::read`].
    pub async fn next(&mut self) -> Cue {
        tokio::select! {
            () = settled_change(&self.file, self.read) => Cue::Reload,
            () = self.hangups.next() => match self.had_terminal && !io::stderr().is_terminal() {
                true => Cue::TerminalClosed,
                false => Cue::Reload,
            },
        }
    }

    /// Runs `load`, which may block, until the file has stayed the same throughout. A file that is gone or
    /// empty is refused, since that is how a file looks while it is replaced, and the defaults may allow more.
    pub async fn read<T: Send + 'static>(
        &mut self,
        load: impl Fn() -> T + Clone + Send + 'static,
    ) -> Result<T, ConfigError> {
        loop {
            let (file, load) = (self.file.clone(), load.clone());
            let attempt = spawn_blocking(move || (Stamp::of(&file), load(), Stamp::of(&file))).await;
            let unreadable = |error| ConfigError::Unreadable { file: self.file.clone(), source: error };
            let (before, loaded, after) = attempt.map_err(|error| unreadable(io::Error::other(error)))?;
            if before != after {
                sleep(SETTLE).await;
                continue;
            }
            self.read = after;
            if self.has_content && is_empty(after) {
                let advice = "Put it back, or write {} in it to have the defaults.";
                return Err(Origin::File.mistake("the file is gone or empty", advice).in_file(&self.file));
            }
            return Ok(loaded);
        }
    }

    /// Notes that what was last read is now in force.
    pub fn accept(&mut self) {
        self.has_content = !is_empty(self.read);
    }

    /// When the file that was last read had been changed.
    pub fn modified(&self) -> Option<SystemTime> {
        self.read?.modified
    }
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let metadata = file.metadata().ok()?;
        Some(Self {
            modified: metadata.modified().ok(),
            bytes: metadata.len(),
            #[cfg(unix)]
            node: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

fn is_empty(stamp: Option<Stamp>) -> bool {
    stamp.is_none_or(|stamp| stamp.bytes == 0)
}

async fn look<T: Default + Send + 'static>(file: &Path, at: fn(&Path) -> T) -> T {
    let file = file.to_owned();
    spawn_blocking(move || at(&file)).await.unwrap_or_default()
}

async fn settled_change(file: &Path, read: Option<Stamp>) {
    let (mut last, mut patience) = (read, WRITER_LOOKS);
    loop {
        sleep(if last == read { LOOK_EVERY } else { SETTLE }).await;
        let now = look(file, Stamp::of).await;
        if now != read && now == last {
            if patience == 0 || !look(file, is_open_for_writing).await {
                return;
            }
            patience -= 1;
        }
        last = now;
    }
}

/// The start of a YAML file is often valid by itself. Only the processes that this user may inspect are seen.
#[cfg(target_os = "linux")]
fn is_open_for_writing(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    let Ok(file) = file.canonicalize() else { return false };
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    // A descriptor's link has the permissions that the file was opened with.
    entries("/proc".into()).flat_map(|process| entries(process.join("fd"))).any(|link| {
        link.read_link().is_ok_and(|target| target == file)
            && link.symlink_metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0)
    })
}

#[cfg(not(target_os = "linux"))]
fn is_open_for_writing(_: &Path) -> bool {
    false
}

#[derive(Default)]
struct Hangups {
    #[cfg(unix)]
    signal: Option<tokio::signal::unix::Signal>,
}

impl Hangups {
    fn catch(&mut self) -> io::Result<()> {
        #[cfg(unix)]
        {
            use tokio::signal::unix::{SignalKind, signal};
            self.signal = Some(signal(SignalKind::hangup())?);
        }
        Ok(())
    }

    async fn next(&mut self) {
        #[cfg(unix)]
        if let Some(signal) = &mut self.signal {
            signal.recv().await;
            return;
        }
        std::future::pending().await
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::{fs, io::Write, os::unix::fs::symlink};

    use tokio::time::timeout;

    use super::*;

    async fn text(follower: &mut Follower) -> Result<String, ConfigError> {
        let file = follower.file.clone();
        follower.read(move || fs::read_to_string(&file).unwrap_or_default()).await
    }

    #[tokio::test]
    async fn a_swapped_symlink_is_a_change_even_with_the_same_size_and_time() {
        let home = tempfile::tempdir().unwrap();
        let path = |name: &str| home.path().join(name);
        for name in ["old", "new"] {
            fs::create_dir(path(name)).unwrap();
            let mut file = fs::File::create(path(name).join("executor.yaml")).unwrap();
            file.write_all(name.as_bytes()).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        symlink("old", path("..data")).unwrap();
        symlink("..data/executor.yaml", path("executor.yaml")).unwrap();
        let mut follower = Follower::new(&Source::executor(home.path()));

        symlink("new", path("..data_tmp")).unwrap();
        fs::rename(path("..data_tmp"), path("..data")).unwrap();
        assert_eq!(follower.next().await, Cue::Reload);
        assert_eq!(text(&mut follower).await.unwrap(), "new");
    }

    #[tokio::test]
    async fn a_file_is_not_read_until_its_writer_has_closed_it() {
        let home = tempfile::tempdir().unwrap();
        let mut follower = Follower::new(&Source::executor(home.path()));
        let mut file = fs::File::create(&follower.file).unwrap();
        file.write_all(b"start").unwrap();
        assert!(timeout(LOOK_EVERY + SETTLE * 3, follower.next()).await.is_err());
        file.write_all(b" and end").unwrap();
        drop(file);
        assert_eq!(follower.next().await, Cue::Reload);
        assert_eq!(text(&mut follower).await.unwrap(), "start and end");
    }

    #[tokio::test]
    async fn no_file_means_the_defaults_only_until_one_has_been_in_force() {
        let home = tempfile::tempdir().unwrap();
        let mut follower = Follower::new(&Source::executor(home.path()));
        assert_eq!(text(&mut follower).await.unwrap(), "");
        fs::write(&follower.file, "read_only: true").unwrap();
        text(&mut follower).await.unwrap();
        follower.accept();

        fs::write(&follower.file, "").unwrap();
        assert!(text(&mut follower).await.unwrap_err().to_string().contains("gone or empty"));
        fs::remove_file(&follower.file).unwrap();
        assert!(text(&mut follower).await.is_err());
    }
}
