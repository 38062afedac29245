//! Judges PowerShell, which is the shell on Windows. This is only text, so it is tested on every system.
//!
//! It is stricter than the judge of bash in two ways. There is no grammar of the whole language here, so
//! whatever is not a plain command asks. And Windows has no sandbox, so a cmdlet that changes files is allowed
//! only on paths in the workspace.

mod dangers;
pub(super) mod names;
mod paths;
#[cfg(test)]
mod properties;
mod read;
#[cfg(test)]
mod tests;
mod writes;

use std::path::Path;

use read::{Command, Form, Word};

use super::{
    Place, Policy,
    lists::Program,
    variables::changes_code_on_windows,
    verdict::{Findings, quoted},
    words::Value,
};

/// How deeply scripts may lie inside one another, and how many bytes all of them may have.
const MAX_DEPTH: usize = 8;
const MAX_READ_BYTES: usize = 4 << 20;
const MAX_DIRECTORIES: usize = 16;

/// A script may set these beside the environment's variables. Others can change what a cmdlet does.
const PREFERENCES: &[&str] = &["erroractionpreference", "progresspreference"];

pub(super) struct Judge<'a> {
    policy: &'a Policy,
    pub findings: Findings,
    workspace: Option<String>,
    home: Option<String>,
    /// A `cd` that fails does not end a script, so it may be in any of these. `None` is one that cannot be known.
    directories: Vec<Option<String>>,
    depth: usize,
    read_bytes: usize,
}

impl<'a> Judge<'a> {
    pub fn new(policy: &'a Policy, place: &Place) -> Self {
        let absolute = |path: &Path| paths::absolute(&path.to_string_lossy());
        Self {
            policy,
            findings: Findings::default(),
            workspace: absolute(place.workspace),
            home: policy.home.as_deref().and_then(absolute),
            directories: vec![absolute(place.directory)],
            depth: 0,
            read_bytes: 0,
        }
    }

    pub fn script(&mut self, text: &str) {
        self.read_bytes += text.len();
        if self.depth == MAX_DEPTH || self.read_bytes > MAX_READ_BYTES {
            return self.findings.ask("the command cannot be read: it is too long, or nested too deeply");
        }
        let script = read::read(text, &variable);
        if let Some(what) = script.doubt {
            self.doubt(&what);
        }
        self.depth += 1;
        script.nested.iter().for_each(|nested| self.script(nested));
        script.commands.iter().for_each(|command| self.command(command));
        self.depth -= 1;
    }

    fn doubt(&mut self, what: &str) {
        self.findings.ask(format!("it has {what}, and only plain PowerShell commands can be judged"));
    }

    fn command(&mut self, command: &Command) {
        command.targets.iter().for_each(|target| self.write_to(target));
        let mut words = &command.words[..];
        while let [first, rest @ ..] = words
            && !command.is_called
        {
            let is_number = |word: &Word| {
                word.value.exact().is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_digit()))
            };
            match (&first.form, rest) {
                (Form::Variable(name), [equals, value @ ..]) if equals.value.text == "=" => {
                    let is_literal = matches!(value, [only] if only.form != Form::Bare || is_number(only));
                    self.assign(name, is_literal);
                    if is_literal {
                        return;
                    }
                    words = value;
                }
                // A value on its own is only printed.
                (Form::Variable(_) | Form::Quoted, []) => return,
                (Form::Variable(_) | Form::Quoted, _) => return self.doubt("an expression"),
                (Form::Bare, [] | [_])
                    if first.value.exact() == Some("exit") && rest.iter().all(is_number) =>
                {
                    return;
                }
                (Form::Bare, _) if names::is_keyword(&first.value.text) || first.value.text == "." => {
                    self.doubt(&quoted(&first.value.text));
                    words = rest;
                }
                (Form::Bare, _) => break,
            }
        }
        // To a cmdlet, `'-Force'` in quotes is the name of a file.
        let takes_paths =
            words.first().is_some_and(|first| writes::changes_files(&names::usual(&first.value.text)));
        let value = |Word { value, form }: &Word| match takes_paths
            && *form == Form::Quoted
            && value.text.starts_with('-')
        {
            true => Value { text: format!("./{}", value.text), known: value.known },
            false => value.clone(),
        };
        self.run(&words.iter().map(value).collect::<Vec<_>>(), command.is_piped_to);
    }

    fn assign(&mut self, name: &str, is_literal: bool) {
        match name.strip_prefix("env:") {
            Some(name) if changes_code_on_windows(name) => {
                self.findings.ask(format!("it sets {}, which changes what code runs", quoted(name)));
            }
            own if is_literal && (own.is_some() || PREFERENCES.contains(&name)) => {}
            _ => self.doubt("an assignment"),
        }
    }

    /// One command, given as its words.
    pub fn run(&mut self, words: &[Value], is_piped_to: bool) {
        let [program, arguments @ ..] = words else { return };
        let name = names::usual(&program.text);
        self.check_denials(&program.text, arguments);
        self.check_writes(&name, arguments, is_piped_to);
        let Some(program) = program.exact() else {
            return self.findings.ask("it runs a program whose name is known only when it runs");
        };
        // PowerShell quotes an argument only if it holds a space, and never as `cmd` would need.
        let is_unsafe =
            |text: &str| text.contains('"') || text.contains(['&', '|', '<', '>']) && !text.contains(' ');
        if names::may_be_batch_file(program) && arguments.iter().any(|argument| is_unsafe(&argument.text)) {
            self.findings
                .ask(format!("{} may be a batch file, which would run part of an argument", quoted(program)));
        }
        if !self.is_allowed(&name, arguments) {
            self.findings.unlisted(program);
        }
    }

    fn is_allowed(&self, name: &str, arguments: &[Value]) -> bool {
        let arguments = compared(name, arguments);
        let listed =
            |program: Program| self.policy.allow.iter().any(|rule| rule.allows(&program, &arguments));
        if !name.contains(['/', ':']) {
            return listed(Program::Name(name));
        }
        self.locate(name).all(|path| {
            path.is_some_and(|path| {
                self.in_workspace(&path).is_some_and(|local| listed(Program::Local(Path::new(local))))
                    || listed(Program::Elsewhere(Path::new(&path)))
            })
        })
    }

    /// Where a path leads from each folder that the script may be in.
    fn locate(&self, path: &str) -> impl Iterator<Item = Option<String>> {
        self.directories.iter().map(move |from| paths::locate(path, from.as_deref(), self.home.as_deref()))
    }

    fn in_workspace<'p>(&self, path: &'p str) -> Option<&'p str> {
        paths::inside(path, self.workspace.as_ref()?)
    }

    fn change_directory(&mut self, to: Option<&str>) {
        let next: Vec<_> = to.map_or_else(|| vec![None], |to| self.locate(to).collect());
        for folder in next {
            let folder = folder.filter(|_| self.directories.len() < MAX_DIRECTORIES);
            if !self.directories.contains(&folder) {
                self.directories.push(folder);
            }
        }
    }
}

/// A cmdlet's arguments have no letter case, and a program's do.
fn compared(name: &str, arguments: &[Value]) -> Vec<Value> {
    let lower = |argument: &Value| Value { text: argument.text.to_lowercase(), known: argument.known };
    if names::is_cmdlet(name) { arguments.iter().map(lower).collect() } else { arguments.to_vec() }
}

/// A typical value of the variables that name well-known folders.
fn variable(name: &str) -> Value {
    match name {
        "home" | "env:home" | "env:userprofile" => Value::roughly("~"),
        "pwd" => Value::roughly("."),
        "env:systemdrive" | "env:homedrive" => Value::roughly("C:"),
        "env:systemroot" | "env:windir" => Value::roughly(r"C:\Windows"),
        "env:programfiles" => Value::roughly(r"C:\Program Files"),
        "null" => Value::roughly(""),
        "true" | "false" => Value::roughly(name),
        _ => Value::UNKNOWN,
    }
}
