//! Merges a plan's settings into the text of `longarm.yaml`.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use longarm_config::{ConfigError, read_yaml, write_private};
use longarm_import::{Plan, Reference, Setting};
use serde_json::Value;

use super::{
    report::{Change, Outcome, Report, Sort},
    variable,
};
use crate::{
    config::{Config, edit},
    server::check_early,
};

/// Returns the new text. `elsewhere` names the MCP servers that other files and blocks define.
pub fn merge(old: &str, plan: &Plan, elsewhere: &[String], force: bool, report: &mut Report) -> String {
    let apply_all = |accept: fn(&str) -> Result<()>| {
        let mut text = old.to_owned();
        let outcomes = Vec::from_iter(plan.settings.iter().map(|setting| -> Outcome {
            let (new, change) = apply(&text, setting, elsewhere, force)?;
            if change != Change::Unchanged {
                accept(&new).map_err(|error| {
                    format!("{error:#}").replace("\n  ", ". ").trim_end_matches('.').to_owned()
                })?;
                text = new;
            }
            Ok(change)
        }));
        (text, outcomes)
    };
    // Checking after each setting is slow, and needed only to find those that are wrong.
    let quick = Some(apply_all(|_| Ok(()))).filter(|(text, _)| check(text).is_ok());
    let (new, outcomes) = quick.unwrap_or_else(|| apply_all(check));

    let mut readers = BTreeMap::<_, Vec<_>>::new();
    for (setting, outcome) in plan.settings.iter().zip(outcomes) {
        if matches!(outcome, Ok(Change::Added | Change::Replaced)) {
            setting.warning.iter().for_each(|warning| report.warn(warning));
        }
        for reference in setting.references().into_iter().filter(|_| outcome.is_ok()) {
            readers.entry(reference).or_default().push(setting.name());
        }
        report.record(Sort::Setting, setting.name(), &setting.from, outcome);
    }
    for (Reference { name, is_required }, mut settings) in readers {
        settings.dedup();
        let settings = settings.join(", ");
        let hint =
            plan.dotenv.get(&name).map(|file| format!(" It is in {}.", file.display())).unwrap_or_default();
        if is_required {
            report.warn(format!("longarm now starts only where {name} is set, for {settings}.{hint}"));
        } else if variable(&name).is_none() {
            report.warn(format!("{name} is not set. Set it where longarm starts, for {settings}.{hint}"));
        }
    }
    new
}

fn apply(
    text: &str,
    setting: &Setting,
    elsewhere: &[String],
    force: bool,
) -> Result<(String, Change), String> {
    let (path, name) = (Vec::from_iter(setting.path.iter().map(String::as_str)), setting.name());
    let written = read_yaml(text).map_err(|(line, why)| format!("longarm.yaml, line {line}: {why}"))?;
    let here = path.iter().fold(&written, |block, key| &block[*key]);
    let is_hidden = matches!(path[..], ["mcp_servers", server] if elsewhere.iter().any(|it| it == server));
    let (new, change) = match (here, &setting.value) {
        (Value::Array(known), Value::Array(items)) if setting.joins => {
            let is_new = |item: &&Value| !known.iter().any(|known| holds(known, item));
            match Vec::from_iter(items.iter().filter(is_new).cloned()) {
                more if more.is_empty() => return Ok((String::new(), Change::Unchanged)),
                more => (edit::append(text, &path, more), Change::Added),
            }
        }
        (Value::Null, _) if !is_hidden => (edit::set(text, &path, &setting.value), Change::Added),
        _ if holds(here, &setting.value) => return Ok((String::new(), Change::Unchanged)),
        _ if force => (edit::set(text, &path, &setting.value), Change::Replaced),
        _ => return Err(format!("`{name}` is set to something else here. --force replaces it")),
    };
    let new = new.ok_or_else(|| {
        format!("longarm.yaml's layout keeps `{name}` from being set safely. Set it by hand")
    })?;
    Ok((new, change))
}

/// Whether what is written, whose scalars are all text, says what is wanted. A block may have further keys.
fn holds(written: &Value, wanted: &Value) -> bool {
    match (written, wanted) {
        (Value::Object(written), Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| holds(written.get(key).unwrap_or(&Value::Null), wanted))
        }
        (Value::Array(written), Value::Array(wanted)) => {
            written.len() == wanted.len() && written.iter().zip(wanted).all(|(one, other)| holds(one, other))
        }
        (Value::String(written), Value::Bool(is_on)) => {
            let words = if *is_on { ["true", "yes", "on"] } else { ["false", "no", "off"] };
            words.iter().any(|word| written.eq_ignore_ascii_case(word))
        }
        (Value::String(written), Value::Number(wanted)) if wanted.is_f64() => {
            written.parse().ok() == wanted.as_f64()
        }
        (Value::String(written), Value::Number(wanted)) => *written == wanted.to_string(),
        (Value::String(written), Value::String(wanted)) => {
            written.replace(":-}", "}") == wanted.replace(":-}", "}")
        }
        _ => written == wanted,
    }
}

/// Reads a text as a start would, as far as that needs no database.
pub fn check(text: &str) -> Result<()> {
    let home = tempfile::tempdir()?;
    write_private(&home.path().join("longarm.yaml"), text.as_bytes())?;
    // The place would be a line of the temporary file.
    let config = Config::load(home.path()).map_err(|error| match error.downcast() {
        Ok(ConfigError::Invalid { problem, .. }) => anyhow!(problem),
        Ok(other) => other.into(),
        Err(error) => error,
    })?;
    let known = check_early(&config)?.names();
    match config.agents.values().flat_map(|agent| &agent.model).find(|model| !known.contains(model)) {
        Some(model) => bail!("there is no model {model:?}"),
        None => Ok(()),
    }
}
