//! Runs a program under a pseudo-terminal, and types at it.

use std::{fs::File, io::Write, process::Child};

use longarm_tests::prelude::*;
use rustix::{
    fs::{Mode, OFlags},
    pty::{self, OpenptFlags},
    termios::{self, LocalModes, Winsize},
};

pub struct Terminal {
    master: File,
    child: Child,
    shown: Vec<u8>,
    /// How much of `shown` has been matched.
    read: usize,
}

impl Terminal {
    pub fn start(command: Cmd) -> Result<Self> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::unlockpt(&master)?;
        termios::tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 })?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let side = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        // With it as the controlling terminal, a typed Ctrl-C becomes a signal.
        let mut command = command.env("TERM", "xterm").under(["setsid", "--ctty", "--wait"]).into_std();
        let child = command.stdin(side.try_clone()?).stdout(side.try_clone()?).stderr(side).spawn()?;
        Ok(Self { master: master.into(), child, shown: Vec::new(), read: 0 })
    }

    /// Waits for `text` to appear after what was last waited for.
    pub async fn expect(&mut self, text: &str) -> Result<()> {
        let found = until_some(text, async || {
            let ended = self.child.try_wait()?;
            self.drain();
            let at = self.shown[self.read..].windows(text.len()).position(|window| window == text.as_bytes());
            ensure!(at.is_some() || ended.is_none(), "the program ended with {ended:?}");
            Ok(at)
        });
        let at = found.await.with_context(|| self.shown())?;
        self.read += at + text.len();
        Ok(())
    }

    pub fn press(&mut self, keys: &str) -> Result<()> {
        Ok(self.master.write_all(keys.as_bytes())?)
    }

    pub async fn exit_code(&mut self) -> Result<Option<i32>> {
        let ended = until_some("the program to end", async || {
            let status = self.child.try_wait()?;
            self.drain();
            Ok(status)
        });
        Ok(ended.await.with_context(|| self.shown())?.code())
    }

    pub fn shown(&self) -> String {
        String::from_utf8_lossy(&self.shown).into_owned()
    }

    pub fn echoes(&self) -> Result<bool> {
        Ok(termios::tcgetattr(&self.master)?.local_modes.contains(LocalModes::ECHO))
    }

    fn drain(&mut self) {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = rustix::io::read(&self.master, &mut buffer) {
            self.shown.extend_from_slice(&buffer[..length]);
        }
    }
}
