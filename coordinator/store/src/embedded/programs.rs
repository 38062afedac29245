//! Finds PostgreSQL's programs. Everything here blocks.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::account::Account;

/// The oldest major version that the schema and the queries are written for.
pub(super) const OLDEST: u32 = 14;

/// Where packagers put one folder for each version, and how those folders' names start.
const VERSIONED: &[(&str, &str)] = &[
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/usr/lib", "postgresql"),
    ("/usr/libexec", "postgresql"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/usr/local", "pgsql"),
];

/// A folder with a `postgres` that runs and an `initdb`.
#[derive(Clone, Debug)]
pub(crate) struct Programs {
    pub(super) folder: PathBuf,
    pub(super) major: u32,
}

impl Programs {
    /// The system's programs of that major version, or its newest.
    pub(crate) fn on_system(major: Option<u32>) -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let packaged = VERSIONED.iter().flat_map(|(parent, start)| {
            (std::fs::read_dir(parent).into_iter().flatten().flatten())
                .filter(move |entry| entry.file_name().to_string_lossy().starts_with(start))
                .map(|entry| entry.path().join("bin"))
        });
        let fits = |programs: &Self| programs.fits(major);
        // `PATH` comes second: it may lead into a project's environment, which can be gone tomorrow.
        let best =
            packaged.filter_map(|folder| Self::at(&folder)).filter(fits).max_by_key(|found| found.major);
        best.or_else(|| {
            let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
            folders.filter_map(|folder| Self::at(&folder)).find(fits)
        })
    }

    pub(super) fn at(folder: &Path) -> Option<Self> {
        if !folder.join("initdb").is_file() {
            return None;
        }
        let mut command = Command::new(folder.join("postgres"));
        command.arg("--version").env_clear().current_dir("/").stdin(Stdio::null());
        // What only root can reach is of no use.
        Account::for_new_data().ok()?.assume(&mut command);
        let major = major_version(&String::from_utf8_lossy(&command.output().ok()?.stdout))?;
        Some(Self { folder: folder.to_owned(), major })
    }

    pub(super) fn fits(&self, major: Option<u32>) -> bool {
        major.map_or(self.major >= OLDEST, |major| self.major == major)
    }
}

fn major_version(banner: &str) -> Option<u32> {
    let version = banner.split_once("(PostgreSQL) ")?.1;
    version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::major_version;

    #[test]
    fn the_major_version_is_read_from_any_packagers_banner() {
        assert_eq!(major_version("postgres (PostgreSQL) 15.14 (Debian 15.14-0+deb12u1)\n"), Some(15));
        assert_eq!(major_version("postgres (PostgreSQL) 19beta1\n"), Some(19));
        assert_eq!(major_version(""), None);
    }
}
