//! Finds the settings files under a path, and tells by their keys whose they are.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use longarm_mcp::foreign;
use serde::Serialize;
use serde_json::Value;

use crate::{ImportError, Left, Origin, document::Document, files};

/// Where in a project's folder settings files are looked for.
const PLACES: [&str; 8] =
    ["", "configs", "configs/entities", "entities", "backend", ".babyclaw", ".cursor", ".vscode"];
/// A file of one of these names is meant to be read, so a fault in it is reported. The first of a kind wins.
const USUAL: [&str; 8] = [
    "default.yaml",
    "babyclaw.json",
    "config.json",
    "config.yaml",
    "config.yml",
    EXTENSIONS,
    ".mcp.json",
    "mcp.json",
];
const EXTENSIONS: &str = "extensions_config.json";
const MAX_CANDIDATES: usize = 200;

const OURS: &str = "listen local_executor custom_tools models.default database_url";
const BABYCLAW: &str = "tools.enableGenericTools tools.enableBrowserTools tools.shell.mode tools.webSearch \
    tools.shell.allowedCommands ai.providers ai.models channels.telegram.botToken telegram.botToken \
    heartbeat.intervalMinutes heartbeat.activeHours scheduler.timezone skills.entries workspace.root";
const DEERFLOW: &str = "tool_groups sandbox.use subagents config_version skills.container_path skills.path";
const BUMBLEBEE: &str = "personality soma autonomy drives cognition presence ollama inference.provider \
    inference.base_url firecrawl models.deliberate mcp_servers";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Bumblebee,
    BabyClaw,
    DeerFlow,
    #[serde(rename = "deerflow-extensions")]
    DeerFlowExtensions,
    Mcp,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Bumblebee => "Bumblebee",
            Self::BabyClaw => "BabyClaw",
            Self::DeerFlow | Self::DeerFlowExtensions => "DeerFlow",
            Self::Mcp => "MCP servers",
        })
    }
}

pub(crate) struct Found {
    /// The project's folder, free of links.
    pub root: PathBuf,
    /// Whether the user named a folder.
    pub is_folder: bool,
    pub documents: Vec<Document>,
    pub left: Vec<Left>,
}

impl Found {
    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Document> {
        self.documents.iter().filter(move |document| document.kind == kind)
    }

    /// Adds a file that another brings with it, if it is of the kind that is expected.
    fn add_companion(&mut self, file: PathBuf, kind: Kind) -> Result<(), ImportError> {
        if files::is_there(&file) {
            self.documents.extend(open(&file)?.filter(|document| document.kind == kind));
        }
        Ok(())
    }
}

pub(crate) fn find(path: &Path) -> Result<Found, ImportError> {
    let real = path.canonicalize().map_err(|error| unreadable(path, error))?;
    if real.is_dir() {
        return in_folder(real);
    }
    // A link's neighbours are those of the link, as the program that read it would have seen them.
    let whole = std::path::absolute(path).map_err(|error| unreadable(path, error))?;
    let folder = whole.parent().unwrap_or(&whole).canonicalize().map_err(|error| unreadable(path, error))?;
    let document = open(&folder.join(whole.file_name().unwrap_or_default()))?;
    let document = document.ok_or_else(|| ImportError::UnknownFile(path.into()))?;
    let (kind, is_entity) = (document.kind, is_entity(&document));
    let mut found =
        Found { root: project_of(&folder), is_folder: false, documents: vec![document], left: Vec::new() };
    match kind {
        Kind::Bumblebee if is_entity && folder.ends_with("entities") => {
            found.add_companion(folder.with_file_name("default.yaml"), kind)?;
        }
        Kind::DeerFlow => found.add_companion(folder.join(EXTENSIONS), Kind::DeerFlowExtensions)?,
        Kind::DeerFlowExtensions => found.add_companion(folder.join("config.yaml"), Kind::DeerFlow)?,
        _ => {}
    }
    Ok(found)
}

fn project_of(folder: &Path) -> PathBuf {
    let places = ["configs/entities", "configs", "backend", ".cursor", ".vscode"];
    let depth = places.iter().find(|place| folder.ends_with(place)).map_or(0, |it| it.split('/').count());
    folder.ancestors().nth(depth).unwrap_or(folder).into()
}

fn in_folder(root: PathBuf) -> Result<Found, ImportError> {
    let mut candidates = Vec::new();
    for folder in PLACES.map(|place| root.join(place)) {
        candidates.extend(files::list(&folder).map_err(|why| unreadable(&folder, why))?);
    }
    candidates.retain(|file| files::ends_in(file, &["yaml", "yml", "json"]) && !is_template(file));
    let rank = |file: &Path| USUAL.iter().position(|name| file.ends_with(name)).unwrap_or(USUAL.len());
    candidates.sort_by_key(|file| rank(file));
    if candidates.len() > MAX_CANDIDATES {
        let why = format!("it has more than {MAX_CANDIDATES} YAML and JSON files\n  Name the one to import.");
        return Err(unreadable(&root, why));
    }
    let mut found = Found { root, is_folder: true, documents: Vec::new(), left: Vec::new() };
    for file in candidates {
        let is_usual = rank(&file) < USUAL.len() || file.parent().is_some_and(|it| it.ends_with("entities"));
        let document = match open(&file) {
            Err(error) if is_usual => return Err(error),
            Ok(Some(document)) => document,
            _ => continue,
        };
        let is_single = |document: &Document| document.kind != Kind::Mcp && !is_entity(document);
        let rival = found.of(document.kind).find(|other| is_single(other) && is_single(&document));
        match rival.map(|rival| files::name(&rival.file)) {
            Some(rival) => found.left.push(Left {
                from: Origin::of_file(&file),
                reason: format!("{rival} was read instead. Name this file to import it"),
            }),
            None => found.documents.push(document),
        }
    }
    Ok(found)
}

fn is_template(file: &Path) -> bool {
    files::name(file).split(['.', '-', '_']).any(|word| matches!(word, "example" | "sample" | "template"))
}

/// Whether it is one of Bumblebee's entities, and not the defaults that they share.
pub(crate) fn is_entity(document: &Document) -> bool {
    document.kind == Kind::Bumblebee
        && (has(document.root().value, "name personality") || document.folder().ends_with("entities"))
}

fn unreadable(path: &Path, why: impl ToString) -> ImportError {
    ImportError::Unreadable { path: path.into(), why: why.to_string() }
}

fn open(file: &Path) -> Result<Option<Document>, ImportError> {
    let value = parse(file, files::MAX_SETTINGS_BYTES).map_err(|why| unreadable(file, why))?;
    Ok(recognise(file, &value).map(|kind| Document::new(file.into(), kind, value)))
}

/// Reads JSON, with or without comments, or YAML. No error shows a value.
pub(crate) fn parse(file: &Path, limit: u64) -> Result<Value, String> {
    let text = files::read_text(file, limit)?;
    foreign::json(&text).or_else(|json| match longarm_config::read_yaml(&text) {
        // YAML would take JSON that lacks a comma or a quote, and misread it.
        _ if files::ends_in(file, &["json"]) && text.trim_start().starts_with(['{', '/']) => {
            Err(format!("it is not valid JSON: {json}"))
        }
        read => read.map_err(|(line, why)| format!("line {line}: {why}")),
    })
}

fn has(value: &Value, paths: &str) -> bool {
    paths.split_whitespace().any(|path| value.pointer(&format!("/{}", path.replace('.', "/"))).is_some())
}

fn recognise(file: &Path, value: &Value) -> Option<Kind> {
    let any_in = |key: &str, paths: &str| {
        value[key].as_object().is_some_and(|block| block.values().any(|inner| has(inner, paths)))
    };
    let any_item = |key: &str| value[key].as_array().is_some_and(|it| it.iter().any(|it| has(it, "use")));
    let is_extensions = file.ends_with(EXTENSIONS) && has(value, "mcpServers skills");
    Some(if has(value, OURS) {
        return None;
    } else if has(value, BABYCLAW) {
        Kind::BabyClaw
    } else if any_item("tools") || any_item("models") || has(value, DEERFLOW) {
        Kind::DeerFlow
    } else if is_extensions || (value["skills"].is_object() && has(value, "mcpServers")) {
        Kind::DeerFlowExtensions
    } else if has(value, BUMBLEBEE) || any_in("tools", "enabled deny timeout") {
        Kind::Bumblebee
    } else if has(value, "mcpServers") || any_in("servers", "command url") {
        Kind::Mcp
    } else if has(value, "name") && file.parent().is_some_and(|folder| folder.ends_with("entities")) {
        Kind::Bumblebee
    } else {
        return None;
    })
}
