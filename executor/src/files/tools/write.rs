//! `write_file`, `append_file` and `str_replace`: changes to one file that keep how it is stored.

use std::slice;

use longarm_proto::CallResult;
use longarm_toolspec::files::{AppendFile, StrReplace, WriteFile};
use serde_json::json;

use super::{Call, FileTool, shown, success};
use crate::files::{
    error::{FileError, IoContext, Result},
    text::{self, TextFile, counted},
    workspace::Place,
    write::{self, Change},
};

impl FileTool for WriteFile {
    fn run(self, call: &Call) -> Result<CallResult> {
        let place = call.workspace.locate(&self.path)?;
        place.check_writable()?;
        if self.path.ends_with('/') {
            return Err(FileError::NotAFile { path: self.path.into(), kind: "the name of a folder" });
        }
        let path = shown(place.path());
        let before = place.metadata()?;
        let existed = before.is_some();
        if existed && self.create_only {
            return Err(FileError::Invalid(format!("{path} already exists, so it was left alone.")));
        }
        if existed && self.append {
            return append(call, &place, &self.content);
        }
        call.seen.check_fresh(&place)?;

        let (bytes, note) =
            if existed { store_like(&place, &self.content)? } else { (self.content.into(), "") };
        let size = bytes.len();
        call.journals.commit(call.workspace, vec![Change::write(place.clone(), before, bytes)])?;
        call.seen.note(&place);
        let verb = if existed { "Replaced" } else { "Created" };
        let text = format!("{verb} {path} ({}).{note}", counted(size, "byte"));
        success(text, json!({"path": path, "bytes": size, "created": !existed}))
    }
}

/// `content` in the encoding and line ends of the file that it replaces, and what to say about that.
fn store_like(place: &Place, content: &str) -> Result<(Vec<u8>, &'static str)> {
    let old = sample(place)?.unwrap_or_default();
    let content = if old.bom { content.trim_start_matches('\u{feff}') } else { content };
    let converts = text::is_crlf(&old.text) && !content.contains('\r') && content.contains('\n');
    let content = if converts { text::to_crlf(content) } else { content.into() };
    Ok(match old.encode(&content, place.path()) {
        Ok(bytes) => (bytes, if converts { " Its CRLF line ends were kept." } else { "" }),
        Err(_) => (content.into(), " It was Latin-1, which cannot hold this text, and is now UTF-8."),
    })
}

fn sample(place: &Place) -> Result<Option<TextFile>> {
    Ok(TextFile::from_sample(&text::sample(&place.open()?.0).doing("read", place.path())?))
}

impl FileTool for AppendFile {
    fn run(self, call: &Call) -> Result<CallResult> {
        WriteFile { path: self.path, content: self.content, append: true, create_only: false }.run(call)
    }
}

fn append(call: &Call, place: &Place, content: &str) -> Result<CallResult> {
    let old = sample(place)?.unwrap_or_default();
    let content = if text::is_crlf(&old.text) { text::to_crlf(content) } else { content.into() };
    let bytes = TextFile { bom: false, ..old }.encode(&content, place.path())?;
    call.seen.editing(slice::from_ref(place), || write::append(place, &bytes))?;
    let path = shown(place.path());
    let text = format!("Added {} to {path}.", counted(bytes.len(), "byte"));
    success(text, json!({"path": path, "bytes": bytes.len(), "created": false}))
}

impl FileTool for StrReplace {
    fn run(self, call: &Call) -> Result<CallResult> {
        let place = call.workspace.locate(&self.path)?;
        place.check_writable()?;
        let path = shown(place.path());
        let (bytes, before) = place.read(call.config.max_edit_bytes, "max_edit_bytes")?;
        let file = TextFile::decode(&bytes, place.path())?;
        let replaced = text::replace(&file.text, &self.old_str, &self.new_str, self.replace_all)
            .map_err(|error| FileError::Invalid(format!("{path} was not changed: {error}")))?;
        if replaced.text == file.text {
            return Err(FileError::Invalid(format!(
                "{path} was not changed: `new_str` is the same as `old_str`."
            )));
        }
        let change = Change::write(place.clone(), Some(before), file.encode(&replaced.text, place.path())?);
        call.seen.editing(&[place], || call.journals.commit(call.workspace, vec![change]))?;
        let text = match replaced.count {
            1 => format!("Replaced the text at line {} of {path}.", replaced.first_line),
            count => {
                format!("Replaced {count} occurrences in {path}, the first at line {}.", replaced.first_line)
            }
        };
        success(text, json!({"path": path, "replacements": replaced.count, "line": replaced.first_line}))
    }
}
