//! `apply_patch`: works a diff out in memory, then commits every file at once.

use std::{collections::BTreeMap, path::PathBuf};

use cap_std::fs::Metadata;
use longarm_proto::CallResult;
use longarm_toolspec::files::ApplyPatch;
use serde_json::{Value, json};

use super::{Call, FileTool, shown, success};
use crate::files::{
    error::{FileError, Result},
    patch::{self, Action, FilePatch, Hunk, Role},
    text::TextFile,
    workspace::Place,
    write::{Change, Mode, NewFile},
};

/// Each file of a diff holds a folder open until the end.
const MAX_FILES: usize = 200;

impl FileTool for ApplyPatch {
    fn run(self, call: &Call) -> Result<CallResult> {
        let mut draft = Draft { call, base: String::new(), changes: BTreeMap::new(), read: BTreeMap::new() };
        let done = draft.work_out(&self).map_err(|error| match error {
            FileError::ReadOnly => error,
            error => FileError::Invalid(format!("No file was changed. {error}")),
        })?;
        let changes: Vec<Change> = draft
            .changes
            .into_values()
            .filter(|change| change.before.is_some() || change.after.is_some())
            .collect();
        let places: Vec<Place> = changes.iter().map(|change| change.place.clone()).collect();
        call.seen.editing(&places, || call.journals.commit(call.workspace, changes))?;

        let (lines, files): (Vec<String>, Vec<Value>) = done.into_iter().unzip();
        success(lines.join("\n"), json!({"files": files}))
    }
}

/// The files as they will be. A diff may name one file more than once.
struct Draft<'a> {
    call: &'a Call<'a>,
    /// The folder that the diff's names start from, with its slash.
    base: String,
    changes: BTreeMap<PathBuf, Change>,
    /// How each file was when it was read.
    read: BTreeMap<PathBuf, Metadata>,
}

impl Draft<'_> {
    fn work_out(&mut self, request: &ApplyPatch) -> Result<Vec<(String, Value)>> {
        let mut patches =
            patch::parse(&request.unified_diff).map_err(|error| FileError::Invalid(error.to_string()))?;
        if patches.len() > MAX_FILES {
            return Err(FileError::Invalid(format!(
                "A diff may change {MAX_FILES} files at most. Use `git apply`."
            )));
        }
        if let Some(path) = request.path.as_ref().filter(|path| !path.is_empty()) {
            if self.call.workspace.locate(path)?.metadata()?.is_some_and(|found| found.is_dir()) {
                self.base = format!("{path}/");
            } else if let [only] = &mut patches[..]
                && !matches!(only.action, Action::Rename | Action::Copy)
            {
                (only.from, only.to) = (Some(path.clone()), Some(path.clone()));
            }
        }
        patches.iter().map(|patch| self.apply(patch)).collect()
    }

    fn apply(&mut self, patch: &FilePatch) -> Result<(String, Value)> {
        let (verb, place, source) = match patch.action {
            Action::Change => {
                let place = self.changed_file(patch)?;
                // Lines that go further down are meant for a file that exists, so its name is wrong.
                let starts_a_file = |hunk: &Hunk| hunk.only_adds() && hunk.line.is_none_or(|line| line <= 1);
                if self.exists(&place)? || !patch.hunks.iter().all(starts_a_file) {
                    let content = self.patched(&place, patch)?;
                    self.set(&place, Some(content))?;
                    ("changed", place, None)
                } else {
                    ("created", self.create(place, patch, None)?, None)
                }
            }
            Action::Create => ("created", self.create(self.locate(patch.to.as_deref())?, patch, None)?, None),
            Action::Delete => ("deleted", self.delete(patch)?, None),
            Action::Rename | Action::Copy => {
                let source = self.call.workspace.locate_link(&self.spell(patch.from.as_deref())?)?;
                let place = self.create(self.locate(patch.to.as_deref())?, patch, Some(&source))?;
                if patch.action == Action::Rename {
                    self.set(&source, None)?;
                }
                (
                    if patch.action == Action::Rename { "renamed" } else { "copied" },
                    place,
                    Some(shown(source.path())),
                )
            }
        };
        let (path, added, removed) =
            (shown(place.path()), patch.count(Role::Added), patch.count(Role::Removed));
        let from = source.as_ref().map(|source| format!("{source} to ")).unwrap_or_default();
        Ok((
            format!("{verb} {from}{path} (+{added} -{removed})"),
            json!({"path": path, "action": verb, "from": source, "added": added, "removed": removed}),
        ))
    }

    /// The first of the names that exists, also without a prefix such as git's.
    fn changed_file(&self, patch: &FilePatch) -> Result<Place> {
        let names = || [&patch.to, &patch.from].into_iter().flatten().map(String::as_str);
        let bare = names().filter_map(|name| name.split_once('/')).filter(|(prefix, _)| prefix.len() == 1);
        for name in names().chain(bare.map(|(_, name)| name)) {
            let place = self.locate(Some(name))?;
            if self.exists(&place)? {
                return Ok(place);
            }
        }
        self.locate(names().next())
    }

    fn create(&mut self, place: Place, patch: &FilePatch, source: Option<&Place>) -> Result<Place> {
        if self.exists(&place)? {
            return Err(FileError::Invalid(format!(
                "The diff creates {}, which already exists.",
                place.path().display()
            )));
        }
        let content = match source {
            Some(source) => self.patched(source, patch)?,
            None => edit(NewFile::default(), &place, patch)?,
        };
        self.set(&place, Some(content))?;
        Ok(place)
    }

    fn delete(&mut self, patch: &FilePatch) -> Result<Place> {
        let place = self.call.workspace.locate_link(&self.spell(patch.from.as_deref())?)?;
        if patch.hunks.is_empty() {
            // The diff does not show what it deletes, so it cannot notice someone's edit by itself.
            self.call.seen.check_fresh(&place)?;
            if !self.changes.contains_key(place.path()) {
                place.open()?;
            }
        } else if !TextFile::decode(&self.patched(&place, patch)?.bytes, place.path())?.text.trim().is_empty()
        {
            let path = place.path().display();
            return Err(FileError::Invalid(format!(
                "The diff deletes {path}, which has more lines than the diff shows."
            )));
        }
        self.set(&place, None)?;
        Ok(place)
    }

    fn patched(&mut self, place: &Place, patch: &FilePatch) -> Result<NewFile> {
        let content = match self.changes.get(place.path()) {
            Some(change) => change
                .after
                .clone()
                .ok_or_else(|| FileError::Missing { path: place.path().into(), nearest: None })?,
            None => {
                let (bytes, metadata) = place.read(self.call.config.max_edit_bytes, "max_edit_bytes")?;
                self.read.insert(place.path().into(), metadata);
                NewFile { bytes, like: Some(place.clone()), mode: None }
            }
        };
        edit(content, place, patch)
    }

    fn exists(&self, place: &Place) -> Result<bool> {
        match self.changes.get(place.path()) {
            Some(change) => Ok(change.after.is_some()),
            None => Ok(place.metadata()?.is_some()),
        }
    }

    fn set(&mut self, place: &Place, after: Option<NewFile>) -> Result<()> {
        place.check_writable()?;
        let before = match self.changes.remove(place.path()) {
            Some(earlier) => earlier.before,
            None => self.read.remove(place.path()).or(place.metadata()?),
        };
        self.changes.insert(place.path().into(), Change { place: place.clone(), before, after });
        Ok(())
    }

    fn locate(&self, name: Option<&str>) -> Result<Place> {
        self.call.workspace.locate(&self.spell(name)?)
    }

    fn spell(&self, name: Option<&str>) -> Result<String> {
        match name {
            Some(name) if name.starts_with('/') => Ok(name.into()),
            Some(name) => Ok(format!("{}{name}", self.base)),
            None => Err(FileError::Invalid(
                "The diff names no file. Add `--- a/FILE` and `+++ b/FILE`, or give `path`.".into(),
            )),
        }
    }
}

fn edit(mut content: NewFile, place: &Place, patch: &FilePatch) -> Result<NewFile> {
    content.mode = patch.executable.map(Mode::Executable).or(content.mode);
    if !patch.hunks.is_empty() {
        let file = TextFile::decode(&content.bytes, place.path())?;
        let text = patch::apply(&file.text, &patch.hunks)
            .map_err(|error| FileError::Invalid(format!("In {}, {error}", place.path().display())))?;
        content.bytes = file.encode(&text, place.path())?;
    }
    Ok(content)
}
