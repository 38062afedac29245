//! What a backup and a restore read from `longarm.yaml`, and what a restore changes in it.

use std::fs;

use anyhow::Result;
use longarm_config::{Source, read_yaml};
use serde_json::{Map, Value};

use crate::{config::Config, server::home::Home};

/// These say where the old database was. A restored coordinator must not go back to it.
const OF_THE_DATABASE: [&str; 2] = ["database_url", "database"];
const LOCAL_EXECUTOR: &str = "local_executor";

/// The settings, or if they cannot be read, at least those of the database. A job that takes backups seldom has
/// the variables that hold a model's key.
pub fn load(home: &Home) -> Result<Config> {
    Config::load(home.path()).or_else(|error| {
        let bytes = fs::read(Source::coordinator(home.path()).file());
        let Some(mut keys) = bytes.ok().and_then(|bytes| parse(&decode(&bytes))) else { return Err(error) };
        // A misspelt `database_url` must not pass for an absent one.
        let known = schemars::schema_for!(Config);
        if keys.keys().any(|key| known.as_value()["properties"].get(key).is_none()) {
            return Err(error);
        }
        keys.retain(|key, value| {
            OF_THE_DATABASE.contains(&&**key) || key == LOCAL_EXECUTOR && *value == "false"
        });
        let folder = tempfile::tempdir()?;
        let file = Source::coordinator(folder.path()).file().to_owned();
        longarm_config::write_private(&file, Value::Object(keys).to_string().as_bytes())?;
        Config::load(folder.path()).map_err(|_| error)
    })
}

/// The file without the old database's settings, and with its comments where its layout allows.
/// `None` if it is not valid YAML.
///
/// With `no_local_executor`, it keeps off the one that comes with an embedded database, which would otherwise
/// become the default for work that used to run elsewhere.
pub fn for_new_home(old: &[u8], no_local_executor: bool) -> Option<Vec<u8>> {
    let text = decode(old);
    let before = parse(&text)?;
    let mut wanted = before.clone();
    wanted.retain(|key, _| !OF_THE_DATABASE.contains(&&**key));
    let switches_off = no_local_executor && wanted.get(LOCAL_EXECUTOR).is_none_or(Value::is_null);
    if switches_off {
        wanted.insert(LOCAL_EXECUTOR.into(), "false".into());
    }
    if wanted == before {
        return Some(old.to_vec());
    }

    let (mut edited, mut removing) = (String::new(), false);
    for line in text.lines() {
        if !line.starts_with([' ', '\t', '#']) && !line.is_empty() {
            removing = line.split_once(':').is_some_and(|(key, _)| OF_THE_DATABASE.contains(&key.trim_end()));
        }
        if !removing || line.is_empty() || line.starts_with('#') {
            edited.extend([line, "\n"]);
        }
    }
    edited.extend(switches_off.then_some("local_executor: false\n"));
    if parse(&edited).as_ref() == Some(&wanted) {
        return Some(edited.into_bytes());
    }
    // JSON keeps its types. Any other layout is written as JSON with every value as text, which reads the same.
    let mut json = serde_json::from_str(&text).unwrap_or(before);
    json.retain(|key, _| wanted.contains_key(key));
    json.extend(switches_off.then(|| (LOCAL_EXECUTOR.to_owned(), false.into())));
    Some(format!("{:#}\n", Value::Object(json)).into_bytes())
}

fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

fn parse(text: &str) -> Option<Map<String, Value>> {
    match read_yaml(text).ok()? {
        Value::Null => Some(Map::new()),
        Value::Object(keys) => Some(keys),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(old: &str, no_local_executor: bool) -> (String, Config) {
        let home = tempfile::tempdir().unwrap();
        let new = for_new_home(old.as_bytes(), no_local_executor).unwrap();
        fs::write(home.path().join("longarm.yaml"), &new).unwrap();
        (String::from_utf8(new).unwrap(), Source::document(&home.path().join("longarm.yaml")).load().unwrap())
    }

    #[test]
    fn only_the_old_database_is_taken_out() {
        let old = "\u{feff}# mine\r\ndatabase_url:\r\n  postgres://old\r\ndatabase:\r\n  pool_size: 3\r\n\r\n# here\r\ntimezone: UTC";
        assert_eq!(moved(old, true).0, "# mine\n\n# here\ntimezone: UTC\nlocal_executor: false\n");
        assert_eq!(moved("timezone:   UTC # as it was", false).0, "timezone:   UTC # as it was");
        assert!(for_new_home(b"database_url: [", false).is_none());
    }

    #[test]
    fn any_layout_loses_it_and_keeps_the_rest() {
        for old in [
            r#"{"database_url": "postgres://old", "fleet": {"start_within": 5}, "local_executor": false}"#,
            "{ database_url: 'postgres://old', fleet: { start_within: 5 }, local_executor: false }",
            "  'database_url': postgres://old\n  fleet:\n    start_within: 5\n...\n",
        ] {
            let (text, config) = moved(old, true);
            assert!(!text.contains("old") && config.local_executor().is_none(), "{text}");
            assert_eq!(config.fleet.start_within, 5);
        }
    }
}
