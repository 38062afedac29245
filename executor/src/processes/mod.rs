//! The tools that start or look at processes.

pub mod background;
mod code;
mod git;
mod powershell;
mod quoting;
mod shell;
mod skill;
pub mod system;
mod virtual_paths;

use std::{path::Path, time::Duration};

use longarm_toolspec::{ToolArgs, processes::*, skills::Requirements};

use crate::{runner::Stdin, skills::Shelf};

/// What a tool wants run, before policy has had its say.
pub struct Invocation {
    pub subject: Subject,
    pub program: String,
    pub args: Vec<String>,
    pub stdin: Stdin,
    pub working_directory: Option<String>,
    pub timeout: Option<f64>,
    pub background: bool,
    /// What the machine must have for it.
    pub requires: Requirements,
    /// Added to its environment.
    pub variables: Vec<(String, String)>,
}

/// What policy judges.
pub enum Subject {
    Script(String),
    Words(&'static [&'static str]),
    /// A skill's script: the words that start it, and its `source` if a shell will read that.
    Skill {
        label: String,
        words: Vec<String>,
        source: Option<String>,
    },
}

/// Where a command will run.
pub struct Site<'a> {
    pub workspace: &'a Path,
    /// The `PATH` that it gets.
    pub path: &'a str,
    pub shelf: Option<&'a Shelf>,
}

impl<'a> Site<'a> {
    /// A workspace and no more, which is enough to spell out virtual paths.
    pub fn bare(workspace: &'a Path) -> Self {
        Self { workspace, path: "", shelf: None }
    }
}

impl Invocation {
    fn new(
        subject: Subject,
        program: impl Into<String>,
        args: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self {
            subject,
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            stdin: Stdin::Empty,
            working_directory: None,
            timeout: None,
            background: false,
            requires: Requirements::default(),
            variables: Vec::new(),
        }
    }

    /// What one of the tools that start a command would run. Blocks.
    pub fn of(tool: &str, arguments: &str, site: &Site) -> Result<Self, String> {
        match tool {
            "run_command" => shell::run_command(parse(arguments)?, site),
            "run_background" => shell::run_background(parse(arguments)?, site),
            "execute_python" => Ok(code::python(parse(arguments)?, site)),
            "execute_javascript" => Ok(code::javascript(parse(arguments)?, site)),
            "git_status" => Ok(git::status(parse(arguments)?)),
            "git_diff" => git::diff(parse(arguments)?, site),
            "git_log" => Ok(git::log(parse(arguments)?, site)),
            "git_commit" => git::commit(parse(arguments)?),
            "run_skill_script" => skill::run(parse(arguments)?, site),
            _ => Err(format!("{tool} starts no command")),
        }
    }

    /// One short line that tells this command from others.
    pub fn label(&self) -> String {
        match &self.subject {
            Subject::Words(words) => words.join(" "),
            Subject::Skill { label, .. } => label.clone(),
            Subject::Script(script) => {
                let start: String = script.trim().chars().take_while(|c| *c != '\n').take(120).collect();
                if start.len() < script.trim().len() { start + " ..." } else { start }
            }
        }
    }

    /// Zero is how several other agents say "no timeout".
    pub fn timeout_ms(&self) -> Result<Option<u64>, String> {
        match self.timeout {
            Some(seconds) if seconds < 0.0 => {
                Err("`timeout` is a number of seconds, and cannot be negative.".into())
            }
            Some(seconds) if seconds > 0.0 => Ok(Some(milliseconds(seconds))),
            _ => Ok(None),
        }
    }
}

/// A year is as good as for ever, and cannot overflow a clock.
pub fn milliseconds(seconds: f64) -> u64 {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    (seconds.min(YEAR.as_secs_f64()) * 1000.0).ceil() as u64
}

pub fn parse<A: ToolArgs>(arguments: &str) -> Result<A, String> {
    serde_json::from_str(arguments)
        .map_err(|error| format!("The arguments do not fit {}: {error}", A::SPEC.name))
}

/// The programs of which a tool needs one on the `PATH`.
pub fn needed_programs(tool: &longarm_toolspec::Spec) -> &'static [&'static str] {
    match tool.name {
        name if name == ExecutePython::SPEC.name => code::PYTHON,
        name if name == ExecuteJavascript::SPEC.name => code::NODE,
        _ if tool.family == GitStatus::SPEC.family => &["git"],
        _ => &[],
    }
}

pub use virtual_paths::{in_script as resolve_virtual_paths, prepare as prepare_virtual_folders};
