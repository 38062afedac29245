//! What became of each key and file. It shows no value of theirs, apart from the names in a warning.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use longarm_import::{Left, Origin, Plan, Source};
use serde::Serialize;

use crate::terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Replaced,
    Unchanged,
}

/// The error is why it is not carried over.
pub type Outcome = Result<Change, String>;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    Setting,
    Skill,
    Memory,
    Secret,
    BuiltIn,
}

#[derive(Serialize)]
struct Carried {
    kind: Sort,
    name: String,
    change: Change,
    from: Vec<Origin>,
}

#[derive(Serialize)]
pub struct Report {
    dry_run: bool,
    home: String,
    sources: Vec<Source>,
    carried: Vec<Carried>,
    not_carried: Vec<Left>,
    warnings: Vec<String>,
}

impl Report {
    pub fn new(plan: &Plan, home: &Path, dry_run: bool) -> Self {
        let built_in = plan.built_in.iter().map(|(from, name)| Carried {
            kind: Sort::BuiltIn,
            name: name.clone(),
            change: Change::Unchanged,
            from: vec![from.clone()],
        });
        Self {
            dry_run,
            home: home.to_string_lossy().into(),
            sources: plan.sources.clone(),
            carried: built_in.collect(),
            not_carried: plan.left.clone(),
            warnings: plan.warnings.clone(),
        }
    }

    pub fn record(&mut self, kind: Sort, name: String, from: &[Origin], outcome: Outcome) {
        match outcome {
            Ok(change) => self.carried.push(Carried { kind, name, change, from: from.to_vec() }),
            Err(reason) => {
                let left = from.iter().map(|from| Left { from: from.clone(), reason: reason.clone() });
                self.not_carried.extend(left);
            }
        }
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn replaces(&self) -> bool {
        self.carried.iter().any(|carried| carried.change == Change::Replaced)
    }

    pub fn print(&self, as_json: bool) -> Result<()> {
        if as_json {
            return terminal::json(self);
        }
        let read = self.sources.iter().map(|source| format!("{} ({})", source.file, source.kind));
        let (added, replaced) = (self.changed(Change::Added), self.changed(Change::Replaced));
        let same = self.carried.iter().filter(|it| it.change == Change::Unchanged).count();
        let ending = match (added.is_empty() && replaced.is_empty(), self.dry_run) {
            (true, _) => format!("Nothing is new to {}.", self.home),
            (false, true) => format!("This was a dry run, so {} was not changed.", self.home),
            (false, false) => format!("Imported into {}. `longarm doctor` checks the result.", self.home),
        };
        let sections = [
            ("Read", read.collect()),
            (if self.dry_run { "To add" } else { "Added" }, added),
            (if self.dry_run { "To replace" } else { "Replaced" }, replaced),
            ("Here already", Vec::from_iter((same > 0).then(|| format!("{same}, which --json lists")))),
            ("Not carried over", self.left()),
            ("Take note", self.warnings.iter().map(|warning| format!("- {warning}")).collect()),
        ];
        let sections = sections.iter().filter(|(_, lines)| !lines.is_empty());
        let text = String::from_iter(
            sections.map(|(title, lines)| format!("{title}:\n  {}\n\n", lines.join("\n  "))),
        );
        terminal::out(text + &ending)
    }

    /// Memory may have thousands of items, so it is counted by its files.
    fn changed(&self, change: Change) -> Vec<String> {
        let (mut lines, mut memory) = (Vec::new(), BTreeMap::<_, usize>::new());
        for Carried { kind, name, from, .. } in self.carried.iter().filter(|it| it.change == change) {
            match (kind, from.first()) {
                (Sort::Memory, Some(from)) if change == Change::Added => {
                    let folder =
                        from.file.parent().filter(|it| it.ends_with("memory") || it.ends_with("state"));
                    *memory.entry(folder.unwrap_or(&from.file)).or_default() += 1;
                }
                (Sort::Memory, _) => lines.push(format!("memory {name}")),
                (Sort::Skill, _) => lines.push(format!("skill {name}")),
                (Sort::Secret, _) => lines.push(format!("secret {name}")),
                (Sort::Setting | Sort::BuiltIn, _) => lines.push(name.clone()),
            }
        }
        let counted = |(file, count): (&Path, usize)| {
            format!("memory: {count} item{} from {}", if count == 1 { "" } else { "s" }, file.display())
        };
        lines.extend(memory.into_iter().map(counted));
        lines
    }

    /// By file, with the keys that share a reason on one line.
    fn left(&self) -> Vec<String> {
        let mut files = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for Left { from, reason } in &self.not_carried {
            files.entry(&from.file).or_default().entry(reason).or_default().extend(from.key());
        }
        let mut lines = Vec::new();
        for (file, reasons) in files {
            lines.push(file.display().to_string());
            lines.extend(reasons.into_iter().map(|(reason, keys)| match keys.is_empty() {
                true => format!("  {reason}"),
                false => format!("  {}: {reason}", keys.join(", ")),
            }));
        }
        lines
    }
}
