//! Decides whether a command may run, must be approved, or is refused.
//!
//! The script is parsed with a bash grammar and every command in it is judged. What cannot be known
//! before it runs is asked about. This guards against accidents: the boundary is the sandbox.
//! On Windows a script is PowerShell, which has a judge of its own.

mod builtins;
mod commands;
mod dangers;
mod judge;
mod lists;
mod options;
mod parse;
mod pieces;
mod powershell;
#[cfg(test)]
mod properties;
mod redirects;
mod script;
#[cfg(test)]
mod tests;
mod variables;
mod verdict;
mod words;
mod wrappers;

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use judge::Judge;
use lists::{DEFAULT_ALLOW, DEFAULT_DENY, Rule};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use variables::changes_code;
use verdict::Findings;
pub use verdict::Verdict;
use words::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// A program that is not on the allowlist needs approval.
    #[default]
    Allowlist,
    /// Everything runs but what is denied.
    FullAccess,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowlist => "allowlist",
            Self::FullAccess => "full-access",
        }
    }
}

/// The owner's `shell` settings.
#[derive(Clone, Copy, Debug)]
pub struct Rules<'a> {
    pub mode: Mode,
    /// Replaces the default allowlist.
    pub allow: Option<&'a [String]>,
    pub also_allow: &'a [String],
    pub deny: &'a [String],
    /// Without approvals, what would be asked about is denied.
    pub approvals: bool,
}

/// Where a command would run. The paths are absolute.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub workspace: &'a Path,
    pub directory: &'a Path,
    /// Other folders that it may write to without asking.
    pub scratch: &'a [PathBuf],
}

/// The language of the scripts that a policy judges.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Dialect {
    Bash,
    PowerShell,
}

impl Dialect {
    fn rule(self, entry: &str) -> Option<Rule> {
        match self {
            Self::Bash => Rule::new(entry),
            Self::PowerShell => powershell::names::rule(entry),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Policy {
    dialect: Dialect,
    mode: Mode,
    allow: Vec<Rule>,
    deny: Vec<Rule>,
    approvals: bool,
    home: Option<PathBuf>,
}

impl Policy {
    pub fn new(rules: Rules) -> Self {
        Self::in_dialect(if cfg!(windows) { Dialect::PowerShell } else { Dialect::Bash }, rules)
    }

    fn in_dialect(dialect: Dialect, rules: Rules) -> Self {
        let (default_allow, default_deny) = match dialect {
            Dialect::Bash => (DEFAULT_ALLOW, DEFAULT_DENY),
            Dialect::PowerShell => (powershell::names::DEFAULT_ALLOW, powershell::names::DEFAULT_DENY),
        };
        let base = match rules.allow {
            Some(entries) => entries.iter().map(String::as_str).collect(),
            None => default_allow.split_whitespace().collect::<Vec<_>>(),
        };
        let allow = base.into_iter().chain(rules.also_allow.iter().map(String::as_str));
        let deny = default_deny.iter().copied().chain(rules.deny.iter().map(String::as_str));
        Self {
            dialect,
            mode: rules.mode,
            allow: allow.filter_map(|entry| dialect.rule(entry)).collect(),
            deny: deny.filter_map(|entry| dialect.rule(entry)).collect(),
            approvals: rules.approvals,
            home: std::env::home_dir(),
        }
    }

    /// What the owner should be told at start.
    pub fn warning(&self) -> Option<&'static str> {
        (self.mode == Mode::FullAccess).then_some(
            "`shell.mode` is full-access: any command that is not on the deny list runs without approval",
        )
    }

    /// The entries of the allow list and of the deny list.
    pub fn lists(&self) -> (Vec<String>, Vec<String>) {
        let entries = |rules: &[Rule]| rules.iter().map(|rule| rule.text.clone()).collect();
        (entries(&self.allow), entries(&self.deny))
    }

    /// Judges a shell script.
    pub fn judge(&self, command: &str, place: &Place) -> Verdict {
        match self.dialect {
            Dialect::Bash => self.as_bash(place, |judge| judge.script(command)),
            Dialect::PowerShell => self.as_powershell(place, |judge| judge.script(command)),
        }
    }

    /// The verdict on a shell script if it is denied outright, whatever else in it would be asked about.
    pub fn denial(&self, script: &str, place: &Place) -> Option<Verdict> {
        let verdict = Self { mode: Mode::FullAccess, ..self.clone() }.judge(script, place);
        matches!(verdict, Verdict::Deny { .. }).then_some(verdict)
    }

    /// This policy with more on its deny list. A coordinator may narrow it, and never widen it.
    pub fn denying(&self, more: &[String]) -> Cow<'_, Self> {
        let mut policy = Cow::Borrowed(self);
        for rule in more.iter().filter_map(|entry| self.dialect.rule(entry)) {
            policy.to_mut().deny.push(rule);
        }
        policy
    }

    /// Judges a program and its arguments, which no shell will read.
    pub fn judge_words(&self, words: &[&str], place: &Place) -> Verdict {
        let words: Vec<_> = words.iter().copied().map(Value::exactly).collect();
        match self.dialect {
            Dialect::Bash => self.as_bash(place, |judge| judge.run(&words)),
            Dialect::PowerShell => self.as_powershell(place, |judge| judge.run(&words, false)),
        }
    }

    fn as_bash(&self, place: &Place, examine: impl FnOnce(&mut Judge)) -> Verdict {
        let mut judge = Judge::new(self, place);
        examine(&mut judge);
        self.decide(judge.findings)
    }

    fn as_powershell(&self, place: &Place, examine: impl FnOnce(&mut powershell::Judge)) -> Verdict {
        let mut judge = powershell::Judge::new(self, place);
        examine(&mut judge);
        self.decide(judge.findings)
    }

    fn decide(&self, findings: Findings) -> Verdict {
        match findings.verdict() {
            Verdict::Ask { .. } if self.mode == Mode::FullAccess => Verdict::Allow,
            Verdict::Ask { reason, .. } if !self.approvals => Verdict::Deny {
                reason: format!("{reason}, and this executor takes no approvals (`shell.approvals`)"),
            },
            verdict => verdict,
        }
    }
}
