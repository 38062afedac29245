//! `workspace_delete` and `workspace_move`. Both act on a link itself, never on what it points to.

use std::io;

use longarm_proto::CallResult;
use longarm_toolspec::files::{WorkspaceDelete, WorkspaceMove};
use serde_json::json;

use super::{Call, FileTool, shown, success};
use crate::files::error::{FileError, IoContext, Result};

impl FileTool for WorkspaceDelete {
    fn run(self, call: &Call) -> Result<CallResult> {
        let place = call.workspace.locate_link(&self.path)?;
        place.check_movable()?;
        let path = shown(place.path());
        if !place.existing()?.is_dir() {
            call.seen.check_fresh(&place)?;
            place.remove_file()?;
        } else if self.recursive {
            place.parent()?.remove_dir_all(place.name()).doing("delete all of", place.path())?;
        } else {
            match place.parent()?.remove_dir(place.name()) {
                Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {
                    return Err(FileError::Invalid(format!(
                        "{path} is a folder that is not empty. Set `recursive` to delete all of it."
                    )));
                }
                removed => removed.doing("delete", place.path())?,
            }
        }
        call.seen.note(&place);
        success(format!("Deleted {path}."), json!({"path": path}))
    }
}

impl FileTool for WorkspaceMove {
    fn run(self, call: &Call) -> Result<CallResult> {
        let from = call.workspace.locate_link(&self.from_path)?;
        let mut to = call.workspace.locate_link(&self.to_path)?;
        let (from_path, to_path) = (shown(from.path()), shown(to.path()));
        from.check_movable()?;
        let source = from.existing()?;
        let refusal = match to.metadata()? {
            _ if to.path().starts_with(from.path()) => {
                Some(format!("{from_path} cannot be moved onto or into itself."))
            }
            Some(found) if found.is_dir() => Some(format!(
                "{to_path} is a folder that already exists. To move into it, give the whole new path: {}.",
                to.path().join(from.name()).display()
            )),
            None if self.to_path.ends_with('/') && !source.is_dir() => {
                Some(format!("Give the whole new path: {}.", to.path().join(from.name()).display()))
            }
            Some(_) if !self.overwrite => {
                Some(format!("{to_path} already exists. Set `overwrite` to replace it."))
            }
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(FileError::Invalid(refusal));
        }
        to.check_movable()?;
        call.seen.check_fresh(&to)?;
        to.make_parents()?;
        from.rename_to(&to)?;
        call.seen.note(&from);
        call.seen.note(&to);
        success(format!("Moved {from_path} to {to_path}."), json!({"from": from_path, "to": to_path}))
    }
}
