//! Sends a large file to the disk while it is still being written.
//!
//! Whatever waits in the kernel or in the disk's cache is otherwise written by the next `fsync` on that disk,
//! which may be a database's commit.

use std::{
    fs::File,
    io,
    sync::mpsc::{SyncSender, TrySendError, sync_channel},
    thread::{self, JoinHandle},
};

const STRIDE: usize = 1 << 20;

#[derive(Default)]
pub struct WriteBehind {
    /// Bytes written since the thread was last told.
    untold: usize,
    thread: Option<(SyncSender<()>, JoinHandle<io::Result<()>>)>,
}

impl WriteBehind {
    /// It does not wait for the disk. A slow one is synced less often, with more each time.
    /// It fails if an earlier sync did, and the file is then of no use.
    pub fn wrote(&mut self, file: &File, bytes: usize) -> io::Result<()> {
        self.untold += bytes;
        // Elsewhere, a sync holds up the writes to its file.
        if self.untold < STRIDE || !cfg!(target_os = "linux") {
            return Ok(());
        }
        self.untold = 0;
        // Without the thread, the last sync only has more to do.
        self.thread = self.thread.take().or_else(|| start(file).ok());
        match self.thread.as_ref().map(|(tell, _)| tell.try_send(())) {
            Some(Err(TrySendError::Disconnected(()))) => self.join(),
            _ => Ok(()),
        }
    }

    /// Waits until all of the file is on the disk.
    pub fn finish(&mut self, file: &File) -> io::Result<()> {
        self.join()?;
        file.sync_all()
    }

    /// The kernel reports a failed write only once, so it must be passed on from the sync that heard of it.
    fn join(&mut self) -> io::Result<()> {
        let Some((tell, thread)) = self.thread.take() else { return Ok(()) };
        drop(tell);
        thread.join().map_err(|_| io::Error::other("the thread that syncs the file failed"))?
    }
}

fn start(file: &File) -> io::Result<(SyncSender<()>, JoinHandle<io::Result<()>>)> {
    let (file, (tell, told)) = (file.try_clone()?, sync_channel(1));
    // Bytes that are only in memory would pass the checksum of a later attempt, which hears of no failure.
    let sync = move || told.iter().try_for_each(|()| file.sync_data()).inspect_err(|_| _ = file.set_len(0));
    Ok((tell, thread::Builder::new().spawn(sync)?))
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::os::fd::OwnedFd;

    use super::*;

    #[test]
    fn the_failure_of_an_earlier_sync_is_not_lost() {
        let (sound, unsyncable) =
            (tempfile::tempfile().unwrap(), OwnedFd::from(io::pipe().unwrap().1).into());
        for (written, is_ok) in [(&sound, true), (&unsyncable, false)] {
            let mut behind = WriteBehind::default();
            behind.wrote(written, STRIDE).unwrap();
            assert_eq!(behind.finish(&sound).is_ok(), is_ok);
        }
        let mut behind = WriteBehind::default();
        behind.wrote(&unsyncable, STRIDE).unwrap();
        while !behind.thread.as_ref().unwrap().1.is_finished() {
            thread::yield_now();
        }
        assert!(behind.wrote(&unsyncable, STRIDE).is_err());
    }
}
