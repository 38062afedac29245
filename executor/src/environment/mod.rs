//! The variables that commands get: a short list of the executor's own, so that no key or token leaks.

#[cfg(unix)]
mod path;
#[cfg(windows)]
mod windows;

use std::{borrow::Cow, collections::BTreeMap};

use longarm_toolspec::processes::is_toolchain_variable;

#[cfg(unix)]
use path::complete;
#[cfg(unix)]
pub use path::find_program;
#[cfg(windows)]
use windows::complete;
#[cfg(windows)]
pub use windows::{find_program, locate_program};

use crate::config::ShellConfig;

pub type Variables = BTreeMap<String, String>;

/// Who and where the user is, and how this machine reaches package registries.
const ORDINARY: &str = "HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ TMPDIR \
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME \
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";

/// Nobody is there to page, edit or answer a prompt.
const UNATTENDED: [(&str, &str); 10] = [
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PYTHONUNBUFFERED", "1"),
];

pub struct Environment {
    base: Variables,
    /// From `shell.env`, which nothing overrides.
    fixed: Variables,
}

impl Environment {
    /// From those of `variables` that commands may see, with the user's programs added to a service's bare `PATH`.
    pub async fn discover(config: &ShellConfig, variables: Variables) -> Self {
        let mut inherited = inherited(config, variables.into_iter());
        if !config.env.keys().any(|name| usual_spelling(name) == "PATH") {
            let path = complete(&inherited).await;
            inherited.insert("PATH".into(), path);
        }
        Self::new(config, inherited)
    }

    fn new(config: &ShellConfig, inherited: Variables) -> Self {
        let mut base: Variables = UNATTENDED.map(|(name, value)| (name.into(), value.into())).into();
        // A service has no locale. Loading only this part of one makes each program start sooner.
        if !inherited.contains_key("LANG") {
            base.insert(
                "LC_CTYPE".into(),
                if cfg!(target_os = "macos") { "UTF-8" } else { "C.UTF-8" }.into(),
            );
        }
        #[cfg(windows)]
        base.extend(windows::FOR_COMMANDS.iter().map(|&(name, value)| (name.into(), value.into())));
        base.extend(std::env::home_dir().map(|home| ("HOME".into(), home.to_string_lossy().into_owned())));
        base.extend(inherited);
        let fixed: Variables =
            config.env.iter().map(|(name, value)| (usual_spelling(name).into(), value.clone())).collect();
        base.extend(fixed.clone());
        Self { base, fixed }
    }

    pub fn variables(&self) -> &Variables {
        &self.base
    }

    pub fn path(&self) -> &str {
        self.base.get("PATH").map_or("", String::as_str)
    }

    /// With the toolchain of the owner's shell in place of the one that was active when the executor started.
    pub fn with_toolchain(&self, shell: &Variables) -> Variables {
        let mut variables = self.base.clone();
        if shell.contains_key("PATH") {
            variables.retain(|name, _| !is_toolchain_variable(name));
        }
        variables.extend(shell.clone().into_iter().filter(|(name, _)| is_toolchain_variable(name)));
        variables.extend(self.fixed.clone());
        variables
    }
}

/// This process's variables, without any that are not UTF-8.
pub fn own_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((usual_spelling(name.to_str()?).into(), value.into_string().ok()?)))
}

/// On Windows `Path` is `PATH`.
pub fn usual_spelling(name: &str) -> Cow<'_, str> {
    if cfg!(windows) { name.to_ascii_uppercase().into() } else { name.into() }
}

/// Those of `variables` that commands may see.
pub fn inherited(config: &ShellConfig, variables: impl Iterator<Item = (String, String)>) -> Variables {
    let is_passed = |(name, value): &(String, String)| {
        let is_ours = name.starts_with("LONGARM_") || longarm_telemetry::is_secret_variable(name);
        let matches = |pattern: &str| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start) && !is_ours,
            None => name == pattern,
        };
        let holds_password = name.to_ascii_lowercase().ends_with("_proxy") && value.contains('@');
        #[cfg(windows)]
        if windows::ORDINARY.split(' ').any(matches) {
            return true;
        }
        config.pass_env.iter().any(|pattern| matches(&usual_spelling(pattern)))
            || is_toolchain_variable(name)
            || ORDINARY.split(' ').any(matches) && !holds_password
    };
    variables.filter(is_passed).collect()
}

pub fn is_variable_name(name: &str) -> bool {
    name.chars().next().is_some_and(|first| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(text: &str) -> Variables {
        text.split(' ').filter_map(|pair| pair.split_once('=')).map(|(k, v)| (k.into(), v.into())).collect()
    }

    #[test]
    fn only_harmless_and_named_variables_are_inherited() {
        let config =
            ShellConfig { pass_env: vec!["SSH_AUTH_SOCK".into(), "LO*".into()], ..Default::default() };
        let kept = "PATH=/bin LC_ALL=C SSH_AUTH_SOCK=/s LOCALE=x http_proxy=http://proxy";
        let dropped =
            "OPENAI_API_KEY=k DATABASE_URL=u LONGARM_TOKEN=t HTTPS_PROXY=http://me:pw@proxy BASH_ENV=/x";
        assert_eq!(inherited(&config, variables(&format!("{kept} {dropped}")).into_iter()), variables(kept));
    }

    #[test]
    fn a_shells_toolchain_replaces_the_executors_and_brings_nothing_else() {
        let config = ShellConfig { env: variables("CC=clang"), ..Default::default() };
        let environment = Environment::new(&config, variables("PATH=/old VIRTUAL_ENV=/old USER=me"));
        let merged = environment.with_toolchain(&variables("PATH=/new CC=gcc LD_PRELOAD=/x USER=you"));
        let seen =
            ["PATH", "VIRTUAL_ENV", "CC", "LD_PRELOAD", "USER"].map(|name| merged.get(name).map(|v| &**v));
        assert_eq!(seen, [Some("/new"), None, Some("clang"), None, Some("me")]);
    }
}
