//! Bumblebee's `tools` and `firecrawl` blocks.

use serde_json::{Value, json};

use super::Layers;
use crate::{
    document::Key,
    reader::{Reader, is_off_by_default},
    values::{self, Block},
    variables::{self, literal},
};

/// Bumblebee's keys. Where longarm's family has another name, that follows a colon.
const FAMILIES: &str = "shell code journal voice messaging automations reminders browser remote_session imagegen \
    iot observation social rag weather news system pdf reddit wikipedia youtube session_todos:todo \
    delegation:subagents";
/// Switches for one tool of a family.
const SINGLE_TOOLS: [(&str, &str); 4] = [
    ("memory_search", "search_past_conversations"),
    ("patch", "apply_patch"),
    ("clarify", "ask_user"),
    ("code_task", "code_task_session"),
];

fn families() -> impl Iterator<Item = (&'static str, &'static str)> {
    FAMILIES.split_whitespace().map(|name| name.split_once(':').unwrap_or((name, name)))
}

pub(super) fn read(reader: &mut Reader<'_>, layers: &Layers<'_>) {
    let at = |path: &str| layers.at(&format!("tools.{path}"));
    families().for_each(|(theirs, ours)| reader.switch(ours, &at(&format!("{theirs}.enabled"))));
    for (theirs, tool) in SINGLE_TOOLS {
        let key = at(&format!("{theirs}.enabled"));
        match key.flag() {
            Some(true) => reader.built_in(&key, tool),
            Some(false) => {
                key.leave("longarm switches whole families. An agent's `groups` can leave one tool out");
                reader.warn(format!("`{tool}` was off, and is on here."));
            }
            None => {}
        }
    }
    let deny = at("shell.deny");
    if let Some(entries) = denials(reader, &deny) {
        reader.join("tools.shell.deny", entries, vec![deny.origin()]);
    }
    reader.set("tools.shell.timeout", &at("shell.timeout"), values::count);
    if at("shell.enabled").flag() != Some(false) {
        reader.warn(
            "Bumblebee ran any command that was not denied. Here one that is not on the executor's allowlist \
             asks first, unless that executor has `shell.mode: full-access`.",
        );
    }
    if at("execution.base_url").is_given() || at("execution.require_railway").flag() == Some(true) {
        reader.warn(
            "Bumblebee kept commands off this machine. Here they run on the local executor until you set \
             `default_executor` or `local_executor: false`.",
        );
    }
    at("code.timeout").leave("`tools.shell.timeout` covers scripts too");
    reader.set("tools.voice.edge.voice", &at("voice.voice_id"), values::prose);
    images(reader, layers);
    firecrawl(reader, layers);
}

/// An entity's overrides, for a named agent. Returns the families that it switches on though they are off by
/// default.
pub(super) fn of_agent(reader: &mut Reader<'_>, agent: &mut Block, tools: &Key<'_>) -> Vec<&'static str> {
    let mut unusual = Vec::new();
    for (theirs, ours) in families() {
        let (key, mut family) = (tools.get(theirs), Block::default());
        let enabled = key.get("enabled");
        let path = ["tools", ours, "enabled"];
        let is_off_for_all = reader.plan.settings.iter().any(|it| it.path == path && it.value == false);
        if is_off_for_all && enabled.flag() == Some(true) {
            enabled.leave("an agent cannot switch on a family that is off for all");
        } else if family.take("enabled", &enabled, values::flag) && enabled.flag() == Some(true) {
            unusual.extend(is_off_by_default(ours).then_some(ours));
        }
        if ours == "shell" {
            if let Some(entries) = denials(reader, &key.get("deny")) {
                family.cite(&key.get("deny")).put("deny", entries);
            }
            family.take("timeout", &key.get("timeout"), values::count);
        }
        if !family.fields.is_empty() {
            agent.put(&format!("tools.{ours}"), family.fields);
            agent.from.extend(family.from);
        }
    }
    unusual
}

/// Bumblebee looks for each entry as text. One that ends inside a word, as `dd if=` does, would match no
/// command here, so it loses that word and denies more.
fn denials(reader: &mut Reader<'_>, key: &Key<'_>) -> Option<Vec<Value>> {
    let entries = key.texts().filter(|_| key.is_given())?;
    reader.warn(
        "Bumblebee refused any command that had a `deny` entry anywhere in its text. longarm matches programs \
         and whole arguments, so `rm -rf /` does not cover `rm -rf /tmp/x`. `longarm-executor check` shows how \
         an executor judges a command.",
    );
    let whole_words = |entry: &String| match entry.rsplit_once(' ') {
        Some((start, _)) if entry.ends_with('=') => literal(start),
        _ => literal(entry),
    };
    Some(entries.iter().filter(|entry| !entry.is_empty()).map(|entry| whole_words(entry).into()).collect())
}

fn images(reader: &mut Reader<'_>, layers: &Layers<'_>) {
    reader.set("tools.imagegen.provider", &layers.at("tools.imagegen.backend"), |key| {
        let provider = match key.text()?.as_str() {
            "fal" => Some(json!("fal")),
            "local" => Some(json!("sd_webui")),
            _ => None,
        };
        key.explain("it is neither `fal` nor `local`");
        provider
    });
    let (mut fal, mut local) = (Block::default(), Block::default());
    if fal.take("api_key", &layers.at("tools.imagegen.fal_api_key_env"), values::secret_in) {
        reader.set_block(&["tools", "imagegen", "fal"], fal);
    }
    if local.take("base_url", &layers.at("tools.imagegen.local_url"), |key| root_of(key, "/sdapi/v1/txt2img"))
    {
        reader.set_block(&["tools", "imagegen", "sd_webui"], local);
    }
}

fn root_of(key: &Key<'_>, route: &str) -> Option<Value> {
    Some(variables::required(&key.text()?).trim_end_matches('/').trim_end_matches(route).into())
}

/// Bumblebee uses Firecrawl only when it has the key, and longarm would try it without.
fn firecrawl(reader: &mut Reader<'_>, layers: &Layers<'_>) {
    let (variable, mut block) = (layers.at("firecrawl.api_key_env"), Block::default());
    block.take("api_key", &variable, values::secret_in);
    block.take("base_url", &layers.at("firecrawl.base_url"), |key| root_of(key, "/v1"));
    if !block.fields.is_empty() {
        reader.set_block(&["tools", "web", "firecrawl"], block);
    }
    let variable = variable.text().unwrap_or_else(|| "FIRECRAWL_API_KEY".into());
    let has_key = (reader.destination.variable)(&variable).is_some();
    for (theirs, ours, otherwise) in [
        ("firecrawl.prefer_for_search", "search", "duckduckgo"),
        ("firecrawl.prefer_for_fetch", "fetch", "direct"),
    ] {
        let key = layers.at(theirs);
        let order = match key.flag() {
            Some(true) if has_key => json!(["firecrawl", otherwise]),
            Some(false) => json!([otherwise]),
            _ => {
                key.explain("Firecrawl's key is not set here. Set its variable, and import again");
                continue;
            }
        };
        reader.put(&["tools", "web", ours], order, vec![key.origin()]);
    }
}
