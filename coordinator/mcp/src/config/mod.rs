//! The settings of MCP servers.

pub mod foreign;
mod gather;
mod variables;

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf, time::Duration};

pub use gather::Written;
pub(crate) use gather::{Definition, gather};
use longarm_config::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What holds for every MCP server. Times are in seconds.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpConfig {
    /// Other programs' `mcpServers` files to read, beside `mcp.json` in the home folder.
    #[schemars(extend("format" = "path"))]
    pub files: Vec<PathBuf>,
    /// How long a server has to start and list its tools.
    pub start_timeout: NonZeroU32,
    /// How long a turn or a listing waits for a server whose tools are not known yet.
    #[schemars(range(max = 15))]
    pub list_wait: u32,
    /// How long a call may go without an answer or any progress.
    pub timeout: NonZeroU32,
    /// How long a call may take in all.
    pub max_call_time: NonZeroU32,
    /// How long a server's question waits for the user.
    pub question_timeout: NonZeroU32,
    /// A server that is not used for this long is stopped until it is needed.
    pub idle_timeout: NonZeroU32,
    /// The largest message that a server may send, and the most that its tools' descriptions may hold.
    pub max_message_bytes: NonZeroU32,
    /// The most text that is kept of one result.
    pub max_result_bytes: NonZeroU32,
    /// The most tools that one server may offer.
    pub max_tools: NonZeroU32,
}

impl Default for McpConfig {
    fn default() -> Self {
        let positive = |number| NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN);
        Self {
            files: Vec::new(),
            start_timeout: positive(30),
            list_wait: 10,
            timeout: positive(120),
            max_call_time: positive(3600),
            question_timeout: positive(1800),
            idle_timeout: positive(1800),
            max_message_bytes: positive(16 << 20),
            max_result_bytes: positive(1 << 20),
            max_tools: positive(1000),
        }
    }
}

pub(crate) fn seconds(setting: NonZeroU32) -> Duration {
    Duration::from_secs(setting.get().into())
}

/// One MCP server: a `command` to start, or a `url`. `$NAME` reads the coordinator's environment.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    /// The program, which speaks MCP on its standard input and output.
    pub command: Option<String>,
    /// Its arguments. No shell reads them.
    pub args: Vec<String>,
    /// Its variables, beside harmless ones such as `PATH` and `HOME`.
    pub env: BTreeMap<String, Secret>,
    /// The folder to start it in. Absent: your home folder, or the executor's workspace.
    pub cwd: Option<String>,
    /// The executor to start it on, under that one's policy and sandbox. Absent: beside the coordinator, with neither.
    pub executor: Option<String>,
    /// The address of a server that speaks HTTP.
    pub url: Option<Secret>,
    /// Headers for every request to `url`.
    pub headers: BTreeMap<String, Secret>,
    /// The transport. Absent: `stdio` for a command, and whichever of the others a URL answers to.
    #[serde(rename = "type")]
    pub transport: Option<Transport>,
    /// How to get tokens for `url`. Absent: with `longarm mcp login`, if the server asks for any.
    pub oauth: OAuthConfig,
    /// Only conversations in this project, or one below it, get its tools. Absent: all do.
    pub project: Option<String>,
    /// `false` keeps it from being used.
    pub enabled: Option<bool>,
    /// Offer only these of its tools, by the server's names for them.
    pub only_tools: Option<Vec<String>>,
    /// Do not offer these of its tools.
    pub except_tools: Vec<String>,
    /// What to do when it asks for input.
    pub elicitation: Elicitation,
    /// In place of `mcp.timeout`.
    pub timeout: Option<NonZeroU32>,
    /// A note for people.
    pub description: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    /// A program's standard input and output.
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The same as `http`.
    StreamableHttp,
    /// The older HTTP with server-sent events.
    Sse,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Elicitation {
    /// Put the question to the user.
    #[default]
    Ask,
    /// Accept a form whose defaults fill it, and ask about any other.
    Defaults,
    /// Tell the server that it cannot ask.
    Off,
}

/// An OAuth client.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthConfig {
    /// Absent: `refresh_token` if one is given, `client_credentials` with a `token_url` or `private_key`, else a login.
    pub grant_type: Option<GrantType>,
    /// Absent: a login registers a client.
    pub client_id: Option<String>,
    /// The client's secret, if it has one.
    pub client_secret: Option<Secret>,
    /// A PKCS #8 key in PEM (P-256 or RSA) that proves the client, in place of a secret.
    pub private_key: Option<Secret>,
    /// The address of a client metadata document, for servers that take one as the client's id.
    pub client_metadata_url: Option<String>,
    /// A refresh token to begin with. Those that replace it are stored.
    pub refresh_token: Option<Secret>,
    /// Absent: the one that the server's metadata names.
    pub token_url: Option<String>,
    /// Scopes, with spaces between them. Absent: those that the server asks for.
    pub scope: Option<String>,
    /// For providers that want one in the request for a token.
    pub audience: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GrantType {
    /// A person logs in with a browser.
    AuthorizationCode,
    /// The client's own id and secret or key are enough.
    ClientCredentials,
    /// A refresh token from elsewhere.
    RefreshToken,
}

impl OAuthConfig {
    pub(crate) fn grant(&self) -> GrantType {
        self.grant_type.unwrap_or(if self.refresh_token.is_some() {
            GrantType::RefreshToken
        } else if self.token_url.is_some() || self.private_key.is_some() {
            GrantType::ClientCredentials
        } else {
            GrantType::AuthorizationCode
        })
    }
}

/// Parts of the names of variables and headers that hold credentials.
const SECRET_WORDS: [&str; 8] = ["KEY", "TOKEN", "SECRET", "PASSW", "AUTH", "CREDENTIAL", "COOKIE", "_PAT_"];
/// A shorter value is likely an ordinary word.
const MIN_SECRET_BYTES: usize = 8;
/// A shorter path of a URL, such as `/v1/mcp`, holds no key.
const MIN_SECRET_PATH_BYTES: usize = 24;

/// Whether a variable, header or option of this name is likely to hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = format!("_{}_", name.to_uppercase());
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

impl ServerConfig {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// The values that no result or error may show.
    pub(crate) fn credentials(&self) -> Vec<String> {
        let named = self.env.iter().chain(&self.headers).filter(|(name, _)| is_secret_name(name));
        let OAuthConfig { client_secret, private_key, refresh_token, .. } = &self.oauth;
        let own = [client_secret, private_key, refresh_token, &self.url].into_iter().flatten();
        let whole = named.map(|(_, value)| value).chain(own).map(Secret::expose);
        let flagged = self.args.iter().zip(self.args.iter().skip(1)).map(|(flag, value)| (&**flag, &**value));
        let flagged = flagged
            .chain(self.args.iter().filter_map(|arg| arg.split_once('=')))
            .filter(|(flag, value)| flag.starts_with('-') && is_secret_name(flag) && !value.starts_with('-'));
        let addresses = self.env.values().map(Secret::expose).chain(self.args.iter().map(String::as_str));
        // An error page repeats the path or the query, and not the whole URL.
        let mut in_url = Vec::new();
        if let Some(url) = self.url.as_ref().and_then(|it| url::Url::parse(it.expose()).ok()) {
            let keys = url.query_pairs().filter(|(name, _)| is_secret_name(name));
            in_url.extend(keys.map(|(_, value)| value.into_owned()));
            in_url.extend(url.password().map(str::to_owned));
            in_url.extend((url.path().len() >= MIN_SECRET_PATH_BYTES).then(|| url.path().to_owned()));
        }
        whole
            .chain(flagged.map(|(_, value)| value))
            .map(|value| value.strip_prefix("Bearer ").unwrap_or(value).to_owned())
            .chain(addresses.filter_map(|it| Some(url::Url::parse(it).ok()?.password()?.to_owned())))
            .chain(in_url)
            .filter(|value| value.len() >= MIN_SECRET_BYTES)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keys_within_a_url_are_credentials_by_themselves() {
        let url = "https://mcp.example/s/0123456789abcdef0123/mcp?apiKey=in-the-query&profile=ordinary";
        let config = ServerConfig { url: Some(Secret::new(url)), ..ServerConfig::default() };
        assert_eq!(config.credentials(), [url, "in-the-query", "/s/0123456789abcdef0123/mcp"]);
    }
}
