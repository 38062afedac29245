//! Works out as much of a word as can be known before it runs, and judges the commands inside it.

use super::judge::Judge;
use super::pieces::{Piece, Quotes, pieces};
use super::verdict::quoted;

const MAX_ALTERNATIVES: usize = 64;

/// Variables grow by doubling, so only this much of one is followed.
const MAX_FOLLOWED_BYTES: usize = 1024;

/// Stands in for a part of a file's name.
const ANY_NAME: &str = "_";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Known {
    Exactly,
    /// The text is typical of the value: a pattern, or what a variable was set to.
    Roughly,
    /// The text is only how the value starts, and may be empty.
    Start,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Value {
    pub text: String,
    pub known: Known,
}

impl Value {
    pub const UNKNOWN: Self = Self { text: String::new(), known: Known::Start };

    pub fn exactly(text: impl Into<String>) -> Self {
        Self { text: text.into(), known: Known::Exactly }
    }

    pub fn roughly(text: impl Into<String>) -> Self {
        Self { text: text.into(), known: Known::Roughly }
    }

    pub fn exact(&self) -> Option<&str> {
        (self.known == Known::Exactly).then_some(&self.text)
    }

    /// The part after `prefix`.
    pub fn after(&self, prefix: &str) -> Option<Self> {
        Some(Self { text: self.text.strip_prefix(prefix)?.to_owned(), known: self.known })
    }

    pub fn push(&mut self, next: &Self) {
        if self.known != Known::Start {
            self.text.push_str(&next.text);
            self.known = self.known.max(next.known);
        }
    }
}

impl Judge<'_> {
    /// The words that `raw` becomes: `{a,b}` makes two.
    pub fn words(&mut self, raw: &str) -> Vec<Value> {
        let mut alternatives = vec![raw.to_owned()];
        let mut done = Vec::new();
        let plain = raw.len() <= MAX_FOLLOWED_BYTES && !raw.contains(['\'', '"', '\\', '`', '(']);
        while let Some(word) = alternatives.pop() {
            match braces(&word).filter(|_| plain && done.len() + alternatives.len() < MAX_ALTERNATIVES) {
                Some(more) => alternatives.extend(more.into_iter().rev()),
                None if word.is_empty() => {}
                None => done.push(self.word(&word)),
            }
        }
        done
    }

    pub fn word(&mut self, raw: &str) -> Value {
        let Some(rest) = raw.strip_prefix('~') else { return self.expand(raw, Quotes::Special) };
        let (user, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let mut value = match user {
            "" => self.variable("HOME"),
            "root" => Value::roughly("/root"),
            _ => {
                self.expand(user, Quotes::Special);
                Value::UNKNOWN
            }
        };
        value.push(&self.expand(path, Quotes::Special));
        value
    }

    /// Text in which only expansions are special: a heredoc, a sum, a default value.
    pub fn document(&mut self, text: &str) -> Value {
        self.expand(text, Quotes::Plain)
    }

    fn expand(&mut self, raw: &str, quotes: Quotes) -> Value {
        let mut value = Value::exactly("");
        let Some(pieces) = pieces(raw, quotes) else {
            self.unreadable(raw, &format!("{} is not closed", quoted(raw)));
            return Value::UNKNOWN;
        };
        for piece in pieces {
            let next = match piece {
                Piece::Text { text, quoted: false } if is_pattern(&text) && raw != "[" => {
                    Value::roughly(text)
                }
                Piece::Text { text, .. } => Value::exactly(text),
                Piece::Variable { name, rest } => self.parameter(name, rest),
                Piece::Command(script) => {
                    self.subshell(|judge| judge.script(&script));
                    self.output_of(&script)
                }
                Piece::Arithmetic(sum) => {
                    self.arithmetic(sum);
                    Value::roughly("0")
                }
            };
            value.push(&next);
        }
        value
    }

    fn parameter(&mut self, name: &str, rest: &str) -> Value {
        if rest.contains("@P") || rest.contains("<(") || rest.contains(">(") {
            self.findings.ask(format!("the expansion of {} may run commands", quoted(name)));
        }
        if rest.starts_with('=') || rest.starts_with(":=") {
            self.assign(name, Value::UNKNOWN);
        }
        if !rest.is_empty() {
            self.deeper(|judge| drop(judge.document(rest)));
        }
        let value = self.variable(name);
        // Trimming an end or a file's folders, or insisting on a value, leaves a path where it was.
        let stays = ["%", ":?", "?"].iter().any(|operator| rest.starts_with(operator));
        match rest {
            "##*/" => Value::roughly(ANY_NAME),
            _ if (rest.is_empty() || stays) && value.text.len() <= MAX_FOLLOWED_BYTES => value,
            _ => Value::UNKNOWN,
        }
    }

    /// What the few commands that usually go into a file's name will print.
    fn output_of(&self, script: &str) -> Value {
        let simple = !script.contains([';', '&', '|', '\n']);
        match script.split_whitespace().next() {
            Some("pwd") if simple => self.variable("PWD"),
            Some("basename") if simple => Value::roughly(ANY_NAME),
            Some("date") if simple && !script.contains('/') => Value::roughly(ANY_NAME),
            Some("mktemp") if simple && !script.contains('/') => self.variable("TMPDIR"),
            _ => Value::UNKNOWN,
        }
    }

    pub fn arithmetic(&mut self, sum: &str) {
        self.deeper(|judge| drop(judge.document(sum)));
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        for (target, after) in sum.split('=').zip(sum.split('=').skip(1)) {
            let name = target.trim_end().rsplit(|c| !is_name(c)).next().unwrap_or_default();
            if !name.is_empty() && !after.is_empty() {
                self.assign(name, Value::roughly("0"));
            }
        }
    }

    /// bash runs what is in `name[$(...)]` when such text is used as a number or as a variable's name,
    /// even if it was quoted.
    pub fn subscripts(&mut self, text: &str) {
        for part in text.split('[').skip(1) {
            let subscript = part.split(']').next().unwrap_or(part);
            if subscript.contains("$(") || subscript.contains('`') {
                self.deeper(|judge| drop(judge.document(subscript)));
            }
        }
    }
}

fn is_pattern(text: &str) -> bool {
    text != "{}" && text.contains(['*', '?', '[', '{', '('])
}

/// Expands the first innermost `{a,b}`.
fn braces(word: &str) -> Option<Vec<String>> {
    word.match_indices('}').find_map(|(close, _)| {
        let (before, inner) = word[..close].rsplit_once('{')?;
        let expands = inner.contains(',') && !inner.contains('}') && !before.ends_with('$');
        expands.then(|| {
            inner.split(',').map(|choice| format!("{before}{choice}{}", &word[close + 1..])).collect()
        })
    })
}
