//! Splits a program's leading options from its operands, as `getopt` would.

use super::words::Value;

pub(super) struct Options<'a> {
    /// Each by its letter or long name, with its value if it has one.
    given: Vec<(String, Option<Value>)>,
    pub operands: &'a [Value],
}

impl<'a> Options<'a> {
    /// `letters` and `names` are the short and long options that take a value.
    pub fn read(mut rest: &'a [Value], letters: &str, names: &[&str]) -> Self {
        let mut given = Vec::new();
        while let [word, after @ ..] = rest
            && word.text.len() > 1
            && word.text.starts_with('-')
        {
            rest = after;
            let mut next = || {
                let (value, after) = rest.split_first()?;
                rest = after;
                Some(value.clone())
            };
            match word.text.strip_prefix("--") {
                Some("") => break,
                Some(long) => {
                    let (name, attached) =
                        long.split_once('=').map_or((long, false), |(name, _)| (name, true));
                    // A long option may be cut short.
                    let full = names.iter().find(|full| full.starts_with(name));
                    let value =
                        if attached { word.after(&format!("--{name}=")) } else { full.and_then(|_| next()) };
                    given.push((full.unwrap_or(&name).to_string(), value));
                }
                None => {
                    for (at, letter) in word.text.char_indices().skip(1) {
                        if !letters.contains(letter) {
                            given.push((letter.into(), None));
                            continue;
                        }
                        let attached =
                            word.after(&word.text[..=at]).filter(|value| value.exact() != Some(""));
                        given.push((letter.into(), attached.or_else(&mut next)));
                        break;
                    }
                }
            }
        }
        Self { given, operands: rest }
    }

    pub fn has(&self, spellings: &[&str]) -> bool {
        self.given.iter().any(|(name, _)| spellings.contains(&name.as_str()))
    }

    pub fn value(&self, spellings: &[&str]) -> Option<&Value> {
        self.given.iter().rev().find(|(name, _)| spellings.contains(&name.as_str()))?.1.as_ref()
    }
}
