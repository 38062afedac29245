//! One name in one open folder of a workspace, whether or not anything is there yet.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};

use super::Workspace;
use crate::files::{
    error::{FileError, IoContext, Result, if_present},
    native,
};

#[derive(Clone)]
pub(in crate::files) struct Place {
    workspace: Workspace,
    /// The deepest folder above the place that exists.
    folder: Arc<Dir>,
    /// How many names of `path` lead to `folder`.
    depth: usize,
    path: PathBuf,
}

impl Place {
    pub(super) fn new(workspace: Workspace, folder: Arc<Dir>, depth: usize, path: PathBuf) -> Self {
        Self { workspace, folder, depth, path }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// Relative to the workspace and free of links. The workspace itself is `.`.
    pub fn path(&self) -> &Path {
        if self.is_root() { Path::new(".") } else { &self.path }
    }

    pub fn is_root(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    pub fn absolute(&self) -> PathBuf {
        self.workspace.root.iter().chain(&self.path).collect()
    }

    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or(OsStr::new("."))
    }

    /// The folders above the place that do not exist yet, innermost first.
    pub fn missing_folders(&self) -> impl Iterator<Item = &Path> {
        self.path.ancestors().skip(1).take_while(|folder| folder.iter().count() > self.depth)
    }

    /// The folder that holds the place.
    pub fn parent(&self) -> Result<&Dir> {
        if self.missing_folders().next().is_some() { Err(self.missing()) } else { Ok(&self.folder) }
    }

    /// What is there now. A link is not followed.
    pub fn metadata(&self) -> Result<Option<Metadata>> {
        if self.missing_folders().next().is_some() {
            return Ok(None);
        }
        if_present(self.folder.symlink_metadata(self.name())).doing("look at", self.path())
    }

    pub fn existing(&self) -> Result<Metadata> {
        self.metadata()?.ok_or_else(|| self.missing())
    }

    pub fn link_target(&self) -> Result<PathBuf> {
        self.parent()?.read_link_contents(self.name()).doing("follow", self.path())
    }

    pub fn open_folder(&self) -> Result<Dir> {
        if !self.existing()?.is_dir() {
            return Err(FileError::NotAFolder(self.path().into()));
        }
        self.folder.open_dir_nofollow(self.name()).doing("open", self.path())
    }

    /// For changing the folder's own attributes.
    pub fn open_folder_as_file(&self) -> Result<File> {
        native::folder_as_file(&self.open_folder()?, &self.absolute()).doing("open", self.path())
    }

    /// Opens a regular file for reading.
    pub fn open(&self) -> Result<(File, Metadata)> {
        self.open_with(OpenOptions::new().read(true))
    }

    pub fn open_with(&self, options: &mut OpenOptions) -> Result<(File, Metadata)> {
        // Merely opening a device or a FIFO has effects, so look first.
        let found = self.existing()?;
        if !found.is_file() {
            return Err(FileError::NotAFile {
                path: self.path().into(),
                kind: native::describe(found.file_type()),
            });
        }
        open_in(&self.folder, self.name(), options).doing("open", self.path())
    }

    /// The whole file, if it is within the limit that `setting` names.
    pub fn read(&self, limit: u64, setting: &'static str) -> Result<(Vec<u8>, Metadata)> {
        let (file, metadata) = self.open()?;
        let too_large = |size| FileError::TooLarge { path: self.path().into(), size, limit, setting };
        if metadata.len() > limit {
            return Err(too_large(metadata.len()));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        let size = file.take(limit.saturating_add(1)).read_to_end(&mut bytes).doing("read", self.path())?;
        if size as u64 > limit { Err(too_large(size as u64)) } else { Ok((bytes, metadata)) }
    }

    /// Fails unless the owner lets a file be written here.
    pub fn check_writable(&self) -> Result<()> {
        if self.workspace.access.read_only {
            Err(FileError::ReadOnly)
        } else if self.workspace.access.hidden.protects(&self.absolute()) {
            Err(FileError::Protected(self.path().into()))
        } else {
            Ok(())
        }
    }

    /// Fails unless the owner lets the place, and all below it, be moved, replaced or deleted.
    pub fn check_movable(&self) -> Result<()> {
        self.check_writable()?;
        if self.is_root() {
            Err(FileError::Invalid("The workspace itself cannot be moved or deleted.".into()))
        } else if self.workspace.access.hidden.holds(&self.absolute()) {
            Err(FileError::HoldsHidden(self.path().into()))
        } else {
            Ok(())
        }
    }

    /// Makes the folders above the place.
    pub fn make_parents(&mut self) -> Result<()> {
        self.check_writable()?;
        for name in self.path.parent().into_iter().flatten().skip(self.depth) {
            match self.folder.create_dir(name) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => made.doing("make the folders of", &self.path)?,
            }
            self.folder =
                Arc::new(self.folder.open_dir_nofollow(name).doing("open a folder of", &self.path)?);
            self.depth += 1;
        }
        Ok(())
    }

    /// Another name in the same folder.
    pub fn sibling(&self, name: &str) -> Self {
        Self { path: self.path.with_file_name(name), ..self.clone() }
    }

    /// Removes a file or link, if there is one.
    pub fn remove_file(&self) -> Result<()> {
        let Ok(folder) = self.parent() else { return Ok(()) };
        if_present(native::remove_file_or_link(folder, self.name().as_ref()))
            .map(drop)
            .doing("delete", self.path())
    }

    /// Replaces whatever file or link is at `to`, in one step.
    pub fn rename_to(&self, to: &Self) -> Result<()> {
        self.parent()?.rename(self.name(), to.parent()?, to.name()).doing("put in place", to.path())
    }

    /// Makes a change to the folder's names survive a power cut, where the file system can.
    pub fn sync_parent(&self) {
        if let Err(error) = self.folder.open(".").and_then(|folder| folder.sync_all()) {
            tracing::debug!(%error, path = %self.path.display(), "cannot sync the folder");
        }
    }

    fn missing(&self) -> FileError {
        FileError::Missing { path: self.path().into(), nearest: self.nearest() }
    }

    /// The path with its first missing name replaced by a like name that exists.
    fn nearest(&self) -> Option<PathBuf> {
        let wanted = self.path.iter().nth(self.depth)?.to_str()?;
        let folder: PathBuf = self.path.iter().take(self.depth).collect();
        let names = self
            .folder
            .entries()
            .ok()?
            .take(2000)
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let (_, name) = names
            .filter(|name| !self.workspace.hides(&folder.join(name)))
            .map(|name| (strsim::damerau_levenshtein(&name.to_lowercase(), &wanted.to_lowercase()), name))
            .filter(|(distance, _)| *distance <= (wanted.len() / 4).min(3))
            .min()?;
        Some(folder.join(name).iter().chain(self.path.iter().skip(self.depth + 1)).collect())
    }
}

/// Opens a regular file in `folder`. A link is never followed, and a FIFO is never waited for.
pub(in crate::files) fn open_in(
    folder: &Dir,
    name: &OsStr,
    options: &mut OpenOptions,
) -> io::Result<(File, Metadata)> {
    let file = folder.open_with(name, options.follow(FollowSymlinks::No).nonblock(true))?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file.into_std(), metadata))
    } else {
        Err(io::Error::other("not a regular file"))
    }
}
