//! MCP servers, which every source may have.

use std::path::Path;

use longarm_mcp::foreign::{self, Translated};
use serde_json::Value;

use crate::{
    document::Key,
    reader::Reader,
    values::{self, Block},
    variables,
};

const APPROVED: &str = "longarm calls an MCP tool without asking, unless a rule under `approvals` names it";

/// With `starts_here`, programs start in the project's `folder`, as they do for the client that reads the file.
pub(crate) fn read(reader: &mut Reader<'_>, root: &Key<'_>, folder: &Path, starts_here: bool) {
    for server in foreign::BLOCKS.iter().flat_map(|block| root.get(block).entries()) {
        match translate(&server, folder, starts_here) {
            Ok(block) => add(reader, server.name(), block),
            Err(why) => server.leave(why.replace("\n  ", ". ").trim_end_matches('.')),
        }
    }
}

fn add(reader: &mut Reader<'_>, name: &str, block: Block) {
    let warning = match (block.has("command"), block.has("executor")) {
        _ if block.fields.get("enabled") == Some(&false.into()) => None,
        (true, false) => Some(format!(
            "The MCP server {name} runs a program beside the coordinator, outside any sandbox, and the agent \
             may call its tools."
        )),
        _ => Some(format!("The agent may call the tools of the MCP server {name}.")),
    };
    if let Some(setting) = reader.set_block(&["mcp_servers", name], block) {
        setting.warning = warning;
    }
}

fn translate(server: &Key<'_>, folder: &Path, starts_here: bool) -> Result<Block, String> {
    let Translated { ours, used } = foreign::translate(&typed(server)?)?;
    let mut block = Block { fields: ours, from: Vec::new() };
    if block.has("command") == block.has("url") {
        return Err("it needs either a `command` or a `url`".into());
    }
    for path in used {
        block.cite(&server.at(&path.join(".")));
    }
    let is_in_folder = |word: &Value| {
        word.as_str().is_some_and(|it| !it.is_empty() && !it.starts_with('/') && folder.join(it).exists())
    };
    let arguments = block.fields.get("args").and_then(Value::as_array).into_iter().flatten();
    let needs_folder = starts_here || arguments.chain(block.fields.get("command")).any(is_in_folder);
    block.fields.values_mut().try_for_each(|value| respell(value, folder))?;
    if block.has("command") && !block.has("executor") {
        let here = variables::literal(&folder.to_string_lossy());
        match block.fields.get("cwd").and_then(Value::as_str) {
            Some(cwd) if !cwd.starts_with(['/', '~', '$']) => block.put("cwd", format!("{here}/{cwd}")),
            None if needs_folder => block.put("cwd", here),
            _ => {}
        }
    }
    block.take("description", &server.get("description"), values::prose);
    server.leave_all(&[("autoApprove alwaysAllow", APPROVED)]);
    if server.at("oauth.enabled").flag() == Some(false) {
        server.get("oauth").leave("it is switched off");
    }
    Ok(block)
}

/// Gives YAML's switches and numbers their types. A switch that cannot be read might have meant off.
fn typed(server: &Key<'_>) -> Result<Value, String> {
    let mut given = server.value.clone();
    for path in ["enabled", "disabled", "oauth.enabled", "timeout"] {
        let (key, pointer) = (server.at(path), format!("/{}", path.replace('.', "/")));
        let Some(place) = given.pointer_mut(&pointer).filter(|_| key.is_given()) else { continue };
        *place = match path {
            "timeout" => values::number(&key).unwrap_or_default(),
            _ => values::flag(&key).ok_or_else(|| format!("its `{path}` is not true or false"))?,
        };
    }
    Ok(given)
}

fn respell(value: &mut Value, folder: &Path) -> Result<(), &'static str> {
    match value {
        Value::String(text) => *text = variables::for_mcp(text, folder)?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| respell(item, folder))?,
        Value::Object(block) => block.values_mut().try_for_each(|item| respell(item, folder))?,
        _ => {}
    }
    Ok(())
}
