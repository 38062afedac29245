//! When entries and their output are deleted.
//!
//! An entry that only waits to expire gets that moment as its modification time, so a scan passes over it
//! without reading it. Losing that mark costs a read and nothing else. It is a whole second, which tells it
//! from the time of an ordinary write before the clock was set back.

use std::{
    fs::{self, File},
    io,
    path::Path,
    time::{Duration, SystemTime},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Entry, Ledger};
use crate::{disk, spool::SEGMENT};

/// How far the clock may be set back before a deleted call could start again.
const CLOCK_MARGIN: Duration = Duration::from_secs(600);

/// How long the executor remembers calls.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LedgerConfig {
    /// Seconds to keep a result that no coordinator has collected.
    pub retention: u64,
    /// Seconds to keep the output of an ended background process, or output that a result cut short.
    pub output_retention: u64,
    /// The most disk space, in MiB, for the output of commands that have ended. The oldest goes first.
    pub max_output_mb: u64,
}

impl Default for LedgerConfig {
    fn default() -> Self {
        Self { retention: 7 * 86_400, output_retention: 86_400, max_output_mb: 1024 }
    }
}

/// The last moment at which the call could still be started.
fn needed_until(entry: &Entry) -> SystemTime {
    let start_by = Duration::from_secs((entry.accepted.start_by_ms / 1000).try_into().unwrap_or(0));
    SystemTime::UNIX_EPOCH + start_by + CLOCK_MARGIN
}

fn has_expired(entry: &Entry, changed: SystemTime, now: SystemTime, config: &LedgerConfig) -> bool {
    let kept_for = match entry {
        _ if !entry.acknowledged || entry.is_news() || entry.is_blank() => config.retention,
        _ if entry.keeps_output() => config.output_retention,
        _ => 0,
    };
    now > needed_until(entry) && now.duration_since(changed).is_ok_and(|age| age.as_secs() >= kept_for)
}

impl Ledger {
    /// Frees what an acknowledged call that has ended no longer needs.
    pub fn settle(&self, id: Uuid, entry: &Entry) -> io::Result<()> {
        if entry.keeps_output() || entry.is_blank() {
            return Ok(());
        }
        self.remove_output(id)?;
        File::options().append(true).open(self.entry_path(id))?.set_modified(needed_until(entry))
    }

    /// Calls `visit` with each entry that is not just waiting to expire, and the time of its last change.
    pub fn scan(&self, now: SystemTime, mut visit: impl FnMut(Uuid, Entry, SystemTime)) -> io::Result<()> {
        for (id, file) in named_by_id(&self.folder.join("calls"))? {
            let Ok(changed) = file.metadata().and_then(|metadata| metadata.modified()) else { continue };
            let is_mark = changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|t| t.subsec_nanos() == 0);
            if (changed <= now || !is_mark)
                && let Some(entry) = self.read(id)?
            {
                visit(id, entry, changed);
            }
        }
        Ok(())
    }

    /// Deletes what has expired, and returns those calls' ids. Calls that are `in_progress` are left alone.
    pub fn sweep(
        &self,
        config: &LedgerConfig,
        now: SystemTime,
        in_progress: impl Fn(Uuid) -> bool,
    ) -> io::Result<Vec<Uuid>> {
        let mut expired = Vec::new();
        self.scan(now, |id, entry, changed| {
            if has_expired(&entry, changed, now, config) && !in_progress(id) {
                expired.push(id);
            }
        })?;
        expired.iter().try_for_each(|id| fs::remove_file(self.entry_path(*id)))?;

        let mut kept = Vec::new();
        for (id, folder) in named_by_id(&self.folder.join("output"))?.filter(|(id, _)| !in_progress(*id)) {
            if !self.entry_path(id).try_exists()? {
                self.remove_output(id)?;
            } else if let Ok((changed, bytes)) = measure(&folder.path()) {
                kept.push((changed, bytes, id));
            }
        }
        kept.sort_unstable();
        let mut total: u64 = kept.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, id) in kept {
            let crowds_disk = total > SEGMENT && disk::is_nearly_full(&self.folder);
            if total <= config.max_output_mb.saturating_mul(1 << 20) && !crowds_disk {
                break;
            }
            self.remove_output(id)?;
            total -= bytes;
        }
        self.fill_reserve().ok();
        Ok(expired)
    }

    fn remove_output(&self, id: Uuid) -> io::Result<()> {
        match fs::remove_dir_all(self.output_path(id)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}

fn named_by_id(folder: &Path) -> io::Result<impl Iterator<Item = (Uuid, fs::DirEntry)> + use<>> {
    let files = fs::read_dir(folder)?.flatten();
    Ok(files.filter_map(|file| Some((file.file_name().to_str()?.parse().ok()?, file))))
}

fn measure(folder: &Path) -> io::Result<(SystemTime, u64)> {
    let sizes = fs::read_dir(folder)?.map(|file| Ok(file?.metadata()?.len()));
    Ok((fs::metadata(folder)?.modified()?, sizes.sum::<io::Result<u64>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::{Accepted, Answer, Record, Reply, now_ms};

    const HOUR: Duration = Duration::from_secs(3600);

    fn add(ledger: &Ledger, truncated: bool, acknowledged: bool, output: usize) -> Uuid {
        let id = Uuid::now_v7();
        let accepted = Accepted { start_by_ms: now_ms() + 3_600_000, ..Accepted::default() };
        let answer = Answer::Result(Reply { truncated, ..Reply::default() });
        let mut records = vec![Record::Accepted(accepted), Record::Answered(answer)];
        records.extend(acknowledged.then_some(Record::Acknowledged));
        ledger.create(id, &records).unwrap();
        fs::create_dir(ledger.output_path(id)).unwrap();
        fs::write(ledger.output_path(id).join("0"), vec![0; output]).unwrap();
        if acknowledged {
            ledger.settle(id, &ledger.read(id).unwrap().unwrap()).unwrap();
        }
        id
    }

    #[test]
    fn an_entry_outlives_its_start_time_then_its_output_then_the_wait_for_a_coordinator() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::open(folder.path()).unwrap();
        let [plain, cut, uncollected] = [(false, true), (true, true), (false, false)]
            .map(|(truncated, acknowledged)| add(&ledger, truncated, acknowledged, 1));
        assert!(!ledger.output_path(plain).exists() && ledger.output_path(cut).exists());

        let sweep = |later, busy| {
            ledger.sweep(&LedgerConfig::default(), SystemTime::now() + later, |_| busy).unwrap()
        };
        assert!(sweep(HOUR, false).is_empty());
        assert_eq!(sweep(2 * HOUR, false), [plain]);
        assert_eq!(sweep(25 * HOUR, false), [cut]);
        assert!(!ledger.output_path(cut).exists());
        assert!(sweep(200 * HOUR, true).is_empty());
        assert_eq!(sweep(200 * HOUR, false), [uncollected]);
    }

    #[test]
    fn an_entry_that_a_full_disk_left_blank_is_kept_even_once_acknowledged() {
        let folder = tempfile::tempdir().unwrap();
        let (ledger, id) = (Ledger::open(folder.path()).unwrap(), Uuid::now_v7());
        ledger.create(id, &[Record::Acknowledged]).unwrap();
        ledger.settle(id, &ledger.read(id).unwrap().unwrap()).unwrap();
        let sweep = |later| ledger.sweep(&LedgerConfig::default(), SystemTime::now() + later, |_| false);
        assert!(sweep(25 * HOUR).unwrap().is_empty());
        assert_eq!(sweep(200 * HOUR).unwrap(), [id]);
    }

    #[test]
    fn a_clock_that_was_set_back_hides_no_unfinished_call() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::open(folder.path()).unwrap();
        let [_settled, open] = [true, false].map(|acknowledged| add(&ledger, false, acknowledged, 0));
        let mut seen = Vec::new();
        ledger.scan(SystemTime::now() - HOUR, |id, _, _| seen.push(id)).unwrap();
        assert_eq!(seen, [open]);
    }

    #[test]
    fn the_oldest_output_makes_room_but_its_entry_stays() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::open(folder.path()).unwrap();
        let [old, new] = [(); 2].map(|()| add(&ledger, true, true, 700_000));
        let config = LedgerConfig { max_output_mb: 1, ..LedgerConfig::default() };
        ledger.sweep(&config, SystemTime::now(), |_| false).unwrap();
        assert!(!ledger.output_path(old).exists() && ledger.output_path(new).exists());
        assert!(ledger.read(old).unwrap().is_some());
    }
}
