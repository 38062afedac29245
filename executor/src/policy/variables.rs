//! Variables that change which code runs.

use super::judge::Judge;
use super::verdict::quoted;
use super::words::{Known, Value};

const PREFIXES: &[&str] = &["LD_", "DYLD_", "BASH_FUNC_", "GIT_CONFIG"];

const NAMES: &[&str] = &[
    "PATH",
    "BASH_ALIASES",
    "BASH_CMDS",
    "BASH_ENV",
    "BASHOPTS",
    "CDPATH",
    "EXECIGNORE",
    "GCONV_PATH",
    "GIT_EXEC_PATH",
    "PERL5OPT",
    "PROMPT_COMMAND",
    "PS4",
    "PYTHONHOME",
    "PYTHONSTARTUP",
    "RUBYOPT",
    "SHELLOPTS",
    "ZDOTDIR",
];

/// Their value is a command, and is judged as one: `GIT_PAGER=cat` is fine.
const COMMANDS: &[&str] = &[
    "EDITOR",
    "GIT_ASKPASS",
    "GIT_EDITOR",
    "GIT_EXTERNAL_DIFF",
    "GIT_PAGER",
    "GIT_PROXY_COMMAND",
    "GIT_SEQUENCE_EDITOR",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "PAGER",
    "RUSTC_WRAPPER",
    "SSH_ASKPASS",
    "VISUAL",
];

/// Where an interpreter finds modules. It may load the workspace's own code anyway.
const MODULE_PATHS: &[&str] = &["NODE_PATH", "PERL5LIB", "PYTHONPATH", "RUBYLIB"];

const NODE_OPTIONS: &str = "NODE_OPTIONS";

/// Whether some value of this variable would change which code a command runs.
pub fn changes_code(name: &str) -> bool {
    if cfg!(windows) { changes_code_on_windows(name) } else { changes_code_on_unix(name) }
}

/// A name has no letter case there. `LONGARM_SCRIPT_` holds the script itself.
pub(super) fn changes_code_on_windows(name: &str) -> bool {
    const PREFIXES: &[&str] = &["COMPLUS_", "COR_", "CORECLR_", "DOTNET_STARTUP_HOOKS", "LONGARM_SCRIPT_"];
    const NAMES: &[&str] =
        &["COMSPEC", "NODEFAULTCURRENTDIRECTORYINEXEPATH", "PATHEXT", "PSMODULEPATH", "SYSTEMROOT", "WINDIR"];
    let name = name.to_uppercase();
    changes_code_on_unix(&name)
        || NAMES.contains(&&*name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn changes_code_on_unix(name: &str) -> bool {
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || [NAMES, COMMANDS, MODULE_PATHS, &[NODE_OPTIONS]].iter().any(|names| names.contains(&name))
}

impl Judge<'_> {
    pub fn assign(&mut self, name: &str, value: Value) {
        self.subscripts(name);
        self.subscripts(&value.text);
        let name = name.split(['[', '+']).next().unwrap_or(name);
        if COMMANDS.contains(&name) {
            self.subshell(|judge| judge.script_in(&value));
        } else if changes_code(name) && !self.is_harmless(name, &value) {
            self.findings.ask(format!("it sets {}, which changes what code runs", quoted(name)));
        }
        self.remember(name, value);
    }

    /// A `NAME=value` argument, as `export` and `env` take.
    pub fn assign_argument(&mut self, argument: &Value) {
        match argument.text.split_once('=') {
            Some((name, text)) => self.assign(name, Value { text: text.to_owned(), known: argument.known }),
            None => self.assign_unknown(argument),
        }
    }

    /// Sets the variable that `name` names to something that is known only later.
    pub fn assign_unknown(&mut self, name: &Value) {
        if name.known != Known::Exactly && !name.text.contains('[') {
            self.findings.ask("it sets a variable whose name is known only when it runs");
        }
        self.assign(&name.text, Value::UNKNOWN);
    }

    fn is_harmless(&self, name: &str, value: &Value) -> bool {
        if name == NODE_OPTIONS {
            let loads = |option: &str| {
                ["-r", "--import", "--loader", "--experimental-loader", "--require"]
                    .iter()
                    .any(|loader| option.trim_start_matches('"').starts_with(loader))
            };
            return value.exact().is_some_and(|options| !options.split_whitespace().any(loads));
        }
        let inside = |folder| self.locate(folder).is_some_and(|path| path.starts_with(self.place.workspace));
        MODULE_PATHS.contains(&name) && value.known != Known::Start && value.text.split(':').all(inside)
    }
}
