//! How a shell would read a given place in a script. It serves only to spell a path there, so it may be
//! simpler than the grammar that policy uses.

use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoting {
    Bare,
    Within(char),
    /// A comment or the body of a heredoc, where quotes are ordinary characters.
    Text,
}

/// The quoting in force at the end of `script`.
pub fn at_end(script: &str) -> Quoting {
    let (mut quoting, mut heredocs) = (Quoting::Bare, VecDeque::new());
    let mut lines = script.split('\n').peekable();
    while let Some(line) = lines.next() {
        quoting = after_line(line, quoting, &mut heredocs);
        if lines.peek().is_none() || matches!(quoting, Quoting::Within(_)) {
            continue;
        }
        quoting = Quoting::Bare;
        while let Some(end) = heredocs.pop_front() {
            if !lines.any(|line| line.trim_start_matches('\t') == end) {
                return Quoting::Text;
            }
        }
    }
    quoting
}

/// Adds the word that ends each heredoc which the line opens.
fn after_line(line: &str, mut quoting: Quoting, heredocs: &mut VecDeque<String>) -> Quoting {
    let mut characters = line.char_indices();
    while let Some((at, character)) = characters.next() {
        let (before, rest) = line.split_at(at);
        match (quoting, character) {
            (Quoting::Bare | Quoting::Within('"'), '\\') => drop(characters.next()),
            (Quoting::Bare, '"' | '\'') => quoting = Quoting::Within(character),
            (Quoting::Bare, '#') if before.chars().next_back().is_none_or(ends_word) => return Quoting::Text,
            (Quoting::Bare, '<') if !before.ends_with('<') && !is_in_arithmetic(before) => {
                heredocs.extend(heredoc_end(rest));
            }
            _ if quoting == Quoting::Within(character) => quoting = Quoting::Bare,
            _ => {}
        }
    }
    quoting
}

fn heredoc_end(redirection: &str) -> Option<String> {
    let word =
        redirection.strip_prefix("<<")?.trim_start_matches('-').trim_start().split(ends_word).next()?;
    (!word.is_empty()).then(|| word.replace(['\'', '"', '\\'], ""))
}

fn is_in_arithmetic(before: &str) -> bool {
    before.rfind("((") > before.rfind("))")
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || ";&|<>()".contains(character)
}
