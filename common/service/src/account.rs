//! Users, and running programs as them: all that this crate needs of Unix.

use std::{io, path::PathBuf, process::Command};

use crate::{ServiceError, manager::output};

#[derive(Debug, PartialEq)]
pub(crate) struct Account {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub home: PathBuf,
}

impl Account {
    /// Asks the system's own programs, which also know the accounts in a directory service.
    pub fn find(name: &str) -> Result<Self, ServiceError> {
        let (program, word) = if cfg!(target_os = "macos") { ("id", "-P") } else { ("getent", "passwd") };
        let entry = output(Command::new(program).args([word, "--", name])).ok();
        entry.as_deref().and_then(Self::parse).ok_or_else(|| ServiceError::NoAccount(name.to_owned()))
    }

    /// macOS has more fields in the middle than Linux.
    fn parse(entry: &str) -> Option<Self> {
        let fields: Vec<_> = entry.lines().next()?.split(':').collect();
        let [name, _, uid, gid, .., home, _] = fields[..] else { return None };
        Some(Self { name: name.into(), uid: uid.parse().ok()?, gid: gid.parse().ok()?, home: home.into() })
    }

    pub fn assume(&self, command: &mut Command) {
        command.env("HOME", &self.home).env("USER", &self.name).env("LOGNAME", &self.name);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::gid(command, self.gid);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::uid(command, self.uid);
    }
}

pub(crate) fn uid() -> u32 {
    #[cfg(unix)]
    return rustix::process::geteuid().as_raw();
    #[cfg(not(unix))]
    return u32::MAX;
}

pub fn is_root() -> bool {
    uid() == 0
}

/// Replaces this process, and returns only if that fails.
pub(crate) fn exec(command: &mut Command) -> io::Error {
    #[cfg(unix)]
    return std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    return io::Error::new(io::ErrorKind::Unsupported, command.get_program().to_string_lossy());
}

/// Whatever the umask: launchd refuses a job that others can write, and a user's CLI reads root's units.
pub(crate) fn make_readable(file: &std::fs::File) -> io::Result<()> {
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_account_is_read_from_either_systems_entry() {
        let expected = Some(Account { name: "me".into(), uid: 501, gid: 20, home: "/Users/m e".into() });
        assert_eq!(Account::parse("me:x:501:20:Me,,,:/Users/m e:/bin/sh\n"), expected);
        assert_eq!(Account::parse("me:********:501:20::0:0:Me:/Users/m e:/bin/zsh\n"), expected);
        assert_eq!(Account::parse(""), None);
    }
}
