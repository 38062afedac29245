//! Splits a PowerShell script into commands and words.
//!
//! Only a plain part of the language is read exactly: commands with literal words and variables, joined by
//! `;`, `|`, `&&`, `||` or line breaks. Anything else leaves a doubt, which rules out *allow*. The split goes
//! on roughly, so that the deny list still sees the commands inside blocks and brackets.

use std::mem::take;

use crate::policy::words::{Known, Value};

/// With letters and digits, these mean only themselves in a word without quotes.
const PLAIN: &str = r"_-./\:=+~%^!";
/// PowerShell takes typographic quotes for plain ones.
const SINGLE_QUOTES: &str = "'\u{2018}\u{2019}\u{201a}\u{201b}";
const DOUBLE_QUOTES: &str = "\"\u{201c}\u{201d}\u{201e}";

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// The first thing that is not plain.
    pub doubt: Option<String>,
    /// The scripts in `"$(...)"`.
    pub nested: Vec<String>,
}

#[derive(Default)]
pub struct Command {
    pub words: Vec<Word>,
    /// Where its output is redirected to.
    pub targets: Vec<Value>,
    /// Whether `&` comes before it.
    pub is_called: bool,
    pub is_piped_to: bool,
}

pub struct Word {
    pub value: Value,
    pub form: Form,
}

#[derive(Clone, PartialEq)]
pub enum Form {
    Bare,
    /// It starts with a quote.
    Quoted,
    /// It starts with this variable, in lower case.
    Variable(String),
}

/// `variables` gives what a variable holds, by its name in lower case.
pub fn read(text: &str, variables: &dyn Fn(&str) -> Value) -> Script {
    let mut reader = Reader { rest: text, variables, script: Script::default(), command: Command::default() };
    while !reader.rest.is_empty() {
        reader.token();
    }
    reader.end_command(false);
    reader.script
}

struct Reader<'a> {
    rest: &'a str,
    variables: &'a dyn Fn(&str) -> Value,
    script: Script,
    command: Command,
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || ";|&,(){}".contains(character)
}

impl<'a> Reader<'a> {
    fn doubt(&mut self, what: impl std::fmt::Display) {
        self.script.doubt.get_or_insert_with(|| what.to_string());
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn take_while(&mut self, is_taken: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|it| !is_taken(it)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn skip_past(&mut self, end: &str) -> &'a str {
        let (skipped, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        skipped
    }

    fn is_at_word_end(&self) -> bool {
        self.rest.chars().next().is_none_or(ends_word)
    }

    /// A pipe carries on over a line break.
    fn end_command(&mut self, pipes: bool) {
        if !self.command.words.is_empty() || !self.command.targets.is_empty() {
            self.script.commands.push(take(&mut self.command));
        }
        self.command.is_piped_to |= pipes;
        self.command.is_called = false;
    }

    fn token(&mut self) {
        if [" ", "\t", "`\r\n", "`\n"].iter().any(|space| self.eat(space)) {
        } else if ["\n", "\r", ";", "&&", "||"].iter().any(|separator| self.eat(separator)) {
            self.end_command(false);
        } else if self.eat("|") {
            self.end_command(true);
        } else if self.eat("#") {
            if self.take_while(|it| !"\r\n".contains(it)).to_lowercase().starts_with("requires") {
                self.doubt("`#requires`");
            }
        } else if self.eat("<#") {
            self.doubt("a block comment");
            self.skip_past("#>");
        } else if self.eat("&") {
            if !self.command.words.is_empty() {
                self.doubt("a background job");
                self.end_command(false);
            }
            self.command.is_called = true;
        } else if self.eat(",") {
            self.list();
        } else if self.is_at_word_end() {
            let character = self.next().unwrap_or_default();
            self.doubt(format_args!("{character:?}"));
            if !character.is_whitespace() {
                self.end_command(false);
            }
        } else if !self.redirection() {
            let word = self.word();
            self.command.words.push(word);
        }
    }

    /// A cmdlet gets the items of a list one by one, and a program may get them as one word.
    fn list(&mut self) {
        match &mut self.command.words[..] {
            [_, .., last] => last.value.known = last.value.known.max(Known::Roughly),
            _ => self.doubt("a list"),
        }
        self.take_while(|it| " \t\r\n".contains(it));
        // What looks like a parameter would be one more item.
        if self.is_at_word_end() || self.rest.starts_with(['#', '-']) {
            self.doubt("a list");
        }
    }

    fn redirection(&mut self) -> bool {
        let stream = self.rest.strip_prefix(|it| "123456*".contains(it)).unwrap_or(self.rest);
        let Some(rest) = stream.strip_prefix('>') else { return false };
        self.rest = rest;
        if !self.eat("&1") {
            self.eat(">");
            self.take_while(|it| " \t".contains(it));
            if self.is_at_word_end() || self.rest.starts_with('-') {
                self.doubt("a redirection");
            }
            let target = self.word();
            if target.form != Form::Variable("null".into()) || !target.value.text.is_empty() {
                self.command.targets.push(target.value);
            }
        }
        // Where a statement begins, `2>&1` is the name of a command.
        if self.command.words.first().is_none_or(|first| first.value.text == "exit") || !self.is_at_word_end()
        {
            self.doubt("a redirection");
        }
        true
    }

    fn word(&mut self) -> Word {
        let (mut value, mut form, start) = (Value::exactly(""), Form::Bare, self.rest.len());
        while !self.is_at_word_end() {
            let is_first = self.rest.len() == start;
            let Some(character) = self.next() else { break };
            match character {
                '@' if is_first && self.rest.starts_with(['\'', '"']) => {
                    self.here_string();
                    return Word { value: Value::UNKNOWN, form: Form::Quoted };
                }
                _ if SINGLE_QUOTES.contains(character) || DOUBLE_QUOTES.contains(character) => {
                    self.string(character, &mut value);
                    form = if is_first { Form::Quoted } else { form };
                    // What follows could be another argument, or a member of the string.
                    if !self.is_at_word_end() {
                        self.doubt("text that follows a quote");
                    }
                }
                '$' => {
                    let name = self.variable(&mut value);
                    form = if is_first && !name.is_empty() { Form::Variable(name) } else { form };
                    if is_first && self.command.words.is_empty() && self.rest.starts_with('=') {
                        break;
                    }
                    if !self.is_at_word_end() && !self.rest.starts_with(['/', '\\']) {
                        self.doubt("an expression");
                    }
                }
                '=' if is_first
                    && matches!(&self.command.words[..], [Word { form: Form::Variable(_), .. }]) =>
                {
                    return Word { value: Value::exactly("="), form };
                }
                '`' if is_first && self.rest.starts_with('-') => self.doubt("a backtick"),
                '`' => self.escape(&mut value),
                '*' | '?' | '[' | ']' => value.push(&Value::roughly(character)),
                // After a parameter's colon a new word begins, and there it would be a splat.
                '@' if !is_first && !value.text.ends_with(':') && !self.rest.starts_with(['\'', '"']) => {
                    value.push(&Value::exactly(character));
                }
                _ => {
                    if !character.is_alphanumeric() && !PLAIN.contains(character) {
                        self.doubt(format_args!("{character:?}"));
                    }
                    value.push(&Value::exactly(character));
                }
            }
        }
        if value.text == "--%" {
            self.doubt("`--%`");
        }
        Word { value, form }
    }

    /// A backtick before a letter makes a control character, or is dropped.
    fn escape(&mut self, value: &mut Value) {
        match self.next() {
            Some(character) if character.is_ascii_punctuation() || character == ' ' => {
                value.push(&Value::exactly(character));
            }
            Some('n' | 'r' | 't') => value.push(&Value::roughly(" ")),
            other => {
                self.doubt("a backtick");
                value.push(&Value::exactly(String::from_iter(other)));
            }
        }
    }

    fn string(&mut self, opening: char, value: &mut Value) {
        let expands = DOUBLE_QUOTES.contains(opening);
        let is_quote = |it: char| if expands { DOUBLE_QUOTES } else { SINGLE_QUOTES }.contains(it);
        loop {
            match self.next() {
                None => return self.doubt("a quote that is not closed"),
                Some(quote) if is_quote(quote) && !self.rest.starts_with(is_quote) => return,
                Some(quote) if is_quote(quote) => value.push(&Value::exactly(self.next().unwrap_or(quote))),
                Some('`') if expands => self.escape(value),
                Some('$') if expands && self.eat("(") => {
                    self.subexpression();
                    value.push(&Value::UNKNOWN);
                }
                Some('$') if expands => drop(self.variable(value)),
                Some(character) => value.push(&Value::exactly(character)),
            }
        }
    }

    fn here_string(&mut self) {
        self.doubt("a here-string");
        if self.next() == Some('\'') {
            self.skip_past("\n'@");
            return;
        }
        let (body, after) = (self.skip_past("\n\"@"), self.rest);
        self.rest = body;
        while !self.rest.is_empty() {
            self.skip_past("$(");
            self.subexpression();
        }
        self.rest = after;
    }

    fn subexpression(&mut self) {
        self.doubt("`$(`");
        let mut depth = 1_usize;
        let end = self.rest.find(|character| {
            depth = depth + usize::from(character == '(') - usize::from(character == ')');
            depth == 0
        });
        let (inner, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.script.nested.push(inner.to_owned());
        self.rest = rest;
    }

    /// Reads what follows a `$`, and gives the variable's name.
    fn variable(&mut self, value: &mut Value) -> String {
        let name = self.take_while(|it| it.is_alphanumeric() || "_:?".contains(it)).to_lowercase();
        if name.is_empty() && !self.rest.starts_with(['{', '(', '$', '^']) {
            value.push(&Value::exactly("$"));
            return name;
        }
        let own = name.strip_prefix("env:").unwrap_or(&name);
        if own.is_empty() || own.contains(':') {
            self.doubt("a variable that is not plain");
        }
        value.push(&(self.variables)(&name));
        name
    }
}
