//! DeerFlow's custom agents: those under `subagents`, and those in folders of their own.

use std::path::Path;

use serde_json::Value;

use super::{
    models,
    tools::{custom_name, our_name},
};
use crate::{
    Kind, Origin,
    document::{Document, Key},
    files, find,
    reader::Reader,
    values::{self, Block, plain_name},
    workspace,
};

pub(super) fn of_settings(reader: &mut Reader<'_>, agents: &Key<'_>) {
    for agent in agents.entries() {
        let mut block = Block::default();
        block.take("instructions", &agent.get("system_prompt"), values::prose);
        add(reader, agent.name(), &agent, block);
    }
}

pub(super) fn of_folder(reader: &mut Reader<'_>, folder: &Path, top: &Path) {
    let file = folder.join("config.yaml");
    if !reader.is_within(&file, top) {
        return reader.leave_file(folder, "it has no config.yaml");
    }
    let document = match find::parse(&file, files::MAX_SETTINGS_BYTES) {
        Ok(value) => Document::new(file, Kind::DeerFlow, value),
        Err(why) => return reader.leave_file(&file, &why),
    };
    let (root, soul, mut block) = (document.root(), folder.join("SOUL.md"), Block::default());
    if let Some(instructions) = workspace::instructions(reader, &soul, top) {
        block.put("instructions", instructions);
        block.from.push(Origin::of_file(&soul));
    }
    let name = root.get("name").text().inspect(|_| block.from.push(root.get("name").origin()));
    add(reader, &name.unwrap_or_else(|| files::name(folder)), &root, block);
    reader.leave_file(
        &folder.join("memory.json"),
        "here memory belongs to a user or a project, not to an agent",
    );
    reader.account_for(&document);
}

fn add(reader: &mut Reader<'_>, name: &str, agent: &Key<'_>, mut block: Block) {
    block.take("description", &agent.get("description"), values::prose);
    let model = agent.get("model");
    if model.value == "inherit" {
        block.cite(&model);
    } else if let Some(name) = models::named(reader, &model) {
        block.cite(&model).put("model", name);
    }
    let (tools, groups) = (agent.get("tools"), agent.get("tool_groups"));
    if !tools.value.is_null() || !groups.value.is_null() {
        let granted =
            [grant(reader, &mut block, &tools, "custom_tools"), grant(reader, &mut block, &groups, "groups")];
        block.put("groups", granted.concat());
    }
    let name = plain_name(name);
    for limit in ["skills", "disallowed_tools"].map(|limit| agent.get(limit)) {
        if !limit.value.is_null() {
            reader.warn(format!("The agent {name} is not held to its `{}` here.", limit.name()));
        }
    }
    if name == "default" {
        agent.leave("an agent of this name would be everyone's");
    } else {
        reader.set_block(&["agents", &name], block);
    }
}

/// The names in a list that longarm has. A grant of any other would keep the coordinator from starting.
fn grant(reader: &Reader<'_>, block: &mut Block, list: &Key<'_>, section: &str) -> Vec<Value> {
    let is_set = |name: &String| reader.plan.settings.iter().any(|setting| setting.path == [section, name]);
    let known = |item: Key<'_>| {
        let given = item.text()?;
        let name = match section {
            "groups" => Some(plain_name(&given)).filter(|name| is_set(name) || super::tools::is_ready(name)),
            _ => Some(custom_name(&plain_name(&given)))
                .filter(is_set)
                .or_else(|| our_name(&given).map(Into::into)),
        };
        item.explain("nothing of this name was carried over");
        name.inspect(|_| block.from.push(item.origin())).map(Value::from)
    };
    list.items().into_iter().filter_map(known).collect()
}
