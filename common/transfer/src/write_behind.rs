//! Sends a large file to the disk while it is still being written.
//!
//! Whatever waits in the kernel or in the disk's cache is otherwise written by the next `fsync` on that disk,
//! which may be a database's commit.

use std::{
    fs::File,
    io,
    sync::mpsc::{SyncSender, sync_channel},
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
    pub fn wrote(&mut self, file: &File, bytes: usize) -> io::Result<()> {
        self.untold += bytes;
        // Elsewhere, a sync holds up the writes to its file.
        if self.untold < STRIDE || !cfg!(target_os = "linux") {
            return Ok(());
        }
        self.untold = 0;
        let (tell, _) = match &self.thread {
            Some(running) => running,
            None => self.thread.insert(start(file.try_clone()?)?),
        };
        _ = tell.try_send(());
        Ok(())
    }

    /// Waits until all of the file is on the disk. The kernel reports a failed write only once, so this also
    /// fails if an earlier sync did.
    pub fn finish(&mut self, file: &File) -> io::Result<()> {
        if let Some((tell, thread)) = self.thread.take() {
            drop(tell);
            thread.join().map_err(|_| io::Error::other("the thread that syncs the file failed"))??;
        }
        file.sync_all()
    }
}

fn start(file: File) -> io::Result<(SyncSender<()>, JoinHandle<io::Result<()>>)> {
    let (tell, told) = sync_channel(1);
    // After a failure the bytes may be in memory only, so no later attempt may go on from them.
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
    }
}
