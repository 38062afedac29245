//! `tail_file` and `check_file_modified`: looking at a file without reading all of it.

use std::{
    io::{Read, Seek, SeekFrom},
    path::Path,
};

use cap_std::fs::Metadata;
use jiff::{SignedDuration, Timestamp};
use longarm_proto::CallResult;
use longarm_toolspec::files::{CheckFileModified, TailFile};
use serde_json::json;

use super::{Call, FileTool, remark, shown, success};
use crate::files::{
    error::{FileError, IoContext, Result},
    native,
    text::{self, Encoding},
};

impl FileTool for TailFile {
    fn run(self, call: &Call) -> Result<CallResult> {
        let place = call.workspace.locate(&self.path)?;
        let path = place.path();
        let (mut file, metadata) = place.open()?;
        let budget = call.config.max_read_bytes as u64;
        let whole = Encoding::detect(&text::sample(&file).doing("read", path)?).unwrap_or_default();
        // An even offset keeps UTF-16 in step.
        let start = metadata.len().saturating_sub(budget).next_multiple_of(2);
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.take(budget).read_to_end(&mut bytes))
            .doing("read", path)?;

        let end = decode(&bytes, whole, path)?;
        let mut lines: Vec<&str> = end.split_inclusive('\n').collect();
        let wanted = self.lines.unwrap_or(20);
        let truncated = start > 0 && lines.len() <= wanted && bytes.first() != Some(&0);
        if truncated && lines.len() > 1 {
            lines.remove(0);
        }
        let lines = &lines[lines.len().saturating_sub(wanted)..];
        let mut text = lines.concat();
        if metadata.len() == 0 {
            remark(&mut text, "The file is empty.");
        } else if truncated {
            remark(&mut text, &format!("Earlier text is left out by files.max_read_bytes ({budget})."));
        }
        let data = json!({"path": shown(path), "size": metadata.len(), "lines": lines.len(), "truncated": truncated});
        success(text, data)
    }
}

fn decode(bytes: &[u8], whole: Encoding, path: &Path) -> Result<String> {
    if whole.wide().is_some() {
        return Ok(text::for_display(whole.decode(bytes).as_bytes(), Encoding::Utf8));
    }
    // A log that was truncated under its writer starts with a hole, and a cut may fall inside a character.
    let hole = bytes.iter().take_while(|byte| **byte == 0).count();
    let cut = bytes[hole..]
        .iter()
        .take(3)
        .take_while(|byte| whole != Encoding::Latin1 && **byte & 0xC0 == 0x80)
        .count();
    let rest = &bytes[hole + cut..];
    if rest.contains(&0) || rest.is_empty() && hole > 0 {
        return Err(FileError::Binary(path.into()));
    }
    Ok(text::for_display(rest, whole))
}

impl FileTool for CheckFileModified {
    fn run(self, call: &Call) -> Result<CallResult> {
        let place = call.workspace.locate(&self.path)?;
        let metadata = place.existing()?;
        let (path, size, modified) = (shown(place.path()), metadata.len(), modified(&metadata));
        let age = SignedDuration::from_secs(Timestamp::now().duration_since(modified).as_secs());
        let kind = native::describe(metadata.file_type());
        let mut text = format!("{path} is {kind} of {size} bytes, last modified at {modified:.0} ({age:#}).");
        if age.is_positive() {
            text.insert_str(text.len() - 2, " ago");
        }
        let stale = call.seen.is_stale(&place).unwrap_or(false);
        if stale {
            text.push_str(" It has changed since you last read it.");
        }
        success(text, json!({"path": path, "size": size, "modified": modified, "changed_since_read": stale}))
    }
}

fn modified(metadata: &Metadata) -> Timestamp {
    metadata.modified().ok().and_then(|time| time.into_std().try_into().ok()).unwrap_or_default()
}
