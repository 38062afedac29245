//! References to the environment, which stay references in `longarm.yaml`.

use std::path::Path;

use serde_json::Value;

use crate::{Setting, files, reader::Reader};

/// A variable that a setting reads.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub name: String,
    /// Whether the settings cannot be read without it.
    pub is_required: bool,
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_uppercase())
        && text.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The variable that a whole value names. `$word` in lower case is more likely a password.
pub(crate) fn named(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('$')?;
    match rest.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
        Some(name) => Some(name).filter(|name| !name.is_empty() && name.chars().all(is_word)),
        None => Some(rest).filter(|name| is_name(name)),
    }
}

pub(crate) fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

pub(crate) fn required(text: &str) -> String {
    named(text).map_or_else(|| literal(text), |name| format!("${{{name}}}"))
}

pub(crate) fn optional(text: &str) -> String {
    named(text).map_or_else(|| literal(text), |name| format!("${{{name}:-}}"))
}

/// An MCP server's text. There a bare `$NAME` that is unset costs only that server, so it is preferred.
pub(crate) fn for_mcp(text: &str, folder: &Path) -> Result<String, &'static str> {
    let (mut ours, mut rest) = (String::new(), text);
    while let Some((before, inside)) = rest.split_once("${") {
        let Some((reference, after)) = inside.split_once('}') else { break };
        let reference = reference.strip_prefix("env:").filter(|it| !it.starts_with('-')).unwrap_or(reference);
        let reference = if reference == "userHome" { "HOME" } else { reference };
        let name = reference.split_once(":-").map_or(reference, |(name, _)| name);
        ours += before;
        ours += &match reference {
            "workspaceFolder" => literal(&folder.to_string_lossy()),
            _ if reference.starts_with("input:") => {
                return Err("it takes an editor's `${input:…}`. Put a variable in its place");
            }
            _ if name.is_empty() || !name.chars().all(is_word) => literal(&format!("${{{reference}}}")),
            _ if is_name(reference) && !after.starts_with(|it| is_word(it) || it == '$') => {
                format!("${reference}")
            }
            _ => format!("${{{reference}}}"),
        };
        rest = after;
    }
    Ok(ours + &literal(rest))
}

impl Setting {
    /// The variables that it reads, apart from those that have a fallback.
    pub fn references(&self) -> Vec<Reference> {
        let (mut found, mut pending) = (Vec::new(), vec![&self.value]);
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => found.extend(references(text, self.path[0] == "mcp_servers")),
                Value::Array(items) => pending.extend(items),
                Value::Object(block) => pending.extend(block.values()),
                _ => {}
            }
        }
        found
    }
}

fn references(text: &str, reads_bare: bool) -> Vec<Reference> {
    let at_each = text.match_indices('$').filter_map(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        if let Some(braced) = after.strip_prefix('{') {
            let inside = braced.split_once('}').filter(|_| !before.ends_with('$'))?.0;
            let name = inside.strip_suffix(":-").unwrap_or(inside);
            return name.chars().all(is_word).then_some((name, name == inside));
        }
        // In the middle of a word it may be part of a password, which is not to be shown.
        let (name, after) = after.split_at(after.find(|it| !is_word(it)).unwrap_or(after.len()));
        let stands_alone = (before.is_empty() || before.ends_with([' ', '=', '/']))
            && (after.is_empty() || after.starts_with(['/', '&']));
        (reads_bare && stands_alone && is_name(name)).then_some((name, false))
    });
    at_each.map(|(name, is_required)| Reference { name: name.into(), is_required }).collect()
}

/// Notes which variables a project's `.env` sets, so that the user can be pointed to it.
pub(crate) fn dotenv(reader: &mut Reader<'_>, folder: &Path) {
    let file = folder.join(".env");
    let Ok(text) = files::read_text(&file, files::MAX_SETTINGS_BYTES) else { return };
    for line in text.lines() {
        let Some((name, value)) = line.trim().trim_start_matches("export ").split_once('=') else { continue };
        if is_name(name.trim()) && !value.trim().trim_matches(['"', '\'']).is_empty() {
            reader.plan.dotenv.insert(name.trim().into(), file.clone());
        }
    }
    reader.leave_file(&file, "longarm reads no .env file. Set what it needs where longarm starts");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_mcp_servers_variables_are_spelt_so_that_few_can_stop_the_coordinator() {
        for (theirs, ours) in [
            ("Bearer ${TOKEN}", "Bearer $TOKEN"),
            ("${env:A}/${userHome}", "$A/$HOME"),
            ("${A}_b ${lower} ${A:-x}", "${A}_b ${lower} ${A:-x}"),
            ("${workspaceFolder}/x", "/project/x"),
            ("${a b} ${", "$${a b} $${"),
        ] {
            assert_eq!(for_mcp(theirs, "/project".as_ref()).unwrap(), ours);
        }
        assert!(for_mcp("${input:key}", "/".as_ref()).is_err());
    }

    #[test]
    fn no_part_of_a_password_is_taken_for_a_variable() {
        for password in ["pa$WORD", "$ecret", "$WORD!x", "$${WORD}"] {
            assert_eq!(references(password, true), [], "{password}");
        }
        let found = references("${A} ${B:-} ${C:-x} key=$D", true);
        let found = Vec::from_iter(found.iter().map(|it| (it.name.as_str(), it.is_required)));
        assert_eq!(found, [("A", true), ("B", false), ("D", false)]);
    }
}
