//! DeerFlow's `config.yaml` and `extensions_config.json`, and the folder in which it keeps its memory.

mod agents;
mod models;
mod names;
mod tools;

use std::path::Path;

use longarm_mcp::is_secret_name;

use crate::{
    Kind, document::Key, find::Found, mcp, memory, reader::Reader, skills, values, variables, workspace,
};

const LEFT: &[(&str, &str)] = &[
    ("config_version", "it only names the file's format"),
    ("log_level logging", "logging is set by LONGARM_LOG"),
    ("summarization", "longarm compacts a conversation when it nears the model's window"),
    ("memory", "longarm's memory works in another way, and has its own settings"),
    ("checkpointer database", workspace::DATABASE),
    ("sandbox", "each executor has a sandbox of its own. `isolation: container` gives it containers"),
    ("sandbox.mounts", "an executor's `sandbox.writable` opens folders, under their own paths"),
    ("skills.container_path", "a skill is always at /mnt/skills/NAME"),
    ("guardrails", "rules under `approvals`, and each executor's policy, take its place"),
    (
        "channels",
        "longarm has bots for Telegram and Discord, which answer those who are linked by `longarm pair`",
    ),
];

pub(crate) fn read(reader: &mut Reader<'_>, found: &Found) {
    let (config, extensions) = (found.of(Kind::DeerFlow).next(), found.of(Kind::DeerFlowExtensions).next());
    let (project, switches) = (&found.root, extensions.map(|document| document.root().get("skills")));
    switches.iter().for_each(|switches| skills::note_switches(reader, switches));
    if let Some(root) = config.map(|document| document.root()) {
        root.leave_all(LEFT);
        models::read(reader, &root.get("models"));
        tools::read(reader, &root, project);
        limits(reader, &root);
        sandbox(reader, &root.get("sandbox"));
        channels(reader, &root.get("channels"));
        agents::of_settings(reader, &root.at("subagents.custom_agents"));
        files(reader, &root, project);
    }
    for document in config.iter().chain(&extensions) {
        mcp::read(reader, &document.root(), project, false);
    }
    if let Some(switches) = switches {
        workspace::belongings(reader, project);
        skills::cite_switches(reader, &switches);
    }
}

fn limits(reader: &mut Reader<'_>, root: &Key<'_>) {
    reader.switch("subagents", &root.at("subagents.enabled"));
    reader.set("cognition.subagents.timeout", &root.at("subagents.timeout_seconds"), values::count);
    reader.set("cognition.subagents.max_running", &root.at("subagents.max_concurrent"), values::count);
    let budget = root.get("token_budget");
    if budget.get("enabled").flag() != Some(true) {
        budget.leave("it is switched off");
    } else if let Some(cap) = reader.set("caps.turn.tokens", &budget.get("max_tokens"), values::count) {
        cap.from.push(budget.get("enabled").origin());
    }
    let remembers = root.at("memory.enabled");
    reader.set("memory.episodes.enabled", &remembers, values::flag);
    if remembers.flag() == Some(false) {
        reader.warn("Memory was off. longarm writes no summaries, but the agent can search what was said.");
    }
    let model = root.at("memory.model_name");
    if let Some(name) = models::named(reader, &model) {
        reader.put(&["memory", "episodes", "model"], name.into(), vec![model.origin()]);
    }
    if root.at("guardrails.enabled").flag() == Some(true) {
        reader.warn(
            "DeerFlow's guardrails do not apply here. Rules under `approvals` put a person before a call.",
        );
    }
}

fn sandbox(reader: &mut Reader<'_>, sandbox: &Key<'_>) {
    let is_local = sandbox.get("use").text().is_none_or(|class| class.contains("Local"));
    if !is_local || sandbox.get("allow_host_bash").flag() == Some(false) {
        reader.warn(
            "DeerFlow kept commands off this machine. Here they run on it, in the local executor's sandbox, \
             unless you set `local_executor.isolation: container` or `tools.shell.enabled: false`.",
        );
    }
    for key in sandbox.get("environment").entries() {
        let (name, Some(value)) = (key.name(), key.text()) else { continue };
        let setting = match variables::named(&value) {
            Some(own) if own == name => {
                reader.join("local_executor.shell.pass_env", vec![name.into()], vec![key.origin()])
            }
            // `longarm config` prints an executor's `env`.
            _ if is_secret_name(name) || value.contains('@') => {
                reader.secret(name, &key);
                continue;
            }
            _ => {
                let value = variables::required(&value).into();
                reader.put(&["local_executor", "shell", "env", name], value, vec![key.origin()])
            }
        };
        if let Some(setting) = setting {
            setting.warn("Every command now gets the variables of DeerFlow's `sandbox.environment`.");
        }
    }
}

fn channels(reader: &mut Reader<'_>, channels: &Key<'_>) {
    for platform in ["telegram", "discord"] {
        let (bot, enabled) = (channels.get(platform), channels.get(platform).get("enabled"));
        if enabled.flag() != Some(true) {
            bot.leave("it is switched off");
        } else if reader.bot(platform, &bot.get("bot_token"), values::secret) {
            reader.built_in(&enabled, format!("channels.{platform}"));
        }
    }
}

fn files(reader: &mut Reader<'_>, root: &Key<'_>, project: &Path) {
    let (bases, key) = ([project.to_owned(), project.join("backend")], root.at("skills.path"));
    key.explain("there is no such folder on this machine");
    let located = key.text().map(|path| bases.each_ref().map(|base| reader.locate(&path, base)));
    if let Some(top) = located.into_iter().flatten().find_map(|folder| folder.canonicalize().ok()) {
        skills::read(reader, &top, &top);
        reader.built_in(&key, "skills");
    }
    let storage = root.at("memory.storage_path");
    let homes = Vec::from_iter(bases.iter().map(|base| base.join(".deer-flow")));
    let found = storage.text().and_then(|path| {
        homes.iter().chain(&bases).find_map(|base| reader.locate(&path, base).canonicalize().ok())
    });
    if let Some(file) = found {
        // One with the usual name, in a usual place, is read with its folder.
        let is_usual = |base: &std::path::PathBuf| base.join("memory.json") == file;
        if !homes.iter().chain(&bases[..1]).any(is_usual) {
            memory::facts(reader, &file, &file);
        }
        reader.built_in(&storage, "memory");
    }
    for home in homes {
        if reader.is_within(&home, project) {
            own_folder(reader, &home);
        }
    }
}

/// `.deer-flow`, or one user's folder in it.
fn own_folder(reader: &mut Reader<'_>, folder: &Path) {
    let Ok(top) = folder.canonicalize() else { return };
    workspace::belongings(reader, &top);
    memory::user(reader, &top);
    for agent in reader.list(&top.join("agents"), &top) {
        agents::of_folder(reader, &agent, &top);
    }
    reader.leave_file(&top.join("threads"), "conversations and their files are not read");
    match reader.list(&top.join("users"), &top).as_slice() {
        [only] if folder.ends_with(".deer-flow") && !only.is_symlink() => own_folder(reader, only),
        several => several.iter().for_each(|user| {
            reader.leave_file(user, "an import is for one person. Name this folder to take its memory");
        }),
    }
}
