//! The state of one judgement: what the shell would know at this point, and what was found so far.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use super::verdict::Findings;
use super::words::{Known, Value};
use super::{Place, Policy, parse};

/// How deeply scripts, expansions and wrappers may lie inside one another.
const MAX_DEPTH: usize = 24;

/// Each nested script is parsed again, so the bytes of all of them together are bounded too.
const MAX_PARSED_BYTES: usize = 4 << 20;

const MAX_VARIABLES: usize = 256;
const MAX_PATH_BYTES: usize = 4096;

pub(super) struct Judge<'a> {
    pub policy: &'a Policy,
    pub place: &'a Place<'a>,
    pub findings: Findings,
    pub shell: Shell,
    /// Whether this part runs under `sudo` or the like.
    pub elevated: bool,
    /// The function whose body is being judged.
    pub defining: Option<String>,
    /// Functions that are certain to be defined by now.
    pub functions: HashSet<String>,
    variables: HashMap<String, Value>,
    depth: usize,
    parsed_bytes: usize,
    skimming: bool,
}

/// What a subshell changes only for itself.
#[derive(Clone, Default)]
pub(super) struct Shell {
    /// `None` after a `cd` to a folder that cannot be known.
    pub directory: Option<PathBuf>,
    pub previous_directory: Option<PathBuf>,
    /// The `bin` folder of the virtual environment that was activated.
    pub activated: Option<PathBuf>,
}

impl<'a> Judge<'a> {
    pub fn new(policy: &'a Policy, place: &'a Place<'a>) -> Self {
        Self {
            policy,
            place,
            findings: Findings::default(),
            shell: Shell { directory: Some(place.directory.to_owned()), ..Shell::default() },
            elevated: false,
            defining: None,
            functions: HashSet::new(),
            variables: HashMap::new(),
            depth: 0,
            parsed_bytes: 0,
            skimming: false,
        }
    }

    pub fn script(&mut self, script: &str) {
        self.parsed_bytes += script.len();
        if self.parsed_bytes > MAX_PARSED_BYTES {
            return self.unreadable(script, "it is too long");
        }
        self.deeper(|judge| match parse::parse(script) {
            Ok(program) => judge.program(&program, script),
            Err(why) => judge.unreadable(script, &why),
        });
    }

    /// A script in an argument. If part of it is filled in later, that part could be anything.
    pub fn script_in(&mut self, script: &Value) {
        if script.known != Known::Exactly {
            self.findings.ask("it runs a script that is put together only when it runs");
        }
        self.script(&script.text);
    }

    /// bash runs the lines before a syntax error, so the deny list is still applied to a rough split.
    pub fn unreadable(&mut self, script: &str, why: &str) {
        self.findings.ask(format!("the command cannot be read: {why}"));
        if std::mem::replace(&mut self.skimming, true) {
            return;
        }
        let findings = std::mem::take(&mut self.findings);
        for line in script.split(['\n', ';', '&', '|', '(', ')', '`']) {
            let is_keyword = |word: &&str| ["{", "!", "if", "then", "else", "do", "while"].contains(word);
            let words = line.split_whitespace().skip_while(is_keyword);
            let words: Vec<_> = words.map(|word| self.word(&word.replace(['"', '\''], ""))).collect();
            self.run(&words);
        }
        if let Some(denial) = std::mem::replace(&mut self.findings, findings).denial {
            self.findings.deny(denial);
        }
        self.skimming = false;
    }

    pub fn deeper(&mut self, judge: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            return self.findings.ask("the command cannot be read: it is nested too deeply");
        }
        self.depth += 1;
        judge(self);
        self.depth -= 1;
    }

    pub fn subshell(&mut self, judge: impl FnOnce(&mut Self)) {
        let shell = self.shell.clone();
        judge(self);
        self.shell = shell;
    }

    /// Never exact: the script may have changed it in a way that is not followed here.
    pub fn variable(&self, name: &str) -> Value {
        let path =
            |path: Option<&Path>| path.map_or(Value::UNKNOWN, |path| Value::roughly(path.to_string_lossy()));
        match (self.variables.get(name), name) {
            (Some(value), _) => value.clone(),
            (_, "HOME") => path(self.policy.home.as_deref()),
            (_, "PWD") => path(self.shell.directory.as_deref()),
            // A command's temporary folder is as much its own as the workspace is.
            (_, "TMPDIR") => path(Some(&self.place.workspace.join("$TMPDIR"))),
            (_, "$" | "!" | "?" | "#" | "RANDOM") => Value::roughly("0"),
            _ => Value::UNKNOWN,
        }
    }

    /// Branches are not followed, so a variable that is set twice may hold either value.
    pub fn remember(&mut self, name: &str, mut value: Value) {
        value.known = value.known.max(Known::Roughly);
        let is_local = |value: &Value| {
            value.known != Known::Start && !value.text.starts_with('/') && !value.text.contains("..")
        };
        let full = self.variables.len() >= MAX_VARIABLES;
        match self.variables.get_mut(name) {
            Some(old) if *old == value || is_local(old) && is_local(&value) => *old = value,
            Some(old) => *old = Value::UNKNOWN,
            None if full => {}
            None => drop(self.variables.insert(name.to_owned(), value)),
        }
    }

    /// Where a path leads, going by its text alone.
    pub fn locate(&self, path: &str) -> Option<PathBuf> {
        let mut found = if path.starts_with('/') { PathBuf::new() } else { self.shell.directory.clone()? };
        for part in Path::new(path).components() {
            match part {
                Component::ParentDir => drop(found.pop()),
                Component::CurDir => {}
                part => found.push(part),
            }
        }
        (found.as_os_str().len() <= MAX_PATH_BYTES).then_some(found)
    }

    pub fn change_directory(&mut self, to: &Value) {
        let next = match to.known {
            Known::Exactly if to.text == "-" => self.shell.previous_directory.clone(),
            Known::Exactly | Known::Roughly => self.locate(&to.text),
            Known::Start => None,
        };
        self.shell.previous_directory = std::mem::replace(&mut self.shell.directory, next);
    }
}
