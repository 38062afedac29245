//! Keeps a call to the executors that its user and its agents were granted.

use std::collections::BTreeSet;

use super::RouteError;
use super::selector::Selector;
use super::view::{Target, View};

/// Lists of names, pools and selectors. An executor is permitted if each list has an entry that takes it in,
/// so no lists permit all, and an empty list permits none.
pub type Grants<'a> = [&'a [String]];

impl View {
    /// A list's entries as selectors: its names as one, and then the rest in order. One that cannot be read
    /// grants nothing.
    fn choices(&self, list: &[String]) -> Vec<Selector> {
        let (mut names, mut choices) = (BTreeSet::new(), Vec::new());
        for target in list.iter().filter_map(|entry| self.target(entry.trim()).ok()) {
            match target {
                Target::Name(name) => drop(names.insert(name)),
                Target::Selector(selector) => choices.push(selector),
            }
        }
        if !names.is_empty() {
            choices.insert(0, Selector::named(names));
        }
        choices
    }

    pub fn permits(&self, name: &str, grants: &Grants<'_>) -> bool {
        let labels = self.executors.get(name).map(|executor| &executor.host.labels);
        grants.iter().all(|list| match labels {
            Some(labels) => self.choices(list).iter().any(|choice| choice.matches(labels)),
            None => list.iter().any(|entry| entry == name),
        })
    }

    /// A selector gains the terms of the grants, so that queueing, failover and drains all stay within them.
    /// Being offline does not change which entries are taken, or a conversation would lose its workspace.
    pub fn narrow(&self, target: Target, grants: &Grants<'_>) -> Result<Target, RouteError> {
        match target {
            _ if grants.is_empty() => Ok(target),
            Target::Name(ref name) if self.permits(name, grants) => Ok(target),
            Target::Name(name) => Err(RouteError::NotGranted(format!("no executor named {name:?}"))),
            Target::Selector(selector) => grants
                .iter()
                .try_fold(selector.clone(), |so_far, list| {
                    let joined = |choice| [so_far.clone(), choice].into_iter().collect::<Selector>();
                    let serves = |it: &Selector| self.matching(it).any(|name| self.permits(name, grants));
                    self.choices(list).into_iter().map(joined).find(serves)
                })
                .map(Target::Selector)
                .ok_or_else(|| RouteError::NotGranted(format!("no executor that matches \"{selector}\""))),
        }
    }

    /// The `usual` default where it is granted, else the only executor or pool that is.
    pub fn default_within(
        &self,
        usual: Result<Target, RouteError>,
        grants: &Grants<'_>,
    ) -> Result<Target, RouteError> {
        if grants.is_empty() {
            return usual;
        }
        if let Ok(target) = usual.and_then(|usual| self.narrow(usual, grants)) {
            return Ok(target);
        }
        let permitted: Vec<_> =
            self.executors.iter().filter(|(name, _)| self.permits(name, grants)).collect();
        let pools: BTreeSet<_> =
            permitted.iter().map(|(_, executor)| executor.host.labels.get("pool")).collect();
        match (&*permitted, &*Vec::from_iter(pools)) {
            ([], _) => Err(RouteError::NotGranted("no executor".into())),
            (_, [Some(pool)]) => self.narrow(Target::Selector(Selector::label("pool", pool)), grants),
            ([(name, _)], _) => Ok(Target::Name((*name).clone())),
            _ => Err(RouteError::NoDefault {
                names: permitted.iter().map(|(name, _)| (*name).clone()).collect(),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::routing::fixtures::{member, seeded, view};

    /// `a` and `b` are the pool `build`, and `c` and `local` are in none.
    fn fleet() -> View {
        let mut fleet = view(["a", "b", "c", "local"].map(|name| (name, member())));
        for (name, executor) in &mut fleet.executors {
            executor.host.labels.retain(|_, _| name.as_str() < "c");
            executor.host.labels.insert("name".into(), name.clone());
        }
        fleet
    }

    #[test]
    fn the_default_is_the_usual_one_else_the_only_executor_or_pool_that_is_granted() {
        let default = |list: &[&str]| {
            let list: Vec<_> = list.iter().map(ToString::to_string).collect();
            let target = fleet().default_within(Ok(Target::Name("local".into())), &[&list]);
            target.map_or_else(|error| error.to_string(), |target| target.to_string())
        };
        assert_eq!(default(&["c", "local"]), "local");
        assert_eq!(default(&["c"]), "c");
        assert_eq!(default(&["build"]), "pool=build");
        assert!(default(&["a", "c"]).contains("nothing was run: a, c\n"));
        assert!(default(&[]).starts_with("no executor is granted"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_narrowed_selector_matches_only_permitted_executors_and_some_if_there_are_any(
            wanted in r"\*|pool=build|!pool|name=a\|c",
            lists in prop::collection::vec(prop::collection::vec(r"[abc]|local|build|!pool|\*|a=", 0..3), 1..4),
        ) {
            let (fleet, wanted) = (fleet(), wanted.parse::<Selector>().unwrap());
            let grants: Vec<_> = lists.iter().map(Vec::as_slice).collect();
            let permitted: Vec<_> = fleet.matching(&wanted).filter(|name| fleet.permits(name, &grants)).collect();
            let reached: Vec<_> = match fleet.narrow(Target::Selector(wanted.clone()), &grants) {
                Ok(Target::Selector(narrowed)) => fleet.matching(&narrowed).cloned().collect(),
                _ => Vec::new(),
            };
            prop_assert!(reached.iter().all(|name| permitted.contains(&name)));
            prop_assert_eq!(reached.is_empty(), permitted.is_empty());
        }
    }
}
