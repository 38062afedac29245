//! Puts back what a turn changed, unless any of it has been changed again.
//!
//! Each path is switched atomically, and one that is already back is passed over. So an undo that a
//! crash or a full disk cut short is finished by running it again.

use std::{collections::BTreeSet, fs, io, path::Path};

use longarm_proto::{UndoAction, UndoChange, UndoReply};

use super::{
    Snapshots,
    manifest::{Entry, Kind, Manifest, by_path, same},
};
use crate::files::{
    digest,
    error::{FileError, IoContext, Result},
    native::{self, path_bytes, path_from},
    workspace::{Next, Place, Workspace},
    write::{Change, Journals, Mode, NewFile},
};

struct Step<'a> {
    path: &'a Path,
    wanted: Option<&'a Entry>,
    now: Option<Entry>,
    conflict: bool,
}

pub(super) fn revert(
    snapshots: &Snapshots,
    workspace: &Workspace,
    journals: &Journals,
    manifest: &Manifest,
    dry_run: bool,
) -> Result<UndoReply> {
    let steps = plan(workspace, manifest, snapshots.config.load().max_file_bytes)?;
    let reverted = !dry_run && !steps.iter().any(|step| step.conflict);
    if reverted {
        for step in &steps {
            workspace.locate("")?.check_writable()?;
            if let Some(file) = step.wanted.filter(|wanted| wanted.kind() == Kind::File) {
                load(snapshots, file)?;
            }
        }
        for step in steps.iter().rev() {
            step.clear(workspace)?;
        }
        for step in &steps {
            step.restore(snapshots, workspace, journals)?;
        }
        for folder in
            steps.iter().rev().filter_map(|step| step.wanted).filter(|wanted| wanted.kind() == Kind::Folder)
        {
            let opened = workspace.locate_exactly(folder.path())?.open_folder_as_file()?;
            native::set_mode(&opened, folder.mode).doing("restore", folder.path())?;
        }
    }
    Ok(UndoReply {
        workspace: workspace.root().display().to_string(),
        changes: steps.iter().map(Step::describe).collect(),
        not_covered: manifest.not_covered.clone(),
        reverted,
    })
}

/// The paths that are not as they were before the turn, each folder ahead of what it holds.
fn plan<'a>(workspace: &Workspace, manifest: &'a Manifest, max_file_bytes: u64) -> Result<Vec<Step<'a>>> {
    let (before, after) = (by_path(&manifest.entries), by_path(&manifest.after));
    let paths: BTreeSet<&Path> = before.keys().chain(after.keys()).copied().collect();
    let mut steps = Vec::new();
    for &path in &paths {
        let (wanted, left) = (before.get(path).copied(), after.get(path).copied());
        let (place, is_blocked) = match workspace.locate_exactly(path) {
            Ok(place) => (Some(place), false),
            Err(FileError::NotAFolder(above)) => (None, !paths.contains(above.as_path())),
            Err(error) => return Err(error),
        };
        let now = place.as_ref().map(|place| look(place, max_file_bytes)).transpose()?.flatten();
        if same(now.as_ref(), wanted) {
            continue;
        }
        let is_half_done = now.is_none() && wanted.map(Entry::kind) != left.map(Entry::kind);
        let mut conflict = is_blocked || !(same(now.as_ref(), left) || is_half_done);
        let is_folder = |entry: Option<&Entry>| entry.is_some_and(|entry| entry.kind() == Kind::Folder);
        if let Some(place) = place.filter(|_| is_folder(now.as_ref()) && !is_folder(wanted) && !conflict) {
            let foreign = place
                .walk(|found| Ok(if after.contains_key(found.path) { Next::Enter } else { Next::Stop }))?;
            // A new folder that also holds something else stays, unless a file needs its name back.
            if foreign.stopped && wanted.is_none() {
                continue;
            }
            conflict = foreign.stopped;
        }
        steps.push(Step { path, wanted, now, conflict });
    }
    Ok(steps)
}

fn look(place: &Place, max_file_bytes: u64) -> Result<Option<Entry>> {
    let Some(metadata) = place.metadata()? else { return Ok(None) };
    let mut entry = Entry::new(place.path(), &metadata, max_file_bytes);
    match entry.kind() {
        Kind::File => entry.content = digest::of_reader(place.open()?.0).doing("read", place.path())?.into(),
        Kind::Link => entry.content = path_bytes(&place.link_target()?).into(),
        Kind::Folder | Kind::Skipped => {}
    }
    Ok(Some(entry))
}

fn load(snapshots: &Snapshots, file: &Entry) -> Result<Vec<u8>> {
    let bytes = fs::read(snapshots.object_path(&file.content)).ok();
    bytes.filter(|bytes| digest::of_bytes(bytes)[..] == file.content).ok_or_else(|| {
        FileError::Invalid(format!(
            "The snapshot's copy of {} is damaged, so it cannot be undone.",
            file.path().display()
        ))
    })
}

impl Step<'_> {
    fn describe(&self) -> UndoChange {
        let action = match (self.wanted, &self.now) {
            (None, _) => UndoAction::Remove,
            (_, None) => UndoAction::Recreate,
            _ => UndoAction::Restore,
        };
        let is_folder = self.wanted.or(self.now.as_ref()).is_some_and(|entry| entry.kind() == Kind::Folder);
        let path = format!("{}{}", self.path.display(), if is_folder { "/" } else { "" });
        UndoChange { path, action: action.into(), conflict: self.conflict }
    }

    /// Removes what is there, unless it can be changed into what is wanted.
    fn clear(&self, workspace: &Workspace) -> Result<()> {
        let Some(now) = &self.now else { return Ok(()) };
        let place = workspace.locate_exactly(self.path)?;
        place.check_writable()?;
        match now.kind() {
            kind @ (Kind::File | Kind::Folder) if self.wanted.map(Entry::kind) == Some(kind) => Ok(()),
            Kind::Folder => match place.parent()?.remove_dir(place.name()) {
                Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
                removed => removed.doing("delete", self.path),
            },
            _ => place.remove_file(),
        }
    }

    fn restore(&self, snapshots: &Snapshots, workspace: &Workspace, journals: &Journals) -> Result<()> {
        let Some(wanted) = self.wanted else { return Ok(()) };
        let mut place = workspace.locate_exactly(self.path)?;
        place.make_parents()?;
        let before = place.metadata()?;
        match wanted.kind() {
            Kind::Folder if before.is_none() => {
                place.parent()?.create_dir(place.name()).doing("restore", self.path)
            }
            Kind::Link => {
                native::make_link(place.parent()?, place.name().as_ref(), path_from(&wanted.content))
                    .doing("restore", self.path)
            }
            Kind::File => {
                if let Some(locked) =
                    self.now.as_ref().filter(|now| before.is_some() && now.mode & 0o200 == 0)
                {
                    native::set_mode(&place.open()?.0, locked.mode | 0o200).doing("restore", self.path)?;
                }
                let file = NewFile {
                    bytes: load(snapshots, wanted)?,
                    like: None,
                    mode: Some(Mode::Exactly(wanted.mode)),
                };
                journals.commit(workspace, vec![Change { place, before, after: Some(file) }])
            }
            Kind::Folder | Kind::Skipped => Ok(()),
        }
    }
}
