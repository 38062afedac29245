//! Label selectors, such as `pool=build,os=linux|macos,!gpu`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

/// A selector is stored as part of a primary key, and matched under a lock.
const MAX_BYTES: usize = 512;

/// The label that every executor has, with its own name.
pub(super) const NAME_LABEL: &str = "name";

pub(super) type Labels = BTreeMap<String, String>;

/// Terms that must all hold. Its text is canonical: the order and spacing of terms do not show.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Selector(BTreeSet<Term>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    key: String,
    /// Empty: any value.
    values: BTreeSet<String>,
    negated: bool,
}

/// Text that is neither an executor's name nor a selector.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot read the selector {text:?}: {problem}\n  \
     Join terms with commas, each one of `key=value`, `key=a|b`, `key!=value`, `key=*` or `!key`."
)]
pub struct BadSelector {
    text: String,
    problem: String,
}

impl Selector {
    /// Whether `text` is meant as a selector. No executor's name holds these characters.
    pub fn is_meant(text: &str) -> bool {
        text.contains(['=', '!', '*', ',', '|'])
    }

    pub fn label(key: &str, value: &str) -> Self {
        let term = Term { key: key.to_owned(), values: [value.to_owned()].into(), negated: false };
        Self([term].into())
    }

    pub fn named(names: BTreeSet<String>) -> Self {
        Self([Term { key: NAME_LABEL.to_owned(), values: names, negated: false }].into())
    }

    /// Narrows it to executors other than those in `names`.
    pub fn except(mut self, names: impl Iterator<Item = String>) -> Self {
        let term = |name| Term { key: NAME_LABEL.to_owned(), values: [name].into(), negated: true };
        self.0.extend(names.map(term));
        self
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|term| {
            let found = labels
                .get(&term.key)
                .is_some_and(|value| term.values.is_empty() || term.values.contains(value));
            found != term.negated
        })
    }
}

/// The selector that matches what all of the given ones match.
impl FromIterator<Self> for Selector {
    fn from_iter<I: IntoIterator<Item = Self>>(selectors: I) -> Self {
        Self(selectors.into_iter().flat_map(|selector| selector.0).collect())
    }
}

impl FromStr for Selector {
    type Err = BadSelector;

    fn from_str(text: &str) -> Result<Self, BadSelector> {
        let bad = |problem| BadSelector { text: text.chars().take(80).collect(), problem };
        if text.len() > MAX_BYTES {
            return Err(bad(format!("it is longer than {MAX_BYTES} bytes")));
        }
        let terms = text.split(',').map(str::trim).filter(|term| *term != "*");
        terms.map(Term::parse).collect::<Result<_, _>>().map(Self).map_err(bad)
    }
}

impl Term {
    fn parse(text: &str) -> Result<Self, String> {
        let (key, values, negated) = if let Some((key, values)) = text.split_once("!=") {
            (key, values, true)
        } else if let Some((key, values)) = text.split_once("==").or_else(|| text.split_once('=')) {
            (key, values, false)
        } else if let Some(key) = text.strip_prefix('!') {
            (key, "*", true)
        } else if text.is_empty() {
            return Err("it has an empty term".to_owned());
        } else {
            return Err(format!("{text:?} has no `=`"));
        };
        let values = match values.trim() {
            "*" => BTreeSet::new(),
            values => values.split('|').map(|value| word(value, "value")).collect::<Result<_, _>>()?,
        };
        Ok(Self { key: word(key, "key")?, values, negated })
    }
}

fn word(text: &str, role: &str) -> Result<String, String> {
    let text = text.trim();
    if text.is_empty() {
        Err(format!("a {role} is missing"))
    } else if Selector::is_meant(text) || text.contains(char::is_control) {
        Err(format!("{text:?} cannot be a {role}"))
    } else {
        Ok(text.to_owned())
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("*");
        }
        f.write_str(&self.0.iter().map(Term::to_string).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { key, values, negated } = self;
        let values = values.iter().map(String::as_str).collect::<Vec<_>>().join("|");
        match (negated, values.is_empty()) {
            (false, true) => write!(f, "{key}=*"),
            (true, true) => write!(f, "!{key}"),
            (false, false) => write!(f, "{key}={values}"),
            (true, false) => write!(f, "{key}!={values}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::routing::fixtures::seeded;

    #[test]
    fn every_term_must_hold() {
        let labels = Labels::from([("pool".into(), "build".into()), ("os".into(), "linux".into())]);
        for (text, expected) in [
            ("*", true),
            ("pool=build", true),
            ("pool==build", true),
            (" os = linux , pool=build ", true),
            ("pool=build,os=macos", false),
            ("os=macos|linux", true),
            ("os!=macos|linux", false),
            ("os!=macos", true),
            ("gpu!=none", true),
            ("gpu=*", false),
            ("os=*", true),
            ("!gpu", true),
            ("!os", false),
            ("os=Linux", false),
        ] {
            assert_eq!(text.parse::<Selector>().unwrap().matches(&labels), expected, "{text}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, problem) in [
            ("pool=", "a value is missing"),
            ("=build", "a key is missing"),
            ("pool=build,", "an empty term"),
            ("home,office", "\"home\" has no `=`"),
            ("name=web-*", "\"web-*\" cannot be a value"),
            ("a=b=c", "\"b=c\" cannot be a value"),
            ("a=\0", "cannot be a value"),
            (&"a=b,".repeat(200), "longer than 512 bytes"),
        ] {
            let error = text.parse::<Selector>().unwrap_err().to_string();
            assert!(error.contains(problem), "{text}: {error}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_canonical_text_reads_back_whatever_the_order(
            terms in prop::collection::vec(r" ?(\*|![ab]|[ab] ?(=|==|!=)(\*|[xy](\|[xyz])?))", 1..5),
        ) {
            let selector: Selector = terms.join(",").parse().unwrap();
            let reversed: Selector = terms.into_iter().rev().collect::<Vec<_>>().join(",").parse().unwrap();
            prop_assert_eq!(selector.to_string(), reversed.to_string());
            prop_assert_eq!(selector.to_string().parse::<Selector>().unwrap(), selector);
        }

        #[test]
        fn any_text_is_refused_or_reads_back(text in "[aé=!*,| ]{0,10}") {
            if let Ok(selector) = text.parse::<Selector>() {
                prop_assert_eq!(selector.to_string().parse::<Selector>().unwrap(), selector);
            }
        }
    }
}
