//! The `mcpServers` JSON of other programs. Keys that mean nothing here are passed over.

use serde_json::{Map, Value, json};

use super::ServerConfig;

/// Our name for each key, then other programs' names.
const KEYS: &[&[&str]] = &[
    &["command"],
    &["args"],
    &["env", "environment"],
    &["cwd"],
    &["executor"],
    &["url", "serverUrl", "httpUrl"],
    &["headers"],
    &["project"],
    &["enabled"],
    &["only_tools", "includeTools"],
    &["except_tools", "excludeTools", "disabledTools"],
    &["elicitation"],
];
const OAUTH_KEYS: &[&[&str]] = &[
    &["grant_type", "grantType"],
    &["client_id", "clientId"],
    &["client_secret", "clientSecret"],
    &["private_key"],
    &["client_metadata_url"],
    &["refresh_token", "refreshToken"],
    &["token_url", "tokenUrl"],
    &["scope", "scopes"],
    &["audience"],
];
/// Some programs count `timeout` in seconds and others in milliseconds.
const MILLISECONDS_FROM: f64 = 5000.0;

/// The keys under which programs keep their servers.
pub const BLOCKS: [&str; 3] = ["mcpServers", "servers", "mcp_servers"];

/// A server's settings under our names.
pub struct Translated {
    pub ours: Map<String, Value>,
    /// The paths of the given keys that they came from.
    pub used: Vec<Vec<&'static str>>,
}

/// Reads JSON as editors let people write it.
pub fn json(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_slice(&strict(text))
}

/// The servers in a file.
pub(super) fn servers(bytes: &[u8]) -> Result<Map<String, Value>, String> {
    // A byte order mark overrides UTF-8.
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    if is_garbled {
        return Err("it is not UTF-8 text".into());
    }
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    let file = json(&text).map_err(|error| format!("it is not JSON: {error}"))?;
    let servers = BLOCKS.iter().find_map(|key| file[key].as_object());
    servers.cloned().ok_or_else(|| "it has no `mcpServers` object".into())
}

pub(super) fn server(given: &Value) -> Result<ServerConfig, String> {
    serde_json::from_value(translate(given)?.ours.into()).map_err(|error| error.to_string())
}

/// No variable is read. The error shows no value.
pub fn translate(given: &Value) -> Result<Translated, String> {
    if !given.is_object() {
        return Err("its settings are not an object".into());
    }
    let Translated { mut ours, mut used } = pick(given, KEYS);
    for (key, value) in &mut ours {
        match (key.as_str(), value) {
            ("args", Value::Array(items)) => items.iter_mut().for_each(spell_out),
            ("env" | "headers", Value::Object(items)) => {
                items.retain(|_, value| !value.is_null());
                items.values_mut().for_each(spell_out);
            }
            _ => {}
        }
    }
    if let Some(disabled) = given["disabled"].as_bool() {
        ours.extend(disabled.then(|| ("enabled".into(), false.into())));
        used.push(vec!["disabled"]);
    }
    for key in ["type", "transport", "transportType"] {
        match given[key].as_str() {
            Some("sse") => drop(ours.insert("type".into(), "sse".into())),
            // A `command` or a `url` says as much.
            Some("stdio" | "http" | "streamable-http" | "streamable_http" | "streamableHttp") => {}
            _ => continue,
        }
        used.push(vec![key]);
    }
    if let Some(timeout) = given["timeout"].as_f64().filter(|it| *it >= 1.0) {
        let seconds = if timeout >= MILLISECONDS_FROM { timeout / 1000.0 } else { timeout };
        ours.insert("timeout".into(), json!(seconds as u32));
        used.push(vec!["timeout"]);
    }
    let mut oauth = pick(&given["oauth"], OAUTH_KEYS);
    if given["oauth"]["enabled"] != false && !oauth.ours.is_empty() {
        if let Some(Value::Array(scopes)) = oauth.ours.get("scope") {
            let scope = Vec::from_iter(scopes.iter().filter_map(Value::as_str)).join(" ");
            oauth.ours.insert("scope".into(), scope.into());
        }
        ours.insert("oauth".into(), oauth.ours.into());
        used.extend(oauth.used.into_iter().map(|path| [vec!["oauth"], path].concat()));
        used.extend((given["oauth"]["enabled"] == true).then(|| vec!["oauth", "enabled"]));
    }
    // Serde's message would quote the value, which may be a credential.
    let is_wrong = |(key, value): &(&String, &Value)| {
        serde_json::from_value::<ServerConfig>(json!({ *key: value })).is_err()
    };
    match ours.iter().find(is_wrong) {
        Some((key, _)) => {
            Err(format!("its `{key}` has the wrong form\n  docs/configuration.md describes it."))
        }
        None => Ok(Translated { ours, used }),
    }
}

fn pick(given: &Value, keys: &[&[&'static str]]) -> Translated {
    let find = |names: &&[&'static str]| {
        let name = *names.iter().find(|name| !given[**name].is_null() && given[**name] != "")?;
        Some(((names[0].to_owned(), given[name].clone()), vec![name]))
    };
    let (ours, used) = keys.iter().filter_map(find).unzip();
    Translated { ours, used }
}

fn spell_out(value: &mut Value) {
    if value.is_number() || value.is_boolean() {
        *value = value.to_string().into();
    }
}

/// Blanks the comments and trailing commas that editors allow, so lines and columns stay as they were.
fn strict(text: &str) -> Vec<u8> {
    let (mut bytes, mut at, mut comma) = (text.as_bytes().to_vec(), 0, None);
    while at < bytes.len() {
        let past =
            |end: &str| text[at + 2..].find(end).map_or(text.len(), |found| at + 2 + found + end.len());
        let comment_end = match &bytes[at..] {
            [b'/', b'/', ..] => Some(past("\n")),
            [b'/', b'*', ..] => Some(past("*/")),
            _ => None,
        };
        if let Some(end) = comment_end {
            bytes[at..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            at = end;
            continue;
        }
        match (bytes[at], comma.take()) {
            (b',', _) => comma = Some(at),
            (b'}' | b']', Some(trailing)) => bytes[trailing] = b' ',
            (b'"', _) => {
                at += 1;
                while bytes.get(at).is_some_and(|byte| *byte != b'"') {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
            }
            (byte, before) if byte.is_ascii_whitespace() => comma = before,
            _ => {}
        }
        at += 1;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Transport;

    #[test]
    fn other_programs_spellings_are_understood_and_their_own_keys_passed_over() {
        let file = r#"{ // from an editor
            "servers": { "a": { "serverUrl": "https://x/*y*/", "transport": "sse", "disabled": true, "timeout": 60000,
                "alwaysAllow": ["x"], "disabledTools": ["rm",], "env": {"PORT": 80}, /* ours: */ "project": "p",
                "oauth": {"clientId": "me", "scopes": ["r", "w"], "callbackPort": 1}, }, }, }"#;
        let utf16 = [0xfeff].into_iter().chain(file.encode_utf16()).flat_map(u16::to_le_bytes);
        let a = server(&servers(&Vec::from_iter(utf16)).unwrap()["a"]).unwrap();
        assert_eq!((a.url.unwrap().expose(), a.transport), ("https://x/*y*/", Some(Transport::Sse)));
        assert_eq!((a.enabled, a.timeout.unwrap().get(), a.env["PORT"].expose()), (Some(false), 60, "80"));
        assert_eq!((a.except_tools, a.oauth.scope.unwrap()), (vec!["rm".to_owned()], "r w".to_owned()));
    }

    #[test]
    fn a_wrong_value_is_named_and_not_shown() {
        let error = server(&json!({"command": "x", "headers": "hunter2"})).unwrap_err();
        assert!(error.contains("`headers`") && !error.contains("hunter2"), "{error}");
    }

    proptest! {
        #[test]
        fn real_json_is_left_as_it_is(key in r#"[/*",\]\\é ]{0,12}"#, junk in r#"[/*",\]\\é\n]{0,12}"#) {
            let text = json!({ &key: [&key, {}], "": 1 }).to_string();
            prop_assert_eq!(strict(&text), text.as_bytes());
            prop_assert_eq!(strict(&junk).len(), junk.len());
        }
    }
}
