//! Visits everything below a folder in name order, through open handles and never through a link.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata, OpenOptions};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{MAX_DEPTH, Place, Workspace, open_in};
use crate::files::{
    error::{IoContext, Result, if_present},
    write::is_temporary,
};

/// Later ones overrule earlier ones.
const IGNORE_FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];
const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;

/// One entry of a folder.
pub(in crate::files) struct Found<'a> {
    folder: &'a Dir,
    /// Relative to the workspace.
    pub path: &'a Path,
    /// Relative to where the walk began.
    pub subpath: &'a Path,
    pub metadata: Metadata,
    /// It is `.git`, or an ignore file names it.
    pub ignored: bool,
}

impl Found<'_> {
    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    pub fn open(&self) -> io::Result<(File, Metadata)> {
        open_in(self.folder, self.name(), OpenOptions::new().read(true))
    }

    pub fn link_target(&self) -> io::Result<PathBuf> {
        self.folder.read_link_contents(self.name())
    }
}

/// What a visitor wants next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::files) enum Next {
    /// Go on, into the entry if it is a folder.
    Enter,
    Skip,
    Stop,
}

/// How a walk went.
#[derive(Default)]
pub(in crate::files) struct Walk {
    /// The visitor ended it.
    pub stopped: bool,
    /// Paths that could not be looked at or entered.
    pub unreadable: Vec<PathBuf>,
}

impl Walk {
    pub fn check_complete(&self) -> Result<()> {
        match self.unreadable.first() {
            Some(path) => Err(io::Error::other("it is not permitted, or lies too deep")).doing("read", path),
            None => Ok(()),
        }
    }
}

impl Place {
    /// Hidden paths and the executor's temporary files are passed over.
    pub fn walk(&self, mut visit: impl FnMut(&Found) -> Result<Next>) -> Result<Walk> {
        let folder = self.open_folder()?;
        let start = if self.is_root() { Path::new("") } else { self.path() };
        let mut walker = Walker {
            workspace: self.workspace(),
            start,
            rules: Vec::new(),
            visit: &mut visit,
            walk: Walk::default(),
        };
        for above in start.ancestors().skip(1).collect::<Vec<_>>().into_iter().rev() {
            walker.read_rules(&self.workspace().locate_exactly(above)?.open_folder()?, above);
        }
        let names = sorted_names(&folder).doing("list", self.path())?;
        walker.visit_all(&folder, start, names)?;
        Ok(walker.walk)
    }
}

struct Walker<'a> {
    workspace: &'a Workspace,
    start: &'a Path,
    /// One for each folder from the workspace down, with that folder's path.
    rules: Vec<(PathBuf, Gitignore)>,
    visit: &'a mut dyn FnMut(&Found) -> Result<Next>,
    walk: Walk,
}

impl Walker<'_> {
    fn visit_all(&mut self, folder: &Dir, folder_path: &Path, names: Vec<std::ffi::OsString>) -> Result<()> {
        self.read_rules(folder, folder_path);
        for name in names {
            let path = folder_path.join(&name);
            if is_temporary(&name) || self.workspace.hides(&path) {
                continue;
            }
            let metadata = match if_present(folder.symlink_metadata(&name)) {
                Ok(Some(metadata)) => metadata,
                Ok(None) => continue,
                Err(_) => {
                    self.walk.unreadable.push(path);
                    continue;
                }
            };
            let is_folder = metadata.is_dir();
            let ignored = name == ".git" || self.ignores(&path, is_folder);
            let subpath = path.strip_prefix(self.start).unwrap_or(&path);
            match (self.visit)(&Found { folder, path: &path, subpath, metadata, ignored })? {
                Next::Stop => self.walk.stopped = true,
                Next::Enter if is_folder => {
                    let opened =
                        folder.open_dir_nofollow(&name).and_then(|inner| Ok((sorted_names(&inner)?, inner)));
                    match opened {
                        Ok((names, inner)) if self.rules.len() < MAX_DEPTH => {
                            self.visit_all(&inner, &path, names)?
                        }
                        _ => self.walk.unreadable.push(path),
                    }
                }
                Next::Enter | Next::Skip => {}
            }
            if self.walk.stopped {
                break;
            }
        }
        self.rules.pop();
        Ok(())
    }

    /// As in git, a file that cannot be read and a pattern that makes no sense count for nothing.
    fn read_rules(&mut self, folder: &Dir, path: &Path) {
        let mut builder = GitignoreBuilder::new(".");
        for name in IGNORE_FILES {
            let Ok((file, _)) = open_in(folder, name.as_ref(), OpenOptions::new().read(true)) else {
                continue;
            };
            let mut bytes = Vec::new();
            file.take(MAX_IGNORE_FILE_BYTES).read_to_end(&mut bytes).ok();
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                builder.add_line(None, line).ok();
            }
        }
        let rules = builder.build().unwrap_or_else(|_| Gitignore::empty());
        self.rules.push((path.into(), rules));
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let innermost_first = self.rules.iter().rev().filter(|(_, rules)| !rules.is_empty());
        innermost_first
            .filter_map(|(folder, rules)| Some(rules.matched(path.strip_prefix(folder).ok()?, is_folder)))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

fn sorted_names(folder: &Dir) -> io::Result<Vec<std::ffi::OsString>> {
    let mut names = folder.entries()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}
