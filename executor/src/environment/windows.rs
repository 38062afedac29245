//! Variables and programs on Windows, where a name has no letter case and a program is known by its ending.

use std::path::{Path, PathBuf};

use super::Variables;
use crate::platform::is_program;

/// Many programs fail without these: not even sockets work without `SYSTEMROOT`.
pub const ORDINARY: &str = "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS COMPUTERNAME TEMP TMP \
    USERNAME USERDOMAIN USERPROFILE HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA PUBLIC ALLUSERSPROFILE \
    PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 COMMONPROGRAM* PROCESSOR_* NUMBER_OF_PROCESSORS";

/// Python would write to a pipe in the old code page, and `cmd` would run a workspace's own `git.bat`.
pub const FOR_COMMANDS: &[(&str, &str)] = &[("PYTHONUTF8", "1"), ("NODEFAULTCURRENTDIRECTORYINEXEPATH", "1")];

/// Windows gives a scheduled task its user's whole `PATH`.
pub async fn complete(inherited: &Variables) -> String {
    inherited.get("PATH").cloned().unwrap_or_default()
}

/// Where `path` leads a shell that looks for `name`. Blocks.
pub fn find_program(path: &str, name: &str) -> Option<PathBuf> {
    std::env::split_paths(path)
        .filter(|folder| folder.is_absolute())
        .find_map(|folder| find_in(&folder, name))
}

/// What to start for `name` in `directory`. The standard library would find only an `.exe`, and `npx` is none.
pub fn locate_program(name: &str, env: &Variables, directory: &Path) -> PathBuf {
    let found = match name.contains(['/', '\\']) {
        true => find_in(directory, &name.replace('/', r"\")),
        false => env.get("PATH").and_then(|path| find_program(path, name)),
    };
    found.unwrap_or_else(|| name.into())
}

fn find_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let endings = ["", ".com", ".exe", ".bat", ".cmd"].into_iter();
    endings.map(|ending| folder.join(format!("{name}{ending}"))).find(|file| is_program(file))
}
