//! The allow and deny lists, and how an entry matches a command.

use std::path::Path;

use super::words::{Known, Value};

pub(super) const DEFAULT_ALLOW: &str = "\
    ls cat head tail wc grep rg find file du df date echo printf env pwd cd true false test [ [[ : set \
    export read exit sleep uname sort uniq cut awk sed tr xargs tee diff which basename dirname realpath \
    mkdir cp mv rm touch chmod git node npm npx pnpm yarn python python3 pip pip3 curl wget jq tar zip \
    unzip cargo rustc go make uv pytest .venv/bin/* venv/bin/* node_modules/.bin/*";

/// The built-in denials that depend on a path or on `sudo` are in `dangers`.
pub(super) const DEFAULT_DENY: &[&str] =
    &["shutdown", "reboot", "poweroff", "halt", "systemctl reboot", "systemctl poweroff", "mkfs*"];

/// A program in one of these is the one that its bare name means.
const SYSTEM_FOLDERS: &[&str] =
    &["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];

/// One entry of a list: a program, and perhaps arguments. `*` stands for any text without a slash.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub text: String,
    pub program: String,
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    No,
    /// It depends on something that is known only when the command runs.
    Maybe,
    Yes,
}

/// How a command names its program.
pub(super) enum Program<'a> {
    Name(&'a str),
    /// A file in the workspace, relative to it.
    Local(&'a Path),
    Elsewhere(&'a Path),
}

impl Rule {
    pub fn new(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let program = words.next()?;
        let program = if program.starts_with('/') { bare_name(program).unwrap_or(program) } else { program };
        Some(Self { text: text.into(), program: program.into(), arguments: words.map(Into::into).collect() })
    }

    /// Allowing is strict: the entry's arguments must be the command's first ones.
    pub fn allows(&self, program: &Program, arguments: &[Value]) -> bool {
        let pattern = self.program.as_str();
        let named = match program {
            Program::Name(name) => glob(pattern, name),
            Program::Elsewhere(path) => pattern.starts_with('/') && glob(pattern, &path.to_string_lossy()),
            // `./gradlew` is at the top of the workspace, and `.venv/bin/*` in any folder of it.
            Program::Local(path) => {
                let path = path.to_string_lossy();
                let mut tails = std::iter::successors(Some(&*path), |tail| Some(tail.split_once('/')?.1));
                match pattern.strip_prefix("./") {
                    Some(top) => glob(top, &path),
                    None => pattern.contains('/') && tails.any(|tail| glob(pattern, tail)),
                }
            }
        };
        let mut given = arguments.iter().map(Value::exact);
        named
            && self
                .arguments
                .iter()
                .all(|wanted| given.next().flatten().is_some_and(|text| glob(wanted, text)))
    }

    /// Denying is generous: the program may be in any folder, and options anywhere.
    pub fn denies(&self, file_name: &str, arguments: &[Value]) -> Match {
        if !glob(self::file_name(&self.program), file_name) {
            return Match::No;
        }
        let (options, operands): (Vec<_>, Vec<_>) =
            self.arguments.iter().partition(|word| word.starts_with('-'));
        let options = options.into_iter().map(|option| has_option(arguments, option));
        options.chain([has_operands(arguments, &operands)]).min().unwrap_or(Match::Yes)
    }
}

fn has_option(arguments: &[Value], option: &str) -> Match {
    let letters =
        |word: &'_ str| word.strip_prefix('-').filter(|rest| !rest.starts_with('-')).map(str::to_owned);
    let matches = |given: &Value| match (letters(option), letters(&given.text)) {
        _ if given.known == Known::Start && option.starts_with(&given.text) => Match::Maybe,
        (Some(wanted), Some(given)) if wanted.chars().all(|letter| given.contains(letter)) => Match::Yes,
        _ if glob(option, given.text.split('=').next().unwrap_or_default()) => Match::Yes,
        _ => Match::No,
    };
    arguments.iter().map(matches).max().unwrap_or(Match::No)
}

/// Whether `wanted` are the first operands. A word after an option may be that option's value, as in
/// `git -C folder push`.
fn has_operands(arguments: &[Value], mut wanted: &[&String]) -> Match {
    let (mut after_option, mut otherwise) = (false, Match::No);
    for given in arguments {
        let [next, rest @ ..] = wanted else { break };
        if given.text.starts_with('-') {
            after_option = !given.text.contains('=');
            continue;
        }
        if given.known == Known::Start && next.starts_with(&given.text) && !after_option {
            otherwise = Match::Maybe;
        }
        if given.known != Known::Start && glob(next, &given.text) {
            wanted = rest;
        } else if !after_option {
            break;
        }
        after_option = false;
    }
    if wanted.is_empty() { Match::Yes } else { otherwise }
}

pub(super) fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// `ls` for `ls` and for `/usr/bin/ls`, but not for `./ls`.
pub(super) fn bare_name(program: &str) -> Option<&str> {
    match program.rsplit_once('/') {
        None => Some(program),
        Some((folder, name)) => SYSTEM_FOLDERS.contains(&folder).then_some(name),
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let Some(text) = text.strip_prefix(head) else { return false };
    let reach = text.find('/').unwrap_or(text.len());
    (0..=reach).any(|skipped| text.get(skipped..).is_some_and(|rest| glob(tail, rest)))
}
