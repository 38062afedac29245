//! Disk space that the ledger sets aside. Without it, a full disk would refuse the very calls that could
//! make room: `rm`, or `kill_process` for whatever is filling it.

use std::{fs::File, io};

use super::Ledger;
use crate::{disk, platform};

const RESERVE: u64 = 4 << 20;
/// Enough for a call's entry and a page of its output.
const PORTION: u64 = 128 << 10;

impl Ledger {
    /// Sets space aside, or tops it up, if the disk can spare it.
    pub fn fill_reserve(&self) -> io::Result<()> {
        if disk::has_less_than(&self.folder, 2 * RESERVE) {
            return Ok(());
        }
        platform::allocate(&self.reserve()?, RESERVE)
    }

    /// Gives up some of the reserve if a new call would find no room.
    pub fn make_room(&self) {
        if disk::has_less_than(&self.folder, PORTION) {
            let shrink = |file: File| file.set_len(file.metadata()?.len().saturating_sub(PORTION));
            self.reserve().and_then(shrink).ok();
        }
    }

    fn reserve(&self) -> io::Result<File> {
        File::options().create(true).truncate(false).write(true).open(self.folder.join("reserve"))
    }
}
