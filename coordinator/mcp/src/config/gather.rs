//! Brings together the servers of `longarm.yaml` and of JSON files. A mistake costs only the server that has it.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use super::{GrantType, McpConfig, ServerConfig, Transport, foreign, variables::Expander};

const OWN_FILE: &str = "mcp.json";
const MAX_FILE_BYTES: u64 = 32 << 20;

/// What `longarm.yaml` says about MCP servers.
#[derive(Clone, Default)]
pub struct Written {
    pub limits: McpConfig,
    pub servers: BTreeMap<String, ServerConfig>,
    /// An `mcpServers` block, pasted in from elsewhere.
    pub pasted: BTreeMap<String, Value>,
}

impl Written {
    /// The names of the servers that this and the files define. Blocks.
    pub fn names(&self, home: &Path) -> Vec<String> {
        gather(self, home, &mut BTreeMap::new()).0.into_keys().collect()
    }

    /// The JSON files that may define more servers.
    pub fn files(&self, home: &Path) -> Vec<PathBuf> {
        [Path::new(OWN_FILE)]
            .into_iter()
            .chain(self.limits.files.iter().map(|it| &**it))
            .map(|it| home.join(it))
            .collect()
    }
}

/// A server's settings, with its variables read.
#[derive(Clone, PartialEq)]
pub(crate) struct Definition {
    pub config: ServerConfig,
    pub limits: McpConfig,
    /// Why it cannot be used.
    pub mistake: Option<String>,
}

/// The servers by name, and what is wrong with any file. The first to define a name wins. A file that cannot be
/// read keeps the servers that it had in `last_read`. Blocks.
pub(crate) fn gather(
    written: &Written,
    home: &Path,
    last_read: &mut BTreeMap<PathBuf, Map<String, Value>>,
) -> (BTreeMap<String, Definition>, Vec<String>) {
    let (mut found, mut problems) = (BTreeMap::new(), Vec::new());
    let mut add = |name: &String, config: Result<ServerConfig, String>, file: Option<&Path>| {
        let (mut config, mistake) =
            config.map_or_else(|why| (ServerConfig::default(), Some(why)), |it| (it, None));
        let mistake = mistake.or_else(|| complete(&mut config, file).err());
        found.entry(name.clone()).or_insert(Definition { config, limits: written.limits.clone(), mistake });
    };
    written.servers.iter().for_each(|(name, config)| add(name, Ok(config.clone()), None));
    written.pasted.iter().for_each(|(name, given)| add(name, foreign::server(given), None));
    for (index, file) in written.files(home).into_iter().enumerate() {
        match read(&file, index == 0) {
            Ok(servers) => drop(last_read.insert(file.clone(), servers)),
            Err(why) => problems.push(format!("{} cannot be used: {why}", file.display())),
        }
        for (name, given) in last_read.get(&file).into_iter().flatten() {
            add(name, foreign::server(given), Some(&file));
        }
    }
    (found, problems)
}

fn read(file: &Path, is_optional: bool) -> Result<Map<String, Value>, String> {
    let mut bytes = Vec::new();
    match File::open(file).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
        Err(error) if !(is_optional && error.kind() == ErrorKind::NotFound) => Err(error.to_string()),
        _ => foreign::servers(&bytes),
    }
}

fn complete(config: &mut ServerConfig, file: Option<&Path>) -> Result<(), String> {
    let folder = file.and_then(Path::parent).map(|it| it.to_string_lossy().into_owned());
    let lookup =
        |name: &str| std::env::var(name).ok().or(folder.clone().filter(|_| name == "workspaceFolder"));
    Expander { lookup: &lookup, braces: file.is_some() }.apply(config)?;
    if config.executor.is_none() {
        let own_home = std::env::home_dir().filter(|it| it.is_dir()).unwrap_or_else(|| "/".into());
        let place = |text: &str| text.strip_prefix("~/").map_or(text.into(), |rest| own_home.join(rest));
        // A project's file names its servers' scripts relative to itself.
        let base = folder.map_or(own_home.clone(), PathBuf::from);
        let cwd = config.cwd.as_deref().map_or(base.clone(), |cwd| base.join(place(cwd)));
        config.cwd = Some(cwd.to_string_lossy().into_owned());
        config.command = config.command.as_deref().map(|it| place(it).to_string_lossy().into_owned());
    }
    check(config).map_err(Into::into)
}

fn check(config: &ServerConfig) -> Result<(), &'static str> {
    let ServerConfig { command, url, executor, transport, oauth, .. } = config;
    let is_web = |text: &str| url::Url::parse(text).is_ok_and(|it| matches!(it.scheme(), "http" | "https"));
    match (command, url) {
        (None, None) => Err("it has neither a `command` nor a `url`"),
        (Some(_), Some(_)) => Err("it has both a `command` and a `url`\n  Remove one."),
        (Some(_), None) if transport.is_some_and(|it| it != Transport::Stdio) => {
            Err("its `type` needs a `url`")
        }
        (None, Some(_)) if *transport == Some(Transport::Stdio) => Err("its `type` needs a `command`"),
        (None, Some(_)) if executor.is_some() => Err("only a `command` can run on an `executor`"),
        (None, Some(url)) if !is_web(url.expose()) => {
            Err("its `url` does not start with http:// or https://")
        }
        _ => match oauth.grant() {
            GrantType::ClientCredentials if oauth.client_id.is_none() => Err("it lacks `oauth.client_id`"),
            GrantType::RefreshToken if oauth.refresh_token.is_none() => Err("it lacks `oauth.refresh_token`"),
            _ => Ok(()),
        },
    }
}
