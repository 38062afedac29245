//! The fleet as routing sees it at one moment, and what a target means in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::RouteError;
use super::scheduler::Host;
use super::selector::{NAME_LABEL, Selector};
use crate::{Member, Roster};

const LOCAL: &str = "local";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Target {
    Name(String),
    Selector(Selector),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Executor {
    pub host: Host,
    pub private_workspaces: bool,
    pub incarnation: String,
    /// When this replica first saw it offline. An outage of the coordinators thus counts against nobody.
    pub offline_since: Option<Instant>,
}

#[derive(Debug, Default)]
pub(super) struct View {
    pub executors: BTreeMap<String, Executor>,
    pub draining: BTreeSet<String>,
    pub roster: Arc<Roster>,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Selector(selector) => selector.fmt(f),
        }
    }
}

impl Executor {
    pub fn is_online(&self) -> bool {
        self.offline_since.is_none()
    }

    pub fn offline_for(&self, at_least: Duration) -> bool {
        self.offline_since.is_some_and(|since| since.elapsed() >= at_least)
    }
}

impl View {
    pub fn updated(&self, roster: Arc<Roster>, draining: BTreeSet<String>) -> Self {
        let executors = roster.iter().map(|(name, member)| {
            let hello = member.hello.clone().unwrap_or_default();
            let mut labels = member.labels.clone();
            labels.insert(NAME_LABEL.to_owned(), name.clone());
            for (key, value) in [("os", &hello.os), ("arch", &hello.arch)] {
                if !value.is_empty() {
                    labels.entry(key.to_owned()).or_insert_with(|| value.clone());
                }
            }
            let known_since = self.executors.get(name).and_then(|known| known.offline_since);
            let executor = Executor {
                host: Host { labels, capacity: hello.capacity, draining: draining.contains(name) },
                private_workspaces: hello.private_workspaces,
                incarnation: hello.incarnation.clone(),
                offline_since: (!member.online).then(|| known_since.unwrap_or_else(Instant::now)),
            };
            (name.clone(), executor)
        });
        Self { executors: executors.collect(), draining, roster }
    }

    pub fn member(&self, name: &str) -> Option<Member> {
        self.roster.get(name).map(|member| Member::clone(member))
    }

    /// Reads a name or a selector. A pool's name, where no executor has it, selects the pool.
    pub fn target(&self, text: &str) -> Result<Target, RouteError> {
        if Selector::is_meant(text) {
            return Ok(Target::Selector(text.parse()?));
        }
        if !self.executors.contains_key(text) {
            let pool = Selector::label("pool", text);
            if self.matching(&pool).next().is_some() {
                return Ok(Target::Selector(pool));
            }
        }
        Ok(Target::Name(text.to_owned()))
    }

    /// Where calls go when neither they nor the settings say. Being offline does not change the answer.
    pub fn implicit_default(&self, own_child: Option<String>) -> Result<String, RouteError> {
        if let Some(name) = own_child.or_else(|| self.executors.contains_key(LOCAL).then(|| LOCAL.to_owned()))
        {
            return Ok(name);
        }
        let mut names: Vec<_> = self.executors.keys().cloned().collect();
        match names.len() {
            0 => Err(RouteError::NoExecutors),
            1 => Ok(names.remove(0)),
            _ => Err(RouteError::NoDefault { names }),
        }
    }

    /// Whether the target stands for an executor that is online. If not, the view may be behind.
    pub fn reaches(&self, target: &Target) -> bool {
        match target {
            Target::Name(name) => self.executors.get(name).is_some_and(Executor::is_online),
            Target::Selector(selector) => self.takes(selector),
        }
    }

    /// Whether some executor takes new work for `selector` now.
    pub fn takes(&self, selector: &Selector) -> bool {
        self.online().any(|(_, executor)| executor.host.takes(selector))
    }

    pub fn matching(&self, selector: &Selector) -> impl Iterator<Item = &String> {
        self.executors
            .iter()
            .filter(|(_, executor)| selector.matches(&executor.host.labels))
            .map(|(name, _)| name)
    }

    pub fn online(&self) -> impl Iterator<Item = (&String, &Executor)> {
        self.executors.iter().filter(|(_, executor)| executor.is_online())
    }

    /// Why no executor takes work for `selector`.
    pub fn unserved(&self, selector: &Selector) -> RouteError {
        let names: Vec<_> = self.matching(selector).cloned().collect();
        let selector = selector.to_string();
        if names.is_empty() {
            RouteError::NoMatch { selector }
        } else {
            RouteError::NoneOnline { selector, names }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::routing::fixtures::{member, offline, view};

    #[test]
    fn the_default_is_local_else_the_only_one_else_an_error_that_lists_them() {
        let default = |view: View| view.implicit_default(None).map_err(|error| error.to_string());
        assert_eq!(default(view([("home", member()), ("local", offline(5))])).unwrap(), "local");
        assert_eq!(default(view([("home", offline(5))])).unwrap(), "home");
        assert!(
            default(view([("home", offline(5)), ("office", member())])).unwrap_err().contains("home, office")
        );
        assert!(default(view([])).unwrap_err().contains("executors invite"));
    }

    #[test]
    fn a_name_means_an_executor_before_it_means_a_pool() {
        let pool = Target::Selector("pool=build".parse().unwrap());
        assert_eq!(view([("a", member())]).target("build").unwrap(), pool);
        assert_eq!(view([("build", member())]).target("build").unwrap(), Target::Name("build".to_owned()));
    }
}
