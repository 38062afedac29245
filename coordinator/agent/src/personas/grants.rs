//! What the names in a grant stand for.

use longarm_toolspec::{Spec, nearest};

use super::Definitions;
use crate::Registry;

impl Definitions {
    /// Whether a list of groups, families, tools and aliases takes in a tool.
    pub fn covers(&self, grant: &[String], spec: &Spec) -> bool {
        let names = |name: &String| {
            name == "*" || name == spec.family || name == spec.name || spec.aliases.contains(&&**name)
        };
        grant.iter().any(|name| {
            names(name) || self.groups.get(name).is_some_and(|group| group.tools.iter().any(names))
        })
    }

    /// A misspelt name would silently grant nothing, so it is refused.
    pub(crate) fn check_grant(&self, grant: Option<&Vec<String>>, registry: &Registry) -> Result<(), String> {
        let others = grant.into_iter().flatten().filter(|name| !self.groups.contains_key(*name));
        check_tools(others, registry, self.groups.keys().map(String::as_str))
    }
}

pub(super) fn check_tools<'a>(
    names: impl IntoIterator<Item = &'a String>,
    registry: &'a Registry,
    also_known: impl Iterator<Item = &'a str>,
) -> Result<(), String> {
    let is_known =
        |name: &str| name == "*" || registry.check_family(name).is_ok() || registry.find(name).is_ok();
    let Some(name) = names.into_iter().find(|name| !is_known(name)) else { return Ok(()) };
    let known = registry.all().flat_map(|tool| [tool.spec.family, tool.spec.name]).chain(also_known);
    let hint = nearest(name, known).map(|near| format!("; did you mean {near:?}?"));
    Err(format!("there is no group, family or tool {name:?}{}", hint.unwrap_or_default()))
}
