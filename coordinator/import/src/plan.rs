//! What an import would bring, and what it would leave behind.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use longarm_config::Secret;
use longarm_store::MemoryKind;
use longarm_tools::SkillCopy;
use serde::{Serialize, Serializer, ser::SerializeStruct};
use serde_json::Value;

use crate::Kind;

/// A longer key is more likely a value that lost its key.
const MAX_SHOWN_CHARS: usize = 40;

#[derive(Default)]
pub struct Plan {
    pub sources: Vec<Source>,
    pub settings: Vec<Setting>,
    pub skills: Vec<Skill>,
    /// The oldest first.
    pub notes: Vec<Note>,
    pub secrets: Vec<StoredSecret>,
    /// What needs no setting, each with the part of longarm that answers to it.
    pub built_in: Vec<(Origin, String)>,
    pub left: Vec<Left>,
    pub warnings: Vec<String>,
    /// The variables that the source keeps in `.env` files, each with its file.
    pub dotenv: BTreeMap<String, PathBuf>,
}

/// A settings file that was read.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub file: String,
    pub kind: Kind,
}

/// A file or a folder, or a key in a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub file: PathBuf,
    /// An item of a list is `[N]`.
    pub path: Vec<String>,
}

/// A value for `longarm.yaml`, which is taken whole or not at all. It may hold a credential.
pub struct Setting {
    pub path: Vec<String>,
    pub value: Value,
    /// Whether it is a list whose items join those that are there.
    pub joins: bool,
    pub from: Vec<Origin>,
    /// What to tell the user if it is written, such as what it lets run.
    pub warning: Option<String>,
}

pub struct Skill {
    pub copy: SkillCopy,
    pub from: Vec<Origin>,
}

/// An item of memory.
pub struct Note {
    pub kind: MemoryKind,
    pub name: String,
    pub markdown: String,
    pub from: Origin,
}

pub struct StoredSecret {
    pub name: String,
    pub value: Secret,
    pub from: Origin,
}

/// Something that is not carried over. The reason shows no value.
#[derive(Clone, Debug, Serialize)]
pub struct Left {
    #[serde(flatten)]
    pub from: Origin,
    pub reason: String,
}

impl Plan {
    /// Where all that is carried over came from.
    pub(crate) fn cited(&self) -> impl Iterator<Item = &Origin> {
        (self.settings.iter().flat_map(|it| &it.from))
            .chain(self.skills.iter().flat_map(|it| &it.from))
            .chain(self.notes.iter().map(|it| &it.from))
            .chain(self.secrets.iter().map(|it| &it.from))
            .chain(self.built_in.iter().map(|(from, _)| from))
    }
}

impl Setting {
    pub fn name(&self) -> String {
        self.path.join(".")
    }

    pub(crate) fn warn(&mut self, warning: impl Into<String>) {
        self.warning = Some(warning.into());
    }
}

impl Origin {
    pub(crate) fn of_file(file: &Path) -> Self {
        Self { file: file.into(), path: Vec::new() }
    }

    /// Such as `tools[2].use`. `token:abc` is one key to YAML, so a key is cut short where a value may start.
    pub fn key(&self) -> Option<String> {
        let steps = self.path.iter().enumerate().map(|(index, step)| {
            let name = step.split([':', '=', '\n']).next().unwrap_or_default();
            let kept = if name.chars().count() > MAX_SHOWN_CHARS { 8 } else { MAX_SHOWN_CHARS };
            let shown = String::from_iter(name.chars().take(kept));
            let dot = if index == 0 || step.starts_with('[') { "" } else { "." };
            format!("{dot}{shown}{}", if shown.len() < step.len() { "…" } else { "" })
        });
        (!self.path.is_empty()).then(|| steps.collect())
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.display().fmt(formatter)?;
        self.key().map_or(Ok(()), |key| write!(formatter, ": {key}"))
    }
}

impl Serialize for Origin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Origin", 2)?;
        fields.serialize_field("file", &self.file.to_string_lossy())?;
        fields.serialize_field("key", &self.key())?;
        fields.end()
    }
}
