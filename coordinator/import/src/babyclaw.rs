//! BabyClaw's JSON, and its workspace.

use std::path::Path;

use serde_json::{Value, json};

use crate::{
    Kind,
    document::Key,
    find::Found,
    mcp, providers,
    reader::Reader,
    skills,
    values::{self, Block},
    workspace,
};

const MINUTES_A_DAY: u64 = 24 * 60;
const USUAL_BEATS_A_DAY: u64 = 48;

const LEFT: &[(&str, &str)] = &[
    ("version", "it only names the file's format"),
    ("database", workspace::DATABASE),
    ("session", "longarm keeps every message, and compacts a conversation that outgrows the model's window"),
    ("logging", "logging is set by LONGARM_LOG"),
    ("heartbeat.prompt", "the heartbeat has a prompt of its own. Put yours in HEARTBEAT.md"),
    ("tools.browser", "the browser is set under `tools.browser` in an executor's settings"),
    ("ai.providers", "no model that was carried over uses this provider"),
];

pub(crate) fn read(reader: &mut Reader<'_>, found: &Found) {
    let Some(document) = found.of(Kind::BabyClaw).next() else { return };
    let root = document.root();
    root.leave_all(LEFT);
    models(reader, &root.get("ai"));
    reader.bot("telegram", &root.any(&["channels.telegram.botToken", "telegram.botToken"]), values::secret);
    reader.set("timezone", &root.at("scheduler.timezone"), values::prose);
    tools(reader, &root.get("tools"));
    heartbeat(reader, &root.get("heartbeat"));
    mcp::read(reader, &root, document.folder(), false);

    let entries = root.at("skills.entries");
    skills::note_switches(reader, &entries);
    own_folder(reader, &root.at("workspace.root"), document.folder());
    for (entry, required) in skills::cite_switches(reader, &entries) {
        skill_secrets(reader, &entry, required);
    }
}

fn own_folder(reader: &mut Reader<'_>, key: &Key<'_>, beside: &Path) {
    let named = key.text().map(|text| reader.locate(&text, beside));
    let at_home = beside.ends_with(".babyclaw").then(|| beside.with_file_name("babyclaw"));
    let usual = Vec::from_iter([beside.join("workspace"), beside.into()].into_iter().chain(at_home));
    if named.as_ref().is_some_and(|folder| !folder.is_dir()) {
        key.leave("there is no such folder on this machine");
    }
    // A copy of the folder from another machine has its workspace in the usual place.
    let lived_in =
        || usual.iter().find(|folder| workspace::has_persona(folder) || folder.join("AGENTS.md").exists());
    match named.filter(|folder| folder.is_dir()) {
        Some(folder) => {
            workspace::adopt(reader, &folder, Some(key));
            workspace::belongings(reader, &folder);
        }
        None => lived_in().into_iter().for_each(|folder| workspace::adopt(reader, folder, None)),
    }
    usual.iter().for_each(|folder| workspace::belongings(reader, folder));
}

fn models(reader: &mut Reader<'_>, ai: &Key<'_>) {
    let aliases = ai.get("aliases");
    for key in ai.get("models").entries().into_iter().chain(aliases.entries()) {
        let name = match key.name() {
            _ if key.origin().path[1] == "models" && key.name() == "chat" => "default",
            "default" | "reflex" | "embedding" => {
                key.leave("a model of this name has a special use in longarm");
                continue;
            }
            name => name,
        };
        let Some(reference) = key.text() else { continue };
        let reference = aliases.value[&reference].as_str().unwrap_or(&reference);
        match model(&ai.get("providers"), reference) {
            Ok(mut block) => {
                if name == "vision" {
                    block.put("supports_vision", true);
                    reader
                        .warn("Images go to a conversation's own model. `--model vision` chooses that one.");
                }
                block.cite(&key);
                reader.set_block(&["models", name], block);
            }
            Err(why) => key.leave(why),
        }
    }
}

fn model(providers: &Key<'_>, reference: &str) -> Result<Block, &'static str> {
    let (name, id) = reference.split_once(':').ok_or("it is not written PROVIDER:MODEL")?;
    let (provider, mut block) = (providers.get(name), Block::default());
    let url = provider.get("baseUrl");
    providers::place(&mut block, name, &url)?;
    if name == "openai" && !url.is_given() {
        block.put("api", "openai-responses");
    }
    block.take("api_key", &provider.get("apiKey"), values::secret);
    block.put("model", crate::variables::literal(id));
    Ok(block)
}

fn tools(reader: &mut Reader<'_>, tools: &Key<'_>) {
    reader.set("agents.default.minimal", &tools.get("enableGenericTools"), |key| Some(json!(!key.flag()?)));
    reader.switch("browser", &tools.get("enableBrowserTools"));
    let mut brave = Block::default();
    if brave.take("api_key", &tools.at("webSearch.braveApiKey"), values::secret) {
        reader.set_block(&["tools", "web", "brave"], brave);
    }

    let (mode, allowed) = (tools.at("shell.mode"), tools.at("shell.allowedCommands"));
    // The loader takes any case, and `_` for `-`.
    let is_full = mode.text().is_some_and(|mode| mode.to_lowercase().starts_with("full"));
    if let Some(setting) = reader.set("local_executor.shell.mode", &mode, values::prose).filter(|_| is_full) {
        setting.warn("With `full-access`, any command that is not denied runs without approval.");
    }
    match reader.set("local_executor.shell.allow", &allowed, values::texts) {
        Some(setting) => {
            let programs = Vec::from_iter(setting.value.as_array().into_iter().flatten().filter_map(Value::as_str));
            let programs = if programs.is_empty() { "none".into() } else { programs.join(", ") };
            setting.warn(format!("In place of longarm's allowlist, these run without approval: {programs}."));
        }
        None if is_full => {}
        None => reader.warn(
            "An executor's own allowlist applies. By default it also holds programs that BabyClaw's does not, \
             such as cargo, go, make, uv and pytest.",
        ),
    }
}

fn heartbeat(reader: &mut Reader<'_>, heartbeat: &Key<'_>) {
    let (enabled, every) = (heartbeat.get("enabled"), heartbeat.get("intervalMinutes"));
    let is_on = enabled.flag() == Some(true);
    if let Some(setting) = reader.set("heartbeat.enabled", &enabled, values::flag).filter(|_| is_on) {
        setting.warn("The heartbeat is on: the agent goes through HEARTBEAT.md unprompted, with its tools.");
    }
    reader.set("heartbeat.every", &every, values::minutes);
    if let Some(beats) = every.count().map(|it| MINUTES_A_DAY / it).filter(|it| *it > USUAL_BEATS_A_DAY) {
        reader.put(&["heartbeat", "max_per_day"], beats.into(), vec![every.origin()]);
    }
    let (start, end) = (heartbeat.at("activeHours.start"), heartbeat.at("activeHours.end"));
    let (hours, from) = match (start.text(), end.text()) {
        (Some(first), Some(last)) => (format!("{first}-{last}"), vec![start.origin(), end.origin()]),
        // BabyClaw's is then always active, and longarm's default is the daytime.
        _ if is_on => ("00:00-24:00".into(), vec![enabled.origin()]),
        _ => return,
    };
    [start, end].iter().for_each(|key| key.explain("it needs both `start` and `end`"));
    reader.put(&["heartbeat", "active_hours"], crate::variables::literal(&hours).into(), from);
}

/// A skill's key is for the one variable that it requires and is not given.
fn skill_secrets(reader: &mut Reader<'_>, entry: &Key<'_>, mut required: Vec<String>) {
    for variable in entry.get("env").entries() {
        required.retain(|name| name != variable.name());
        reader.secret(variable.name(), &variable);
    }
    let key = entry.get("apiKey");
    match required.as_slice() {
        [name] => reader.secret(name, &key),
        _ => key.leave("the skill does not say which variable takes it. Store it with `longarm secrets set`"),
    }
}
