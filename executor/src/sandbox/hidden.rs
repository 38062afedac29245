//! Which paths are hidden from a workspace. Commands and file tools get the same answer.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The paths that one workspace may not see or change. All are absolute and free of symlinks.
#[derive(Clone, Debug, Default)]
pub struct Hidden {
    pub(super) hidden: Vec<PathBuf>,
    /// Shown even inside a hidden folder: the workspace, and what the owner opened.
    pub(super) opened: Vec<PathBuf>,
    /// Readable, and never writable.
    pub(super) protected: Vec<PathBuf>,
}

impl Hidden {
    #[cfg(test)]
    pub fn of(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { hidden: paths.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Everything in `folder` may be read, and nothing changed.
    pub fn protecting(folder: &Path) -> Self {
        Self { protected: vec![folder.into()], ..Self::default() }
    }

    /// Whether `path` may be neither read nor written. The rule nearest to it decides, and hiding
    /// wins a tie.
    pub fn covers(&self, path: &Path) -> bool {
        let nearest = |rules: &[PathBuf]| {
            rules.iter().filter(|rule| is_within(path, rule)).map(|rule| rule.as_os_str().len()).max()
        };
        nearest(&self.hidden).is_some_and(|hidden| Some(hidden) >= nearest(&self.opened))
    }

    /// Whether `path` may be read but not written.
    pub fn protects(&self, path: &Path) -> bool {
        self.protected.iter().any(|rule| is_within(path, rule))
    }

    /// Whether moving or deleting `path` would take a hidden or protected path with it.
    pub fn holds(&self, path: &Path) -> bool {
        self.hidden.iter().chain(&self.protected).any(|rule| is_within(rule, path) && rule.exists())
    }
}

/// On the usual disks of macOS and Windows, `.SSH` is `.ssh`.
fn is_within(path: &Path, folder: &Path) -> bool {
    if cfg!(target_os = "linux") { path.starts_with(folder) } else { is_within_in_any_case(path, folder) }
}

fn is_within_in_any_case(path: &Path, folder: &Path) -> bool {
    let fold = |name: &OsStr| name.to_string_lossy().to_uppercase().to_lowercase();
    let mut names = path.iter();
    folder.iter().all(|wanted| {
        names.next().is_some_and(|name| {
            name.eq_ignore_ascii_case(wanted)
                || !(name.is_ascii() && wanted.is_ascii()) && fold(name) == fold(wanted)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_disks_ignore_case_no_spelling_gets_around_a_rule() {
        let within = |path: &str| is_within_in_any_case(Path::new(path), Path::new("/Users/É/.ssh"));
        assert!(["/users/é/.SSH/id", "/Users/É/.ſsh", "/Users/É/.ßh"].into_iter().all(within));
        assert!(!["/Users/É", "/Users/É/.ssh2", "/Users/E/.ssh"].into_iter().any(within));
    }

    #[test]
    fn the_nearest_rule_decides_and_hiding_wins_a_tie() {
        let hidden = Hidden {
            opened: vec!["/state/work/a".into(), "/keys".into()],
            ..Hidden::of(["/state", "/state/work/a/.secret", "/keys"])
        };
        for path in ["/state", "/state/work/b/file", "/state/work/a/.secret/x", "/keys/id"] {
            assert!(hidden.covers(Path::new(path)), "{path}");
        }
        for path in ["/", "/state2", "/state/work/a", "/state/work/a/.secrets"] {
            assert!(!hidden.covers(Path::new(path)), "{path}");
        }
    }
}
