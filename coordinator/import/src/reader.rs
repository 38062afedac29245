//! The plan while it is being made.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{
    Destination, Left, LocalWorkspace, Origin, Plan, Setting, Source, StoredSecret,
    document::{Document, Key},
    files,
    find::Found,
    values::{Block, Read},
    variables,
};

/// Each costs a pass over `longarm.yaml`.
const MAX_SETTINGS: usize = 1000;
/// Of skills and memory together.
const MAX_HELD_BYTES: usize = 256 << 20;

pub(crate) struct Reader<'a> {
    pub destination: &'a Destination<'a>,
    pub plan: Plan,
    /// The names of the skills that the source has switched off.
    pub disabled_skills: BTreeSet<String>,
    visited: BTreeSet<PathBuf>,
    held_bytes: usize,
}

impl<'a> Reader<'a> {
    pub fn new(destination: &'a Destination<'a>) -> Self {
        let (plan, disabled_skills, visited) = Default::default();
        Self { destination, plan, disabled_skills, visited, held_bytes: 0 }
    }

    /// Carries one key over to the setting at `path`, whose keys are joined by dots.
    pub fn set(&mut self, path: &str, key: &Key<'_>, read: Read) -> Option<&mut Setting> {
        self.put(&Vec::from_iter(path.split('.')), read(key)?, vec![key.origin()])
    }

    pub fn set_block(&mut self, path: &[&str], block: Block) -> Option<&mut Setting> {
        self.put(path, block.fields.into(), block.from)
    }

    /// Adds items to a list.
    pub fn join(&mut self, path: &str, items: Vec<Value>, from: Vec<Origin>) -> Option<&mut Setting> {
        let Some(at) = self.plan.settings.iter().position(|setting| setting.name() == path) else {
            let setting = self.put(&Vec::from_iter(path.split('.')), items.into(), from)?;
            setting.joins = true;
            return Some(setting);
        };
        let setting = &mut self.plan.settings[at];
        let known = setting.value.as_array_mut()?;
        let new = Vec::from_iter(items.into_iter().filter(|item| !known.contains(item)));
        known.extend(new);
        setting.from.extend(from);
        Some(setting)
    }

    /// Of two values for one setting, the first stays.
    pub fn put(&mut self, path: &[&str], value: Value, from: Vec<Origin>) -> Option<&mut Setting> {
        let at = self.plan.settings.iter().position(|setting| setting.path == path);
        let has_executor = !matches!(self.destination.workspace, LocalWorkspace::NoExecutor);
        let reason = match at {
            Some(at) if self.plan.settings[at].value == value => {
                self.plan.settings[at].from.extend(from);
                return self.plan.settings.get_mut(at);
            }
            Some(_) => format!("another key gives `{}` its value", path.join(".")),
            // Any key under it would switch the local executor on.
            None if path[0] == "local_executor" && !has_executor => {
                format!("this home has no local executor. Set `{}` in executor.yaml", path[1..].join("."))
            }
            None if self.plan.settings.len() >= MAX_SETTINGS => {
                format!("one import makes at most {MAX_SETTINGS} settings")
            }
            None => {
                let path = path.iter().map(|key| (*key).to_owned()).collect();
                self.plan.settings.push(Setting { path, value, joins: false, from, warning: None });
                return self.plan.settings.last_mut();
            }
        };
        from.into_iter().for_each(|from| self.leave(from, &reason));
        None
    }

    /// `tools.FAMILY.enabled`.
    pub fn switch(&mut self, family: &str, key: &Key<'_>) {
        if let Some(is_on) = key.flag() {
            self.switch_to(family, is_on, key);
        }
    }

    pub fn switch_to(&mut self, family: &str, is_on: bool, key: &Key<'_>) {
        let setting = self.put(&["tools", family, "enabled"], is_on.into(), vec![key.origin()]);
        if let Some(setting) = setting.filter(|_| is_on && is_off_by_default(family)) {
            setting.warn(format!("The `{family}` tools are now on, which they are not by default."));
        }
    }

    /// A bot's token.
    pub fn bot(&mut self, platform: &str, key: &Key<'_>, read: Read) -> bool {
        let setting = self.set(&format!("channels.{platform}.token"), key, read);
        let warning = format!(
            "longarm now runs the {platform} bot. Stop the program that ran it, since both would answer. It \
             answers only `channels.{platform}.owners` and those who were linked with `longarm pair`."
        );
        setting.map(|setting| setting.warn(warning)).is_some()
    }

    /// A value for commands, which is kept encrypted.
    pub fn secret(&mut self, name: &str, key: &Key<'_>) {
        let Some(value) = key.text() else { return };
        if !variables::is_name(&name.to_uppercase()) {
            key.leave("its name is not one that a variable can have");
        } else if variables::named(&value).is_some() {
            key.leave("it names a variable. List that under an executor's `shell.pass_env`");
        } else if self.plan.secrets.iter().any(|it| it.name == name && it.value.expose() != value) {
            key.leave(format!("another key gives the secret {name} its value"));
        } else {
            self.plan.secrets.push(StoredSecret {
                name: name.into(),
                value: value.into(),
                from: key.origin(),
            });
        }
    }

    /// Records a key that needs no setting.
    pub fn built_in(&mut self, key: &Key<'_>, what: impl Into<String>) {
        self.plan.built_in.extend(key.is_given().then(|| (key.origin(), what.into())));
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.plan.warnings.contains(&warning) {
            self.plan.warnings.push(warning);
        }
    }

    pub fn leave(&mut self, from: Origin, reason: &str) {
        self.plan.left.push(Left { from, reason: reason.into() });
    }

    pub fn leave_file(&mut self, file: &Path, reason: &str) {
        if files::is_there(file) {
            self.leave(Origin::of_file(file), reason);
        }
    }

    /// A path as another program's settings give it.
    pub fn locate(&self, text: &str, base: &Path) -> PathBuf {
        match (text.strip_prefix('~'), (self.destination.variable)("HOME")) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => (home + rest).into(),
            _ => base.join(text),
        }
    }

    /// The real path of a folder that has not been read yet.
    pub fn visit(&mut self, folder: &Path) -> Option<PathBuf> {
        folder.canonicalize().ok().filter(|real| real.is_dir() && self.visited.insert(real.clone()))
    }

    /// Whether `path` is there, and really is in the folder `top`. A link could lead to any of the user's files.
    pub fn is_within(&mut self, path: &Path, top: &Path) -> bool {
        let is_within = path.canonicalize().is_ok_and(|real| real.starts_with(top));
        if !is_within {
            self.leave_file(path, "it is a link that leaves the folder, or leads nowhere");
        }
        is_within
    }

    /// What a folder in `top` holds, apart from hidden files.
    pub fn list(&mut self, folder: &Path, top: &Path) -> Vec<PathBuf> {
        if !self.is_within(folder, top) {
            return Vec::new();
        }
        let listed = files::list(folder).map_err(|why| self.leave_file(folder, &why)).unwrap_or_default();
        listed.into_iter().filter(|path| !files::name(path).starts_with('.')).collect()
    }

    /// The text of a file in `top`. One that cannot be had is listed.
    pub fn text(&mut self, file: &Path, top: &Path) -> Option<String> {
        let read = self.is_within(file, top).then(|| files::read_text(file, files::MAX_TEXT_BYTES))?;
        let text = read.map_err(|why| self.leave_file(file, &why)).ok()?;
        if text.trim().is_empty() {
            self.leave_file(file, "it is empty");
            return None;
        }
        self.hold(text.len(), file).then_some(text)
    }

    /// Whether there is room for this many bytes more.
    pub fn hold(&mut self, bytes: usize, file: &Path) -> bool {
        let fits = self.held_bytes + bytes <= MAX_HELD_BYTES;
        match fits {
            true => self.held_bytes += bytes,
            false => self.leave_file(file, &format!("one import takes {} MiB", MAX_HELD_BYTES >> 20)),
        }
        fits
    }

    /// Lists the keys of a document that nothing came from.
    pub fn account_for(&mut self, document: &Document) {
        let plan = &mut self.plan;
        let known = plan.cited().chain(plan.left.iter().map(|left| &left.from));
        let own = known.filter(|from| from.file == document.file && !from.path.is_empty());
        let left = document.left(&own.map(|from| from.path.as_slice()).collect());
        plan.left.extend(left);
        plan.sources.push(Source { file: document.file.to_string_lossy().into(), kind: document.kind });
    }

    pub fn finish(mut self, found: &Found) -> Plan {
        found.documents.iter().for_each(|document| self.account_for(document));
        self.plan.left.extend(found.left.iter().cloned());
        self.plan
    }
}

pub(crate) fn is_off_by_default(family: &str) -> bool {
    longarm_tools::OFF_BY_DEFAULT.contains(&family)
}
