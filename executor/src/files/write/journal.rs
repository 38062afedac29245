//! The record of a change in progress, from which it is taken back after a failure or a crash.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use prost::Message;

use super::{copy_in_place, temporary_name};
use crate::files::{
    digest,
    error::{FileError, Result},
    native::path_from,
    workspace::{Access, Place, Workspace},
};

/// The stage that a change has reached. It is the extension of the journal's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// New contents and backups are being written beside the files.
    Preparing,
    /// The files are being replaced. Only here does recovery restore the backups.
    Switching,
    /// Every file is new, and the backups are being removed.
    Done,
}

impl Stage {
    fn extension(self) -> &'static str {
        match self {
            Self::Preparing => "preparing",
            Self::Switching => "switching",
            Self::Done => "done",
        }
    }
}

#[derive(Message)]
pub(super) struct Journal {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(bytes = "vec", tag = "2")]
    pub root: Vec<u8>,
    #[prost(message, repeated, tag = "3")]
    pub steps: Vec<Step>,
    /// Folders that the change makes.
    #[prost(bytes = "vec", repeated, tag = "4")]
    pub folders: Vec<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct Step {
    #[prost(bytes = "vec", tag = "1")]
    pub path: Vec<u8>,
    #[prost(bool, tag = "2")]
    pub existed: bool,
    /// Of the new content. Empty for a deletion.
    #[prost(bytes = "vec", tag = "3")]
    pub digest: Vec<u8>,
    /// The file has other names, so it is written over and not replaced.
    #[prost(bool, tag = "4")]
    pub in_place: bool,
}

impl Journal {
    pub fn staged(&self, index: usize, place: &Place) -> Place {
        place.sibling(&temporary_name(&format!("{}-{index}-new", self.id)))
    }

    pub fn backup(&self, index: usize, place: &Place) -> Place {
        place.sibling(&temporary_name(&format!("{}-{index}-old", self.id)))
    }

    /// Takes the change back unless it is done, and removes its temporary files. It may be repeated.
    pub fn settle(&self, workspace: &Workspace, stage: Stage) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            let place = match workspace.locate_exactly(path_from(&step.path)) {
                Err(FileError::NotAFolder(_)) => continue,
                place => place?,
            };
            let backup = self.backup(index, &place);
            if stage == Stage::Switching {
                step.take_back(&place, &backup)?;
                place.sync_parent();
            }
            self.staged(index, &place).remove_file()?;
            backup.remove_file()?;
        }
        if stage != Stage::Done {
            let mut folders: Vec<_> = self.folders.iter().map(|folder| path_from(folder)).collect();
            folders.sort_unstable();
            for folder in folders.into_iter().rev().filter_map(|path| workspace.locate_exactly(path).ok()) {
                // One that has been put to use since is not empty, and stays.
                folder.parent().map(|parent| parent.remove_dir(folder.name())).ok();
            }
        }
        Ok(())
    }
}

impl Step {
    /// A file that holds anything but this step's work was not reached yet, or has been edited since the
    /// crash. Either way it stays.
    fn take_back(&self, place: &Place, backup: &Place) -> Result<()> {
        if self.existed && backup.metadata()?.is_none() {
            return Ok(());
        }
        let is_ours = match place.metadata()? {
            None => self.digest.is_empty(),
            Some(found) if !found.is_file() => false,
            Some(_) if self.in_place => return copy_in_place(backup, place),
            Some(_) => digest::of_reader(place.open()?.0).is_ok_and(|found| found[..] == self.digest),
        };
        match (is_ours, self.existed) {
            (false, _) => Ok(()),
            (true, true) => backup.rename_to(place),
            (true, false) => place.remove_file(),
        }
    }
}

/// The folder of journals, in the executor's home.
pub(in crate::files) struct Journals {
    folder: PathBuf,
}

impl Journals {
    /// Settles every change that a crash interrupted.
    pub fn recover(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            // A journal that was cut short belongs to a change that had not touched anything yet.
            if let Ok(journal) = Journal::decode(&*fs::read(&path)?) {
                let stage = [Stage::Switching, Stage::Done]
                    .into_iter()
                    .find(|stage| path.extension().is_some_and(|found| found == stage.extension()));
                let settled = Workspace::open(path_from(&journal.root), Access::default())
                    .and_then(|workspace| journal.settle(&workspace, stage.unwrap_or(Stage::Preparing)));
                if let Err(error) = settled {
                    tracing::warn!(%error, "cannot take back an interrupted edit");
                    if path_from(&journal.root).exists() {
                        continue;
                    }
                }
            }
            fs::remove_file(path)?;
        }
        Ok(Self { folder })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, journal: &Journal, stage: Stage) -> PathBuf {
        self.folder.join(&journal.id).with_extension(stage.extension())
    }

    pub(super) fn begin(&self, journal: &Journal) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        File::create_new(self.path(journal, Stage::Preparing))?.write_all(&journal.encode_to_vec())
    }

    /// Moves on to the next stage, in a way that survives a power cut.
    pub(super) fn advance(&self, journal: &Journal, stage: &mut Stage, next: Stage) -> io::Result<()> {
        File::options().write(true).open(self.path(journal, *stage))?.sync_data()?;
        fs::rename(self.path(journal, *stage), self.path(journal, next))?;
        *stage = next;
        longarm_config::sync_folder(&self.folder)
    }

    pub(super) fn end(&self, journal: &Journal, stage: Stage) {
        // One that stays is settled again at the next start, which does nothing.
        fs::remove_file(self.path(journal, stage)).ok();
    }
}
