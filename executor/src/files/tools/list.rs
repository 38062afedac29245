//! `list_directory`: a page of a folder's entries, in name order.

use std::path::Path;

use longarm_proto::CallResult;
use longarm_toolspec::files::ListDirectory;
use serde_json::json;

use super::{Call, FileTool, remark, shown, success};
use crate::files::{
    error::Result,
    native,
    workspace::{Found, Next},
};

const DEFAULT_LIMIT: usize = 200;

impl FileTool for ListDirectory {
    fn run(self, call: &Call) -> Result<CallResult> {
        let place = call.workspace.locate(self.path.as_deref().unwrap_or_default())?;
        let depth = self.depth.unwrap_or(if self.recursive { usize::MAX } else { 1 });
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT).max(1);
        let cursor = Path::new(self.cursor.as_deref().unwrap_or_default());

        let (mut text, mut entries, mut last) = (String::new(), Vec::new(), String::new());
        let walk = place.walk(|found| {
            let descends = !found.ignored && found.subpath.iter().count() < depth;
            // Paths compare name by name, which is the order of the walk.
            if found.subpath <= cursor {
                return Ok(if descends && cursor.starts_with(found.subpath) {
                    Next::Enter
                } else {
                    Next::Skip
                });
            }
            if entries.len() == limit || text.len() > call.config.max_read_bytes {
                return Ok(Next::Stop);
            }
            let (kind, detail) = describe(found, depth > 1);
            last = shown(found.subpath);
            text.extend([last.as_str(), &detail, "\n"]);
            entries.push(json!({"path": shown(found.path), "type": kind, "size": found.metadata.len()}));
            Ok(if descends { Next::Enter } else { Next::Skip })
        })?;

        if let Some(path) = walk.unreadable.first() {
            remark(
                &mut text,
                &format!("{} could not be read, such as {}.", walk.unreadable.len(), path.display()),
            );
        }
        if walk.stopped {
            remark(&mut text, &format!("There is more: go on with cursor={last:?}."));
        } else if entries.is_empty() {
            remark(
                &mut text,
                if self.cursor.is_some() { "There is no more." } else { "The folder is empty." },
            );
        }
        let next = walk.stopped.then_some(last);
        success(text, json!({"path": shown(place.path()), "entries": entries, "next_cursor": next}))
    }
}

/// The entry's type, and what follows its name in the listing.
fn describe(found: &Found, is_tree: bool) -> (&'static str, String) {
    let kind = found.metadata.file_type();
    if kind.is_dir() {
        ("directory", if found.ignored && is_tree { "/ (not entered)" } else { "/" }.into())
    } else if kind.is_file() {
        ("file", format!(" ({} B)", found.metadata.len()))
    } else if kind.is_symlink() {
        ("symlink", format!(" -> {}", found.link_target().unwrap_or_default().display()))
    } else {
        ("other", format!(" ({})", native::describe(kind)))
    }
}
