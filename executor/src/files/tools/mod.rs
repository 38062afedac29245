//! The file tools. Each is a blocking function from its arguments to a result.

mod image;
mod list;
mod observe;
mod organise;
mod patch;
mod pdf;
mod read;
mod search;
#[cfg(test)]
mod tests;
mod write;

use std::path::Path;

use longarm_proto::CallResult;
use longarm_toolspec::{Spec, ToolArgs, files as args};
use serde_json::Value;

use super::{
    FilesConfig, Workspace,
    error::{FileError, Result},
    seen::Seen,
    write::Journals,
};

const TOOLS: &[Entry] = &[
    Entry::of::<args::ReadFile>(),
    Entry::of::<args::WriteFile>(),
    Entry::of::<args::AppendFile>(),
    Entry::of::<args::ListDirectory>(),
    Entry::of::<args::StrReplace>(),
    Entry::of::<args::ApplyPatch>(),
    Entry::of::<args::SearchFiles>(),
    Entry::of::<args::WorkspaceDelete>(),
    Entry::of::<args::WorkspaceMove>(),
    Entry::of::<args::ViewImage>(),
    Entry::of::<args::TailFile>(),
    Entry::of::<args::CheckFileModified>(),
    Entry::of::<args::ReadPdf>(),
];

/// What a file tool works with.
pub(super) struct Call<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a FilesConfig,
    pub journals: &'a Journals,
    pub seen: Seen<'a>,
}

trait FileTool: ToolArgs {
    fn run(self, call: &Call) -> Result<CallResult>;
}

pub(super) struct Entry {
    pub spec: Spec,
    pub run: fn(&Call, &str) -> Result<CallResult>,
}

impl Entry {
    const fn of<T: FileTool>() -> Self {
        Self {
            spec: T::SPEC,
            run: |call, arguments| match serde_json::from_str::<T>(arguments) {
                Ok(tool) => tool.run(call),
                Err(error) => Err(FileError::Invalid(format!("The arguments are not valid: {error}"))),
            },
        }
    }
}

pub(super) fn find(name: &str) -> Option<&'static Entry> {
    TOOLS.iter().find(|tool| tool.spec.name == name)
}

fn success(text: String, data: Value) -> Result<CallResult> {
    Ok(CallResult { ok: true, text, data_json: data.to_string(), images: Vec::new() })
}

fn shown(path: &Path) -> String {
    super::native::portable(path).display().to_string()
}

/// Adds a remark in brackets, on a line of its own.
fn remark(text: &mut String, remark: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(["[", remark, "]"]);
}
