//! Judges one command, given as its words.

use super::judge::Judge;
use super::lists::{Match, Program, bare_name, file_name};
use super::verdict::quoted;
use super::words::Value;

/// Builtins that only steer the shell. They are grammar rather than programs, so no list holds them.
const STEERING: &[&str] = &[
    "break",
    "continue",
    "declare",
    "dirs",
    "disown",
    "getopts",
    "jobs",
    "let",
    "local",
    "mapfile",
    "popd",
    "pushd",
    "readarray",
    "readonly",
    "return",
    "shift",
    "shopt",
    "type",
    "typeset",
    "umask",
    "unset",
    "wait",
];

impl Judge<'_> {
    /// A command as the shell reads it, where a name may be a function. `input` is its heredoc.
    pub fn call(&mut self, words: &[Value], input: Option<&Value>) {
        let name = words.first().and_then(Value::exact);
        match name {
            Some(name) if self.functions.contains(name) => {}
            Some(_) if name == self.defining.as_deref() => {
                self.findings.ask("it defines a function that calls itself")
            }
            _ => self.run_with_input(words, input),
        }
    }

    /// A command as a wrapper runs it.
    pub fn run(&mut self, words: &[Value]) {
        self.run_with_input(words, None);
    }

    pub fn run_with_input(&mut self, words: &[Value], input: Option<&Value>) {
        let [program, arguments @ ..] = words else { return };
        let name = file_name(&program.text);
        self.check_deny_list(name, arguments);
        self.check_dangers(name, arguments);

        // A wrapper is looked into wherever it is, but trusted only under its usual name.
        let mut only_wraps = false;
        self.deeper(|judge| only_wraps = judge.look_into(name, arguments, input));
        self.follow_builtin(&program.text, arguments);
        let Some(program) = program.exact() else {
            return self.findings.ask("it runs a program whose name is known only when it runs");
        };
        let transparent = only_wraps && bare_name(program).is_some() || STEERING.contains(&program);
        if !transparent && !self.is_allowed(program, arguments) {
            self.findings.unlisted(bare_name(program).unwrap_or(program));
        }
    }

    fn check_deny_list(&mut self, name: &str, arguments: &[Value]) {
        for rule in &self.policy.deny {
            let entry = || quoted(&rule.text);
            match rule.denies(name, arguments) {
                Match::Yes => self.findings.deny(format!("{} is on the deny list (`shell.deny`)", entry())),
                Match::Maybe => self.findings.ask(format!("it may come to {}, which is denied", entry())),
                Match::No => {}
            }
        }
    }

    pub fn is_allowed(&self, program: &str, arguments: &[Value]) -> bool {
        let listed = |program: Program| self.policy.allow.iter().any(|rule| rule.allows(&program, arguments));
        let file = |path: &std::path::Path| {
            path.strip_prefix(self.place.workspace).is_ok_and(|local| listed(Program::Local(local)))
                || listed(Program::Elsewhere(path))
        };
        let Some(name) = bare_name(program) else {
            return self.locate(program).is_some_and(|path| file(&path));
        };
        // The one thing that a verdict asks the disk: which programs an activated environment has.
        let activated = self.shell.activated.as_ref().filter(|_| name == program).map(|bin| bin.join(name));
        listed(Program::Name(name)) || activated.is_some_and(|path| file(&path) && path.is_file())
    }
}
