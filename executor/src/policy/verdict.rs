//! What the policy says about a command.

use std::fmt;

/// More would only make the question harder to read.
const MAX_REASONS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    Ask {
        reason: String,
        /// The programs that are not on the allowlist.
        programs: Vec<String>,
        /// Whether allowing `programs` would be enough.
        only_programs: bool,
    },
    Deny {
        reason: String,
    },
}

impl Verdict {
    /// An approval turns *ask* into *allow*, and changes nothing else.
    pub fn approved(self, approved: bool) -> Self {
        match self {
            Self::Ask { .. } if approved => Self::Allow,
            other => other,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allow => write!(out, "allow\nthe policy allows every command in it"),
            Self::Ask { reason, .. } => write!(out, "ask\n{reason}"),
            Self::Deny { reason } => write!(out, "deny\n{reason}"),
        }
    }
}

/// What was found in a script so far.
#[derive(Default)]
pub(super) struct Findings {
    programs: Vec<String>,
    doubts: Vec<String>,
    pub denial: Option<String>,
}

impl Findings {
    pub fn unlisted(&mut self, program: &str) {
        if self.programs.iter().any(|known| known == program) {
            return;
        }
        if self.programs.len() < MAX_REASONS {
            self.programs.push(program.to_owned());
        } else {
            self.ask("it runs yet more programs that are not on the allowlist");
        }
    }

    pub fn ask(&mut self, reason: impl Into<String>) {
        let reason = reason.into();
        if self.doubts.len() < MAX_REASONS && !self.doubts.contains(&reason) {
            self.doubts.push(reason);
        }
    }

    pub fn deny(&mut self, reason: impl Into<String>) {
        self.denial.get_or_insert_with(|| reason.into());
    }

    pub fn verdict(self) -> Verdict {
        if let Some(reason) = self.denial {
            return Verdict::Deny { reason };
        }
        let names: Vec<_> = self.programs.iter().map(|program| quoted(program)).collect();
        let verb = if names.len() == 1 { "is" } else { "are" };
        let unlisted = (!names.is_empty())
            .then(|| format!("{} {verb} not on the allowlist (`shell.also_allow`)", names.join(", ")));
        let only_programs = self.doubts.is_empty();
        let reasons: Vec<_> = unlisted.into_iter().chain(self.doubts).collect();
        if reasons.is_empty() {
            return Verdict::Allow;
        }
        Verdict::Ask { reason: reasons.join("; "), programs: self.programs, only_programs }
    }
}

/// A piece of the command, short and harmless enough to show to whoever is asked.
pub(super) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(80).map(|c| if c.is_control() { '?' } else { c }).collect();
    let cut = if text.chars().nth(80).is_some() { "..." } else { "" };
    format!("`{shown}{cut}`")
}
