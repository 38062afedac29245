//! Judges where redirections and cmdlets write. A path can also name a function, an alias or a variable, so
//! this is what keeps `Set-Content function:git` from changing what an allowed name runs.

use super::{Judge, names};
use crate::policy::{
    verdict::quoted,
    words::{Known, Value},
};

/// These would take their paths from a pipe.
const CHANGE_ITEMS: &[&str] = &["copy-item", "move-item", "new-item", "remove-item", "rename-item"];
/// These take a path, and then text.
const WRITE_TEXT: &[&str] = &["add-content", "out-file", "set-content", "tee-object"];

/// The parameters of those cmdlets that stand alone, that take a path, and that take some other value.
const SWITCHES: &[&str] =
    &["append", "confirm", "force", "noclobber", "nonewline", "passthru", "recurse", "whatif"];
const PATHS: &[&str] = &["filepath", "literalpath", "path"];
/// A new link's value is a path too.
const ITEM_PATHS: &[&str] = &["destination", "name", "newname", "target", "value"];
const OTHERS: &[&str] = &[
    "ea",
    "encoding",
    "erroraction",
    "exclude",
    "filter",
    "include",
    "inputobject",
    "itemtype",
    "type",
    "width",
];

/// Every cmdlet has these, and each sets a variable of any name.
const SETTERS: &[&str] =
    &["errorvariable", "informationvariable", "outvariable", "pipelinevariable", "warningvariable"];

impl Judge<'_> {
    pub(super) fn write_to(&mut self, target: &Value) {
        let text = target.text.to_lowercase().replace('\\', "/");
        if text.starts_with("//./physicaldrive") {
            self.findings.deny("writing onto a device is denied in every mode");
        }
        let is_own = |path: Option<String>| path.is_some_and(|path| self.in_workspace(&path).is_some());
        if target.known == Known::Start {
            self.findings.ask("it changes a path that is known only when it runs");
        } else if text.is_empty() || !self.locate(&text).all(is_own) {
            self.findings
                .ask(format!("it changes {}, which may be outside the workspace", quoted(&target.text)));
        }
    }

    pub(super) fn check_writes(&mut self, name: &str, arguments: &[Value], is_piped_to: bool) {
        let sets_variable = |(given, _): (String, _)| {
            ["ev", "iv", "ov", "pv", "wv"].contains(&&*given)
                || SETTERS
                    .iter()
                    .any(|setter| setter.starts_with(&given) && given.len() > setter.len() - "variable".len())
        };
        if names::is_cmdlet(name) && arguments.iter().filter_map(parameter).any(sets_variable) {
            self.doubt("a parameter that sets a variable");
        }
        match name {
            "set-location" | "push-location" | "pop-location" => {
                let paths = paths(name, arguments).unwrap_or_default();
                let to = paths.first().and_then(Value::exact);
                self.change_directory(to.filter(|to| paths.len() == 1 && *to != "+"));
            }
            _ if CHANGE_ITEMS.contains(&name) && is_piped_to => {
                self.findings.ask(format!("{} takes its paths from a pipe", quoted(name)));
            }
            _ if changes_files(name) => match paths(name, arguments) {
                Some(paths) if !paths.is_empty() => paths.iter().for_each(|path| self.write_to(path)),
                _ => self.findings.ask(format!("it is not clear what {} would change", quoted(name))),
            },
            _ => {}
        }
    }
}

pub(super) fn changes_files(cmdlet: &str) -> bool {
    CHANGE_ITEMS.contains(&cmdlet) || WRITE_TEXT.contains(&cmdlet)
}

/// The arguments that may be paths. `None` if there is a parameter that is not known here by its full name.
fn paths(cmdlet: &str, arguments: &[Value]) -> Option<Vec<Value>> {
    let takes_text = WRITE_TEXT.contains(&cmdlet);
    let (mut paths, mut arguments, mut is_in_list) = (Vec::new(), arguments.iter(), true);
    while let Some(argument) = arguments.next() {
        let Some((name, attached)) = parameter(argument) else {
            // A word that a comma follows is known only roughly.
            if !takes_text || is_in_list {
                paths.push(argument.clone());
                is_in_list = argument.known != Known::Exactly;
            }
            continue;
        };
        if SWITCHES.contains(&&*name) || name == "r" && !takes_text {
            continue;
        }
        let value =
            attached.or_else(|| arguments.next().filter(|next| parameter(next).is_none()).cloned())?;
        if PATHS.contains(&&*name) || !takes_text && ITEM_PATHS.contains(&&*name) {
            is_in_list = value.known != Known::Exactly;
            paths.push(value);
        } else if !OTHERS.contains(&&*name) && name != "value"
            || value.known == Known::Roughly && takes_text && paths.is_empty()
        {
            return None;
        }
    }
    Some(paths)
}

/// A parameter's name in lower case, and the value behind its colon.
pub(super) fn parameter(argument: &Value) -> Option<(String, Option<Value>)> {
    let text = argument.text.strip_prefix('-')?;
    let (name, value) = text.split_once(':').map_or((text, None), |(name, value)| (name, Some(value)));
    let value = value.filter(|value| !value.is_empty() || argument.known == Known::Start);
    Some((name.to_lowercase(), value.map(|text| Value { text: text.into(), known: argument.known })))
}
