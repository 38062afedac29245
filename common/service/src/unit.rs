//! What a unit says, in neither manager's syntax.

use std::{env, ffi::OsStr, path::PathBuf};

use crate::{Role, ServiceError, error::Context};

/// Marks a file as this crate's own, which it may replace or remove. Every release must know it.
pub(crate) const MARK: &str = "Written by longarm's `service install`, which replaces it when run again.";
/// A coordinator hands its work over within 30 s by default, and then stops its database.
pub(crate) const STOP_SECONDS: u32 = 90;
pub(crate) const RESTART_SECONDS: u32 = 3;

/// Every string has passed [`text`].
pub(crate) struct Unit {
    pub role: Role,
    pub name: String,
    /// Whether the system's manager runs it, rather than a user's.
    pub is_system: bool,
    /// Absent: the manager's own.
    pub account: Option<String>,
    pub program: String,
    pub words: Vec<String>,
    pub home: String,
    /// Absent: the manager's own, to which an executor adds that of its account's login shell.
    pub path: Option<String>,
}

impl Unit {
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let path = self.path.as_deref().map(|path| ("PATH", path));
        [(self.role.home_variable(), self.home.as_str())].into_iter().chain(path)
    }
}

/// XML cannot hold most control characters, and systemd reads only UTF-8.
pub(crate) fn text(value: impl AsRef<OsStr>) -> Result<String, ServiceError> {
    let value = value.as_ref();
    let plain = value.to_str().filter(|text| !text.contains(char::is_control));
    plain.map(str::to_owned).ok_or_else(|| ServiceError::NotText(value.to_string_lossy().into_owned()))
}

/// A shell's `PATH` without repeats, and without the folders that depend on where it stands.
pub(crate) fn lasting_path(path: &OsStr) -> Option<String> {
    let mut folders = Vec::new();
    for folder in env::split_paths(path).filter(|folder| folder.has_root()).flat_map(text) {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    (!folders.is_empty()).then(|| folders.join(":"))
}

/// This program, by the name that it was run under. That may be a link, which an upgrade points at the next
/// version's folder.
pub(crate) fn this_program() -> Result<PathBuf, ServiceError> {
    let real =
        env::current_exe().and_then(|path| path.canonicalize()).cannot("find", "this program".as_ref())?;
    let named = PathBuf::from(env::args_os().next().unwrap_or_default());
    let candidates: Vec<_> = match named.components().count() {
        1 => env::split_paths(&env::var_os("PATH").unwrap_or_default()).map(|it| it.join(&named)).collect(),
        _ => vec![named],
    };
    let is_this = |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|path| path == real);
    Ok(candidates.into_iter().find(is_this).unwrap_or(real))
}

#[cfg(test)]
impl Unit {
    /// A system service whose home and workspace are called `folder`.
    pub fn example(program: &str, folder: &str) -> Self {
        Self {
            role: Role::Executor,
            name: "longarm-executor".into(),
            is_system: true,
            account: Some("me".into()),
            program: program.into(),
            words: vec!["run".into(), folder.into()],
            home: folder.into(),
            path: None,
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_path_loses_its_repeats_and_relative_folders() {
        assert_eq!(lasting_path("/a b:.::bin:/c:/a b:/line\nbreak".as_ref()).unwrap(), "/a b:/c");
        assert_eq!(lasting_path(".".as_ref()), None);
    }

    #[test]
    fn a_line_break_cannot_reach_a_unit() {
        assert!(text("/home\nExecStartPre=/bin/false").is_err());
    }
}
