//! A whole private workspace as a stream of parts, for moving it to another executor.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions},
};
use longarm_proto::{WorkspaceEntry, WorkspaceName, WorkspacePart, WorkspaceSummary, workspace_part::Part};
use longarm_transfer::{Algorithm, Hasher};
use prost::Message;

use super::CHUNK_BYTES;
use crate::files::{
    error::{FileError, IoContext, Result, if_present},
    native::{self, Stamp, path_bytes, path_from, portable},
    workspace::{Access, Found, Next, Workspace, open_in},
    write::temporary_name,
};
use crate::platform;

/// Sockets, FIFOs and devices are left out, and hard links become copies.
pub(in crate::files) fn export(
    folder: &Path,
    name: WorkspaceName,
    mut send: impl FnMut(WorkspacePart) -> io::Result<()>,
) -> Result<()> {
    let mut hasher = Hasher::new(Algorithm::Sha256);
    let mut emit = |part| {
        let part = WorkspacePart { part: Some(part) };
        hasher.update(&part.encode_length_delimited_to_vec());
        send(part)
    };
    emit(Part::Name(name)).doing("send", folder)?;
    if folder.try_exists().doing("look at", folder)? {
        let root = Workspace::open(folder, Access::default())?.locate("")?;
        root.walk(|found| export_one(found, &mut emit).doing("send", found.path).map(|()| Next::Enter))?
            .check_complete()?;
    }
    send(WorkspacePart { part: Some(Part::Sha256(hasher.checksum().into())) }).doing("send", folder)
}

fn export_one(found: &Found, emit: &mut impl FnMut(Part) -> io::Result<()>) -> io::Result<()> {
    let metadata = &found.metadata;
    let mut entry = WorkspaceEntry {
        path: path_bytes(&portable(found.path)).to_vec().into(),
        mode: native::mode(metadata),
        modified_ns: Stamp::of(metadata).modified_ns.try_into().unwrap_or_default(),
        folder: metadata.is_dir(),
        ..WorkspaceEntry::default()
    };
    if metadata.is_symlink() {
        entry.link_target = path_bytes(&portable(&found.link_target()?)).to_vec().into();
    } else if !metadata.is_dir() && !metadata.is_file() {
        return Ok(());
    }
    emit(Part::Entry(entry))?;
    if metadata.is_file() {
        let mut file = found.open()?.0.take(metadata.len());
        loop {
            let mut data = Vec::with_capacity(CHUNK_BYTES.min(file.limit() as usize));
            if (&mut file).take(CHUNK_BYTES as u64).read_to_end(&mut data)? == 0 {
                break;
            }
            emit(Part::Data(data.into()))?;
        }
    }
    Ok(())
}

/// Builds a workspace beside where it belongs. Dropped unfinished, it leaves a folder that
/// [`remove`] and the next import clear away.
pub(in crate::files) struct Import {
    folder: PathBuf,
    staging: Workspace,
    hasher: Hasher,
    /// The file that data goes to.
    open: Option<(File, WorkspaceEntry)>,
    /// Their modes are set last, since they may forbid writing.
    folders: Vec<WorkspaceEntry>,
    summary: WorkspaceSummary,
}

impl Import {
    pub fn begin(folder: PathBuf, first: &WorkspacePart) -> Result<Self> {
        let staging = beside(&folder, "new");
        remove_tree(&staging).and_then(|()| fs::create_dir_all(&staging)).doing("make", &staging)?;
        platform::set_mode(&staging, 0o700).doing("make", &staging)?;
        let mut hasher = Hasher::new(Algorithm::Sha256);
        hasher.update(&first.encode_length_delimited_to_vec());
        let staging = Workspace::open(&staging, Access::default())?;
        Ok(Self {
            folder,
            staging,
            hasher,
            open: None,
            folders: Vec::new(),
            summary: WorkspaceSummary::default(),
        })
    }

    /// Returns the summary once the workspace is in place.
    pub fn take(&mut self, part: WorkspacePart) -> Result<Option<WorkspaceSummary>> {
        if let Some(Part::Sha256(sha256)) = &part.part {
            return self.finish(sha256).map(Some);
        }
        self.hasher.update(&part.encode_length_delimited_to_vec());
        match (part.part, &mut self.open) {
            (Some(Part::Entry(entry)), _) => self.create(entry)?,
            (Some(Part::Data(data)), Some((file, entry))) => {
                file.write_all(&data).doing("write", path_from(&entry.path))?;
                self.summary.bytes += data.len() as u64;
            }
            _ => return Err(FileError::Invalid("The workspace's parts came in the wrong order.".into())),
        }
        Ok(None)
    }

    fn create(&mut self, entry: WorkspaceEntry) -> Result<()> {
        self.close_file()?;
        let place = self.staging.locate_exactly(path_from(&entry.path))?;
        let (parent, name) = (place.parent()?, place.name());
        if entry.folder {
            parent.create_dir(name).doing("make", place.path())?;
            self.folders.push(entry);
        } else if entry.link_target.is_empty() {
            let opened = open_in(parent, name, OpenOptions::new().write(true).create_new(true));
            self.open = Some((opened.doing("write", place.path())?.0, entry));
            self.summary.files += 1;
        } else {
            native::make_link(parent, name.as_ref(), path_from(&entry.link_target))
                .doing("make", place.path())?;
        }
        Ok(())
    }

    fn close_file(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), |(file, entry)| restore_attributes(&file, &entry))
    }

    fn finish(&mut self, sha256: &[u8]) -> Result<WorkspaceSummary> {
        if self.hasher.checksum() != sha256 {
            return Err(FileError::Checksum(self.folder.clone()));
        }
        self.close_file()?;
        for entry in self.folders.iter().rev() {
            restore_attributes(
                &self.staging.locate_exactly(path_from(&entry.path))?.open_folder_as_file()?,
                entry,
            )?;
        }
        // The source deletes its copy once this returns, so it must be on the disk by then.
        let (staged, parent) = (self.staging.root().to_owned(), self.folder.parent().unwrap_or(&self.folder));
        // Windows renames no folder that is open.
        self.staging = Workspace::open(parent, Access::default())?;
        let switch = || {
            native::sync_tree(&staged)?;
            remove_in_one_step(&self.folder)?;
            fs::rename(&staged, &self.folder)?;
            longarm_config::sync_folder(parent)
        };
        switch().doing("put in place", &self.folder)?;
        Ok(self.summary)
    }
}

fn restore_attributes(file: &File, entry: &WorkspaceEntry) -> Result<()> {
    let modified = file.set_modified(UNIX_EPOCH + Duration::from_nanos(entry.modified_ns));
    modified.and_then(|()| native::set_mode(file, entry.mode & 0o777)).doing("write", path_from(&entry.path))
}

/// Deletes a private workspace, and what an import or removal of it left unfinished.
pub(in crate::files) fn remove(folder: &Path) -> Result<()> {
    abandon_import(folder)?;
    remove_in_one_step(folder).doing("delete", folder)
}

pub(in crate::files) fn abandon_import(folder: &Path) -> Result<()> {
    remove_tree(&beside(folder, "new")).doing("delete the unfinished copy of", folder)
}

/// A crash must not leave half a workspace under its real name.
fn remove_in_one_step(folder: &Path) -> io::Result<()> {
    let old = beside(folder, "old");
    remove_tree(&old)?;
    if_present(fs::rename(folder, &old))?;
    remove_tree(&old)
}

fn beside(folder: &Path, role: &str) -> PathBuf {
    folder.with_file_name(temporary_name(&format!(
        "{}-{role}",
        folder.file_name().unwrap_or_default().display()
    )))
}

/// Some tools, such as Go's, leave folders that forbid deleting what they hold.
fn remove_tree(folder: &Path) -> io::Result<()> {
    match if_present(fs::remove_dir_all(folder)) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            native::unlock_tree(&Dir::open_ambient_dir(folder, ambient_authority())?)?;
            fs::remove_dir_all(folder)
        }
        removed => removed.map(drop),
    }
}
