//! Programs that run other programs. Each takes the verdict of what it runs.

use super::judge::Judge;
use super::options::Options;
use super::words::{Known, Value};

/// A wrapper that is its options, some operands of its own, and then the command.
struct Plain {
    name: &'static str,
    /// The short and long options that take a value.
    letters: &'static str,
    names: &'static [&'static str],
    own_operands: usize,
}

const PLAIN: &[Plain] = &[
    Plain { name: "builtin", letters: "", names: &[], own_operands: 0 },
    Plain { name: "busybox", letters: "", names: &[], own_operands: 0 },
    Plain { name: "command", letters: "", names: &[], own_operands: 0 },
    Plain { name: "exec", letters: "a", names: &[], own_operands: 0 },
    Plain { name: "ionice", letters: "cn", names: &["class", "classdata"], own_operands: 0 },
    Plain { name: "nice", letters: "n", names: &["adjustment"], own_operands: 0 },
    Plain { name: "nohup", letters: "", names: &[], own_operands: 0 },
    Plain { name: "setsid", letters: "", names: &[], own_operands: 0 },
    Plain { name: "stdbuf", letters: "ioe", names: &["input", "output", "error"], own_operands: 0 },
    Plain { name: "taskset", letters: "", names: &[], own_operands: 1 },
    Plain { name: "time", letters: "fo", names: &["format", "output"], own_operands: 0 },
    Plain { name: "timeout", letters: "ks", names: &["kill-after", "signal"], own_operands: 1 },
];

impl Judge<'_> {
    /// Judges what `name` would run. True if that is all it does, so that it needs no entry of its own.
    pub fn look_into(&mut self, name: &str, arguments: &[Value], input: Option<&Value>) -> bool {
        match name {
            "bash" | "sh" | "dash" | "zsh" | "ksh" => {
                self.shell(arguments, input) && !matches!(name, "zsh" | "ksh")
            }
            "env" => self.env(arguments, input),
            "source" | "." => self.source(arguments),
            "command" if Options::read(arguments, "", &[]).has(&["v", "V"]) => true,
            "xargs" => {
                self.xargs(arguments);
                true
            }
            "eval" => {
                self.script_in(&joined(Options::read(arguments, "", &[]).operands));
                true
            }
            "watch" => {
                self.script_in(&joined(Options::read(arguments, "nq", &["interval", "equexit"]).operands));
                true
            }
            "trap" => {
                if let [action, _, ..] = Options::read(arguments, "", &[]).operands
                    && action.text != "-"
                {
                    self.subshell(|judge| judge.script_in(action));
                }
                true
            }
            "flock" => {
                match Options::read(arguments, "wE", &["timeout", "wait", "conflict-exit-code"]).operands {
                    [_, option, script] if ["-c", "--command"].contains(&&*option.text) => {
                        self.script_in(script)
                    }
                    operands => self.run(operands.get(1..).unwrap_or_default()),
                }
                true
            }
            "find" => {
                self.find(arguments);
                false
            }
            "sudo" | "doas" | "pkexec" | "su" => {
                let before = std::mem::replace(&mut self.elevated, true);
                self.elevate(name, arguments, input);
                self.elevated = before;
                false
            }
            _ => PLAIN.iter().find(|plain| plain.name == name).is_some_and(|plain| {
                let operands = Options::read(arguments, plain.letters, plain.names).operands;
                let command = operands.get(plain.own_operands..).unwrap_or_default();
                self.run_with_input(command, input);
                // `timeout $x` could hold the whole command.
                !command.is_empty() || operands.iter().all(|operand| operand.known == Known::Exactly)
            }),
        }
    }

    fn shell(&mut self, arguments: &[Value], input: Option<&Value>) -> bool {
        let options = Options::read(arguments, "oO", &["rcfile", "init-file"]);
        let script = match options.operands.first() {
            first if options.has(&["c"]) => first,
            Some(_) if !options.has(&["s"]) => None,
            _ => input,
        };
        let Some(script) = script else { return false };
        let functions = std::mem::take(&mut self.functions);
        self.subshell(|judge| judge.script_in(script));
        self.functions = functions;
        !options.has(&["rcfile", "init-file"]) && !script.text.starts_with('+')
    }

    fn env(&mut self, arguments: &[Value], input: Option<&Value>) -> bool {
        let options = Options::read(arguments, "uCSa", &["unset", "chdir", "split-string", "argv0"]);
        let is_setting = |word: &&Value| word.text.contains('=') || word.text == "-";
        let (settings, command) =
            options.operands.split_at(options.operands.iter().take_while(is_setting).count());
        settings.iter().filter(|word| word.text != "-").for_each(|setting| self.assign_argument(setting));
        let split = options.value(&["S", "split-string"]);
        self.subshell(|judge| {
            options.value(&["C", "chdir"]).into_iter().for_each(|folder| judge.change_directory(folder));
            match split {
                Some(line) => {
                    judge.script_in(&joined(&[&[Value::exactly("env"), line.clone()], command].concat()))
                }
                None => judge.run_with_input(command, input),
            }
        });
        !command.is_empty() || split.is_some()
    }

    /// Any other file could hold anything.
    fn source(&mut self, arguments: &[Value]) -> bool {
        let activate =
            arguments.first().and_then(Value::exact).filter(|file| file.ends_with("/bin/activate"));
        let Some(file) = activate.filter(|file| self.is_allowed(file, &[])) else { return false };
        self.shell.activated = self.locate(file).and_then(|path| Some(path.parent()?.to_owned()));
        true
    }

    fn xargs(&mut self, arguments: &[Value]) {
        let names = ["arg-file", "delimiter", "max-args", "max-procs", "max-chars", "process-slot-var"];
        let options = Options::read(arguments, "adEILnPs", &names);
        let marker = options.value(&["I", "replace"]).map_or("{}", |marker| &marker.text);
        let mut command = filled_in(options.operands, marker);
        if command.is_empty() {
            command.push(Value::exactly("echo"));
        }
        if !options.has(&["I", "i", "replace"]) {
            command.push(Value::UNKNOWN);
        }
        self.subshell(|judge| judge.run(&command));
    }

    fn find(&mut self, mut rest: &[Value]) {
        let is_action = |word: &Value| ["-exec", "-execdir", "-ok", "-okdir"].contains(&&*word.text);
        while let Some(action) = rest.iter().position(is_action) {
            rest = &rest[action + 1..];
            let ends =
                |at: &usize| rest[*at].text == ";" || rest[*at].text == "+" && rest[at - 1].text == "{}";
            let (command, after) = rest.split_at((1..rest.len()).find(ends).unwrap_or(rest.len()));
            self.subshell(|judge| judge.run(&filled_in(command, "{}")));
            rest = after;
        }
    }

    fn elevate(&mut self, name: &str, arguments: &[Value], input: Option<&Value>) {
        if name == "su" {
            let script = (0..arguments.len()).take(8).find_map(|at| {
                Options::read(&arguments[at..], "cs", &["command"]).value(&["c", "command"]).cloned()
            });
            return script.iter().for_each(|script| self.subshell(|judge| judge.script_in(script)));
        }
        let names = ["user", "group", "chdir", "host", "prompt", "role", "type", "other-user", "close-from"];
        let operands = Options::read(arguments, "ugCDhprtTU", &names).operands;
        let (settings, command) =
            operands.split_at(operands.iter().take_while(|word| word.text.contains('=')).count());
        settings.iter().for_each(|setting| self.assign_argument(setting));
        self.subshell(|judge| judge.run_with_input(command, input));
    }
}

fn joined(words: &[Value]) -> Value {
    let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    Value { text, known: words.iter().map(|word| word.known).max().unwrap_or(Known::Exactly) }
}

/// The command that results when `marker` is replaced by names that are read later.
fn filled_in(command: &[Value], marker: &str) -> Vec<Value> {
    let fill = |(at, word): (usize, &Value)| match word.text.find(marker) {
        Some(found) if found == 0 || at == 0 => Value::UNKNOWN,
        _ => word.clone(),
    };
    command.iter().enumerate().map(fill).collect()
}
