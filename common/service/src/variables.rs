//! `service.env`: the variables of a service, which may be secrets, in its home folder.
//!
//! The service reads the file itself. launchd cannot, and systemd would read it as root wherever it led.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use longarm_toolspec::processes::is_toolchain_variable;

use crate::{Role, ServiceError, error::Context};

pub type Variables = BTreeMap<String, String>;

const FILE: &str = "service.env";
const HEADING: &str =
    "# The variables of this folder's service, one NAME=value a line. Restart it after a change.\n";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// How this machine speaks, keeps time and reaches others.
const SURROUNDINGS: &str = "LANG LANGUAGE LC_* TZ DOCKER_HOST \
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";
/// The manager or the unit sets these, or they end with the shell's session.
const NOT_SAVED: &str =
    "HOME USER LOGNAME SHELL PATH PWD TMPDIR SSH_AUTH_SOCK XDG_RUNTIME_DIR LONGARM_JOIN LONGARM_URL";

/// The variables that a program's settings read, beyond those that name a setting.
#[derive(Default)]
pub struct Wanted(BTreeSet<String>);

impl Wanted {
    pub fn add(&mut self, names: impl IntoIterator<Item = impl Into<String>>) {
        self.0.extend(names.into_iter().map(Into::into));
    }

    /// Adds each `$NAME`, `${NAME}` and `${env:NAME}` in a file, if it can be read.
    pub fn add_named_in(&mut self, file: &Path) {
        let bytes = fs::read(file).unwrap_or_default();
        self.add(references(&encoding_rs::UTF_8.decode(&bytes).0));
    }

    /// Whether a variable changes the program's settings, and should reach it as a service too.
    pub fn is_setting(&self, role: Role, name: &str) -> bool {
        let own = match role {
            Role::Coordinator => "LONGARM_* OTEL_*",
            Role::Executor => "LONGARM_EXECUTOR_* LONGARM_HOME LONGARM_LOG* OTEL_*",
        };
        (self.0.contains(name) || is_among(own, name)) && is_saved(role, name)
    }

    pub(crate) fn includes(&self, role: Role, name: &str) -> bool {
        self.is_setting(role, name)
            || (is_among(SURROUNDINGS, name) || is_personal(name)) && is_saved(role, name)
    }
}

fn references(text: &str) -> impl Iterator<Item = &str> {
    text.split('$').skip(1).filter_map(|rest| {
        let rest = rest.strip_prefix("{env:").or(rest.strip_prefix('{')).unwrap_or(rest);
        rest.split(|letter| !is_name_letter(letter)).next().filter(|name| !name.is_empty())
    })
}

fn is_among(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|it| it.strip_suffix('*').map_or(it == name, |start| name.starts_with(start)))
}

fn is_saved(role: Role, name: &str) -> bool {
    is_name(name) && name != role.home_variable() && !is_among(NOT_SAVED, name)
}

/// Whether a variable leads into this user's own folders, and so is of no use to another account.
pub(crate) fn is_personal(name: &str) -> bool {
    name != "PATH" && is_toolchain_variable(name) || name.starts_with("XDG_") && name.ends_with("_HOME")
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

pub(crate) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(is_name_letter)
}

/// This process's variables, without any that are empty or not UTF-8.
pub fn own() -> Variables {
    let variables = std::env::vars_os().filter(|(_, value)| !value.is_empty());
    variables
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

pub(crate) fn file(home: &Path) -> PathBuf {
    home.join(FILE)
}

/// What is saved in a home folder.
pub(crate) fn load(home: &Path) -> Result<Variables, ServiceError> {
    let (text, mut variables) = (read(home)?, Variables::new());
    for (text, line) in text.lines().zip(1..) {
        variables.extend(parse(text).map_err(|problem| ServiceError::Variables {
            file: file(home),
            line,
            problem,
        })?);
    }
    Ok(variables)
}

/// Saves these, and keeps every other line of the file.
pub(crate) fn save(home: &Path, variables: &Variables) -> Result<(), ServiceError> {
    let text = updated(&read(home)?, variables);
    longarm_config::write_private(&file(home), text.as_bytes()).cannot("write", &file(home))
}

fn read(home: &Path) -> Result<String, ServiceError> {
    let (path, mut bytes) = (file(home), Vec::new());
    match File::open(&path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(HEADING.to_owned()),
        Ok(length) if length as u64 > MAX_FILE_BYTES => Err(ErrorKind::FileTooLarge.into()),
        outcome => {
            outcome.map(|_| encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
        }
    }
    .cannot("read", &path)
}

fn updated(text: &str, variables: &Variables) -> String {
    let is_replaced =
        |line: &&str| parse(line).ok().flatten().is_some_and(|(name, _)| variables.contains_key(&name));
    let kept = text.lines().filter(|line| !is_replaced(line)).map(|line| format!("{line}\n"));
    let added = variables.iter().map(|(name, value)| format!("{name}={}\n", serde_json::json!(value)));
    kept.chain(added).collect()
}

/// Reads a line as `.env` files are read. Nothing is expanded, and double quotes take JSON's escapes.
fn parse(line: &str) -> Result<Option<(String, String)>, &'static str> {
    let line = line.trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    } else if line.contains(char::REPLACEMENT_CHARACTER) {
        return Err("it is not UTF-8 text");
    }
    let assignment = line.strip_prefix("export ").unwrap_or(line).split_once('=');
    let (name, written) = assignment.filter(|(name, _)| is_name(name.trim())).ok_or("it sets no variable")?;
    let (value, rest) = if let Some(quoted) = written.trim_start().strip_prefix('\'') {
        quoted
            .split_once('\'')
            .map(|(value, rest)| (value.to_owned(), rest))
            .ok_or("a quote is not closed")?
    } else if written.trim_start().starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(written).into_iter::<String>();
        let value = strings.next().and_then(Result::ok);
        (value.ok_or("a quote is not closed, or a backslash not doubled")?, &written[strings.byte_offset()..])
    } else {
        let end = [" #", "\t#"].iter().filter_map(|comment| written.find(comment)).min();
        let value = written[..end.unwrap_or(written.len())].trim();
        if value.starts_with(['“', '‘']) {
            return Err("its quotes are typographic ones");
        }
        (value.to_owned(), "")
    };
    if !rest.is_empty() && !rest.trim_start().starts_with('#') {
        return Err("there is text after the closing quote");
    }
    Ok(Some((name.trim().to_owned(), value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_comes_back_as_it_was_saved() {
        let letters: Vec<_> = "a =#'\"\\$`%\n\r\té“".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let value: String = (0..random.usize(..8)).filter_map(|_| random.choice(&letters)).collect();
            let text = updated("KEY=old\n", &[("KEY".into(), value.clone())].into());
            let lines: Vec<_> = text.lines().map(parse).collect();
            assert_eq!(lines, [Ok(Some(("KEY".into(), value)))]);
        }
    }

    #[test]
    fn lines_are_read_as_people_write_them() {
        for line in ["A=b#c d", " A = b#c d \r", "export A='b#c d'", "A=\"b#c d\" # why", "A=b#c d\t# why"] {
            assert_eq!(parse(line), Ok(Some(("A".into(), "b#c d".into()))), "{line}");
        }
        for line in ["A: b", "sk-123", "A='b", "A=\"C:\\dir\"", "A='b' c", "=b", "A=“b”"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }

    #[test]
    fn saving_keeps_comments_and_other_variables() {
        let text = updated("# mine\nA=1\nB=2", &[("A".into(), "3".into())].into());
        assert_eq!(text, "# mine\nB=2\nA=\"3\"\n");
    }

    #[test]
    fn a_service_gets_only_the_variables_that_it_reads() {
        let mut wanted = Wanted::default();
        wanted.add(references("a: ${ONE:-x}\nb: \"${env:TWO}\" $THREE ${HOME} $ 5"));
        for name in ["ONE", "TWO", "THREE", "LONGARM_EXECUTOR_LABELS", "https_proxy", "CARGO_HOME", "OTEL_X"]
        {
            assert!(wanted.includes(Role::Executor, name), "{name}");
        }
        for name in ["HOME", "PATH", "LONGARM_TOKEN", "LONGARM_JOIN", "LONGARM_EXECUTOR_HOME", "AWS_KEY"] {
            assert!(!wanted.includes(Role::Executor, name), "{name}");
        }
        assert!(wanted.includes(Role::Coordinator, "LONGARM_TOKEN"));
        assert!(!wanted.includes(Role::Coordinator, "DATABASE_URL"));
    }
}
