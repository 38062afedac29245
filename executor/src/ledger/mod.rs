//! The record of every call that may have had an effect, by its id. All of this blocks.
//!
//! Nothing here is synced to disk. The page cache outlives any process, and whatever loses it also
//! changes the incarnation, under which a call that was bound earlier can never start.

mod record;
mod reserve;
mod retention;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use uuid::Uuid;

pub use record::{Accepted, Answer, Close, Entry, Exit, Process, Record, Reply, Stop, Wait, append};
pub use retention::LedgerConfig;

/// Raised only by a change that an older executor would misread.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    boot: String,
    incarnation: String,
}

pub struct Ledger {
    folder: PathBuf,
    incarnation: watch::Sender<String>,
}

impl Ledger {
    pub fn open(folder: &Path) -> io::Result<Self> {
        Self::open_in_boot(folder, &boot_id())
    }

    fn open_in_boot(folder: &Path, boot: &str) -> io::Result<Self> {
        let ledger = Self { folder: folder.to_owned(), incarnation: watch::Sender::default() };
        let header = fs::read(ledger.header()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        match header {
            Some(Header { format, .. }) if format > FORMAT => {
                return Err(io::Error::other(format!(
                    "a newer executor wrote it (format {format}); upgrade, or delete it when no command is running"
                )));
            }
            Some(header) if header.boot == boot => {
                ledger.create_folders()?;
                ledger.incarnation.send_replace(header.incarnation);
            }
            _ => ledger.reincarnate(boot)?,
        }
        // Not every file system can set space aside.
        ledger.fill_reserve().ok();
        Ok(ledger)
    }

    fn create_folders(&self) -> io::Result<()> {
        [self.folder.join("calls"), self.folder.join("output"), self.sockets()]
            .iter()
            .try_for_each(|folder| longarm_config::create_private_dir(folder))
    }

    fn reincarnate(&self, boot: &str) -> io::Result<()> {
        self.make_room();
        self.create_folders()?;
        let header = Header { format: FORMAT, boot: boot.into(), incarnation: Uuid::now_v7().to_string() };
        // A torn header reads as none, which only leads here again.
        fs::write(self.header(), serde_json::to_vec(&header)?)?;
        self.incarnation.send_replace(header.incarnation);
        Ok(())
    }

    /// It lies among the entries, so that whatever wipes them takes it too.
    fn header(&self) -> PathBuf {
        self.folder.join("calls/header")
    }

    pub fn incarnation(&self) -> watch::Receiver<String> {
        self.incarnation.subscribe()
    }

    /// Starts a new incarnation if the ledger was deleted under this process.
    pub fn notice_loss(&self) -> io::Result<()> {
        if self.header().try_exists()? {
            return Ok(());
        }
        tracing::warn!("the ledger in {} was deleted; earlier calls will not start", self.folder.display());
        self.reincarnate(&boot_id())
    }

    pub fn entry_path(&self, id: Uuid) -> PathBuf {
        self.folder.join(format!("calls/{id}"))
    }

    pub fn output_path(&self, id: Uuid) -> PathBuf {
        self.folder.join(format!("output/{id}"))
    }

    /// The folder of the runners' sockets.
    pub fn sockets(&self) -> PathBuf {
        self.folder.join("runners")
    }

    /// Records a new call. Fails if its id is known. An entry that cannot be written stays blank, which
    /// still keeps the call from starting later.
    pub fn create(&self, id: Uuid, records: &[Record]) -> io::Result<()> {
        let bytes = record::encode(records)?;
        self.make_room();
        File::create_new(self.entry_path(id))?.write_all(&bytes)
    }

    pub fn read(&self, id: Uuid) -> io::Result<Option<Entry>> {
        match fs::read(self.entry_path(id)) {
            Ok(bytes) => Ok(Some(Entry::parse(&bytes))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Where a boot cannot be told from the next, every start counts as one.
fn boot_id() -> String {
    crate::platform::boot_id().unwrap_or_else(|| Uuid::now_v7().to_string())
}

/// Milliseconds since the Unix epoch.
pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn incarnation(folder: &Path, boot: &str) -> String {
        Ledger::open_in_boot(folder, boot).unwrap().incarnation().borrow().clone()
    }

    #[test]
    fn the_incarnation_outlives_a_restart_but_not_a_reboot_or_a_wipe() {
        let folder = tempfile::tempdir().unwrap();
        let first = incarnation(folder.path(), "boot 1");
        assert_eq!(incarnation(folder.path(), "boot 1"), first);
        let second = incarnation(folder.path(), "boot 2");
        assert_ne!(second, first);
        fs::remove_dir_all(folder.path().join("calls")).unwrap();
        assert_ne!(incarnation(folder.path(), "boot 2"), second);
    }

    #[test]
    fn an_id_is_recorded_once() {
        let folder = tempfile::tempdir().unwrap();
        let (ledger, id) = (Ledger::open(folder.path()).unwrap(), Uuid::now_v7());
        ledger.create(id, &[Record::Checked(1)]).unwrap();
        assert!(ledger.create(id, &[Record::Checked(2)]).is_err());
        assert_eq!(ledger.read(id).unwrap().unwrap().checked, 1);
    }

    #[test]
    fn a_ledger_of_a_later_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let header = Ledger::open(folder.path()).unwrap().header();
        fs::write(header, r#"{"format": 2, "boot": "", "incarnation": "x"}"#).unwrap();
        assert!(Ledger::open(folder.path()).err().unwrap().to_string().contains("newer executor"));
    }
}
