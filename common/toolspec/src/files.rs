//! Arguments of the tools that read and change files.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Arguments, Descriptor, Effect, Spec, ToolArgs, rename};

pub const TOOLS: &[Descriptor] = &[
    Descriptor::of::<ReadFile>(),
    Descriptor::of::<WriteFile>(),
    Descriptor::of::<AppendFile>(),
    Descriptor::of::<ListDirectory>(),
    Descriptor::of::<StrReplace>(),
    Descriptor::of::<ApplyPatch>(),
    Descriptor::of::<SearchFiles>(),
    Descriptor::of::<WorkspaceDelete>(),
    Descriptor::of::<WorkspaceMove>(),
    Descriptor::of::<ViewImage>(),
    Descriptor::of::<TailFile>(),
    Descriptor::of::<CheckFileModified>(),
    Descriptor::of::<ReadPdf>(),
];

/// Read a text file in the workspace.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ReadFile {
    pub path: String,
    /// The first line to read, counted from 1.
    pub start_line: Option<u64>,
    /// The last line to read.
    pub end_line: Option<u64>,
    /// Stop after this many bytes.
    pub max_bytes: Option<usize>,
}

impl ToolArgs for ReadFile {
    const SPEC: Spec = Spec::new("read_file", "files", Effect::Read).aliases(&["workspace_read"]);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        arguments.shift_remove("description");
        // JSON is text already, so both formats read alike.
        take_choice(arguments, "format", &["text", "json"]).map(drop)
    }
}

/// Create a file or replace all of it. Missing folders are made.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WriteFile {
    pub path: String,
    pub content: String,
    /// Add to the end of the file instead.
    #[serde(default)]
    pub append: bool,
    /// Fail if the file exists.
    #[serde(default)]
    pub create_only: bool,
}

impl ToolArgs for WriteFile {
    const SPEC: Spec = Spec::new("write_file", "files", Effect::Keyed).aliases(&["workspace_write"]);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        arguments.shift_remove("description");
        match take_choice(arguments, "mode", &["create", "overwrite", "append"])? {
            Some("create") => arguments.insert("create_only".into(), true.into()),
            Some("append") => arguments.insert("append".into(), true.into()),
            _ => None,
        };
        let as_json = take_choice(arguments, "format", &["text", "json"])? == Some("json");
        let content = match arguments.shift_remove("value") {
            Some(Value::String(text)) if !as_json => text,
            Some(value) => format!("{value:#}\n"),
            None => return Ok(()),
        };
        arguments.entry("content").or_insert(content.into());
        Ok(())
    }
}

/// Add text to the end of a file, creating it if need be.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct AppendFile {
    pub path: String,
    pub content: String,
}

impl ToolArgs for AppendFile {
    const SPEC: Spec = Spec::new("append_file", "files", Effect::Keyed);
}

/// List a folder in the workspace.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ListDirectory {
    /// Default: the workspace itself.
    pub path: Option<String>,
    /// Also list the folders inside, except those that git ignores.
    #[serde(default)]
    pub recursive: bool,
    /// How many levels to list.
    pub depth: Option<usize>,
    /// Go on from where an earlier listing stopped.
    pub cursor: Option<String>,
    /// The most entries to return. Default: 200.
    pub limit: Option<usize>,
}

impl ToolArgs for ListDirectory {
    const SPEC: Spec = Spec::new("list_directory", "files", Effect::Read).aliases(&["workspace_list", "ls"]);

    fn respell(called_as: &str, arguments: &mut Arguments) -> Result<(), String> {
        arguments.shift_remove("description");
        if called_as == "ls" && !arguments.contains_key("recursive") {
            arguments.entry("depth").or_insert(2.into());
        }
        Ok(())
    }
}

/// Replace a piece of text in a file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct StrReplace {
    pub path: String,
    /// The exact text to replace. It must occur once.
    pub old_str: String,
    pub new_str: String,
    /// Replace every occurrence.
    #[serde(default)]
    pub replace_all: bool,
}

impl ToolArgs for StrReplace {
    const SPEC: Spec = Spec::new("str_replace", "files", Effect::Keyed);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        arguments.shift_remove("description");
        rename(arguments, "old_string", "old_str");
        rename(arguments, "new_string", "new_str");
        Ok(())
    }
}

/// Apply a unified diff that changes, creates, renames or deletes files. Every file changes, or none does.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ApplyPatch {
    pub unified_diff: String,
    /// The file to change, for a diff that does not name it.
    pub path: Option<String>,
}

impl ToolArgs for ApplyPatch {
    const SPEC: Spec = Spec::new("apply_patch", "files", Effect::Keyed);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        rename(arguments, "patch", "unified_diff");
        Ok(())
    }
}

/// Find files by name, and lines in them by content. Skips what git ignores.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct SearchFiles {
    /// A glob such as `*.rs` or `src/**/test_*`; `*` for every file.
    pub pattern: String,
    /// The folder to search. Default: the workspace.
    pub directory: Option<String>,
    /// A regular expression that lines must match.
    pub content: Option<String>,
}

impl ToolArgs for SearchFiles {
    const SPEC: Spec = Spec::new("search_files", "files", Effect::Read);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        rename(arguments, "path", "directory");
        Ok(())
    }
}

/// Delete a file or folder.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WorkspaceDelete {
    pub path: String,
    /// Needed for a folder that is not empty.
    #[serde(default)]
    pub recursive: bool,
}

impl ToolArgs for WorkspaceDelete {
    const SPEC: Spec = Spec::new("workspace_delete", "files", Effect::Keyed);
}

/// Move or rename a file or folder.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WorkspaceMove {
    pub from_path: String,
    /// The whole new path, including the name.
    pub to_path: String,
    /// Replace a file that is already there.
    #[serde(default)]
    pub overwrite: bool,
}

impl ToolArgs for WorkspaceMove {
    const SPEC: Spec = Spec::new("workspace_move", "files", Effect::Keyed);
}

/// Look at a PNG, JPEG, GIF or WebP image.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ViewImage {
    pub path: String,
}

impl ToolArgs for ViewImage {
    const SPEC: Spec = Spec::new("view_image", "files", Effect::Read);

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        arguments.shift_remove("description");
        rename(arguments, "image_path", "path");
        Ok(())
    }
}

/// Read the last lines of a file of any size.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct TailFile {
    pub path: String,
    /// Default: 20.
    pub lines: Option<usize>,
}

impl ToolArgs for TailFile {
    const SPEC: Spec = Spec::new("tail_file", "observation", Effect::Read);
}

/// Show a file's size and when it last changed.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct CheckFileModified {
    pub path: String,
}

impl ToolArgs for CheckFileModified {
    const SPEC: Spec = Spec::new("check_file_modified", "observation", Effect::Read);
}

/// Read the text of a PDF file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ReadPdf {
    pub path: String,
    /// Such as `1-3,7`. Default: from the first page on.
    pub pages: Option<String>,
}

impl ToolArgs for ReadPdf {
    const SPEC: Spec = Spec::new("read_pdf", "pdf", Effect::Read);
}

/// Splits `EXECUTOR:PATH`. As with `scp`, a colon after a slash is part of the path.
pub fn split_location(location: &str) -> (Option<&str>, &str) {
    match location.split_once(':') {
        Some((executor, path)) if !executor.is_empty() && !executor.contains('/') => (Some(executor), path),
        _ => (None, location),
    }
}

/// Removes an argument that must be one of `choices`.
fn take_choice(
    arguments: &mut Arguments,
    name: &str,
    choices: &[&'static str],
) -> Result<Option<&'static str>, String> {
    let Some(given) = arguments.shift_remove(name) else { return Ok(None) };
    match choices.iter().find(|choice| given == **choice) {
        Some(choice) => Ok(Some(choice)),
        None => Err(format!("{name}: {given} is not one of {}", choices.join(", "))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn accept(name: &str, given: Value) -> Result<Value, String> {
        let tool = TOOLS.iter().find(|tool| tool.spec.name == name || tool.spec.aliases.contains(&name));
        let tool = tool.unwrap();
        let accepted = tool.accept(name, &tool.describe().1, serde_json::from_value(given).unwrap());
        accepted.map(Value::Object).map_err(|error| error.to_string())
    }

    #[test]
    fn workspace_write_modes_and_values_become_write_file_arguments() {
        assert_eq!(
            accept("workspace_write", json!({"path": "a", "mode": "create", "format": "json", "value": [1]})),
            Ok(json!({"path": "a", "create_only": true, "content": "[\n  1\n]\n"}))
        );
        assert_eq!(
            accept("workspace_write", json!({"path": "a", "mode": "append", "value": "x"})),
            Ok(json!({"path": "a", "append": true, "content": "x"}))
        );
        assert_eq!(
            accept("workspace_write", json!({"path": "a", "mode": "add", "content": "x"})),
            Err(r#"mode: "add" is not one of create, overwrite, append"#.into())
        );
    }

    #[test]
    fn ls_lists_two_levels() {
        assert_eq!(accept("ls", json!({"description": "look"})), Ok(json!({"depth": 2})));
        assert_eq!(accept("workspace_list", json!({})), Ok(json!({})));
    }
}
