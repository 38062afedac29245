//! Bumblebee's YAML: the harness's defaults, and the entities that override them.

mod models;
mod persona;
mod tools;

use std::path::Path;

use serde_json::Value;

use crate::{
    Kind,
    document::Key,
    find::{Found, is_entity},
    mcp,
    reader::Reader,
    values::{self, Block, plain_name},
    workspace,
};

const SEVERAL: &str = "the folder has several entities, and this is carried over only for the default agent. \
                       Import this file to make it that";
const LEFT: &[(&str, &str)] = &[
    ("soma identity drives", "longarm does not model moods or drives"),
    ("memory", "longarm's memory works in another way, and has its own settings"),
    ("memory.database_url memory.database_path", workspace::DATABASE),
    ("attachments", "longarm keeps attachments in the workspace and in its database"),
    ("logging", "logging is set by LONGARM_LOG"),
    ("deployment tools.execution", "work runs on executors. `longarm executors invite` adds one"),
    ("autonomy", "longarm wakes at a fixed interval, within the limits under `wake`"),
];

/// An entity over the harness's defaults. It has at least one of them.
struct Layers<'a>(Vec<Key<'a>>);

impl<'a> Layers<'a> {
    fn at(&self, path: &str) -> Key<'a> {
        self.any(&[path])
    }

    fn any(&self, paths: &[&str]) -> Key<'a> {
        let keys = self.0.iter().flat_map(|layer| paths.iter().map(move |path| layer.at(path)));
        Key::first(keys).unwrap_or_else(|| self.0[0].at(paths[0]))
    }
}

pub(crate) fn read(reader: &mut Reader<'_>, found: &Found) {
    let (entities, harness): (Vec<_>, Vec<_>) = found.of(Kind::Bumblebee).partition(|it| is_entity(it));
    let harness = Vec::from_iter(harness.iter().map(|document| document.root()));
    let entities = Vec::from_iter(entities.iter().map(|document| document.root()));
    let over_harness = |entity: &Key<'_>| entities.len() == 1 && entity.is_given();
    let layers = Layers(entities.iter().filter(|it| over_harness(it)).chain(&harness).cloned().collect());
    if !layers.0.is_empty() {
        default_agent(reader, &layers, &found.root);
    }
    for entity in entities.iter().filter(|it| !over_harness(it)) {
        named_agent(reader, entity, &harness, &found.root);
    }
}

fn default_agent(reader: &mut Reader<'_>, layers: &Layers<'_>, project: &Path) {
    models::read(reader, layers);
    let rounds = layers.0.iter().map(|layer| layer.at("cognition.tool_continuation_rounds"));
    // In an entity, 0 stands for the harness's number.
    if let Some(rounds) = Key::first(rounds.filter(|key| key.count().is_some())) {
        reader.set("cognition.tool_continuation_rounds", &rounds, values::count);
    }
    reader.set("presence.tool_activity", &layers.at("presence.tool_activity"), values::flag);
    tools::read(reader, layers);
    reader.switch("automations", &layers.at("automations.enabled"));
    reader.set("schedules.max_active", &layers.at("automations.max_automations"), values::count);
    reader.set("schedules.max_failures", &layers.at("automations.max_failures"), values::count);
    wake(reader, layers);
    layers.at("presence.platforms").items().iter().for_each(|item| platform(reader, item));
    if let Some((instructions, from)) = persona::instructions(&layers.0[0]) {
        reader.put(&["agents", "default", "instructions"], instructions.into(), from);
    }
    for layer in &layers.0 {
        mcp::read(reader, layer, project, false);
        layer.leave_all(LEFT);
    }
    files(reader, layers, project);
}

/// Each entity has bots and memory of its own, and a home has one set, so only its character is carried over.
fn named_agent(reader: &mut Reader<'_>, entity: &Key<'_>, harness: &[Key<'_>], project: &Path) {
    let name = plain_name(&crate::files::stem(&entity.origin().file));
    let mut agent = Block::default();
    if let Some((instructions, from)) = persona::instructions(entity) {
        agent.put("instructions", instructions);
        agent.from.extend(from);
    }
    let layers = Layers([std::slice::from_ref(entity), harness].concat());
    if entity.at("cognition.deliberate_model").is_given()
        && let Some(model) = models::deliberate(&layers)
        && reader.set_block(&["models", &format!("entity-{name}")], model).is_some()
    {
        agent.put("model", format!("entity-{name}"));
    }
    let unusual = tools::of_agent(reader, &mut agent, &entity.get("tools"));
    let setting = reader.set_block(&["agents", &name], agent);
    if let Some(setting) = setting.filter(|_| !unusual.is_empty()) {
        setting.warn(format!("The agent {name} has tools that are off by default: {}.", unusual.join(", ")));
    }
    mcp::read(reader, entity, project, false);
    entity.leave_all(LEFT);
    entity.leave(SEVERAL);
    reader.warn(
        "Each entity became a named agent, for `--agent`. All agents share the MCP servers. The entities' bots, \
         skills and memory were not read: import one entity's file to bring those.",
    );
}

fn wake(reader: &mut Reader<'_>, layers: &Layers<'_>) {
    let at = |name: &str| layers.at(&format!("autonomy.{name}"));
    let (enabled, is_on) = (at("enabled"), at("enabled").flag() == Some(true));
    if is_on && at("allow_tool_calls_on_wake").flag() == Some(false) {
        enabled.leave("a wake session of longarm has tools, unless `wake.agent` names an agent with none");
    } else if let Some(setting) = reader.set("wake.enabled", &enabled, values::flag).filter(|_| is_on) {
        setting.warn("Wake sessions are on: the agent works unprompted, with its tools, and spends tokens.");
    }
    reader.set("wake.every", &at("base_wake_interval_max"), values::minutes);
    reader.set("wake.min_gap", &at("min_cycle_gap_seconds"), values::whole);
    for (ours, theirs) in [
        ("wake.max_per_hour", "max_cycles_per_hour"),
        ("wake.max_messages", "messages_per_cycle"),
        ("wake.max_rounds", "wake_session_max_rounds"),
        ("wake.timeout", "wake_session_wall_seconds"),
    ] {
        reader.set(ours, &at(theirs), values::count);
    }
}

fn platform(reader: &mut Reader<'_>, item: &Key<'_>) {
    let kind = item.get("type");
    let name = match kind.text().as_deref() {
        Some("cli") => return reader.built_in(&kind, "longarm chat"),
        Some(name @ ("telegram" | "discord")) => name.to_owned(),
        _ => return item.leave("longarm has bots for Telegram and Discord only"),
    };
    let has_token = reader.bot(&name, &item.get("token"), values::secret)
        || reader.bot(&name, &item.get("token_env"), values::secret_in);
    if !has_token {
        return item.leave("it names no token");
    }
    reader.built_in(&kind, format!("channels.{name}"));
    let operators = item.get("operator_user_ids");
    let ids = operators.texts().filter(|ids| !ids.is_empty());
    match ids
        .map(|ids| ids.iter().map(|id| id.parse::<u64>().map(Value::from)).collect::<Result<Vec<_>, _>>())
    {
        Some(Ok(ids)) => {
            if let Some(setting) =
                reader.join(&format!("channels.{name}.owners"), ids, vec![operators.origin()])
            {
                setting.warn(format!(
                    "The {name} users {} are owners, and can approve any call.",
                    setting.value
                ));
            }
        }
        Some(Err(_)) => operators.leave("it is not a list of users' numbers"),
        None => {}
    }
    item.leave_all(&[
        (
            "allowed_user_ids",
            "give each person a user with `longarm users add`, and link it with `longarm pair`",
        ),
        ("channels", "the bot answers wherever a linked person mentions it"),
    ]);
}

/// An entity's knowledge, journal and skills are in its workspace, or beside its database.
fn files(reader: &mut Reader<'_>, layers: &Layers<'_>, project: &Path) {
    let key = layers.at("tools.execution.workspace_dir");
    if let Some(folder) = key.text().map(|text| reader.locate(&text, project)) {
        workspace::adopt(reader, &folder, Some(&key));
        workspace::belongings(reader, &folder);
    }
    let entity = &layers.0[0];
    let beside = entity.origin().file.with_extension("");
    let name = entity.get("name").text().unwrap_or_else(|| crate::files::name(&beside));
    if name.contains(['/', '\\']) || name.starts_with('.') {
        return;
    }
    let database = layers.at("memory.database_path").text();
    let own = database.as_deref().and_then(|path| Some(path.rsplit_once('/')?.0));
    let usual = [
        "entities/{entity_name}",
        ".bumblebee/entities/{entity_name}",
        "~/.bumblebee/entities/{entity_name}",
    ];
    for place in own.into_iter().chain(usual) {
        for name in [name.clone(), name.to_lowercase()] {
            let folder = reader.locate(&place.replace("{entity_name}", &name), project);
            workspace::belongings(reader, &folder);
        }
    }
    workspace::belongings(reader, &beside);
}
