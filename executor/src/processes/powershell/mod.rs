//! Starts PowerShell, which is the shell on Windows.
//!
//! A script travels in variables, so no rule of quoting applies to it and a command line's length does not bound
//! it. `-EncodedCommand` would turn errors into XML, and a file would be left behind by a crash.

#[cfg(test)]
mod tests;

use super::{Invocation, Site, Subject, code::first_found};
use crate::runner::Stdin;

/// PowerShell 7 where it is installed, and otherwise the one that comes with Windows.
pub const PROGRAMS: &[&str] = &["pwsh", "powershell"];

/// Without `-InputFormat None`, Windows PowerShell takes the input that is meant for a script's programs.
pub const OPTIONS: [&str; 7] =
    ["-NoLogo", "-NoProfile", "-NonInteractive", "-InputFormat", "None", "-ExecutionPolicy", "Bypass"];

/// A variable holds 32,767 UTF-16 units.
const PART_BYTES: usize = 30_000;
const MAX_SCRIPT_BYTES: usize = 512 << 10;

pub fn script(script: String, stdin: Stdin, site: &Site) -> Result<Invocation, String> {
    if script.len() > MAX_SCRIPT_BYTES {
        return Err("This command is too long. Write it to a file, and run that.".into());
    }
    let (mut variables, mut rest) = (Vec::new(), script.as_str());
    while !rest.is_empty() {
        let (part, later) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
        variables.push((format!("LONGARM_SCRIPT_{}", variables.len()), part.to_owned()));
        rest = later;
    }
    let args = OPTIONS.into_iter().chain(["-Command", include_str!("start.ps1")]);
    Ok(Invocation {
        stdin,
        variables,
        ..Invocation::new(Subject::Script(script), first_found(PROGRAMS, site), args)
    })
}

/// Spells a path so that it stays part of one word, at the end of the script `before`.
pub fn spell(before: &str, path: &str) -> String {
    let quoting = quoting_at_end(before);
    let mut spelled = String::new();
    for character in path.chars() {
        match quoting {
            Quoting::Single if is_single_quote(character) => spelled.push(character),
            Quoting::Double if is_double_quote(character) || "$`".contains(character) => spelled.push('`'),
            Quoting::Bare if !character.is_alphanumeric() && !"/:._-".contains(character) => {
                spelled.push('`')
            }
            _ => {}
        }
        spelled.push(character);
    }
    spelled
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Bare,
    Single,
    Double,
    /// A comment or a literal here-string.
    Text,
}

fn is_single_quote(character: char) -> bool {
    matches!(character, '\'' | '\u{2018}'..='\u{201b}')
}

fn is_double_quote(character: char) -> bool {
    matches!(character, '"' | '\u{201c}'..='\u{201e}')
}

/// It serves only to spell a path, and policy judges the result, so it may be simpler than PowerShell's grammar.
fn quoting_at_end(mut rest: &str) -> Quoting {
    const BLOCKS: [(&str, &str, Quoting); 4] = [
        ("@'", "\n'@", Quoting::Text),
        ("@\"", "\n\"@", Quoting::Double),
        ("<#", "#>", Quoting::Text),
        ("#", "\n", Quoting::Text),
    ];
    let (mut quoting, mut starts_word) = (Quoting::Bare, true);
    loop {
        if let Some((_, end, inside)) = BLOCKS
            .iter()
            .find(|(start, ..)| quoting == Quoting::Bare && starts_word && rest.starts_with(start))
        {
            let Some((_, after)) = rest.split_once(end) else { return *inside };
            rest = after;
            continue;
        }
        let mut characters = rest.chars();
        let Some(character) = characters.next() else { return quoting };
        match quoting {
            Quoting::Bare | Quoting::Double if character == '`' => drop(characters.next()),
            Quoting::Bare if is_single_quote(character) => quoting = Quoting::Single,
            Quoting::Bare if is_double_quote(character) => quoting = Quoting::Double,
            Quoting::Single if is_single_quote(character) => quoting = Quoting::Bare,
            Quoting::Double if is_double_quote(character) => quoting = Quoting::Bare,
            _ => {}
        }
        (rest, starts_word) = (characters.as_str(), character.is_whitespace() || ";|=({".contains(character));
    }
}
