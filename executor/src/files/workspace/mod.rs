//! A confined handle on one folder.
//!
//! A path is walked one name at a time from an open folder, and the kernel is never allowed to follow a
//! link. What comes out is a [`Place`]: an open folder and one name in it. Every operation goes through
//! that handle, so swapping a folder for a link after the check changes nothing.

mod place;
#[cfg(test)]
mod tests;
mod walk;

use std::{
    collections::VecDeque,
    ffi::OsString,
    io,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use cap_fs_ext::DirExt;
use cap_std::{ambient_authority, fs::Dir};
use longarm_toolspec::skills::MOUNT;

pub(super) use self::{
    place::{Place, open_in},
    walk::{Found, Next},
};
use super::{
    error::{FileError, IoContext, Result, if_present},
    native,
};
use crate::{platform::real_path, sandbox::Hidden, skills::Shelf};

/// Names that mean the same folders in every workspace.
pub const VIRTUAL_FOLDERS: [(&str, &str); 3] =
    [("/mnt/user-data/workspace", ""), ("/mnt/user-data", ""), ("/mnt/skills", "skills")];
const MAX_LINKS: usize = 40;
/// Each level holds a file descriptor.
const MAX_DEPTH: usize = 128;

/// What the executor's owner allows in a workspace.
#[derive(Clone, Default)]
pub struct Access {
    pub hidden: Hidden,
    pub read_only: bool,
}

#[derive(Clone)]
pub struct Workspace {
    dir: Arc<Dir>,
    /// Free of links.
    root: Arc<Path>,
    /// The root as it was configured, which may pass through links.
    configured_root: Arc<Path>,
    access: Access,
    shelf: Option<Arc<Shelf>>,
}

/// Which symbolic links on a path are followed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Follow {
    All,
    AllButLast,
    None,
}

impl Workspace {
    pub fn open(root: &Path, access: Access) -> Result<Self> {
        let real = real_path(root).doing("open the workspace", root)?;
        let dir = Dir::open_ambient_dir(&real, ambient_authority()).doing("open the workspace", root)?;
        Ok(Self { dir: Arc::new(dir), root: real.into(), configured_root: root.into(), access, shelf: None })
    }

    /// Makes `/mnt/skills/NAME` lead to the skills on `shelf`.
    pub fn with_shelf(self, shelf: Shelf) -> Self {
        Self { shelf: Some(shelf.into()), ..self }
    }

    pub fn shelf(&self) -> Option<&Shelf> {
        self.shelf.as_deref()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The absolute path of a folder in the workspace.
    pub fn folder(&self, given: &str) -> Result<PathBuf> {
        let place = self.locate(given)?;
        place.open_folder()?;
        Ok(place.absolute())
    }

    /// Where a path given by a model or a person leads.
    pub(super) fn locate(&self, given: &str) -> Result<Place> {
        self.find(given, Follow::All)
    }

    /// Like [`Self::locate`], but a link at the end of the path is itself the place.
    pub(super) fn locate_link(&self, given: &str) -> Result<Place> {
        self.find(given, Follow::AllButLast)
    }

    /// The place that had this [`Place::path`] earlier. A link on the way to it is "not a folder".
    pub(super) fn locate_exactly(&self, path: &Path) -> Result<Place> {
        self.resolve(path, path, Follow::None)
    }

    fn find(&self, given: &str, follow: Follow) -> Result<Place> {
        let (path, inside) = (Path::new(given), self.spell_out(given)?);
        let shelved = self.shelf().and_then(|shelf| {
            let named = if shelf.serves(given, &self.root) { Path::new(MOUNT) } else { shelf.folder() };
            Some((shelf.folder(), path.strip_prefix(named).ok()?))
        });
        let Some((shelf, inside)) = shelved else { return self.resolve(&inside, path, follow) };
        let access = Access { hidden: Hidden::protecting(shelf), read_only: false };
        Self::open(shelf, access)?.resolve(inside, path, follow)
    }

    /// The relative path that `given` stands for.
    fn spell_out(&self, given: &str) -> Result<PathBuf> {
        if given.contains('\0') {
            return Err(FileError::Invalid(format!("The path {given:?} holds a NUL character.")));
        }
        let path = match (Path::new(given).strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => PathBuf::from(given),
        };
        if let Some(inside) = self.strip_root(&path) {
            return Ok(inside.into());
        }
        let mapped = VIRTUAL_FOLDERS
            .iter()
            .find_map(|(name, folder)| Some(Path::new(folder).join(path.strip_prefix(name).ok()?)));
        Ok(mapped.unwrap_or(path))
    }

    fn strip_root<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let inside = path.strip_prefix(&self.root).or_else(|_| path.strip_prefix(&self.configured_root));
        inside.ok().filter(|_| path.is_absolute())
    }

    fn resolve(&self, path: &Path, shown: &Path, follow: Follow) -> Result<Place> {
        let outside = || FileError::Outside { path: shown.into(), root: self.root.to_path_buf() };
        let mut pending = names(path).ok_or_else(outside)?;
        // `real` has one name for each of `folders` after the first, then the names that do not exist.
        let mut folders = vec![Arc::clone(&self.dir)];
        let mut real = PathBuf::new();
        let mut links = 0;
        while let Some(name) = pending.pop_front() {
            if name == ".." {
                if !real.pop() {
                    return Err(outside());
                }
                folders.truncate(real.iter().count() + 1);
                continue;
            }
            native::check_name(&name)?;
            let name = native::stored_name(&self.root, &real, name);
            real.push(&name);
            if self.hides(&real) {
                return Err(FileError::Hidden(shown.into()));
            }
            let depth = real.iter().count();
            if depth > MAX_DEPTH {
                return Err(FileError::Invalid(format!("The path is more than {MAX_DEPTH} folders deep.")));
            }
            let Some(folder) = folders.get(depth - 1) else { continue };
            let Some(found) = if_present(folder.symlink_metadata(&name)).doing("look at", &real)? else {
                continue;
            };
            let last = pending.is_empty();
            if found.is_symlink() && (follow == Follow::All || follow == Follow::AllButLast && !last) {
                links += 1;
                if links > MAX_LINKS {
                    return Err(io::Error::other("its symbolic links form a loop")).doing("follow", shown);
                }
                let target = folder.read_link_contents(&name).doing("follow", &real)?;
                real.pop();
                let inside = self.strip_root(&target).inspect(|_| {
                    real.clear();
                    folders.truncate(1);
                });
                let rest = pending;
                pending = names(inside.unwrap_or(&target)).ok_or_else(outside)?;
                pending.extend(rest);
            } else if !last {
                if !found.is_dir() {
                    return Err(FileError::NotAFolder(real));
                }
                folders.push(Arc::new(folder.open_dir_nofollow(&name).doing("open", &real)?));
            }
        }
        folders.truncate(real.iter().count().max(1));
        let depth = folders.len() - 1;
        Ok(Place::new(self.clone(), folders.swap_remove(depth), depth, real))
    }

    fn hides(&self, path: &Path) -> bool {
        self.access.hidden.covers(&self.root.join(path))
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.access.read_only
    }
}

/// The names of a relative path. `None` for an absolute one.
fn names(path: &Path) -> Option<VecDeque<OsString>> {
    path.components()
        .filter(|part| *part != Component::CurDir)
        .map(|part| {
            matches!(part, Component::Normal(_) | Component::ParentDir).then(|| part.as_os_str().into())
        })
        .collect()
}
