//! Changes any number of files, all or none.
//!
//! New contents and backups are first written beside the files, which is where a full disk shows. Only
//! then are the files switched, by renames. The journal says how to go back from any point.

use std::{
    fs::File,
    io::{self, Write},
};

use cap_std::fs::Metadata;

use super::{
    check_replaceable, copy_in_place, create_for,
    journal::{Journal, Journals, Stage, Step},
    random_id,
};
use crate::files::{
    digest,
    error::{FileError, IoContext, Result},
    native::{self, Stamp, path_bytes},
    workspace::{Place, Workspace},
};

pub(in crate::files) struct Change {
    pub place: Place,
    /// What was there when the change was worked out. If that is no longer so, nothing changes.
    pub before: Option<Metadata>,
    /// `None` deletes the file.
    pub after: Option<NewFile>,
}

#[derive(Clone, Default)]
pub(in crate::files) struct NewFile {
    pub bytes: Vec<u8>,
    /// The file whose mode and owner it takes, if not the one that it replaces.
    pub like: Option<Place>,
    pub mode: Option<Mode>,
}

#[derive(Clone, Copy)]
pub(in crate::files) enum Mode {
    Executable(bool),
    Exactly(u32),
}

impl NewFile {
    fn set_mode(&self, file: &File) -> io::Result<()> {
        match self.mode {
            Some(Mode::Executable(executable)) => native::set_executable(file, executable),
            Some(Mode::Exactly(mode)) => native::set_mode(file, mode),
            None => Ok(()),
        }
    }
}

impl Change {
    pub fn write(place: Place, before: Option<Metadata>, bytes: Vec<u8>) -> Self {
        Self { place, before, after: Some(NewFile { bytes, ..NewFile::default() }) }
    }

    fn check(&self) -> Result<()> {
        self.place.check_writable()?;
        if self.before.is_some() && self.after.is_some() {
            check_replaceable(&self.place)?;
        }
        Ok(())
    }

    fn step(&self) -> Step {
        Step {
            path: path_bytes(self.place.path()).into(),
            existed: self.before.is_some(),
            digest: self.after.as_ref().map(|new| digest::of_bytes(&new.bytes).into()).unwrap_or_default(),
            in_place: self.after.is_some() && self.before.as_ref().is_some_and(native::has_other_names),
        }
    }

    fn stage(&self, staged: &Place) -> Result<()> {
        let Some(new) = &self.after else { return Ok(()) };
        let like = new.like.as_ref().or(self.before.is_some().then_some(&self.place));
        let mut file = create_for(&self.place, staged, like)?;
        let mut write = || {
            new.set_mode(&file)?;
            file.write_all(&new.bytes)?;
            file.sync_all()
        };
        write().doing("write", self.place.path())
    }

    /// A deleted file needs no backup yet: deleting it renames it to one.
    fn back_up(&self, backup: &Place, in_place: bool) -> Result<()> {
        if self.before.is_none() || self.after.is_none() {
            return Ok(());
        }
        let folder = self.place.parent()?;
        if in_place || folder.hard_link(self.place.name(), folder, backup.name()).is_err() {
            let mut copy = create_for(&self.place, backup, Some(&self.place))?;
            let copied = io::copy(&mut self.place.open()?.0, &mut copy).and_then(|_| copy.sync_all());
            copied.doing("back up", self.place.path())?;
        }
        self.place.sync_parent();
        Ok(())
    }

    fn check_unchanged(&self) -> Result<()> {
        let version = |metadata: &Metadata| Stamp::of(metadata).version();
        if self.place.metadata()?.as_ref().map(version) == self.before.as_ref().map(version) {
            Ok(())
        } else {
            Err(FileError::ChangedMeanwhile(self.place.path().into()))
        }
    }

    fn switch(&self, staged: &Place, backup: &Place, in_place: bool) -> Result<()> {
        match &self.after {
            None => self.place.rename_to(backup)?,
            Some(new) if in_place => {
                copy_in_place(staged, &self.place)?;
                new.set_mode(&self.place.open()?.0).doing("write", self.place.path())?;
            }
            Some(_) => staged.rename_to(&self.place)?,
        }
        self.place.sync_parent();
        Ok(())
    }
}

impl Journals {
    /// Makes every change or none. No two may have the same place.
    pub fn commit(&self, workspace: &Workspace, changes: Vec<Change>) -> Result<()> {
        let mut transaction = Transaction::begin(self, workspace, changes)?;
        let outcome = transaction.run(&mut || Ok(()));
        match transaction.journal.settle(workspace, transaction.stage) {
            Ok(()) => self.end(&transaction.journal, transaction.stage),
            Err(error) if transaction.stage == Stage::Switching => {
                return Err(FileError::Invalid(format!(
                    "The change failed partway, and taking it back failed too: {error}\n\
                     The executor tries again when it next starts."
                )));
            }
            Err(error) => tracing::warn!(%error, "cannot remove an edit's temporary files"),
        }
        outcome
    }
}

pub(super) struct Transaction<'a> {
    journals: &'a Journals,
    journal: Journal,
    stage: Stage,
    changes: Vec<Change>,
}

impl<'a> Transaction<'a> {
    pub fn begin(journals: &'a Journals, workspace: &Workspace, changes: Vec<Change>) -> Result<Self> {
        changes.iter().try_for_each(Change::check)?;
        let folders = changes.iter().flat_map(|change| change.place.missing_folders());
        let journal = Journal {
            id: random_id(),
            root: path_bytes(workspace.root()).into(),
            steps: changes.iter().map(Change::step).collect(),
            folders: folders.map(|folder| path_bytes(folder).into()).collect(),
        };
        if let Err(error) = journals.begin(&journal) {
            journals.end(&journal, Stage::Preparing);
            let path = changes.first().map_or(workspace.root(), |change| change.place.path());
            return Err(error).doing("journal the change to", path);
        }
        Ok(Self { journals, journal, stage: Stage::Preparing, changes })
    }

    /// `between` runs between any two effects, so that tests can stop there as a crash would.
    pub fn run(&mut self, between: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let Self { journals, journal, stage, changes } = self;
        // One rename is atomic by itself, and needs no way back.
        let needs_backups = changes.len() > 1 || journal.steps.iter().any(|step| step.in_place);
        for (index, change) in changes.iter_mut().enumerate() {
            between()?;
            change.place.make_parents()?;
            change.stage(&journal.staged(index, &change.place))?;
            between()?;
            if needs_backups {
                change.back_up(&journal.backup(index, &change.place), journal.steps[index].in_place)?;
            }
        }
        changes.iter().try_for_each(Change::check_unchanged)?;
        if needs_backups {
            journals.advance(journal, stage, Stage::Switching).doing("write to", journals.folder())?;
        }
        for (index, change) in changes.iter().enumerate() {
            between()?;
            let (staged, backup) =
                (journal.staged(index, &change.place), journal.backup(index, &change.place));
            change.switch(&staged, &backup, journal.steps[index].in_place)?;
        }
        between()?;
        if needs_backups {
            journals.advance(journal, stage, Stage::Done).doing("write to", journals.folder())?;
        }
        between()
    }
}
